"""`soulkeep peer`."""

from typing import Annotated
from uuid import UUID

import typer

from governance.peers import services
from governance.peers.schemas import ConsentChange, Following, NewInvitation
from governance.peers.selectors import access_peer, access_receipt, describe, visible_peers
from orgs.access import Access
from soulkeep.cli.base import command, fetch, operator
from soulkeep.cli.options import SoulArgument
from soulkeep.cli.output import report, report_panel, report_rows, report_table
from soulkeep.jobs import JOBS
from soulkeep.lib.errors import BadGateway
from workers.foreground import complete

app = typer.Typer()

Name = Annotated[str, typer.Argument(help="What the other server is called here.")]
PeerArgument = Annotated[str, typer.Argument(help="Its name or id.")]
Scopes = Annotated[list[str] | None, typer.Option("--scope", help="Whose shared memory travels.")]
BothWays = Annotated[bool, typer.Option("--both-ways", help="The follower's changes travel too.")]


@command(app)
def invite(
    soul: SoulArgument,
    name: Name,
    scopes: Scopes = None,
    both_ways: BothWays = False,
    people: Annotated[
        bool, typer.Option("--people", help="People may agree to their own memory travelling.")
    ] = False,
) -> None:
    """Let another server follow a soul. It is given an address and a one-time phrase."""
    new = NewInvitation.of(name=name, scopes=scopes, both_ways=both_ways, people=people)
    made = services.invite(operator(), soul, new)
    report(
        made,
        f"Within an hour, on the other server:\n\nsoulkeep peer follow NAME {made.address}"
        f"{' --both-ways' * both_ways}\n\nIt asks for this phrase: {made.phrase}",
    )


@command(app)
def follow(
    name: Name,
    address: str,
    phrase: Annotated[str, typer.Option(prompt=True, envvar="SOULKEEP_PEER_PHRASE")],
    scopes: Scopes = None,
    both_ways: BothWays = False,
    soul: Annotated[str | None, typer.Option(help="What the soul is called here.")] = None,
) -> None:
    """Follow a soul on another server, and fetch its memory."""
    asked = Following.of(
        name=name, address=address, phrase=phrase, scopes=scopes, both_ways=both_ways, soul=soul
    )
    access = operator()
    _exchange(access, str(services.follow(access, asked, services.fetch_offer(access, asked)).id))


@command(app, "list")
def list_() -> None:
    """List the peers, with how each stands."""
    access = operator()
    found = [describe(access, peer) for peer in fetch(access, visible_peers(access))]
    columns = {"Name": "name", "Soul": "soul", "State": "state", "Heard": "heard_at"}
    columns |= {"Waiting": "waiting", "Erasures waiting": "erasures_waiting", "Error": "error"}
    report_rows(found, columns, empty="No peers.")


@command(app)
def exchange(peer: PeerArgument) -> None:
    """On the follower: trade changes with the host now."""
    _exchange(operator(), peer)


@command(app)
def consent(
    peer: PeerArgument,
    user: Annotated[str, typer.Argument(help="An external person's id.")],
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="The peer then erases its copies.")
    ] = False,
) -> None:
    """Record that a person has agreed to their memory travelling, or has withdrawn."""
    access, change = operator(), ConsentChange.of(user_id=user, agreed=not withdraw)
    done = services.set_consent(access, access_peer(access, peer).id, change)
    report(done, f"Their memory {'no longer' if withdraw else 'now'} travels to {done.peer}.")


@command(app)
def receipt(receipt_id: UUID) -> None:
    """Show which peers have confirmed an erasure."""
    found = access_receipt(operator(), receipt_id)
    rows = [(peer.name, peer.state, peer.confirmed_at) for peer in found.peers]
    report_table(found, ["Peer", "State", "Confirmed"], rows, empty="It concerns no peer.")


@command(app)
def end(peer: PeerArgument) -> None:
    """End a pairing. Each side keeps what it has, and hears of no later erasure."""
    ended = services.end_pairing(operator(), peer)
    report({"id": ended.id}, f"The pairing with {ended.name} has ended.")


def _exchange(access: Access, reference: str) -> None:
    complete(JOBS, access, services.request_exchange(access, reference).id)
    peer = describe(access, access_peer(access, reference))
    if peer.error:
        raise BadGateway(f"{peer.error} A worker will go on trying.")
    facts = {"Soul": peer.soul, "Received": peer.received, "Sent": peer.sent}
    report_panel(peer, peer.name, facts | {"Waiting": peer.waiting})
