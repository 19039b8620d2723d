"""The entry that gunicorn serves."""

import os
from contextlib import suppress
from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application

from memory.embedder import EmbedderUnavailable, current_embedder

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulkeep.settings")

# Django's own ASGI handler starts a thread for each request, without bound, and reads the whole
# body before a view can refuse it. Here each thread of a fixed pool has a connection to use.
application = WSGIMiddleware(cast(Any, get_wsgi_application()), workers=settings.WEB_THREADS)

with suppress(EmbedderUnavailable):
    current_embedder().load()  # Now, so that the first recall does not wait for it.
