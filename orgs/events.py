"""The journal's actions, which a webhook chooses among by prefix."""

from collections.abc import Iterable

_EVENTS = {
    "agent": "proposed retired spawned",
    "archive": "recovered revoked",
    "attachment": "deleted released",
    "channel": "added changed linked removed room_changed unlinked",
    "company": "erased erasure_requested exported grant_changed",
    "connection": "ended opened",
    "credential": "acquired revoked rotated",
    "decision": "graduated",
    "directory": "group_mapped group_removed group_saved user_removed user_saved",
    "engine": "model_removed model_set read_earlier removed set",
    "evolution": "applied configured proposed rejected",
    "follow_up": "allowed raised stopped",
    "gate": "pinned removed",
    "hold": "placed released",
    "human": "corrected",
    "job": "cancelled retried",
    "key": "replaced rotated",
    "memory": "forgotten imported mended opened restored",
    "org": "changed created exported imported keys_rotated restored values_set",
    "peer": "agreed ended erased followed invited paired withdrawn",
    "policy": "changed",
    "quota": "changed",
    "retention": "applied",
    "review": "approved rejected requested stale",
    "schedule": "reset set",
    "scope": "created moved relabelled removed",
    "soul": "archived brief_changed deleted drift_flagged exported features_changed imported "
    "github_connected github_removed key_rotated questions_saved world_check_set "
    "world_check_stopped",
    "task": "decided ended waiting",
    "source": "changed connected removed synced",
    "template": "removed saved",
    "tool": "accepted called granted revoked server_added server_failed server_removed suspended",
    "user": "address_changed address_verified admin_granted alias_added alias_removed changed "
    "company_changed merged "
    "erased erasure_requested exported invite_resent invite_revoked invited joined left "
    "mentions_opened mentions_redacted mentions_searched paused resumed",
    "webhook": "added removed",
}
FAMILIES = {f"{family}.": events.split() for family, events in _EVENTS.items()}
ACTIONS = [family + event for family, events in FAMILIES.items() for event in events]


def unknown_among(prefixes: Iterable[str]) -> list[str]:
    return [prefix for prefix in prefixes if not any(a.startswith(prefix) for a in ACTIONS)]
