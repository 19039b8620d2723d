"""gunicorn's configuration, which it runs before it loads the application."""

import logging
import os
import shutil
from tempfile import mkdtemp

# `soulkeep.proxies` decides. gunicorn's own default believes anything that comes from loopback.
forwarded_allow_ips = ""

# Each process counts its requests in a file here, so that any of them can report the sum.
_metrics = os.environ["PROMETHEUS_MULTIPROC_DIR"] = mkdtemp(prefix="soulkeep-metrics-")

logging.captureWarnings(True)  # A warning may quote a value.


def on_exit(arbiter: object) -> None:
    shutil.rmtree(_metrics, ignore_errors=True)
