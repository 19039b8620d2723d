"""Answering with someone's file, so that a browser shows it or plays it and does nothing else."""

import re

from django.http import HttpRequest, HttpResponse

_INERT = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; media-src 'self'; sandbox",
    "Cross-Origin-Resource-Policy": "same-origin",
    # A copy in a cache would outlive an erasure, or a grant.
    "Cache-Control": "private, no-store",
    "Accept-Ranges": "bytes",
}


def file_response(request: HttpRequest, name: str, media_type: str, content: bytes) -> HttpResponse:
    """Or one range of it: browsers seek by those, and Safari plays nothing without."""
    headers, size = _INERT | {"Content-Disposition": f'inline; filename="{name}"'}, len(content)
    asked = re.fullmatch(r"bytes=(\d{0,15})-(\d{0,15})", request.headers.get("Range", ""))
    if not (asked and any(asked.groups())):
        return HttpResponse(content, media_type, headers=headers)
    first, last = asked.groups()
    start = int(first) if first else max(size - int(last), 0)
    end = min(int(last) + 1, size) if first and last else size
    if start >= end:
        return HttpResponse(status=416, headers=_INERT | {"Content-Range": f"bytes */{size}"})
    headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
    return HttpResponse(content[start:end], media_type, status=206, headers=headers)
