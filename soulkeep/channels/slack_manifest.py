"""The manifest from which an admin makes a Slack app. No database."""

import json
from typing import Any

from orgs.scopes import segment_for

SCOPES = [
    *("chat:write", "files:read", "reactions:read", "users:read", "users:read.email"),
    *(f"{place}:history" for place in ("channels", "groups", "im", "mpim")),
    *(f"{place}:read" for place in ("channels", "groups")),
]
EVENTS = [*(f"message.{place}" for place in ("channels", "groups", "im", "mpim")), "reaction_added"]


def manifest(name: str, webhook_url: str | None = None) -> str:
    """With no address, it is for Socket Mode."""
    posting: dict[str, Any] = {"request_url": webhook_url} if webhook_url else {}
    app = {
        "display_information": {"name": name[:35]},
        "features": {
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "bot_user": {"display_name": segment_for(name)[:35] or "soul", "always_online": True},
        },
        "oauth_config": {"scopes": {"bot": SCOPES}},
        "settings": {
            "event_subscriptions": {**posting, "bot_events": EVENTS},
            "interactivity": {"is_enabled": True, **posting},
            "socket_mode_enabled": webhook_url is None,
        },
    }
    return json.dumps(app, ensure_ascii=False)
