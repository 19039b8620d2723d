"""Reflection and dreams: their runs, reports, schedules and language model."""

from uuid import UUID

from rest_framework.response import Response

from memory.dreaming.schemas.routines import (
    DreamRequest,
    NewSchedule,
    Report,
    ReportQuery,
    ReportSummary,
    RunRequest,
    ScheduleChoice,
    ScheduleOut,
    Schedules,
    Started,
)
from memory.dreaming.selectors.reports import runs_in, summary_of
from memory.dreaming.selectors.schedules import list_schedules
from memory.dreaming.services.runs import read_report, request_run
from memory.facts.waiting import read_earlier
from memory.learning.models import Routine
from memory.llm.further import remove_model, set_model
from memory.llm.schemas import EngineInUse, NewEngine, NewModel, QueuedExchanges
from memory.llm.selectors import describe_engine
from memory.llm.services import remove_engine, set_engine
from memory.selectors.spaces import open_view
from orgs.schemas import Naming
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page
from souls.selectors.souls import access_soul
from workers.schedules import reset_schedule, set_schedule


class Dream(OrgView):
    @operation("dream", {202: Started})
    def post(self, soul: str, body: DreamRequest) -> Response:
        """Find patterns, consolidate and archive, in each space that the caller looks after."""
        return Response(request_run(self.access, soul, Routine.DREAM, body), 202)


class Reflection(OrgView):
    @operation("reflect", {202: Started})
    def post(self, soul: str, body: RunRequest) -> Response:
        """Find themes, general events and an insight in the episodes that are new."""
        return Response(request_run(self.access, soul, Routine.REFLECT, body), 202)


class Archiving(OrgView):
    @operation("archive_episodes", {202: Started})
    def post(self, soul: str, body: RunRequest) -> Response:
        """Mark episodes over 48 hours old. A query that matches one still finds it."""
        return Response(request_run(self.access, soul, Routine.ARCHIVE, body), 202)


class ReportList(OrgView):
    @operation("list_reports", {200: Page[ReportSummary]})
    def get(self, soul: str, query: ReportQuery) -> Response:
        view = open_view(self.access, soul, query.user_id)
        runs = runs_in(view, access_soul(view.access, soul), query.routine)
        return self.page(runs, query, summary_of)


class ReportDetail(OrgView):
    @operation("get_report", {200: Report})
    def get(self, soul: str, report_id: UUID, query: Naming) -> Response:
        """It grows while `finished_at` is null."""
        return Response(read_report(self.access, soul, report_id, query.user_id))


class ScheduleList(OrgView):
    @operation("list_schedules", {200: Schedules})
    def get(self) -> Response:
        return Response(Schedules(results=list_schedules(self.access)))

    @operation("set_schedule", {200: ScheduleOut})
    def put(self, body: NewSchedule) -> Response:
        return Response(set_schedule(self.access, body))

    @operation("reset_schedule", {204: None})
    def delete(self, query: ScheduleChoice) -> Response:
        """A soul goes back to the org's schedule, and the org to the default."""
        reset_schedule(self.access, query)
        return Response(status=204)


class EngineDetail(OrgView):
    @operation("get_engine", {200: EngineInUse})
    def get(self) -> Response:
        """The org's language model, its use today, and its latest failure. For admins."""
        return Response(describe_engine(self.access))

    @operation("set_engine", {200: EngineInUse})
    def put(self, body: NewEngine) -> Response:
        return Response(set_engine(self.access, body))

    @operation("remove_engine", {204: None})
    def delete(self) -> Response:
        remove_engine(self.access)
        return Response(status=204)


class FurtherModels(OrgView):
    @operation("set_model", {200: EngineInUse})
    def put(self, body: NewModel) -> Response:
        """Add or replace a further model: for gateway requests that name it, or as a fallback."""
        return Response(set_model(self.access, body))


class FurtherModelDetail(OrgView):
    @operation("remove_model", {204: None})
    def delete(self, model_id: UUID) -> Response:
        remove_model(self.access, model_id)
        return Response(status=204)


class EarlierReading(OrgView):
    @operation("read_earlier", {202: QueuedExchanges})
    def post(self) -> Response:
        """Have the model read the exchanges that were observed without it, within its budget."""
        return Response(QueuedExchanges(exchanges=read_earlier(self.access)), 202)
