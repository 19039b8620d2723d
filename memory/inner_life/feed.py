"""Events in the form of server-sent events."""

from memory.inner_life.schemas.people import Event

MEDIA_TYPE = "text/event-stream"
HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
OPENING = "retry: 3000\n\n"


def as_message(event: Event) -> str:
    """Its id is its time, which a client sends back to resume."""
    return f"id: {event.ts.isoformat()}\ndata: {event.model_dump_json()}\n\n"
