from django.apps import AppConfig


class InnerLifeConfig(AppConfig):
    name = "memory.inner_life"
    label = "continuity"
