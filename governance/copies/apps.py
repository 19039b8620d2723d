from django.apps import AppConfig


class CopiesConfig(AppConfig):
    name = "governance.copies"
    label = "portability"

    def ready(self) -> None:
        from governance.copies.staging import outdate_exports
        from memory.signals import erased

        erased.connect(outdate_exports)
