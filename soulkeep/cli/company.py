"""`soulkeep company`."""

import sys
from typing import Annotated

import typer

from governance.erasure.companies import erase_company, erase_company_slice
from governance.erasure.download import export_company
from orgs.company_schemas import Affiliation, CompanyExport, CompanyGrantChange, CompanyOut
from orgs.schemas import PersonOut
from orgs.selectors.companies import access_company, visible_companies
from orgs.selectors.jobs import access_job
from orgs.selectors.people import people_of
from orgs.services.companies import grant_company, set_company
from orgs.services.jobs import Postponed
from soulkeep.cli.base import command, fetch, operator
from soulkeep.cli.options import YesFlag
from soulkeep.cli.output import report, report_rows, report_table
from soulkeep.lib.errors import Conflict
from soulkeep.lib.terminal import confirm, working

app = typer.Typer()

Name = Annotated[str, typer.Argument(help="A company's name.")]
User = Annotated[str, typer.Argument(help="A person's user id or alias.")]


@command(app, "list")
def list_companies() -> None:
    """List companies, with the members who are granted each."""
    access = operator()
    found = list(map(CompanyOut.of_company, fetch(access, visible_companies(access))))
    rows = [(c.name, c.people, [f"{g.user_id}={g.level}" for g in c.grants]) for c in found]
    report_table(found, ["Company", "People", "Granted to"], rows, empty="No companies.")


@command(app)
def people(company: Name) -> None:
    """List a company's people."""
    access = operator()
    found = fetch(access, people_of(access, access_company(access, company).name))
    columns = {"Person": "user_id", "Known since": "created_at"}
    report_rows(list(map(PersonOut.of_person, found)), columns, empty="Nobody belongs to it.")


@command(app)
def add(company: Name, user: User) -> None:
    """Put an external person in a company, and so out of any other."""
    person = set_company(operator(), Affiliation.of(user_id=user, company=company))
    report(PersonOut.of_person(person), f"{person.user_id} belongs to {company}.")


@command(app)
def remove(user: User) -> None:
    """Take a person out of their company."""
    person = set_company(operator(), Affiliation.of(user_id=user))
    report(PersonOut.of_person(person), f"{person.user_id} belongs to no company.")


@command(app)
def grant(
    company: Name, user: User, level: Annotated[str, typer.Option(help="read or write.")] = "read"
) -> None:
    """Open a company's memory to a member."""
    change = CompanyGrantChange.of(company=company, user_id=user, level=level)
    changed = grant_company(operator(), change)
    report(CompanyOut.of_company(changed), f"Granted {user} {level} on {company}.")


@command(app)
def revoke(company: Name, user: User) -> None:
    """End a member's grant."""
    change = CompanyGrantChange.of(company=company, user_id=user, level="none")
    changed = grant_company(operator(), change)
    report(CompanyOut.of_company(changed), f"{user} has no grant on {company}.")


@command(app)
def export(
    company: Name, reason: Annotated[str, typer.Option(help="It is kept with the company.")]
) -> None:
    """Print a company's own memory, as JSON."""
    for part in export_company(operator(), CompanyExport.of(company=company, reason=reason)):
        sys.stdout.buffer.write(part)


@command(app)
def erase(company: Name, yes: YesFlag = False) -> None:
    """Erase a company from every soul, for good. Its people stay."""
    access = operator()
    if not yes:
        confirm(f"Erase {access_company(access, company).name} and all its memory, for good?")
    job = erase_company(access, company)
    try:
        with working("Erasing…"):  # Here, so that it needs no worker; one may help.
            while erase_company_slice(access, job.subject_id):
                continue
    except Postponed as hold:
        raise Conflict(str(hold)) from None
    result = access_job(access, job.id).result or {}
    report(result, f"Erased. Memories: {result['memories']:,}. Receipt: {result['receipt']['id']}")
