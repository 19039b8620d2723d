"""GitHub's webhook: setting it up, and where its events arrive."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from rest_framework.response import Response

from governance.github import services
from governance.github.events import KINDS, Event
from memory.agency.schemas.outside import GitHubHookOut, IssuedGitHubHook, NewGitHubHook
from soulkeep.api import problems
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.failures import FORESEEN, as_refusal
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page


class HookList(OrgView):
    @operation("list_github_hooks", {200: Page[GitHubHookOut]})
    def get(self, soul: str, query: PageQuery) -> Response:
        return self.page(services.hooks_of(self.access, soul), query, GitHubHookOut.of_hook)

    @operation("add_github_hook", {201: IssuedGitHubHook})
    def post(self, soul: str, body: NewGitHubHook) -> Response:
        """An address and a secret for a repository's, or an organisation's, webhook."""
        return Response(services.add_hook(self.access, soul, body), 201)


class HookDetail(OrgView):
    @operation("remove_github_hook", {204: None})
    def delete(self, soul: str, hook_id: UUID) -> Response:
        services.remove_hook(self.access, soul, hook_id)
        return Response(status=204)


@csrf_exempt
@require_POST
def receive(request: HttpRequest, org_id: UUID, hook_id: UUID) -> HttpResponse:
    """GitHub sends nothing again by itself, so an event is stored before it is acknowledged."""
    try:
        signature = request.headers.get("X-Hub-Signature-256", "")
        access, hook = services.verify(org_id, hook_id, request.body, signature)
        if (kind := request.headers.get("X-GitHub-Event", "")) in KINDS:
            # Its default is a form, with the event in one field.
            event = Event.read(kind, request.POST.get("payload") or request.body)
            services.follow(access, hook, event)
    except FORESEEN as error:
        return problems.refused(as_refusal(error))
    return HttpResponse(status=204)
