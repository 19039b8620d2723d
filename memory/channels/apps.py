from django.apps import AppConfig


class ChannelsConfig(AppConfig):
    name = "memory.channels"
