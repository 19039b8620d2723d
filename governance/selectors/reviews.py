from memory.models import Review
from memory.selectors.oversight import visible_reviews
from orgs.access import Access, in_org
from souls.selectors.evolution import decidable_by, visible_mutations


@in_org
def count_to_decide(access: Access) -> int:
    grants = access.review_grants
    if not grants:
        return 0
    mutations = visible_mutations(access, Review.Status.PENDING)
    reviews = visible_reviews(access, Review.Status.PENDING)
    return (
        mutations.filter(decidable_by(access)).count()
        + reviews.filter(memory__space__covered_by__overlap=grants).count()
    )


@in_org
def count_own_to_decide(access: Access) -> int:
    """Ideas and promotions in a member's own memory, which nobody else can decide."""
    if access.member is None:
        return 0
    reviews = visible_reviews(access, Review.Status.PENDING)
    return reviews.filter(memory__space__owner=access.member).count()
