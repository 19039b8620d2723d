from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from memory.inner_life.schemas.seed import CardOut, SeedOut
from memory.inner_life.selectors.card import describe_card
from memory.inner_life.services.seed import read_seed
from orgs.schemas import Naming
from soulkeep.api.base import OrgView, operation

tagged = extend_schema(tags=["Seed and card"])


@tagged
class Seed(OrgView):
    @operation("get_seed", {200: SeedOut})
    def get(self, request: Request, soul: str, query: Naming) -> Response:
        """The soul in about 4 KB, for any model, from what this reader may see."""
        return Response(read_seed(self.access, soul, query.user_id))


@tagged
class Card(OrgView):
    @operation("get_card", {200: CardOut})
    def get(self, request: Request, soul: str, query: Naming) -> Response:
        """A card to share. It has nothing of any one person on it."""
        return Response(describe_card(self.access, soul, query.user_id))


urlpatterns = [
    path("souls/<str:soul>/seed", Seed.as_view()),
    path("souls/<str:soul>/card", Card.as_view()),
]
