"""Pairing with other servers, how each stands, and a member's consent."""

from typing import Any

from django import forms
from django.http import HttpResponse

from governance.peers import services
from governance.peers.messages import Obstacle
from governance.peers.schemas import ConsentChange, Following, NewInvitation
from governance.peers.selectors import describe, visible_peers
from orgs.access import Access
from orgs.scopes import Level
from soulkeep.console.base import Action, ConsoleView, Context, FormPage, Page
from soulkeep.console.forms import Form, scope_choices, scope_ticks
from souls.selectors.souls import working_souls

STATES = {
    "invited": ("Invited", "caution"),
    "expired": ("Phrase expired", "bad"),
    "pairing": ("Pairing", "caution"),
    "in_step": ("In step", "good"),
    "behind": ("Behind", "caution"),
    "out_of_touch": ("Out of touch", "bad"),
    "ended": ("Ended", ""),
}
OBSTACLES: dict[str, str] = {
    Obstacle.DECLINED: "Erased there, or outside the pairing",
    Obstacle.WAITS: "Waiting for an earlier change",
    Obstacle.REVIEW: "Waiting for a review",
    Obstacle.CONSENT: "Waiting for a person's consent there",
    Obstacle.HOLD: "Under a legal hold there",
    Obstacle.QUOTA: "Over its quota",
    Obstacle.POLICY: "Refused by its policy, its limits or a pause",
    Obstacle.UNSIGNED: "Not as our chain signed them",
}


class AboutPeers(ConsoleView):
    section = "peers"

    def prepare(self, **path: Any) -> None:
        self.access.require_admin("manage peers")


class Peers(AboutPeers, Page):
    title, template = "Peers", "console/peers.html"

    def context(self) -> Context:
        found = [describe(self.access, peer) for peer in visible_peers(self.access)]
        return {
            "rows": [
                (peer, *STATES[peer.state], [(OBSTACLES[n], c) for n, c in peer.obstacles.items()])
                for peer in sorted(found, key=lambda peer: peer.state == "ended")
            ]
        }


class InvitationForm(Form):
    soul = forms.ChoiceField()
    name = forms.CharField(help_text="What you call the other server, such as “Lisbon office”.")
    scopes = scope_ticks(help_text="Their shared memory travels. Tick at least one.")
    both_ways = forms.BooleanField(
        label="Both ways: it may add, change and erase memories here", required=False
    )
    people = forms.BooleanField(
        label="People may agree to their own memory travelling", required=False
    )

    def prepare(self, access: Access) -> None:
        self.offer("soul", [(str(soul.id), soul.name) for soul in working_souls(access)])
        self.offer("scopes", scope_choices(access, Level.WRITE, subtrees_only=True))
        self.fields["scopes"].required = True


class InvitePeer(AboutPeers, FormPage[InvitationForm]):
    title, button, form_class = "Invite a server", "Make the phrase", InvitationForm
    lead = "Its admins will be able to read all that travels."
    already_done = "That phrase was made, and is not shown again. End it, and invite once more."

    def submit(self, form: InvitationForm) -> HttpResponse:
        soul = form.cleaned_data.pop("soul")
        made = services.invite(self.access, soul, NewInvitation.parse(form.cleaned_data))
        context = {"title": self.title, "made": made}
        return self.render("console/peer_invited.html", lambda: context)

    def after_repeat(self) -> str:
        return "admin:peers"


class FollowingForm(Form):
    name = forms.CharField(help_text="What you call the other server, such as “Head office”.")
    address = forms.CharField()
    phrase = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))
    soul = forms.CharField(
        label="The soul's name here", required=False, help_text="By default, the one that it has."
    )
    both_ways = forms.BooleanField(label="Both ways: send changes back", required=False)


class FollowPeer(AboutPeers, FormPage[FollowingForm]):
    title, button, form_class = "Follow a soul", "Follow", FollowingForm
    lead = "The other server's admin gives you an address and a phrase."

    def submit(self, form: FollowingForm) -> HttpResponse:
        asked = Following.parse(form.given(*form.fields))
        peer = services.follow(self.access, asked, services.fetch_offer(self.access, asked))
        return self.done(f"Following {peer.soul.name}. Its memory is on its way.", "peers")


class ExchangeNow(AboutPeers, Action):
    def perform(self) -> HttpResponse:
        services.request_exchange(self.access, str(self.kwargs["peer_id"]))
        return self.done("A worker is calling it now.", "peers")


class EndPeer(AboutPeers, Action):
    def perform(self) -> HttpResponse:
        peer = services.end_pairing(self.access, str(self.kwargs["peer_id"]))
        return self.done(f"The pairing with {peer.name} has ended.", "peers")


class SetConsent(Action):
    section = "my_memory"

    def perform(self) -> HttpResponse:
        change = ConsentChange.of(agreed=self.request.POST.get("value") == "agree")
        done = services.set_consent(self.access, self.kwargs["peer_id"], change)
        if done.agreed:
            told = f"What {done.soul} remembers about you now travels to {done.peer}."
        else:
            told = f"It no longer travels, and {done.peer} is told to erase what it was sent."
        return self.done(told, "my_memory")
