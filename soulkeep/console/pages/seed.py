from memory.inner_life.card import rows_of
from memory.inner_life.selectors.card import describe_card
from memory.inner_life.services.seed import read_seed
from soulkeep.console.base import Context, Page
from soulkeep.console.pages.learning import AboutLearning
from soulkeep.lib.errors import Conflict


class SeedAndCard(AboutLearning, Page):
    title, template = "Seed and card", "console/seed.html"

    def context(self) -> Context:
        card = describe_card(self.access, self.reference, None)
        context = {"soul": self.soul, "card": card, "facts": rows_of(card.facts)}
        try:
            seed = read_seed(self.access, self.reference, None)
        except Conflict as refusal:
            return context | {"warnings": [refusal.detail]}
        return context | {"seed": seed, "warnings": seed.warnings}
