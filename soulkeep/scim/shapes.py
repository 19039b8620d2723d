"""The schemas that are served, and how far a provider may stray from them."""

from typing import Annotated, Any

import scim2_models as scim
from pydantic import Field
from scim2_models import CaseExact, Mutability, ScimPolicy

MOST_RESULTS = 200


class Email(scim.Email):
    # A directory's addresses may be at `.local`, which the library's own type refuses.
    value: str | None = None


class User(scim.User[scim.AnyExtension]):
    emails: list[Email] | None = None  # type: ignore[assignment]


class Manager(scim.Manager):
    # Providers give only the id.
    ref: scim.Reference["User"] | None = Field(  # type: ignore[assignment, type-arg]
        None, serialization_alias="$ref", validation_alias="$ref"
    )


class EnterpriseUser(scim.EnterpriseUser):
    manager: Manager | None = None


class Member(scim.ComplexAttribute):
    value: Annotated[str | None, Mutability.immutable, CaseExact.true] = None
    ref: Annotated[scim.Reference["User"] | None, Mutability.immutable] = Field(  # type: ignore[type-arg]
        None, serialization_alias="$ref", validation_alias="$ref"
    )
    display: Annotated[str | None, Mutability.read_only] = None


class Group(scim.Group):
    members: list[Member] | None = None  # type: ignore[assignment]


FullUser: Any = User[EnterpriseUser]

# Entra ID removes members by `value`, and writes to `emails[type eq "work"]` before there is one.
# Both providers send attributes of their own.
TOLERANT = ScimPolicy(
    unknown=ScimPolicy.Unknown.ignore,
    remove_value_as_filter=ScimPolicy.RemoveValue.apply,
    unmatched_path_filter=ScimPolicy.UnmatchedPathFilter.create,
)

CONFIG = scim.ServiceProviderConfig.model_validate(
    {
        "patch": {"supported": True},
        "filter": {"supported": True, "maxResults": MOST_RESULTS},
        "bulk": {"supported": False, "maxOperations": 0, "maxPayloadSize": 0},
        **{feature: {"supported": False} for feature in ("changePassword", "sort", "etag")},
        "authenticationSchemes": [
            {"type": "oauthbearertoken", "name": "API key", "description": "A key of kind `scim`."}
        ],
    }
)
SCHEMAS = [model.to_schema() for model in (User, EnterpriseUser, Group)]
RESOURCE_TYPES = [scim.ResourceType.from_resource(model) for model in (FullUser, Group)]
