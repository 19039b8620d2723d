"""Connecting a soul to a chat app, what its rooms may read, and linking one's own account."""

import secrets
from typing import Any

from django import forms
from django.http import HttpResponse

from governance.services import chat_accounts
from memory.channels.models import ChannelKind
from memory.channels.schemas import ChannelChange, NewChannel, RoomChange
from memory.channels.selectors import (
    MANAGE,
    access_channel,
    access_link,
    access_room,
    described,
    described_room,
    rooms_of,
    senders_of,
    visible_channels,
)
from memory.channels.services.channels import change_room
from orgs import tokens
from orgs.access import Access
from orgs.scopes import Level, is_of_a_room
from orgs.selectors.access import access_of_login
from soulkeep.channels import connecting
from soulkeep.channels.slack_manifest import manifest
from soulkeep.console.base import Action, ConsoleView, Context, FormPage, Page, choose_org
from soulkeep.console.forms import Choices, Form, scope_choices, scope_ticks
from soulkeep.lib.errors import BadGateway, FieldError, Refusal
from souls.selectors.souls import working_souls

Kind = ChannelKind

# Each credential's label, and whether it is needed.
CREDENTIALS: dict[str, dict[str, tuple[str, bool]]] = {
    Kind.TELEGRAM: {"token": ("Bot token", True)},
    Kind.SLACK: {
        "bot_token": ("Bot token (xoxb-…)", True),
        "app_token": ("App-level token (xapp-…), for Socket Mode", False),
        "signing_secret": ("Or the signing secret, for a webhook", False),
    },
    Kind.WHATSAPP: {
        "token": ("Access token", True),
        "phone_number_id": ("Phone number ID", True),
        "app_secret": ("App secret", True),
        "verify_token": ("Verify token", True),
    },
}
_NOT_SECRET = {"phone_number_id", "verify_token"}


def _readable_scopes(access: Access) -> Choices:
    return [choice for choice in scope_choices(access, Level.READ) if not is_of_a_room(choice[0])]


class AboutChannels(ConsoleView):
    section = "channels"

    def prepare(self, **path: Any) -> None:
        self.access.require_admin(MANAGE)


class ChannelForm(Form):
    outsider_scopes = scope_ticks(
        label="What outsiders may be told",
        help_text="Anyone who finds the bot can write to it. Tick only what is public.",
    )

    def prepare(self, access: Access) -> None:
        self.offer("outsider_scopes", _readable_scopes(access))

    def ask_for_credentials(self, kind: str, *, are_needed: bool) -> None:
        for name, (label, is_needed) in CREDENTIALS[kind].items():
            secret = forms.PasswordInput({"autocomplete": "off"}, render_value=are_needed)
            self.fields[name] = forms.CharField(
                label=label,
                required=is_needed and are_needed,
                widget=forms.TextInput if name in _NOT_SECRET else secret,
                help_text="" if are_needed else "Left empty, it stays as it is.",
            )
        self.order_fields(["soul", *CREDENTIALS[kind]])
        self.kind = kind

    def add_refusal(self, refusal: Refusal) -> None:
        refusal.errors = [
            FieldError(field.removeprefix("credentials").lstrip("."), message)
            for field, message in refusal.errors
        ]
        if len(refusal.errors) == 1 and not refusal.errors[0].field:
            refusal = type(refusal)(refusal.errors[0].message)
        super().add_refusal(refusal)


class NewChannelForm(ChannelForm):
    soul = forms.ChoiceField()
    api_url = forms.CharField(
        label="Another address for the service",
        required=False,
        help_text="Usually left empty. For a Bot API server of your own, say.",
    )

    def prepare(self, access: Access) -> None:
        super().prepare(access)
        self.offer("soul", [(str(soul.id), soul.name) for soul in working_souls(access)])


class Channels(AboutChannels, FormPage[NewChannelForm]):
    title, button, template = "Channels", "Connect and check", "console/channels.html"
    lead = "Let people talk to a soul in Slack, Telegram or WhatsApp."
    form_class = NewChannelForm

    @property
    def kind(self) -> Kind:
        chosen = self.request.GET.get("kind", "")
        return Kind(chosen) if chosen in Kind.values else Kind.SLACK

    def new_form(self, *sent: Any, **options: Any) -> NewChannelForm:
        form = super().new_form(*sent, **options)
        form.ask_for_credentials(self.kind, are_needed=True)
        if self.kind == Kind.WHATSAPP:
            form.fields["verify_token"].widget.attrs["placeholder"] = (
                f"Such as {secrets.token_hex(8)}"
            )
        return form

    def context(self) -> Context:
        return {
            "rows": list(map(described, visible_channels(self.access))),
            "kinds": Kind.choices,
            "kind": self.kind,
            "manifest": manifest("Soulkeep"),
            "is_public": connecting.has_public_address(),
        }

    def submit(self, form: NewChannelForm) -> HttpResponse:
        new = NewChannel.of(
            kind=self.kind,
            credentials=form.given(*CREDENTIALS[self.kind]),
            **form.given("soul", "api_url", "outsider_scopes"),
        )
        channel = connecting.connect_channel(self.access, new)
        return self.done(f"{channel.bot_name} is connected.", "channel", channel.id)


