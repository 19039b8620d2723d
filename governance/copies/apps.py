from django.apps import AppConfig


class CopiesConfig(AppConfig):
    name = "governance.copies"
    label = "portability"
