"""`soulkeep source`."""

from typing import Annotated

import typer

from governance.models import KnowledgeSource
from governance.schemas import Queued
from governance.sources import services
from governance.sources.schemas import NewSource, SourceChange, SourceRemoval, SyncRequest
from governance.sources.selectors import describe, describe_sources
from soulkeep.cli.base import command, operator
from soulkeep.cli.options import SoulArgument
from soulkeep.cli.output import report, report_table

app = typer.Typer()

Scope = Annotated[str | None, typer.Option(help="Whom its documents are shared with.")]
Address = Annotated[str | None, typer.Option(help="s3://bucket/prefix, a sitemap, or a site.")]
Endpoint = Annotated[str | None, typer.Option(help="Of an S3 store that is not AWS.")]
Secret = Annotated[str | None, typer.Option(envvar="SOULKEEP_SOURCE_SECRET")]
BaseUrl = Annotated[str | None, typer.Option(help="Where its files are on the web.")]
Pictures = Annotated[bool | None, typer.Option(help="Whether pictures are documents too.")]
Hours = Annotated[int | None, typer.Option(help="24 by default; 0 for only on demand.")]


@command(app)
def add(
    soul: SoulArgument,
    name: str,
    kind: KnowledgeSource.Kind,
    scope: Scope = None,
    address: Address = None,
    endpoint: Endpoint = None,
    region: str | None = None,
    access_key_id: str | None = None,
    secret_access_key: Secret = None,
    base_url: BaseUrl = None,
    pictures: Pictures = None,
    every_hours: Hours = None,
) -> None:
    """Connect a folder, an S3 prefix or a website to a soul."""
    new = NewSource.of(
        name=name,
        kind=kind.value,
        scope=scope,
        address=address,
        endpoint=endpoint,
        region=region,
        access_key_id=access_key_id,
        secret_access_key=access_key_id and secret_access_key,
        base_url=base_url,
        pictures=pictures,
        every_hours=every_hours,
    )
    access = operator()
    source = describe(access, services.connect_source(access, soul, new))
    then = (
        "A worker will sync it." if source.is_syncing else "Send it by `soulkeep knowledge sync`."
    )
    report(source, f"Connected {source.name} to {source.scope}. {then}")


@command(app)
def change(
    soul: SoulArgument,
    name: str,
    scope: Scope = None,
    address: Address = None,
    endpoint: Endpoint = None,
    region: str | None = None,
    access_key_id: str | None = None,
    secret_access_key: Secret = None,
    base_url: BaseUrl = None,
    pictures: Pictures = None,
    every_hours: Hours = None,
) -> None:
    """Change a source. With a new scope, a worker moves its documents."""
    asked = SourceChange.of(
        scope=scope,
        address=address,
        endpoint=endpoint,
        region=region,
        access_key_id=access_key_id,
        secret_access_key=access_key_id and secret_access_key,
        base_url=base_url,
        pictures=pictures,
        every_hours=every_hours,
    )
    access = operator()
    source = describe(access, services.change_source(access, soul, name, asked))
    report(source, f"Changed {source.name}.")


@command(app, "list")
def list_(soul: SoulArgument) -> None:
    """List a soul's sources, with their last syncs."""
    found = describe_sources(operator(), soul)
    report_table(
        found,
        ["Name", "Kind", "Scope", "Documents", "Synced", "Failed", "Error"],
        [
            (s.name, s.kind, s.scope, s.documents, s.synced_at, s.counts.failed, s.error)
            for s in found
        ],
        empty="No sources.",
    )


@command(app)
def sync(
    soul: SoulArgument,
    name: str,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="If it is empty, remove every document.")
    ] = False,
) -> None:
    """Have a worker sync an S3 prefix or a website now."""
    job = services.request_sync(operator(), soul, name, SyncRequest.of(allow_empty=allow_empty))
    report(Queued(job_id=job.id), f"A worker will sync {name}; `soulkeep source list` shows how.")


@command(app)
def remove(
    soul: SoulArgument,
    name: str,
    documents: Annotated[str | None, typer.Option(help="keep or delete.")] = None,
) -> None:
    """Disconnect a source, and keep or delete its documents."""
    count = services.remove_source(operator(), soul, name, SourceRemoval.of(documents=documents))
    fate = "deleted" if documents == "delete" else "kept"
    report({"name": name, fate: count}, f"Removed {name}. Documents {fate}: {count:,}.")
