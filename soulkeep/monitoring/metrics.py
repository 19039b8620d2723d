"""`/metrics`. Latencies are those of this server's processes; the rest is the installation's."""

import os
from collections.abc import Iterator
from contextlib import suppress
from hmac import compare_digest

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from redis import RedisError

from soulkeep import health
from soulkeep.api.problems import problem, refused
from soulkeep.lib.errors import Unauthenticated, Unavailable
from soulkeep.monitoring.backlog import measure_backlog
from workers import outcomes

REQUEST_SECONDS = Histogram(
    "soulkeep_request_seconds",
    "Time until the answer began.",
    ["route", "method", "status"],
    buckets=[0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60],
    registry=None,
)

_BACKLOG = {
    "jobs_due": "Jobs that wait for a worker.",
    "jobs_oldest_due_seconds": "How long the first of them has waited.",
    "jobs_not_due": "Jobs that are running, or put off until later.",
    "jobs_failed": "Jobs that have failed for good, and have not been retried.",
    "memories_unembedded": "Memories that wait for a vector.",
    "embedding_lag_seconds": "How long the first of them has waited.",
}


def scrape(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return problem(404, "Metrics are off until SOULKEEP_METRICS_TOKEN is set.")
    given = request.headers.get("Authorization", "")
    if not compare_digest(given.encode(), f"Bearer {settings.METRICS_TOKEN}".encode()):
        return refused(
            Unauthenticated("Send SOULKEEP_METRICS_TOKEN as `Authorization: Bearer TOKEN`.")
        )
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REQUEST_SECONDS)
    registry.register(_Installation())
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


class _Installation(Collector):
    """What cannot be measured is left out, since a zero would read as good news."""

    def collect(self) -> Iterator[Metric]:
        faults = health.faults()
        parts = GaugeMetricFamily("soulkeep_part_up", "1 if the part works.", labels=["part"])
        for part, fault in faults.items():
            parts.add_metric([part], int(fault is None))
        yield parts
        if faults["database"] is None:
            with suppress(Error, Unavailable):
                for name, value in measure_backlog()._asdict().items():
                    yield GaugeMetricFamily(f"soulkeep_{name}", _BACKLOG[name], value)
        runs = CounterMetricFamily(
            "soulkeep_job_runs", "Attempts at jobs, by all workers.", labels=["kind", "outcome"]
        )
        with suppress(RedisError):
            for labels, count in outcomes.counts().items():
                runs.add_metric(labels, count)
            yield runs