class ChannelPage(AboutChannels, FormPage[ChannelForm]):
    button, template, form_class = "Save", "console/channel.html", ChannelForm

    def prepare(self, **path: Any) -> None:
        self.channel = described(access_channel(self.access, path["channel_id"]))
        self.title = f"{self.channel.soul_name} in {self.channel.kind.label}"

    def new_form(self, *sent: Any, **options: Any) -> ChannelForm:
        form = super().new_form(*sent, **options)
        form.ask_for_credentials(self.channel.kind, are_needed=False)
        return form

    def initial(self) -> dict[str, Any]:
        return {"outsider_scopes": self.channel.outsider_scopes}

    def context(self) -> Context:
        channel, listed = self.channel, self.listed(rooms_of(self.access, self.channel.id))
        return listed | {
            "rows": list(map(described_room, listed["rows"])),
            "channel": channel,
            "manifest": manifest(channel.soul_name, channel.webhook_url),
        }

    def submit(self, form: ChannelForm) -> HttpResponse:
        change = ChannelChange.of(
            credentials=form.given(*CREDENTIALS[self.channel.kind]) or None,
            outsider_scopes=form.cleaned_data["outsider_scopes"],
        )
        connecting.change_channel(self.access, self.channel.id, change)
        return self.done("Saved.", "channel", self.channel.id)


class CheckChannel(AboutChannels, Action):
    is_repeatable = True

    def perform(self) -> HttpResponse:
        channel = connecting.check_channel(self.access, self.kwargs["channel_id"])
        if channel.problem:
            raise BadGateway(channel.problem)
        return self.done(f"{channel.get_kind_display()} accepts it.", "channel", channel.id)


class RemoveChannel(AboutChannels, Action):
    def perform(self) -> HttpResponse:
        connecting.remove_channel(self.access, self.kwargs["channel_id"])
        return self.done("It is disconnected. What was remembered stays.", "channels")


class RoomForm(Form):
    scopes = scope_ticks(
        label="What may be read there",
        help_text="Each also opens what is shared with a wider scope, such as the whole org.",
    )

    def prepare(self, access: Access) -> None:
        self.offer("scopes", _readable_scopes(access))


class RoomPage(AboutChannels, FormPage[RoomForm]):
    button, form_class = "Save", RoomForm
    lead = (
        "Everyone in the room can be told what you tick, whoever they are. Anyone can give a room "
        "any name, so check its id."
    )

    def prepare(self, **path: Any) -> None:
        self.room = described_room(access_room(self.access, path["channel_id"], path["room_id"]))
        self.title = f"{self.room.name or 'Room'} ({self.room.address})"

    def initial(self) -> dict[str, Any]:
        return {"scopes": self.room.scopes}

    def submit(self, form: RoomForm) -> HttpResponse:
        channel_id = self.kwargs["channel_id"]
        change_room(self.access, channel_id, self.room.id, RoomChange.of(**form.cleaned_data))
        return self.done("Saved.", "channel", channel_id)


class ChatAccounts(Page):
    section, title, template = "chat_accounts", "Chat accounts", "console/chat_accounts.html"

    def context(self) -> Context:
        self.access.require_content()
        return {"rows": senders_of(self.access.member)}


class UnlinkChat(Action):
    section = "chat_accounts"

    def perform(self) -> HttpResponse:
        sender = chat_accounts.unlink(self.access, self.kwargs["sender_id"])
        return self.done(f"{sender.user_id} is no longer linked to you.", "chat_accounts")


class LinkForm(Form):
    is_mine = forms.BooleanField(label="I asked for this link myself, just now, in that chat")


class LinkChat(FormPage[LinkForm]):
    section, title, button, form_class = "chat_accounts", "Link a chat account", "Link it", LinkForm

    def prepare(self, **path: Any) -> None:
        org_id = tokens.org_of(path["token"], tokens.CHAT_LINK)
        for org in self.orgs:
            if org.id == org_id != self.access.org.id:
                choose_org(self.request, org)
                self.access = access_of_login(self.account, org)
        self.access.require_content()
        sender = access_link(self.access, path["token"])
        self.lead = (
            f"Whoever holds the {sender.channel.get_kind_display()} account {sender.user_id} will "
            f"be you to {sender.channel.soul.name}, and can read and erase your memory. If someone "
            "else sent you this link, close the page."
        )

    def after_repeat(self) -> str:
        return "admin:chat_accounts"

    def submit(self, form: LinkForm) -> HttpResponse:
        sender = chat_accounts.redeem_link(self.access, self.kwargs["token"])
        return self.done(f"{sender.user_id} is linked to you.", "chat_accounts")
