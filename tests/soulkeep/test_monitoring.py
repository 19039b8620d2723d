import io
import json
import logging
from datetime import timedelta
from uuid import uuid4

import httpx2
import pytest
from django.db import OperationalError, connection
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families
from redis import Redis

from memory.embedders import LocalEmbedder
from memory.services.vectors import EMBED_JOB
from soulkeep import health
from soulkeep.backups.unfinished import UNFINISHED
from soulkeep.jobs import JOBS
from soulkeep.monitoring import log_format
from tests.cast import run_due_jobs
from tests.console.visitor import Visitor
from tests.servers import eventually, free_port
from workers import heartbeat, runner

TOKEN = "t" * 32
MARK = "quokka"


@pytest.fixture(autouse=True)
def fresh_model_check():
    health.model_fault.cache_clear()
    yield
    health.model_fault.cache_clear()


@pytest.fixture
def log(live, caplog):
    """All that would be written, with every library at its most talkative."""
    handler = logging.StreamHandler(stream := io.StringIO())
    handler.setFormatter(log_format.SafeFormatter(as_json=True))
    for name in (None, "soulkeep", "workers", "django.request"):
        caplog.set_level(logging.DEBUG, name)
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in stream.getvalue().splitlines()]
    logging.root.removeHandler(handler)


def through_each_door(live, key, soul):
    call = {"name": "soul_remember", "arguments": {"content": MARK, "user_id": MARK}}
    bodies = {
        f"/api/v1/{soul}/memories": {"content": MARK, "user_id": MARK},
        "/mcp?soul=Aria": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
        "/v1/chat/completions": {"model": "Aria", "messages": [{"role": "user", "content": MARK}]},
    }
    headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
    return [httpx2.post(live + path, json=body, headers=headers) for path, body in bodies.items()]


def lines_of(log, answer):
    """A request's own line is its last, and may be written after its answer."""

    def lines():
        return [line for line in log() if line.get("request_id") == answer.headers["X-Request-ID"]]

    eventually(lambda: any(line["event"] == "request" for line in lines()))
    return lines()


def test_each_request_is_logged_with_its_ids_and_without_its_words(live, log, acme, soul, model):
    bot = acme.service("org:*")

    answers = through_each_door(live, bot.key, soul)

    lines = [lines_of(log, answer)[-1] for answer in answers]
    assert [(line["route"], line["status"], line["org_id"]) for line in lines] == [
        ("/api/v1/souls/<str:soul>/memories", 201, str(acme.org.id)),
        ("/mcp", 200, str(acme.org.id)),
        ("/v1/chat/completions", 200, str(acme.org.id)),
    ]
    assert MARK not in str(log())
    assert bot.key[-48:] not in str(log())


def test_no_path_query_or_header_is_logged(live, log, acme):
    token = acme.owner.post("invites", email=f"{MARK}@acme.example")["token"]
    headers = {"Authorization": f"Bearer {acme.owner.key}", "X-Request-ID": MARK}
    session = {"Cookie": f"sessionid={Visitor(acme.owner).client.cookies['sessionid'].value}"}

    answers = [
        httpx2.get(f"{live}/join/{token}"),
        httpx2.post(f"{live}/join/{token}"),
        httpx2.delete(f"{live}/api/v1/people/{MARK}", headers=headers),
        httpx2.get(f"{live}/{MARK}?q={MARK}"),
        httpx2.get(f"{live}/console/", headers={"Host": f"{MARK}.example"}),
        httpx2.get(f"{live}/console/memories/?q={MARK}", headers=session),
    ]

    lines = [lines_of(log, answer)[-1] for answer in answers]
    assert [line["status"] for line in lines] == [200, 403, 404, 404, 400, 200]
    assert lines[0]["route"] == "/join/<str:token>"
    assert lines[-1]["org_id"] == str(acme.org.id)
    assert MARK not in str(log())
    assert token[-48:] not in str(log())


def test_a_line_has_the_same_fields_as_text_and_as_json():
    facts = {"route": "/a b", "ms": 1.5}
    fields = {"name": "workers.runner", "levelname": "INFO", "msg": "job %s", "args": ("é",)}
    record = logging.makeLogRecord(fields | {"created": 0.25, "process": 7, "facts": facts})

    text, as_json = (
        log_format.SafeFormatter(as_json=flag).format(record) for flag in (False, True)
    )

    moment = "1970-01-01T00:00:00.250000Z"
    assert text == f"{moment} [info     ] job é [workers.runner] ms=1.5 pid=7 route='/a b'"
    assert json.loads(as_json) == facts | {
        "event": "job é",
        "timestamp": moment,
        "level": "info",
        "logger": "workers.runner",
        "pid": 7,
    }


def test_a_proxys_request_id_is_kept(live):
    given = uuid4().hex

    answer = httpx2.get(f"{live}/healthz", headers={"X-Request-ID": given})

    assert answer.headers["X-Request-ID"] == given


def fail(*arguments, **options):
    try:
        raise KeyError(MARK)
    except KeyError as cause:
        raise RuntimeError(MARK) from cause


