"""A reaction to one of the soul's replies is feedback on it."""

from memory.channels.models import Reply
from memory.feedback.schemas import NewFeedback
from memory.feedback.services.feedback import give_feedback
from memory.inner_life.models import FollowUp
from memory.inner_life.schemas.people import Feedback
from memory.inner_life.services.follow_ups import rate
from orgs.tenancy import org_transaction
from soulkeep.channels.occasions import Occasion

_OF_A_FOLLOW_UP = {"up": FollowUp.Rating.HELPFUL, "down": FollowUp.Rating.UNHELPFUL}


def take_as_feedback(occasion: Occasion) -> None:
    """In a room an answer was for nobody in particular, and the latest reaction stands."""
    thumb, (access, user_id) = occasion.content.text, occasion.party.reader()
    with org_transaction(access.org.id):
        rated = [occasion.arrival.message_id]
        reply = Reply.objects.filter(chat=occasion.chat, message_ids__contains=rated).first()
    if reply and reply.follow_up_id:
        feedback = Feedback.of(rating=_OF_A_FOLLOW_UP[thumb], user_id=user_id)
        rate(access, reply.follow_up_id, feedback)
    elif reply and reply.call_id:
        new = NewFeedback.of(rating=thumb, receipt=reply.call_id, user_id=user_id)
        give_feedback(access, occasion.soul, new)
