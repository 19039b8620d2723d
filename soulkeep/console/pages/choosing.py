"""Pages about one soul's memory, which `?soul=` chooses."""

from typing import Any

from django.http import HttpResponse

from orgs.tenancy import org_transaction
from soulkeep.console.base import ConsoleView, Context
from soulkeep.lib.errors import NotFound, Refusal
from souls.models import ROOT_ROLE
from souls.selectors.souls import visible_souls

LAST_SOUL = "soul"


class NoSouls(NotFound):
    pass


class WithSoul(ConsoleView):
    title: str

    def refused(self, refusal: Refusal) -> HttpResponse:
        if isinstance(refusal, NoSouls):
            return self.render("console/no_souls.html", lambda: {"title": self.title})
        return super().refused(refusal)

    def prepare(self, **path: Any) -> None:
        self.access.require_content()
        with org_transaction(self.access.org.id):
            souls = visible_souls(self.access).exclude(role=ROOT_ROLE)
            self.souls = {str(soul.id): soul for soul in souls.order_by("lifecycle", "name", "id")}
        asked = self.request.POST.get("soul") or self.request.GET.get("soul")
        session = self.request.session
        if asked and asked not in self.souls:
            raise NotFound("No such soul.")
        if not self.souls:
            raise NoSouls("There is no soul that you can use yet.")
        self.soul = self.souls.get(asked or session.get(LAST_SOUL, "")) or next(
            iter(self.souls.values())
        )
        self.reference = str(self.soul.id)
        if session.get(LAST_SOUL) != self.reference:
            session[LAST_SOUL] = self.reference

    @property
    def query(self) -> str:
        return f"?soul={self.reference}"

    def context(self) -> Context:
        return {"soul": self.soul, "souls": self.souls.values()}
