"""What goes into and comes out of the services for companies."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from orgs.models import Company
from orgs.schemas import CompanyName, UserId
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Input, Output, Prose


class Affiliation(Input):
    user_id: UserId
    company: CompanyName | None = Field(None, description="Without it, they belong to none.")


class CompanyGrantChange(Input):
    company: CompanyName
    user_id: UserId = Field(description="A member.")
    level: Literal["read", "write", "none"] = "read"


class CompanyExport(Input):
    company: CompanyName
    reason: Prose = Field("", description="An admin must give one, which is kept with the company.")


class PeopleQuery(PageQuery):
    company: CompanyName | None = Field(None, description="Only this company's people.")


class CompanyGrantOut(Output):
    user_id: str
    level: Literal["read", "write"]


class CompanyOut(Output):
    name: str
    people: int
    grants: list[CompanyGrantOut] = Field(description="A member is shown only their own.")
    is_being_erased: bool
    created_at: datetime

    @classmethod
    def of_company(cls, company: Company) -> Self:
        """Of one from `visible_companies`."""
        grants = company.grants.all()
        return cls.of(
            company,
            people=getattr(company, "people_count"),  # noqa: B009 (an annotation)
            grants=[CompanyGrantOut.of(grant, user_id=grant.person.user_id) for grant in grants],
            is_being_erased=company.closed_at is not None,
        )
