"""An OpenAI-compatible endpoint on loopback, and changing from one model to another."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from django.db.models import Count
from django.utils import timezone

from memory.embedders import DEFAULT_MODEL, LocalEmbedder
from memory.models import Embedding
from orgs.tenancy import org_transaction
from soulkeep.jobs import JOBS
from soulkeep.tasks import tidy
from tests.cast import backlog, run_due_jobs
from tests.memory import office
from workers import leases, runner

QUERY, ANSWER = "do we have a pet?", "Our office dog is a spaniel called Biscuit."


@pytest.fixture
def endpoint(settings):
    """Serves the real model, widened to 768 and shifted by the length of the name asked for."""
    real = LocalEmbedder(DEFAULT_MODEL, settings.MODEL_DIR)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append((self.path, self.headers["Authorization"]))
            data = [
                {
                    "index": n,
                    "embedding": np.roll(np.tile(v, server.width), len(asked["model"])).tolist(),
                }
                for n, v in enumerate(real.embed_passages(asked["input"]))
            ]
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.answer or json.dumps({"data": data[::-1]}).encode())

        def log_message(self, *arguments):
            pass

    def use(model):
        settings.EMBEDDING_URL = f"http://127.0.0.1:{server.server_port}/v1"
        settings.EMBEDDING_MODEL, settings.EMBEDDING_API_KEY = model, "secret"

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.status, server.answer, server.use = [], 200, None, use
        server.width = 2
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def vectors_by_model(company):
    with org_transaction(company.org.id):
        counts = Embedding.objects.values_list("model").annotate(Count("memory"))
        return {model.partition("@")[0]: count for model, count in counts}


def test_a_new_model_embeds_again_resumably_while_recall_works(
    acme, soul, endpoint, monkeypatch, time_machine
):
    monkeypatch.setattr("memory.services.rebuilding.SLICE", 6)
    acme.owner.load(soul, office.MEMORIES)
    run_due_jobs()

    for written, model in enumerate(["wide", "another-wide"], start=1):
        endpoint.use(model)
        total = len(office.MEMORIES) + written
        acme.owner.remember(soul, f"Written while changing to {model}")
        assert acme.owner.get("status")["memories_unembedded"] == total
        assert acme.owner.recall(soul, "spaniel") == [ANSWER]

        tidy()
        for _ in range(2):
            for org_id, job_id in leases.due_jobs():
                runner.run_job(JOBS, org_id, job_id)
        assert 0 < acme.owner.get("status")["memories_unembedded"] < total
        assert acme.owner.recall(soul, "peanut")[0] == "She has a severe peanut allergy."
        for _, job_id in leases.due_jobs():
            leases.claim(acme.operator, job_id)  # By a worker that is then killed.
        time_machine.move_to(timezone.now() + leases.LEASE)
        run_due_jobs()

        assert acme.owner.get("status") == backlog()
        assert vectors_by_model(acme) == {model: total}
        assert acme.owner.recall(soul, QUERY)[0] == ANSWER
    assert set(endpoint.seen) == {("/v1/embeddings", "Bearer secret")}


@pytest.mark.journey
@pytest.mark.parametrize("exact_up_to", [2000, 1])
def test_another_size_under_the_same_name_embeds_again(acme, soul, endpoint, settings, exact_up_to):
    settings.EXACT_SEARCH_UP_TO = exact_up_to
    endpoint.use("wide")
    acme.owner.load(soul, office.MEMORIES)
    run_due_jobs()
    assert acme.owner.recall(soul, QUERY)[0] == ANSWER

    endpoint.width = 3
    assert acme.owner.recall(soul, "spaniel") == [ANSWER]
    acme.owner.remember(soul, "Written after the change")
    run_due_jobs()

    assert vectors_by_model(acme) == {"wide": len(office.MEMORIES) + 1}
    assert acme.owner.recall(soul, QUERY)[0] == ANSWER


@pytest.mark.parametrize(
    ("status", "answer"),
    [(500, b"quokka"), (200, b"quokka"), (200, b'{"data": [{"index": 0, "embedding": [0]}]}')],
)
def test_a_failing_endpoint_delays_vectors_and_loses_nothing(
    acme, soul, endpoint, time_machine, caplog, status, answer
):
    endpoint.use("wide")
    endpoint.status, endpoint.answer = status, answer
    acme.owner.remember(soul, "Likes quokkas")
    run_due_jobs()

    [job] = acme.owner.get("jobs")["results"]
    assert (job["status"], "its endpoint" in job["error"]) == ("queued", True)
    assert "quokka" not in job["error"] + caplog.text
    assert acme.owner.recall(soul, "quokka") == ["Likes quokkas"]

    endpoint.status, endpoint.answer = 200, None
    time_machine.move_to(timezone.now() + runner.EMBEDDER_RETRY)
    run_due_jobs()
    assert vectors_by_model(acme) == {"wide": 1}
