from django.apps import AppConfig


class PortabilityConfig(AppConfig):
    name = "portability"

    def ready(self) -> None:
        from memory.signals import erased
        from portability.services.staging import outdate_exports

        erased.connect(outdate_exports)
