"""What the scheduler does for an org's channels."""

from django.db.models import Exists, OuterRef, Q

from memory.agency.models import Task
from memory.channels.services.channels import end_unused_keys
from memory.channels.services.outbox import prune_messages, wake_chats
from orgs.access import Access
from soulkeep.channels.listening import host
from soulkeep.channels.notices import tell_reviewers


def tend_channels(access: Access) -> None:
    host.take_up_unheard(access)
    tell_reviewers(access)
    wake_chats(access)


def tidy_channels(access: Access) -> None:
    prune_messages(access, awaited=Q(Exists(Task.objects.filter(reply_to=OuterRef("id")))))
    end_unused_keys(access)  # A deleted soul takes its channels with it.
