from django.apps import AppConfig
from django.db.backends.signals import connection_created

from orgs.pooling import configure_for_pooler


class OrgsConfig(AppConfig):
    name = "orgs"

    def ready(self) -> None:
        connection_created.connect(configure_for_pooler)
