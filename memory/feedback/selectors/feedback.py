"""Who rated what. Admins see that each rating was given, and others their own."""

from django.db.models import Q, QuerySet

from memory.context.models import Feedback
from memory.feedback.schemas import FeedbackFilter, FeedbackOut, ListedFeedback
from orgs.access import Access, in_org
from orgs.selectors.people import person_filtered_by
from souls.selectors.souls import access_soul, visible_souls


def visible_feedback(access: Access) -> QuerySet[Feedback]:
    access.require_content()
    own = Q(person=access.member) if access.member else Q(actor=access.actor)
    given = Feedback.objects.filter(Q() if access.is_admin else own, soul__in=visible_souls(access))
    return given.select_related("soul", "person").order_by("-created_at", "-id")


@in_org
def search_feedback(access: Access, asked: FeedbackFilter) -> QuerySet[Feedback]:
    given = visible_feedback(access)
    if asked.soul:
        given = given.filter(soul=access_soul(access, asked.soul))
    if asked.user_id:
        person = person_filtered_by(access, asked.user_id)
        given = given.filter(person=person) if person else given.none()
    return given.filter(rating=asked.rating) if asked.rating else given


def listed(feedback: Feedback) -> ListedFeedback:
    return ListedFeedback.of(
        feedback,
        user_id=feedback.person and feedback.person.user_id,
        receipt=feedback.receipt_id,
        has_comment=feedback.lesson_id is not None,
    )


def described(feedback: Feedback) -> FeedbackOut:
    """For whoever gave it, or has opened their memory."""
    return FeedbackOut.of(
        listed(feedback),
        memory_id=feedback.memory and feedback.memory.public_id,
        lesson_id=feedback.lesson and feedback.lesson.public_id,
    )
