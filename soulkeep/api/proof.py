"""The signed records, their verification, and the read log."""

from rest_framework.response import Response

from governance.schemas import CheckpointOut, NewCheckpoint, OrgVerdict, PublicKey, Verifying
from governance.selectors.anchored import verify_org, verify_soul
from governance.selectors.verification import visible_checkpoints
from governance.services.checkpoints import make_checkpoint
from memory.governing_schemas import ReadOut, ReadQuery
from memory.selectors.oversight import search_reads
from orgs.oversight_schemas import ByAction
from orgs.schemas import JournalEntryOut
from orgs.selectors.records import journal_entries
from orgs.services.records import rotate_journal_key
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page
from souls.schemas import Verification
from souls.services.chain import rotate_soul_key


class JournalList(OrgView):
    @operation("read_journal", {200: Page[JournalEntryOut]})
    def get(self, query: ByAction) -> Response:
        """The org's signed governance events, oldest first. For admins and auditors."""
        return self.page(journal_entries(self.access, query.action), query, JournalEntryOut.of)


class SoulVerification(OrgView):
    @operation("verify_trust_chain", {200: Verification})
    def get(self, soul: str) -> Response:
        """Check the chain, and the soul and its memories against it. For admins and auditors."""
        return Response(verify_soul(self.access, soul))

    @operation("verify_trust_chain_since", {200: Verification}, repeatable=True)
    def post(self, soul: str, body: Verifying) -> Response:
        """The same; and that the chain still holds all that it did at a checkpoint."""
        return Response(verify_soul(self.access, soul, body.checkpoint))


class OrgVerification(OrgView):
    @operation("verify_journal", {200: OrgVerdict})
    def get(self) -> Response:
        """Check the journal, and the scopes, members and souls against it."""
        return Response(verify_org(self.access))

    @operation("verify_journal_since", {200: OrgVerdict}, repeatable=True)
    def post(self, body: Verifying) -> Response:
        """The same; and that the journal and every chain hold all that they did at a checkpoint."""
        return Response(verify_org(self.access, body.checkpoint))


class Checkpoints(OrgView):
    @operation("list_checkpoints", {200: Page[CheckpointOut]})
    def get(self, query: PageQuery) -> Response:
        """Newest first. One is made each day."""
        return self.page(visible_checkpoints(self.access), query, CheckpointOut.of)

    @operation("make_checkpoint", {201: CheckpointOut})
    def post(self, query: NewCheckpoint) -> Response:
        return Response(CheckpointOut.of(make_checkpoint(self.access, anchor=query.anchor)), 201)


class SoulKey(OrgView):
    @operation("rotate_soul_key", {200: PublicKey})
    def post(self, soul: str) -> Response:
        """The old key's last entry names the new one. For admins."""
        return Response(PublicKey(public_key=rotate_soul_key(self.access, soul)))


class JournalKey(OrgView):
    @operation("rotate_journal_key", {200: PublicKey})
    def post(self) -> Response:
        """For owners."""
        return Response(PublicKey(public_key=rotate_journal_key(self.access)))


class ReadLog(OrgView):
    @operation("list_reads", {200: Page[ReadOut]})
    def get(self, query: ReadQuery) -> Response:
        """Who was given which memories, newest first. For admins and auditors."""
        return self.page(search_reads(self.access, query), query, ReadOut.of)
