from django.apps import AppConfig


class ContextConfig(AppConfig):
    name = "memory.context"
    label = "integrations"
