"""The sidebar and the account menu."""

from typing import Any, NamedTuple

from django.urls import reverse

from orgs.access import Access
from orgs.models import Account, Org


class Link(NamedTuple):
    title: str
    url: str
    icon: str
    is_current: bool


def frame(access: Access, account: Account, orgs: list[Org], section: str) -> dict[str, Any]:
    password = (
        "account_change_password" if account.has_usable_password() else "account_set_password"
    )
    return {
        "orgs": orgs if len(orgs) > 1 else [],
        "sidebar": _sidebar(access, section),
        "account_links": {
            "Password": reverse(password),
            "Two-step sign-in": reverse("mfa_index"),
            "API docs": reverse("docs"),
        },
    }


def _sidebar(access: Access, section: str) -> dict[str, list[Link]]:
    admin, reader = access.is_admin, access.may_read_content
    groups = {
        "": [("Home", "index", "home", True), ("My memory", "my_memory", "person_book", reader)],
        "Agents": [
            ("Souls", "souls", "psychology", True),
            ("Knowledge", "knowledge", "menu_book", reader),
            ("Memories", "memories", "database", reader),
            ("Recall playground", "playground", "manage_search", reader),
            ("Tasks", "tasks", "checklist", reader),
            ("Tools", "tools", "build", admin),
            ("Gateway", "calls", "swap_horiz", True),
            ("Feedback", "feedback", "thumbs_up_down", reader),
            ("Reviews", "reviews", "rule", reader),
            ("Decisions", "decisions", "alt_route", reader),
            ("Channels", "channels", "forum", admin),
            ("Templates", "templates", "content_copy", admin),
            ("Schedules", "schedules", "bedtime", admin),
            ("Language model", "engine", "neurology", admin),
        ],
        "Access": [
            ("People", "people", "group", admin),
            ("Companies", "companies", "domain", reader),
            ("Invites", "invites", "mail", access.may_invite),
            ("Directory", "directory", "badge", admin),
            ("Scopes", "scopes", "account_tree", True),
            ("Keys", "keys", "key", True),
            ("Connections", "connections", "cable", reader),
            ("Chat accounts", "chat_accounts", "chat", reader),
        ],
        "Operations": [
            ("Journal", "journal", "history", access.may_audit),
            ("Read log", "reads", "visibility", access.may_audit),
            ("Proof", "proof", "verified_user", access.may_audit),
            ("Policy", "policy", "policy", admin),
            ("Webhooks", "webhooks", "webhook", admin),
            ("Peers", "peers", "sync_alt", admin),
            ("Archives", "archives", "inventory_2", admin),
            ("Attachments", "attachments", "attach_file", admin),
            ("Jobs", "jobs", "pending_actions", admin),
            ("Usage", "usage", "speed", admin),
            ("Settings", "settings", "settings", admin),
        ],
    }
    shown = {
        group: [
            Link(title, reverse(f"admin:{name}"), icon, name == section)
            for title, name, icon, is_shown in items
            if is_shown
        ]
        for group, items in groups.items()
    }
    return {group: links for group, links in shown.items() if links}
