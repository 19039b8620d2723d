from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from orgs.oversight_schemas import ByAction
from orgs.schemas import Naming
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page
from souls.schemas import (
    BondChange,
    BondOut,
    ChainEntryOut,
    CoreEdit,
    CoreOutcome,
    Feeling,
    NewTemplate,
    SoulOut,
    SoulSummary,
    StateOut,
    TemplateList,
    TemplateOut,
    VersionOut,
)
from souls.selectors.chain import chain_entries
from souls.selectors.souls import describe_bond, describe_soul, soul_versions, visible_souls
from souls.selectors.templates import pick_template, visible_templates
from souls.services.birth import edit_core, retire_soul
from souls.services.state import change_bond, feel
from souls.services.templates import remove_template, save_template

tagged = extend_schema(tags=["Souls"])


@tagged
class SoulList(OrgView):
    @operation("list_souls", {200: Page[SoulSummary]})
    def get(self, request: Request, query: PageQuery) -> Response:
        """The souls whose scope the caller may read."""
        return self.page(visible_souls(self.access), query, SoulSummary.of)


@tagged
class SoulDetail(OrgView):
    @operation("get_soul", {200: SoulOut})
    def get(self, request: Request, soul: str, query: Naming) -> Response:
        """Identity, DNA, state and core memory. Here and below, `soul` is an id, DID or name."""
        return Response(describe_soul(self.access, soul, user_id=query.user_id))


@tagged
class SoulState(OrgView):
    @operation("get_soul_state", {200: StateOut})
    def get(self, request: Request, soul: str, query: Naming) -> Response:
        """Mood, energy and focus, as they are with the person served."""
        return Response(describe_soul(self.access, soul, user_id=query.user_id).state)


@tagged
class SoulFeeling(OrgView):
    @operation("feel", {200: StateOut})
    def post(self, request: Request, soul: str, body: Feeling) -> Response:
        """Set the soul's mood, energy or focus with one person."""
        return Response(feel(self.access, soul, body))


@tagged
class SoulBond(OrgView):
    @operation("get_bond", {200: BondOut})
    def get(self, request: Request, soul: str, query: Naming) -> Response:
        return Response(describe_bond(self.access, soul, user_id=query.user_id))

    @operation("change_bond", {200: BondOut})
    def post(self, request: Request, soul: str, body: BondChange) -> Response:
        """Strengthen or weaken the bond with one person. Not for a member's own."""
        return Response(change_bond(self.access, soul, body))


@tagged
class SoulCore(OrgView):
    @operation("edit_core_memory", {200: CoreOutcome, 202: CoreOutcome})
    def patch(self, request: Request, soul: str, body: CoreEdit) -> Response:
        """Set the persona, or the caller's own `human` text. Answers 202 if that awaits review."""
        outcome = edit_core(self.access, soul, body)
        return Response(outcome, 202 if outcome.proposals else 200)


@tagged
class SoulRetirement(OrgView):
    @operation("retire_soul", {200: SoulSummary})
    def post(self, request: Request, soul: str) -> Response:
        """Stop all writes to a soul. Its memories stay readable."""
        return Response(SoulSummary.of(retire_soul(self.access, soul)))


@tagged
class SoulVersions(OrgView):
    @operation("list_soul_versions", {200: Page[VersionOut]})
    def get(self, request: Request, soul: str, query: PageQuery) -> Response:
        """Who the soul was after each change, newest first. For admins."""
        return self.page(soul_versions(self.access, soul), query, VersionOut.of)


@tagged
class SoulChain(OrgView):
    @operation("read_trust_chain", {200: Page[ChainEntryOut]})
    def get(self, request: Request, soul: str, query: ByAction) -> Response:
        """The soul's signed changes, oldest first. For admins and auditors."""
        return self.page(chain_entries(self.access, soul, query.action), query, ChainEntryOut.of)


@extend_schema(tags=["Templates"])
class Templates(OrgView):
    @operation("list_templates", {200: TemplateList})
    def get(self, request: Request) -> Response:
        """The built-in role templates and, for an admin, the org's own."""
        templates = visible_templates(self.access).values()
        return Response(TemplateList(results=[template.described() for template in templates]))

    @operation("save_template", {201: TemplateOut, 200: TemplateOut})
    def post(self, request: Request, body: NewTemplate) -> Response:
        """Add a template from YAML. Answers 200 if it replaces the org's own of that name."""
        template, is_new = save_template(self.access, body)
        return Response(template.described(), 201 if is_new else 200)


@extend_schema(tags=["Templates"])
class TemplateDetail(OrgView):
    @operation("get_template", {200: TemplateOut})
    def get(self, request: Request, slug: str) -> Response:
        return Response(pick_template(visible_templates(self.access), slug).described())

    @operation("remove_template", {204: None})
    def delete(self, request: Request, slug: str) -> Response:
        """Remove one of the org's own templates. Souls made from it do not change."""
        remove_template(self.access, slug)
        return Response(status=204)


urlpatterns = [
    path("souls/<str:soul>/state", SoulState.as_view()),
    path("souls/<str:soul>/feel", SoulFeeling.as_view()),
    path("souls/<str:soul>/bond", SoulBond.as_view()),
    path("souls/<str:soul>/core", SoulCore.as_view()),
    path("souls/<str:soul>/retire", SoulRetirement.as_view()),
    path("souls/<str:soul>/versions", SoulVersions.as_view()),
    path("souls/<str:soul>/chain", SoulChain.as_view()),
    path("templates", Templates.as_view()),
    path("templates/<str:slug>", TemplateDetail.as_view()),
]
