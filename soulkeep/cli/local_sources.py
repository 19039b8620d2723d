"""What `soulkeep knowledge sync` sends a folder to on the server itself, with no address."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

from governance.sources import pushing, services
from governance.sources.schemas import NewSource, Push, PushedFile, SourceChange
from governance.sources.selectors import describe, describe_sources
from orgs.access import Access
from orgs.selectors.orgs import choose_org
from soulkeep.cli.remote.pushing import Json, Sources
from soulkeep.lib.uploads import Upload
from soulkeep.runtime import installation


class LocalSources:
    def __init__(self, access: Access, soul: str) -> None:
        self._access, self._soul = access, soul

    def listed(self) -> list[Json]:
        return [source.model_dump() for source in describe_sources(self._access, self._soul)]

    def connect(self, fields: Json) -> Json:
        source = services.connect_source(self._access, self._soul, NewSource.parse(fields))
        return describe(self._access, source).model_dump()

    def change(self, name: str, fields: Json) -> Json:
        source = services.change_source(self._access, self._soul, name, SourceChange.parse(fields))
        return describe(self._access, source).model_dump()

    def begin(self, name: str, push: Json) -> Json:
        return pushing.begin_push(self._access, self._soul, name, Push.parse(push)).model_dump()

    def send(self, name: str, sync_id: str, fields: Json, file: Path | None) -> Json:
        sent = PushedFile.parse(fields), Upload.of_path(file) if file else None
        return pushing.push_file(self._access, self._soul, name, UUID(sync_id), *sent).model_dump()

    def finish(self, name: str, sync_id: str) -> Json:
        return pushing.finish_push(self._access, self._soul, name, UUID(sync_id)).model_dump()


@contextmanager
def opened(soul: str, org: str | None) -> Iterator[Sources]:
    with installation.ready():
        yield LocalSources(Access.operator(choose_org(org)), soul)
