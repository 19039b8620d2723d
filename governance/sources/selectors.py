from django.db.models import Q, QuerySet

from governance.models import KnowledgeSource, SourceFile
from governance.sources.schemas import Counts, Failure, SourceOut
from memory.models import Document
from memory.selectors.documents import visible_documents
from orgs.access import Access, in_org
from orgs.models import Job
from orgs.scopes import Level
from soulkeep.lib.errors import NotFound
from soulkeep.lib.schemas import as_uuid
from souls.selectors.souls import access_soul

SYNC_JOB = "sync_source"
FAILURES_SHOWN = 20


@in_org
def visible_sources(access: Access, reference: str) -> QuerySet[KnowledgeSource]:
    """Those in scopes where the caller may write: their failures name files that nobody read."""
    soul = access_soul(access, reference)
    access.require_content()
    sources = KnowledgeSource.objects.filter(soul=soul)
    scopes = [
        s for s in sources.values_list("scope", flat=True) if access.reach.covers(s, Level.WRITE)
    ]
    return sources.filter(scope__in=scopes).select_related("soul").order_by("name")


@in_org
def access_source(access: Access, reference: str, name: str) -> KnowledgeSource:
    """By its name or its id."""
    source = visible_sources(access, reference).filter(Q(name=name) | Q(id=as_uuid(name))).first()
    if source is None:
        raise NotFound("No such source.")
    return source


def documents_of(access: Access, source: KnowledgeSource) -> QuerySet[Document]:
    documents = visible_documents(access, str(source.soul_id))
    return documents.filter(external_id__startswith=source.prefix)


def path_of(source: KnowledgeSource, document: Document) -> str:
    """Its new one, if a rename waits for review."""
    external_id = (document.next_edition or {}).get("external_id", document.external_id)
    return str(external_id).removeprefix(source.prefix)


def failures_of(source: KnowledgeSource) -> QuerySet[SourceFile]:
    return source.files.filter(state=SourceFile.State.FAILED).order_by("path")


@in_org
def describe(access: Access, source: KnowledgeSource) -> SourceOut:
    return SourceOut.of(
        source,
        has_credentials=source.sealed_credentials is not None,
        documents=documents_of(access, source).count(),
        is_syncing=_is_syncing(source),
        counts=Counts(**source.counts),
        error=source.error or None,
        failures=[Failure.of(file) for file in failures_of(source)[:FAILURES_SHOWN]],
    )


@in_org
def describe_sources(access: Access, reference: str) -> list[SourceOut]:
    return [describe(access, source) for source in visible_sources(access, reference)]


def _is_syncing(source: KnowledgeSource) -> bool:
    if source.kind == source.Kind.FOLDER:
        return source.sync_id is not None
    return Job.objects.filter(kind=SYNC_JOB, subject_id=source.id, finished_at=None).exists()
