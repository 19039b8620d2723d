"""`soulkeep channel`."""

from typing import Annotated
from uuid import UUID

import typer

from memory.channels.models import ChannelKind
from memory.channels.schemas import NewChannel, RoomChange
from memory.channels.selectors import described, described_room, rooms_of, visible_channels
from memory.channels.services.channels import change_room
from soulkeep.channels import connecting
from soulkeep.cli.base import command, fetch, operator
from soulkeep.cli.output import report, report_rows
from soulkeep.lib.documents import load_json
from soulkeep.lib.errors import Unavailable
from soulkeep.lib.terminal import comma_list

app = typer.Typer()


@command(app)
def add(
    kind: ChannelKind,
    soul: str,
    credentials: Annotated[
        typer.FileText, typer.Option(help='A file of JSON, such as {"token": "…"}; or - for stdin.')
    ],
    api_url: Annotated[str | None, typer.Option(help="In place of the service's own.")] = None,
    listen: Annotated[
        bool | None, typer.Option("--listen/--webhook", help="Fetch events, or be sent them.")
    ] = None,
    outsider_scopes: Annotated[
        str | None, typer.Option(help="What a sender who is no member may be told.")
    ] = None,
) -> None:
    """Connect a soul to a bot in Slack, Telegram or WhatsApp."""
    new = NewChannel.of(
        kind=kind,
        soul=soul,
        credentials=load_json(credentials.read()),
        api_url=api_url,
        listen=listen,
        outsider_scopes=comma_list(outsider_scopes),
    )
    added = described(connecting.connect_channel(operator(), new))
    how = f"Its webhook is {added.webhook_url}" if added.webhook_url else "A worker listens to it."
    report(added, f"Connected {added.bot_name} as {added.id}. {how}")


@command(app, "list")
def list_channels() -> None:
    """List the org's channels."""
    access = operator()
    found = list(map(described, fetch(access, visible_channels(access))))
    columns = {"Id": "id", "Kind": "kind", "Bot": "bot_name", "Soul": "soul_name"}
    report_rows(found, columns | {"Problem": "problem"}, empty="None.")


@command(app)
def check(channel_id: UUID) -> None:
    """Ask its service whether it still works."""
    checked = described(connecting.check_channel(operator(), channel_id))
    if checked.problem:
        raise Unavailable(checked.problem)
    report(checked, f"{checked.bot_name} works.")


@command(app)
def rooms(channel_id: UUID) -> None:
    """List the groups in which it has heard a message."""
    access = operator()
    found = list(map(described_room, fetch(access, rooms_of(access, channel_id))))
    report_rows(found, {"Id": "id", "Name": "name", "Scopes": "scopes"}, empty="None yet.")


@command(app)
def grant(
    channel_id: UUID,
    room_id: UUID,
    scopes: Annotated[str, typer.Option(help="All that may be read there; or empty for none.")],
) -> None:
    """Say which scopes a room may read."""
    change = RoomChange.of(scopes=comma_list(scopes) or [])
    room = described_room(change_room(operator(), channel_id, room_id, change))
    report(room, f"It reads {', '.join(room.scopes) or 'only what is said there'}.")


@command(app)
def remove(channel_id: UUID) -> None:
    """Disconnect it. What was remembered through it stays."""
    connecting.remove_channel(operator(), channel_id)
    report({"id": channel_id}, "Removed.")
