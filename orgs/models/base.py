"""What makes a table a tenant table. Subclass `TenantModel`, and the constraints follow."""

from typing import Any, ClassVar, Literal, Self, TypeVar, cast
from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.signals import class_prepared
from django.dispatch import receiver
from django.utils import timezone

from orgs.constraints import OrgPolicy, SameOrgReference
from orgs.encryption.keyring import Holder
from orgs.encryption.queries import EncryptingManager

_Set = TypeVar("_Set")
_Get = TypeVar("_Get")


class OrgForeignKey(models.ForeignKey[_Set, _Get]):
    """A reference to a row of the same org, enforced and cascaded by PostgreSQL."""

    def __init__(
        self,
        to: Any,
        *,
        when_deleted: Literal["cascade", "protect", "clear"] = "cascade",
        **options: Any,
    ) -> None:
        self.when_deleted = when_deleted
        options.update(on_delete=models.DO_NOTHING, db_constraint=False)
        super().__init__(to, **options)

    def deconstruct(self) -> Any:
        # Migrations hold a plain field beside its `SameOrgReference`.
        name, _, args, kwargs = super().deconstruct()
        return name, "django.db.models.ForeignKey", args, kwargs


class TenantModel(models.Model):
    """A row that belongs to one org, under forced row-level security."""

    # What the server's database role may not do to these rows.
    withheld_privileges: ClassVar[tuple[str, ...]] = ()
    # The cascading references whose keys its encrypted columns need. With none, the org's will do.
    key_parents: ClassVar[tuple[str, ...]] = ()
    has_own_key: ClassVar[bool] = False

    # No key to the org's row, which every insert would then lock: a parent row vouches for it.
    org = models.ForeignKey(
        "orgs.Org", models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )

    objects: ClassVar[models.Manager[Self]] = EncryptingManager()

    class Meta:
        abstract = True

    @property
    def key_holder(self) -> Holder:
        needs = tuple(filter(None, map(self._holder_through, self.key_parents)))
        if self.has_own_key:
            return Holder(self.pk, needs)
        return Holder.of(*needs) if needs else Holder(self.org_id)

    def _holder_through(self, name: str) -> Holder | None:
        field: Any = self._meta.get_field(name)
        if (parent_id := getattr(self, field.attname)) is None:
            return None
        if field.related_model.key_parents:
            return cast(Holder, getattr(self, name).key_holder)
        return Holder(field.to_python(parent_id))


class Entity(TenantModel):
    """A tenant row with a random id that is safe to show."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    org = models.ForeignKey("orgs.Org", models.DO_NOTHING, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True


class Scoped(Entity):
    """Something placed in the scope tree; `orgs.scopes.placed_in` gives both fields."""

    scopes = ArrayField(models.TextField(), default=list)
    # Every grant that covers one of the scopes, spelled out so that SQL can match by equality.
    covered_by = ArrayField(models.TextField(), default=list)

    class Meta:
        abstract = True


@receiver(class_prepared)
def _add_tenant_constraints(sender: type[models.Model], **kwargs: object) -> None:
    if not issubclass(sender, TenantModel):
        return
    options = sender._meta
    table = options.db_table
    constraints = [*options.constraints, OrgPolicy(name=f"{table}_policy")]
    if options.pk.name == "id":
        constraints.append(models.UniqueConstraint(fields=["org", "id"], name=f"{table}_org_id"))
    constraints += [
        SameOrgReference(
            name=f"{table}_{field.name}_fk", field=field.name, when_deleted=field.when_deleted
        )
        for field in options.local_fields
        if isinstance(field, OrgForeignKey)
    ]
    # `makemigrations` reads only the options that it finds in `original_attrs`.
    options.constraints = options.original_attrs["constraints"] = constraints
