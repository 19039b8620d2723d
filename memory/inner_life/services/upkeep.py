"""A heartbeat's plainer stages: moods, ageing, promotion, and getting back in touch."""

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from memory.dreaming.services.stages import Stage
from memory.inner_life.models import Outreach
from memory.inner_life.selectors import due
from memory.inner_life.selectors.occasions import occasions_in
from memory.models import Review, Space, Usage
from orgs.services.records import journal
from orgs.services.reviews import Status, proposed_by, settle
from souls.services.state import calm

PROPOSED_AT_ONCE = 3


class SettlingMood(Stage):
    def commit(self) -> bool:
        for person_id in Space.objects.filter(due.has_old_mood(), id=self.space.id).values_list(
            "owner", flat=True
        ):
            calm(self.access, self.run.soul, person_id)
            self.tallies["moods_settled"] += 1
        return False


class Ageing(Stage):
    """An archived memory leaves the seed. A query that matches it still finds it."""

    def commit(self) -> bool:
        return self.archive(due.ageing().filter(space=self.space), "aged")


class Promoting(Stage):
    """A core memory is in every context, so a person decides each."""

    def commit(self) -> bool:
        for outdated in due.outdated_promotions().filter(memory__space=self.space):
            settle(self.access, outdated, Status.STALE)
            self.tallies["withdrawn"] += 1
        uses = Subquery(Usage.objects.filter(memory=OuterRef("id")).values("uses"))
        fit = (
            due.fit_for_core().filter(space=self.space).annotate(uses=uses).order_by("-uses", "id")
        )
        reviews = [
            Review.objects.create(
                memory=memory,
                kind=Review.Kind.CORE,
                reason=f"Recalled {memory.uses:,} times; confidence {memory.confidence:.0%}.",
                **proposed_by(self.access),
            )
            for memory in fit[:PROPOSED_AT_ONCE]
        ]
        if reviews:
            self.tallies["proposed_for_core"] += len(reviews)
            ids = [str(review.id) for review in reviews]
            asked = {"soul": str(self.run.soul_id), "kind": Review.Kind.CORE, "reviews": ids}
            journal(self.access, "review.requested", asked, scope=self.space.scopes)
        return False


class Reconnecting(Stage):
    """Last, since the stages before it are what give the soul something to raise."""

    def commit(self) -> bool:
        if Space.objects.filter(due.awaits_follow_up(), id=self.space.id).exists():
            self.tallies["to_raise"] += len(occasions_in(self.access, self.space))
        if self.tallies["to_raise"]:
            idle = Outreach.objects.filter(soul=self.run.soul, person=self.space.owner_id)
            idle.filter(is_enabled=True, next_at=None).update(next_at=timezone.now())
        return False
