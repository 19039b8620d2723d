from common.errors import Conflict
from console.base import Context, Page
from console.pages.learning import AboutLearning
from continuity.card import rows_of
from continuity.selectors.card import describe_card
from continuity.services.seed import read_seed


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
