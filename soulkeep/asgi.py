"""The entry that gunicorn serves."""

import gc
import logging
import os
from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from memory.embedders import EmbedderUnavailable, current_embedder

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulkeep.settings")

# Django's own ASGI handler starts a thread for each request, without bound, and reads the whole
# body before a view can refuse it. Here a fixed pool of threads bounds the connections too.
application = WSGIMiddleware(cast(Any, get_wsgi_application()), workers=settings.WEB_THREADS)

# Loaded now, so that the first request waits for neither, and forked processes share both.
get_resolver().check()
try:
    current_embedder().load()
except EmbedderUnavailable as error:
    logging.getLogger(__name__).warning("%s", error)
gc.freeze()  # Or every full collection would walk, and so copy, all that was just loaded.
