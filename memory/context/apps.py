from typing import Any

from django.apps import AppConfig


class ContextConfig(AppConfig):
    name = "memory.context"
    label = "integrations"

    def ready(self) -> None:
        from workers.celery import tidying

        tidying.connect(_tidy)


def _tidy(*, access: Any, **signal_details: object) -> None:
    from soulkeep.gateway.calls import prune_calls

    prune_calls(access)
