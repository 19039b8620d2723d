"""A soul as a file, in any format."""

from dataclasses import replace
from io import BytesIO
from uuid import UUID
from zipfile import ZipFile
from zoneinfo import ZoneInfo

from django.utils.text import slugify

from memory.inner_life.selectors.seed import seed_in
from memory.models import Memory
from memory.read_log import note_exported, note_ids_read
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from orgs.services.erasure_list import sentence_digester
from orgs.services.people import export_everyone
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Forbidden, Invalid
from soulkeep.lib.files import Outgoing, rewound, scratch_file
from soulkeep.portability.files import stamps
from soulkeep.portability.files.jsonstream import encoded
from soulkeep.portability.formats import a2a, knowledge_graph, markdown, soulspec, tavern
from soulkeep.portability.formats.archive import ArchiveWriter
from soulkeep.portability.formats.sketch import Sketch
from soulkeep.portability.formats.text import write_yaml
from soulkeep.portability.schemas import SoulExport
from soulkeep.portability.selectors.knowledge_graph import GraphInView
from soulkeep.portability.selectors.sketches import interface_of, public_sketch
from soulkeep.portability.selectors.soul_file import SoulWriting
from souls.models import Soul
from souls.selectors.evolution import withheld_identity
from souls.selectors.souls import access_soul

ENDINGS = {
    **{"soul": ".soul", "json": ".json", "yaml": ".yaml", "md": ".md", "soul-md": "-SOUL.md"},
    **{"soulspec": "-soulspec.zip", "a2a": "-agent-card.json"},
    **{"tavern": "-card.json", "tavern-png": "-card.png"},
    **{"seed": "-SEED.md", "knowledge-graph": "-knowledge-graph.jsonl"},
}
# These hold what one reader may see, and never everyone's memory.
FOR_ONE_READER = {"seed", "knowledge-graph"}
# The others hold only who the soul is.
WITH_PEOPLE = {"soul", "json", "yaml"}


def export_soul(
    access: Access, reference: str, asked: SoulExport, *, in_folders: bool = False
) -> Outgoing:
    """It is on the record before anything is read."""
    soul = check_export(access, reference, asked)
    if asked.format in WITH_PEOPLE:
        with org_transaction(access.org.id):
            if is_whole(access, asked):
                export_everyone(access, "A whole soul was exported.")
                held = Memory.objects.filter(space__soul=soul)
                note_exported(access, held if asked.format == "soul" else held.none())
            told = {
                "format": asked.format,
                "whole": is_whole(access, asked),
                "private_key": asked.private_key,
            }
            journal(access, "soul.exported", {"soul": str(soul.id), **told}, scope=soul.scopes)
    return written(access, soul, asked, in_folders=in_folders)


@in_org
def check_export(access: Access, reference: str, asked: SoulExport) -> Soul:
    soul = access_soul(open_view(access, reference, asked.user_id).access, reference)
    for field in ("password", "private_key"):
        if getattr(asked, field) and asked.format != "soul":
            raise Invalid.field(field, "Only the format `soul` can have one.")
    if asked.private_key and not is_whole(access, asked):
        raise Forbidden.field("private_key", "It leaves only in an admin's whole export.")
    return soul


def is_whole(access: Access, asked: SoulExport) -> bool:
    is_for_one = asked.user_id is not None or asked.format in FOR_ONE_READER
    return access.is_admin and asked.whole and not is_for_one


def written(access: Access, soul: Soul, asked: SoulExport, *, in_folders: bool = False) -> Outgoing:
    """The caller has checked the right to it, and recorded its use."""
    whole, stream = is_whole(access, asked), scratch_file()
    zone = ZoneInfo(asked.time_zone) if asked.time_zone else access.org.zone
    read: list[UUID] = []
    with org_transaction(access.org.id, as_snapshot=True):
        view, soul = opened_to_export(access, soul.id, asked)
        if asked.format == "soul":
            writing = SoulWriting(view, soul, zone, is_whole=whole)
            with ZipFile(stream, "w") as archive:
                archive.comment = stamps.BLANK
                writer = ArchiveWriter(archive, asked.password)
                writing.write(writer, with_private_key=asked.private_key, in_folders=in_folders)
            stamps.stamp(stream, sentence_digester(access))
            read = [] if whole else list(writing.entries.public_numbers)
        elif asked.format == "seed":
            seed, read = seed_in(view)
            stream.write(seed.seed.encode())
        elif asked.format == "knowledge-graph":
            graph = GraphInView(view)
            stream.writelines(knowledge_graph.lines_of(graph))
            read = list(graph.quoted)
        elif asked.format in WITH_PEOPLE:
            document = SoulWriting(view, soul, zone, is_whole=whole).document()
            stream.write(
                encoded(document, indent=2) if asked.format == "json" else write_yaml(document)
            )
        else:
            stream.write(
                _sketched(public_sketch(view, soul), asked.format, *interface_of(soul, asked.url))
            )
    for ids in chunks(read):
        note_ids_read(view.access, ids)
    return Outgoing(file_stem(soul.name) + ENDINGS[asked.format], rewound(stream))


def opened_to_export(access: Access, soul_id: UUID, asked: SoulExport) -> tuple[View, Soul]:
    whole = is_whole(access, asked)
    view = open_view(replace(access, everyone=whole), str(soul_id), asked.user_id)
    soul = access_soul(access, str(soul_id))
    for field, value in (withheld_identity(soul) if whole else {}).items():
        setattr(soul, field, value)  # Or exporting and importing it would leave a blank soul.
    return view._replace(sees_held=whole), soul


def file_stem(name: str) -> str:
    return slugify(name, allow_unicode=True)[:50] or "soul"


def _sketched(sketch: Sketch, format_name: str, url: str, binding: str) -> bytes:
    match format_name:
        case "md":
            return markdown.write_sheet(sketch).encode()
        case "soul-md":
            return markdown.write_soul_md(sketch).encode()
        case "tavern":
            return encoded(tavern.write_card(sketch), indent=2)
        case "tavern-png":
            return tavern.write_png(sketch)
        case "a2a":
            return encoded(a2a.write_agent_card(sketch, url, binding), indent=2)
    zipped = BytesIO()
    with ZipFile(zipped, "w") as archive:
        for name, content in soulspec.write_soulspec(sketch).items():
            ArchiveWriter(archive).put(name, content)
    return zipped.getvalue()
