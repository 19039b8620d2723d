from django import forms
from django.http import HttpResponse

from orgs.models import Job
from orgs.selectors.jobs import visible_jobs
from orgs.services.job_control import cancel_job, retry_job
from soulkeep.console.base import Action, Context, Page
from soulkeep.console.forms import Filter


class JobFilter(Filter):
    status = forms.ChoiceField(required=False, choices=[("", "Any status"), *Job.Status.choices])


class Jobs(Page):
    section, title, template = "jobs", "Jobs", "console/jobs.html"

    def context(self) -> Context:
        form, jobs = JobFilter(self.access, self.request.GET), visible_jobs(self.access)
        status = form.value("status")
        return {"filter": form} | self.listed(jobs.filter(status=status) if status else jobs)


class RetryJob(Action):
    section = "jobs"

    def perform(self) -> HttpResponse:
        retry_job(self.access, self.kwargs["job_id"])
        return self.done("The job is queued again.", "jobs")


class CancelJob(Action):
    section = "jobs"

    def perform(self) -> HttpResponse:
        cancel_job(self.access, self.kwargs["job_id"])
        return self.done("The job is cancelled.", "jobs")
