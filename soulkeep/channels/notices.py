"""What a soul says unasked: a follow-up, or that something waits for a reviewer."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Max, Q
from django.urls import reverse
from django.utils import timezone

from governance.selectors.reviews import count_to_decide
from memory.channels.messages import Outgoing
from memory.channels.models import Channel, Chat, Reply
from memory.channels.selectors import access_of_channel
from memory.channels.services.outbox import add_unasked
from memory.inner_life.models import Outreach
from memory.inner_life.selectors.follow_ups import hours_of, inbox_of
from memory.inner_life.services.follow_ups import note_shown
from memory.models import Review
from orgs.access import Access, in_org
from orgs.models import Person
from orgs.selectors.access import access_of_member
from orgs.selectors.people import IS_MEMBER
from soulkeep.channels.markup import as_words
from soulkeep.lib.errors import Refusal
from souls.models import Mutation

BETWEEN_REMINDERS = timedelta(hours=1)
# While the service lets us say nothing until the person has.
LOOK_AGAIN = timedelta(minutes=10)


def opening(access: Access, chat: Chat, window: timedelta | None) -> datetime:
    """The first moment, from now, at which a notice may be sent."""
    now = timezone.now()
    if window and chat.heard_at + window <= now:
        return now + LOOK_AGAIN
    outreach = _outreach(chat)
    return hours_of(access, outreach).after(now) if outreach else now


def worded(chat: Chat, notice: Reply) -> Outgoing | None:
    """None if there is no longer anything to say."""
    if chat.sender is None:
        return None
    if notice.kind == Reply.Kind.REVIEWS:
        return waiting_for(chat.sender.person)
    access, outreach = access_of_channel(chat.channel), _outreach(chat)
    try:
        follow_up = inbox_of(access, chat.sender.user_id).filter(id=notice.follow_up_id).first()  # type: ignore[misc]
    except Refusal:
        return None
    if not (follow_up and outreach and outreach.is_enabled) or chat.sender.person.is_paused:
        return None
    note_shown(access, [follow_up])
    return Outgoing(as_words(follow_up.text))


def waiting_for(person: Person) -> Outgoing | None:
    """A count and a link, never what was proposed."""
    if not (person.is_member and (count := count_to_decide(access_of_member(person)))):
        return None
    things = "One thing waits" if count == 1 else f"{count:,} things wait"
    return Outgoing(f"{things} for your review: <{settings.PUBLIC_URL}{reverse('admin:reviews')}>")


@in_org
def tell_reviewers(access: Access) -> None:
    """If anything new waits. Each is told in the chat that they last wrote in."""
    if (seen := Channel.objects.aggregate(at=Max("reviews_seen_at"))["at"]) is None:
        return
    now, new = timezone.now(), Q(status=Review.Status.PENDING, created_at__gt=seen)
    if not (Review.objects.filter(new).exists() or Mutation.objects.filter(new).exists()):
        return
    Channel.objects.update(reviews_seen_at=now)
    chats = Chat.objects.filter(sender__alias__person__in=Person.objects.filter(IS_MEMBER))
    latest = chats.order_by("sender__alias__person", "-heard_at").distinct("sender__alias__person")
    for chat in sorted(latest.select_related("sender__alias__person"), key=lambda chat: chat.id):
        told = Reply.objects.filter(chat=chat, kind=Reply.Kind.REVIEWS)
        if chat.sender and waiting_for(chat.sender.person) and not told.filter(done_at=None):
            last = told.aggregate(at=Max("done_at"))["at"]
            due_at = last + BETWEEN_REMINDERS if last else now
            add_unasked(access, chat, kind=Reply.Kind.REVIEWS, due_at=due_at)


def _outreach(chat: Chat) -> Outreach | None:
    person = chat.sender.person if chat.sender else None
    return Outreach.objects.filter(soul=chat.channel.soul_id, person=person).first()
