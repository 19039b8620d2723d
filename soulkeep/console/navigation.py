"""The sidebar and the account menu, in the shapes that Unfold's templates take."""

from typing import Any

from django.urls import reverse

from orgs.access import Access
from orgs.models import Account, Org


def frame(access: Access, account: Account, orgs: list[Org], section: str) -> dict[str, Any]:
    password = (
        "account_change_password" if account.has_usable_password() else "account_set_password"
    )
    return {
        "has_permission": True,
        "site_header": access.org.name,
        "site_subheader": f"Soulkeep · {access.role.label}",
        "site_dropdown": orgs if len(orgs) > 1 else [],
        "environment": ["Demo", "warning"] if access.org.is_demo else None,
        "sidebar_navigation": _sidebar(access, section),
        "account_links": [
            {"title": "Password", "link": reverse(password)},
            {"title": "Two-step sign-in", "link": reverse("mfa_index")},
            {"title": "API docs", "link": reverse("docs")},
        ],
    }


def _sidebar(access: Access, section: str) -> list[dict[str, Any]]:
    admin, reader = access.is_admin, access.may_read_content
    groups = {
        "": [("Home", "index", "home", True), ("My memory", "my_memory", "person_book", reader)],
        "Agents": [
            ("Souls", "souls", "psychology", True),
            ("Knowledge", "knowledge", "menu_book", reader),
            ("Memories", "memories", "database", reader),
            ("Recall playground", "playground", "manage_search", reader),
            ("Gateway", "calls", "swap_horiz", True),
            ("Feedback", "feedback", "thumbs_up_down", reader),
            ("Reviews", "reviews", "rule", reader),
            ("Decisions", "decisions", "alt_route", reader),
            ("Templates", "templates", "content_copy", admin),
            ("Schedules", "schedules", "bedtime", admin),
            ("Language model", "engine", "neurology", admin),
        ],
        "Access": [
            ("People", "people", "group", admin),
            ("Companies", "companies", "domain", reader),
            ("Invites", "invites", "mail", access.may_invite),
            ("Scopes", "scopes", "account_tree", True),
            ("Keys", "keys", "key", True),
            ("Connections", "connections", "cable", reader),
        ],
        "Operations": [
            ("Journal", "journal", "history", access.may_audit),
            ("Read log", "reads", "visibility", access.may_audit),
            ("Proof", "proof", "verified_user", access.may_audit),
            ("Policy", "policy", "policy", admin),
            ("Webhooks", "webhooks", "webhook", admin),
            ("Archives", "archives", "inventory_2", admin),
            ("Attachments", "attachments", "attach_file", admin),
            ("Jobs", "jobs", "pending_actions", admin),
            ("Usage", "usage", "speed", admin),
            ("Settings", "settings", "settings", admin),
        ],
    }
    return [
        {
            "title": group,
            "items": [
                {
                    "title": title,
                    "link": reverse(f"admin:{name}"),
                    "icon": icon,
                    "active": name == section,
                    "has_permission": True,
                }
                for title, name, icon, is_shown in items
                if is_shown
            ],
        }
        for group, items in groups.items()
    ]
