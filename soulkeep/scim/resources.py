"""Users and groups: from rows to SCIM's documents, and back to the services."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db.models import QuerySet
from scim2_models import Context

from orgs.access import Access
from orgs.directory_schemas import GroupEntry, UserEntry
from orgs.models import DirectoryGroup, DirectoryUser
from orgs.selectors import directory
from orgs.services.directory_groups import remove_group, save_group
from orgs.services.directory_users import add_user, change_user, remove_user
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import as_uuid
from soulkeep.scim.shapes import FullUser, Group

# Those that have columns, are worked out, or must not be kept: Okta always sends a password.
_NOT_ATTRIBUTES = {"schemas", "id", "meta", "userName", "externalId", "groups", "password"}


def location(*parts: object) -> str:
    return "/".join([f"{settings.PUBLIC_URL}/scim/v2", *map(str, parts)])


@dataclass
class Resources(ABC):
    kind: ClassVar[str]
    model: ClassVar[Any]
    # The attribute that `name_key` holds.
    named_by: ClassVar[str]

    access: Access
    # A large group's members are costly, and Entra ID asks for it without them.
    with_members: bool = True

    @abstractmethod
    def rows(self) -> QuerySet[Any]: ...

    @abstractmethod
    def find(self, resource_id: str) -> Any: ...

    @abstractmethod
    def save(self, row: Any, resource: Any) -> Any:
        """With no row, it is new."""

    @abstractmethod
    def remove(self, row: Any) -> None: ...

    @abstractmethod
    def attributes(self, row: Any) -> dict[str, Any]: ...

    def read(self, row: DirectoryUser | DirectoryGroup) -> Any:
        meta = {
            "resourceType": self.kind,
            "created": row.created_at,
            "lastModified": row.updated_at,
            "location": location(f"{self.kind}s", row.id),
        }
        common = {"id": str(row.id), "externalId": row.external_id or None, "meta": meta}
        return self.model.model_validate(self.attributes(row) | common | {self.named_by: row.name})


class Users(Resources):
    kind, model, named_by = "User", FullUser, "userName"

    def rows(self) -> QuerySet[DirectoryUser]:
        return directory.visible_users(self.access)

    def find(self, resource_id: str) -> DirectoryUser:
        return directory.access_user(self.access, as_uuid(resource_id))

    def attributes(self, row: DirectoryUser) -> dict[str, Any]:
        groups = [
            {
                "value": str(m.group_id),
                "display": m.group.name,
                "$ref": location("Groups", m.group_id),
            }
            for m in row.memberships.all()
        ]
        active = {"active": row.is_active} if "active" in row.attributes else {}
        return {**row.attributes, **active, "groups": groups or None}

    def save(self, row: DirectoryUser | None, resource: Any) -> DirectoryUser:
        # Saying nothing of it neither offboards anyone nor brings them back.
        was_active = row is None or row.is_active
        if "active" not in resource.model_fields_set:
            resource.active = was_active
        sent = resource.model_dump(scim_ctx=Context.DEFAULT, mode="json", exclude_none=True)
        entry = UserEntry.of(
            user_name=resource.user_name,
            external_id=resource.external_id or None,
            address=_address_of(resource),
            full_name=_name_of(resource),
            is_active=was_active if resource.active is None else resource.active,
            attributes={name: value for name, value in sent.items() if name not in _NOT_ATTRIBUTES},
        )
        return change_user(self.access, row, entry) if row else add_user(self.access, entry)

    def remove(self, row: DirectoryUser) -> None:
        remove_user(self.access, row)


class Groups(Resources):
    kind, model, named_by = "Group", Group, "displayName"

    def rows(self) -> QuerySet[DirectoryGroup]:
        return directory.visible_groups(self.access)

    def find(self, resource_id: str) -> DirectoryGroup:
        return directory.access_group(self.access, as_uuid(resource_id))

    def attributes(self, row: DirectoryGroup) -> dict[str, Any]:
        users = directory.users_in(row).values_list("id", "name") if self.with_members else []
        members = [{"value": str(i), "display": n, "$ref": location("Users", i)} for i, n in users]
        return {"members": members or None}

    def save(self, row: DirectoryGroup | None, resource: Any) -> DirectoryGroup:
        ids = [as_uuid(member.value or "") for member in resource.members or []]
        if None in ids:
            raise Invalid.field("members", "Each needs a user's id as its `value`.")
        entry = GroupEntry.of(
            name=resource.display_name, external_id=resource.external_id or None, member_ids=ids
        )
        return save_group(self.access, row, entry)

    def remove(self, row: DirectoryGroup) -> None:
        remove_group(self.access, row)


def _address_of(user: Any) -> str | None:
    """The `userName`, if that is an address; or else the primary one, or the one for work."""
    emails = sorted(user.emails or [], key=lambda email: (not email.primary, email.type != "work"))
    return next(filter(_is_address, [user.user_name, *(email.value for email in emails)]), None)


def _is_address(text: str | None) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    return True


def _name_of(user: Any) -> str | None:
    name = user.name
    parts = name and (name.formatted or f"{name.given_name or ''} {name.family_name or ''}")
    return " ".join((user.display_name or parts or "").split())[:200] or None
