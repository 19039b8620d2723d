"""Trying a proposed change out before approving it."""

from uuid import UUID

from rest_framework.response import Response

from governance.rehearsal.schemas import Prompts, Questions, Rehearsal, Rehearsing
from governance.rehearsal.selectors import access_rehearsable, prompts_for, saved_questions
from governance.rehearsal.services import rehearse, save_questions
from soulkeep.api.base import OrgView, operation


class MutationRehearsal(OrgView):
    @operation("compare_prompts", {200: Prompts})
    def get(self, mutation_id: UUID) -> Response:
        """The soul's prompt as it is, and as it would be. For those who may decide the proposal."""
        return Response(prompts_for(self.access, access_rehearsable(self.access, mutation_id)))

    @operation("rehearse", {200: Rehearsal}, repeatable=True)
    def post(self, mutation_id: UUID, body: Rehearsing) -> Response:
        """Those prompts, and the org's model's answers to the same questions under each."""
        return Response(rehearse(self.access, mutation_id, body))


class SavedQuestions(OrgView):
    @operation("get_questions", {200: Questions})
    def get(self, soul: str) -> Response:
        return Response({"questions": saved_questions(self.access, soul)})

    @operation("save_questions", {200: Questions})
    def put(self, soul: str, body: Questions) -> Response:
        """Replace the questions that a rehearsal asks by default."""
        return Response(save_questions(self.access, soul, body))
