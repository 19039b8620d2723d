"""`soulkeep soul follow-ups` and `check-reply`."""

from typing import Annotated
from uuid import UUID

import typer

from memory.inner_life.schemas.people import Feedback, OutreachChange, Reply
from memory.inner_life.selectors.follow_ups import describe_outreach, described, follow_ups_in
from memory.inner_life.services.follow_ups import change_outreach, note_shown, rate
from memory.inner_life.services.replies import check_reply
from memory.selectors.spaces import open_view
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.cli.soul.identity import SoulArgument, UserOption
from soulkeep.lib.terminal import JsonFlag, print_json, print_rows, say

app = typer.Typer()

LISTED = 20


@app.command()
def follow_ups(
    soul: SoulArgument,
    user: Annotated[str, typer.Option("--user", help="Whose follow-ups.")],
    enabled: Annotated[bool | None, typer.Option("--on/--off", help="At their own wish.")] = None,
    from_hour: int | None = None,
    until_hour: int | None = None,
    time_zone: str | None = None,
    helpful: Annotated[UUID | None, typer.Option(help="Rate the one with this id.")] = None,
    unhelpful: Annotated[UUID | None, typer.Option(help="Rate the one with this id.")] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a person's follow-ups; opt them in or out, or pass on their rating."""
    access = operator(org)
    change = OutreachChange.of(
        user_id=user,
        enabled=enabled,
        from_hour=from_hour,
        until_hour=until_hour,
        time_zone=time_zone,
    )
    if change.model_fields_set - {"user_id"}:
        change_outreach(access, soul, change)
    for rating, follow_up_id in {"helpful": helpful, "unhelpful": unhelpful}.items():
        if follow_up_id:
            rate(access, follow_up_id, Feedback.of(user_id=user, rating=rating))
    chosen = describe_outreach(access, soul, user)
    rows = fetch(access, follow_ups_in(open_view(access, soul, user))[:LISTED])
    note_shown(access, rows)
    found = list(map(described, rows))
    if as_json:
        print_json({"settings": chosen, "follow_ups": found})
        return
    hours = f"{chosen.from_hour}:00 to {chosen.until_hour}:00 on weekdays, {chosen.time_zone}"
    say(f"On, from {hours}." if chosen.enabled else "Off.")
    columns = {"Id": "id", "When": "created_at", "Text": "text", "Rating": "rating"}
    print_rows(found, columns, as_json, empty="No follow-ups.")


@app.command("check-reply")
def check(
    soul: SoulArgument,
    reply: str,
    user_input: Annotated[str | None, typer.Option(help="What it answers.")] = None,
    with_model: Annotated[bool, typer.Option("--with-model", help="Also ask the model.")] = False,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Judge a reply's claims about the past, and score how hollow it is."""
    asked = Reply.of(reply=reply, user_input=user_input, user_id=user, with_model=with_model)
    checked = check_reply(operator(org), soul, asked)
    if as_json:
        print_json(checked)
        return
    columns = {"Claim": "text", "Verdict": "verdict", "Memories": "memory_ids"}
    print_rows(checked.claims, columns, as_json, empty="It claims nothing about the past.")
    say(f"Hollowness: {checked.hollowness:.2f} of 1.")