def test_a_crash_is_logged_by_kind_and_place(live, log, acme, soul, model, monkeypatch):
    bot = acme.service("org:*")
    monkeypatch.setattr("orgs.selectors.access.as_grants", fail)

    for answer in through_each_door(live, bot.key, soul):
        [crash] = [line for line in lines_of(log, answer) if line["level"] == "error"]
        assert answer.status_code == 500
        assert (crash["error"], crash["org_id"]) == ("RuntimeError", str(acme.org.id))
        assert "KeyError" in crash["exception"]
        assert "in fail" in crash["exception"]

    assert MARK not in str(log())


def test_a_failed_job_is_logged_and_counted(log, scrape, acme, soul, monkeypatch):
    acme.owner.remember(soul, MARK)
    monkeypatch.setitem(JOBS, EMBED_JOB, runner.Handler(fail))

    run_due_jobs()

    crash, ending = [line for line in log() if line.get("kind") == EMBED_JOB]
    assert "RuntimeError" in str(crash)
    assert (ending["outcome"], ending["org_id"]) == ("failed", str(acme.org.id))
    assert crash["job_id"] == ending["job_id"]
    assert MARK not in str(log())
    assert scrape()["soulkeep_job_runs_total", EMBED_JOB, "failed"] == 1


@pytest.fixture
def scrape(client, settings, database):
    settings.METRICS_TOKEN = TOKEN

    def samples():
        text = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
        return {
            (sample.name, *sample.labels.values()) if sample.labels else sample.name: sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
        }

    return samples


def test_metrics_need_their_own_token(client, settings, acme):
    def status(token):
        return client.get("/metrics", headers={"Authorization": f"Bearer {token}"}).status_code

    assert [status(token) for token in ("", "None", TOKEN)] == [404] * 3
    settings.METRICS_TOKEN = TOKEN
    assert [status(token) for token in ("", "é", acme.owner.key, TOKEN)] == [401, 401, 401, 200]


def test_the_backlog_is_that_of_all_orgs(scrape, acme, globex, superuser, time_machine):
    for company in (acme, globex):
        company.owner.remember(company.soul(), "Prefers tea")
    time_machine.move_to(timezone.now() + timedelta(seconds=100))

    waiting = scrape()
    run_due_jobs()
    superuser.execute("UPDATE orgs_job SET status = 'failed' WHERE kind = %s", [EMBED_JOB])
    worked = scrape()

    for count in ("soulkeep_jobs_due", "soulkeep_memories_unembedded"):
        assert (waiting[count], worked[count]) == (2, 0)
    for age in ("soulkeep_jobs_oldest_due_seconds", "soulkeep_embedding_lag_seconds"):
        assert (waiting[age] >= 100, worked[age]) == (True, 0)
    assert (waiting["soulkeep_jobs_failed"], worked["soulkeep_jobs_failed"]) == (0, 2)
    assert worked["soulkeep_job_runs_total", EMBED_JOB, "done"] == 2


def test_a_job_that_was_passed_over_keeps_its_age(scrape, acme, soul, superuser, time_machine):
    acme.owner.remember(soul, "Prefers tea")
    time_machine.move_to(timezone.now() + timedelta(seconds=100))
    superuser.execute("UPDATE orgs_duejob SET due_at = %s", [timezone.now()])

    assert scrape()["soulkeep_jobs_oldest_due_seconds"] >= 100


def test_without_the_database_the_server_is_not_ready_and_no_backlog_reads_zero(client, scrape):
    def refuse(*query):
        raise OperationalError

    with connection.execute_wrapper(refuse):
        assert client.get("/healthz").status_code == 200
        assert client.get("/readyz").status_code == 503
        samples = scrape()

    assert samples["soulkeep_part_up", "database"] == 0
    assert "soulkeep_jobs_due" not in samples


def test_readiness_names_what_is_degraded(client, database, monkeypatch, tmp_path):
    def degraded():
        answer = client.get("/readyz", headers={"Host": "10.1.2.3:8000"})
        assert answer.status_code == 200
        return set(answer.json()["degraded"])

    assert degraded() == {"worker"}
    heartbeat.beat()
    assert degraded() == set()
    monkeypatch.setattr(heartbeat, "redis_client", lambda: Redis(port=free_port(), retry=None))
    monkeypatch.setattr(health, "current_embedder", lambda: LocalEmbedder("none", tmp_path))
    health.model_fault.cache_clear()
    assert degraded() == {"broker", "model"}


@pytest.mark.parametrize(
    ("damage", "repair", "cause"),
    [
        (
            "UPDATE django_migrations SET app = 'hidden' WHERE app = 'memory'",
            "UPDATE django_migrations SET app = 'memory' WHERE app = 'hidden'",
            "lacks this version's tables",
        ),
        (f"CREATE TABLE {UNFINISHED} ()", f"DROP TABLE {UNFINISHED}", "restore has not finished"),
    ],
)
def test_unfit_tables_are_not_ready(client, database, superuser, damage, repair, cause):
    superuser.execute(damage)
    try:
        answer = client.get("/readyz")
    finally:
        superuser.execute(repair)

    assert (answer.status_code, cause in answer.json()["detail"]) == (503, True)
    assert client.get("/readyz").status_code == 200


def test_a_wrong_master_key_is_not_ready(client, acme, use_keys):
    assert client.get("/readyz").status_code == 200

    use_keys("w" * 32)

    answer = client.get("/readyz")
    assert (answer.status_code, "master key" in answer.json()["detail"]) == (503, True)
