"""Reading a seed, on the record; and the deep consolidation in which a model condenses a space."""

from uuid import UUID

from django.db.models import F, Max

from memory.dreaming.selectors.material import PLAIN, are_still_plain, opening_of
from memory.dreaming.services import runs
from memory.dreaming.services.stages import Stage
from memory.inner_life.models import Digest, Pulse
from memory.inner_life.schemas.seed import SeedOut
from memory.inner_life.selectors.seed import seed_in
from memory.inner_life.selectors.timeline import MOST_SEED_FAILURES
from memory.inner_life.tasks import MEMORY_CHARACTERS, Condensing
from memory.llm.judging import screened
from memory.llm.services import think
from memory.llm.tasks import parsed
from memory.models import TRANSCRIPT, Memory
from memory.read_log import note_ids_read
from memory.selectors.spaces import open_view
from orgs.access import Access, in_org
from orgs.encryption.queries import FirstCharacters
from orgs.services.jobs import Setback

CONDENSED = 40
# With fewer, each has a line of its own anyway.
FEWEST_CONDENSED = 8


@in_org
def read_seed(access: Access, reference: str, user_id: str | None) -> SeedOut:
    view = open_view(access, reference, user_id)
    seed, drawn_on = seed_in(view)
    note_ids_read(view.access, drawn_on)
    return seed


def consolidate(access: Access, run_id: UUID) -> bool:
    return runs.advance(access, run_id, [Consolidating])


class Consolidating(Stage):
    """The model is shown no axiom and no core memory, so it cannot lose or change one."""

    def read(self) -> None:
        here = Memory.objects.filter(space=self.space)
        self._reached = here.aggregate(last=Max("id"))["last"] or 0
        active = here.filter(PLAIN, is_pinned=False, is_archived=False, document=None)
        texts = active.exclude(layer=TRANSCRIPT).annotate(
            opening=FirstCharacters("content", MEMORY_CHARACTERS)
        )
        self._sources = list(texts.defer("content", "metadata").order_by("-id")[:CONDENSED])[::-1]
        self._pulse = Pulse.objects.filter(soul=self.run.soul, seed_failures__lt=MOST_SEED_FAILURES)
        has_news = self._reached > self.cursor()  # Runs pile up while the budget is spent.
        self._is_wanted = (
            has_news and len(self._sources) >= FEWEST_CONDENSED and self._pulse.exists()
        )

    def think(self) -> None:
        """A model that cannot be reached fails the job, which is tried again."""
        texts, self._is_invalid = list(map(opening_of, self._sources)), False

        def judge(answer: str) -> Condensing:
            self._is_invalid = True
            found = parsed(answer, Condensing).grounded_in(texts, self.access.org.language)
            checked = Condensing.model_validate(screened(self.access, found.model_dump()))
            self._is_invalid = False
            return checked

        self._answer = None
        try:
            if self._is_wanted:
                self._answer = think(self.access, Condensing.prompt(texts), judge)
        except Setback:
            if not self._is_invalid:
                raise

    def is_still_valid(self) -> bool:
        return are_still_plain(self._sources)

    def commit(self) -> bool:
        if self._is_invalid:  # The last good one stands.
            self._pulse.update(seed_failures=F("seed_failures") + 1)
        elif self._answer:
            self._pulse.update(seed_failures=0)
            Digest.objects.filter(space=self.space).delete()
            Digest.objects.create(
                org=self.access.org,
                space=self.space,
                sources=[memory.public_id for memory in self._sources],
                state=self._answer.state,
                lines=[line.model_dump() for line in self._answer.memories],
            )
        self.move_cursor(self._reached)
        return False
