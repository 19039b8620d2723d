"""Tables that only a gate may write. The usual ways raise, so a side door fails on its first use.

A gate writes through the manager `ungated`, and a test reads the code for any other use of it.
"""

from typing import Any, ClassVar, NoReturn

from django.db import models


def refuse(model: type[models.Model]) -> NoReturn:
    raise RuntimeError(f"A {model.__name__} is written only through its gate.")


class GatedQuerySet(models.QuerySet[Any]):
    def update(self, **fields: Any) -> int:
        if not fields.keys() <= self.model.open_fields:
            refuse(self.model)
        return super().update(**fields)

    def bulk_create(self, *args: Any, **kwargs: Any) -> NoReturn:
        refuse(self.model)

    def delete(self) -> NoReturn:
        refuse(self.model)


class Gated(models.Model):
    # What no rule or signed record depends on, and so may be updated anywhere.
    open_fields: ClassVar[frozenset[str]] = frozenset()

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        if not set(options.get("update_fields") or ["all"]) <= self.open_fields:
            refuse(type(self))
        super().save(**options)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        refuse(type(self))
