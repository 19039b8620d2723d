from django.apps import AppConfig


class WorkersConfig(AppConfig):
    name = "workers"

    def ready(self) -> None:
        from orgs.services.jobs import job_queued
        from workers.celery import wake_worker

        job_queued.connect(wake_worker)
