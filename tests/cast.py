"""Orgs, people and keys for tests, made and used the way a client would."""

import json
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cache
from threading import Barrier, get_ident
from unittest.mock import patch

from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from django.test import Client
from django.utils import timezone

from governance.services.founding import found_org
from memory.facts.stretches import LONGEST_QUIET
from memory.facts.waiting import READ_JOB
from orgs.access import Access
from orgs.encryption.fields import encrypted_fields
from orgs.models import DueJob
from orgs.schemas import NewOrg
from soulkeep.jobs import JOBS
from souls.selectors.souls import free_name
from tests.ciphertext import opened_rows
from workers import leases, runner

PASSWORD = "a long enough password"
SCOPES = ["org:sales:leads", "org:hr:pay"]


@cache
def _client(thread):
    return Client(HTTP_HOST="localhost")  # Kept, as each new one loads all the middleware.


class Caller:
    """A holder of one API key. The verbs assert the status, and return the JSON."""

    def __init__(self, key, user_id=None):
        self.key = key
        self.user_id = user_id

    def send(self, method, path, body=None, headers=None):
        if body is None and method == "POST":  # Django's client cannot send it with no length.
            body = {}
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body)
        return _client(get_ident()).generic(
            method,
            path if path.startswith(("/", "http")) else f"/api/v1/{path}",
            body or "",
            "application/json",
            headers={"Authorization": f"Bearer {self.key}", **(headers or {})},
        )

    def expect(self, status, method, path, body=None, headers=None):
        response = self.send(method, path, body, headers)
        assert response.status_code == status, response.content
        return response.json() if response.content else None

    def get(self, path, status=200):
        return self.expect(status, "GET", path)

    def post(self, path, status=201, /, **body):
        return self.expect(status, "POST", path, body)

    def patch(self, path, status=200, /, **body):
        return self.expect(status, "PATCH", path, body)

    def put(self, path, status=200, /, **body):
        return self.expect(status, "PUT", path, body)

    def delete(self, path, status=204):
        return self.expect(status, "DELETE", path)

    def upload(self, path, name, content, status=200, /, headers=None, **fields):
        response = _client(get_ident()).post(
            f"/api/v1/{path}",
            {"file": SimpleUploadedFile(name, content), **fields},
            headers={"Authorization": f"Bearer {self.key}", **(headers or {})},
        )
        assert response.status_code in (status if isinstance(status, set) else {status}), (
            response.content
        )
        return response.json()

    def remember(self, soul, content, status=201, **fields):
        return self.post(f"{soul}/memories", status, content=content, **fields)

    def load(self, soul, memories, **shared):
        items = [shared | (m if isinstance(m, dict) else {"content": m}) for m in memories]
        return self.post(f"{soul}/memories/batch", memories=items)["ids"]

    def observe(self, soul, said, reply="Noted.", status=200, **fields):
        """And then read it for facts, as a worker would within moments."""
        seen = self.post(f"{soul}/observe", status, user_input=said, agent_output=reply, **fields)
        run_due_jobs(READ_JOB)
        return seen

    def fact_id(self, soul, words):
        found = self.get(f"{soul}/memories?layer=semantic")["results"]
        [fact] = [memory["id"] for memory in found if words in memory["content"]]
        return fact

    def facts(self, soul, query=""):
        return self.contents(soul, f"layer=semantic&{query}")

    def run(self, soul, routine, user_id=None, **options):
        """Start a dream, a reflection or an archive run, do its job, and return its report."""
        route = {"archive": "archive-episodes"}.get(routine, routine)
        started = self.post(f"{soul}/{route}", 202, user_id=user_id, **options)
        run_due_jobs()
        query = f"?user_id={user_id}" if user_id else ""
        return self.get(f"{soul}/reports/{started['report_id']}{query}")[routine]

    def recalled(self, soul, query, **fields):
        return self.post(f"{soul}/recall", 200, query=query, **fields)["memories"]

    def recall(self, soul, query, **fields):
        return [memory["content"] for memory in self.recalled(soul, query, **fields)]

    def contents(self, soul, query=""):
        page = self.get(f"{soul}/memories?limit=200&{query}")
        return {memory["content"] for memory in page["results"]}


ANONYMOUS = Caller("")


class Company:
    def __init__(self, name, **options):
        self.domain = f"{name.lower()}.example"
        email = f"owner@{self.domain}"
        founded = found_org(NewOrg(name=name, founder_email=email, scopes=SCOPES, **options))
        self.org = founded.org
        self.owner = Caller(founded.api_key, email)
        self.operator = Access.operator(self.org)

    def copy_as(self, org, key):
        twin = copy(self)
        twin.org, twin.operator = org, Access.operator(org)
        twin.owner = Caller(key, self.owner.user_id)
        return twin

    def member(self, name, *scopes, role="member"):
        email = f"{name}@{self.domain}"
        token = self.owner.post("invites", email=email, role=role, scopes=scopes)["token"]
        joined = ANONYMOUS.post("invites/accept", token=token, name=name, password=PASSWORD)
        return Caller(joined["api_key"], joined["user_id"])

    def service(self, *scopes, **options):
        issued = self.owner.post("keys", name="Agent", kind="service", scopes=scopes, **options)
        return Caller(issued["key"])

    def soul(self, name=None, **fields):
        name = name or free_name(self.operator, "Aria")
        return f"souls/{self.owner.post('souls', name=name, **fields)['id']}"


def judged(caller, soul, verb="evaluate", **fields):
    """As if the org had a model, which thought the reply perfect."""
    answer = json.dumps({"scores": {"relevance": 1}})
    with patch("memory.learning.services.evaluating.think", lambda _, __, read: read(answer)):
        sides = {"user_input": "Hi", "agent_output": "Hello"}
        return caller.post(f"{soul}/{verb}", 200, **sides | fields)


def read(scope):
    return {"scope": scope, "level": "read"}


def manage(scope):
    return {"scope": scope, "level": "manage"}


def backlog(**counts):
    return {"jobs_pending": 0, "memories_unembedded": 0, "memories_unindexed": 0} | counts


def run_due_jobs(kind=None):
    """Do what a worker would, until nothing is due; or nothing of one kind."""
    while due := _due(kind) if kind else leases.due_jobs():
        for org_id, job_id in due:
            runner.run_job(JOBS, org_id, job_id)


def pause_and_run(time_machine):
    """Let every conversation fall quiet, so that the model is asked about it."""
    run_due_jobs()
    time_machine.move_to(timezone.now() + LONGEST_QUIET)
    run_due_jobs()


def _due(kind):
    due = DueJob.objects.filter(due_at__lte=timezone.now()).values_list("org", "job")
    return [ids for ids in due if (job := leases.if_due(*ids)) and job.kind == kind]


def at_once(*calls):
    """Run the calls on a thread each, starting together, and return their results."""
    start = Barrier(len(calls))

    def run(call):
        start.wait()
        try:
            return call()
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))


def all_rows(superuser):
    """Every row of every table, as text. The catalogue is asked, so new tables are included.

    What is encrypted is opened, or no search of it could fail.
    """
    tables = superuser.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    union = " UNION ALL ".join(f"SELECT '{t}', t::text FROM {t} t" for (t,) in list(tables))
    rows = list(superuser.execute(union))
    models = {m._meta.db_table: m for m in apps.get_models() if encrypted_fields(m)}
    plain = {f"{table} {row}" for table, row in rows if table not in models}
    used = models.keys() & {table for table, _ in rows}
    return plain.union(*(opened_rows(superuser, models[table]) for table in used))
