"""A soul: who it is, and how it is with one person."""

from rest_framework.response import Response

from governance.services.editing import edit_core, retire_soul
from governance.services.souls import create_soul, delete_soul
from memory.inner_life.schemas.seed import CardOut, SeedOut
from memory.inner_life.selectors.card import describe_card
from memory.inner_life.services.seed import read_seed
from memory.services.logged_reads import note_core_read, read_soul
from orgs.oversight_schemas import ByAction
from orgs.schemas import Naming
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page
from soulkeep.portability.schemas import SoulDeletion
from soulkeep.portability.services.archives import erase_soul
from souls.schemas import (
    BondChange,
    BondOut,
    ChainEntryOut,
    CoreEdit,
    CoreOutcome,
    Feeling,
    NewSoul,
    RapportOut,
    SoulOut,
    SoulSummary,
    StateOut,
    VersionOut,
)
from souls.selectors.chain import chain_entries
from souls.selectors.souls import (
    describe_bond,
    describe_rapport,
    describe_soul,
    soul_versions,
    visible_souls,
)
from souls.services.state import change_bond, feel, reset_rapport


class SoulList(OrgView):
    @operation("list_souls", {200: Page[SoulSummary]})
    def get(self, query: PageQuery) -> Response:
        """The souls whose scope the caller may read."""
        return self.page(visible_souls(self.access), query, SoulSummary.of)

    @operation("create_soul", {201: SoulSummary})
    def post(self, body: NewSoul) -> Response:
        """Create a soul, from a template or from nothing. For admins."""
        return Response(SoulSummary.of(create_soul(self.access, body)), 201)


class SoulDetail(OrgView):
    @operation("get_soul", {200: SoulOut})
    def get(self, soul: str, query: Naming) -> Response:
        """Identity, DNA, state and core memory. Here and below, `soul` is an id, DID or name."""
        return Response(read_soul(self.access, soul, query.user_id))

    @operation("delete_soul", {204: None})
    def delete(self, soul: str, query: SoulDeletion) -> Response:
        """Delete a soul, with everyone's memory in it and its chain. For admins."""
        (erase_soul if query.erase else delete_soul)(self.access, soul)
        return Response(status=204)


class SoulState(OrgView):
    @operation("get_soul_state", {200: StateOut})
    def get(self, soul: str, query: Naming) -> Response:
        """Mood, energy and focus, as they are with the person served."""
        return Response(describe_soul(self.access, soul, user_id=query.user_id).state)


class SoulFeeling(OrgView):
    @operation("feel", {200: StateOut})
    def post(self, soul: str, body: Feeling) -> Response:
        """Set the soul's mood, energy or focus with one person."""
        return Response(feel(self.access, soul, body))


class SoulBond(OrgView):
    @operation("get_bond", {200: BondOut})
    def get(self, soul: str, query: Naming) -> Response:
        return Response(describe_bond(self.access, soul, user_id=query.user_id))

    @operation("change_bond", {200: BondOut})
    def post(self, soul: str, body: BondChange) -> Response:
        """Strengthen or weaken the bond with one person. Not for a member's own."""
        return Response(change_bond(self.access, soul, body))


class SoulCore(OrgView):
    @operation("edit_core_memory", {200: CoreOutcome, 202: CoreOutcome})
    def patch(self, soul: str, body: CoreEdit) -> Response:
        """Set the persona, or the caller's own `human` text. Answers 202 if that awaits review."""
        outcome = edit_core(self.access, soul, body)
        note_core_read(self.access, body.user_id)
        return Response(outcome, 202 if outcome.proposals else 200)


class SoulRetirement(OrgView):
    @operation("retire_soul", {200: SoulSummary})
    def post(self, soul: str) -> Response:
        """Stop all writes to a soul. Its memories stay readable."""
        return Response(SoulSummary.of(retire_soul(self.access, soul)))


class SoulVersions(OrgView):
    @operation("list_soul_versions", {200: Page[VersionOut]})
    def get(self, soul: str, query: PageQuery) -> Response:
        """Who the soul was after each change, newest first. For admins."""
        return self.page(soul_versions(self.access, soul), query, VersionOut.of)


class SoulChain(OrgView):
    @operation("read_trust_chain", {200: Page[ChainEntryOut]})
    def get(self, soul: str, query: ByAction) -> Response:
        """The soul's signed changes, oldest first. For admins and auditors."""
        return self.page(chain_entries(self.access, soul, query.action), query, ChainEntryOut.of)


class RapportDetail(OrgView):
    @operation("get_rapport", {200: RapportOut})
    def get(self, soul: str, query: Naming) -> Response:
        """How the soul feels towards the person served. It affects tone only."""
        return Response(describe_rapport(self.access, soul, query.user_id))

    @operation("reset_rapport", {204: None})
    def delete(self, soul: str, query: Naming) -> Response:
        """Back to neutral."""
        reset_rapport(self.access, soul, query.user_id)
        return Response(status=204)


class Seed(OrgView):
    @operation("get_seed", {200: SeedOut})
    def get(self, soul: str, query: Naming) -> Response:
        """The soul in about 4 KB, for any model, from what this reader may see."""
        return Response(read_seed(self.access, soul, query.user_id))


class Card(OrgView):
    @operation("get_card", {200: CardOut})
    def get(self, soul: str, query: Naming) -> Response:
        """A card to share. It has nothing of any one person on it."""
        return Response(describe_card(self.access, soul, query.user_id))
