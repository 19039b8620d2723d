import re
from datetime import timedelta
from ipaddress import ip_network

import pytest
from django.utils import timezone

from memory.channels.models import Arrival, Reply
from orgs.tenancy import org_transaction
from soulkeep.channels.adapters import adapter_class
from tests.agency.conftest import crm, grant  # noqa: F401
from tests.cast import run_due_jobs
from tests.channels.services import HOST, Slack, Telegram, WhatsApp
from tests.console.visitor import Visitor

ANA, BO, ROOM = 1001, 1002, 77

each_service = pytest.mark.parametrize("service", [Telegram, Slack, WhatsApp], indirect=True)


def only(kind):
    return pytest.mark.parametrize("service", [kind], indirect=True)


@pytest.fixture
def service(request, names, settings, monkeypatch):
    """Telegram, unless another is asked for. It also stands at its adapter's default address."""
    names[HOST], settings.ALLOWED_NETWORKS = ["127.0.0.1"], [ip_network("127.0.0.1")]
    with getattr(request, "param", Telegram).running() as running:
        monkeypatch.setattr(adapter_class(running.kind), "address", running.url)
        yield running


class Bot:
    """A soul that is connected by webhook, and a worker for it."""

    def __init__(self, acme, soul, service, clock):
        self.acme, self.service, self.clock = acme, service, clock
        asked = {"kind": service.kind, "credentials": service.credentials, "api_url": service.url}
        added = acme.owner.post("channels", soul=soul.removeprefix("souls/"), **asked)
        self.path, service.webhook = f"channels/{added['id']}", added["webhook_url"]

    def wait(self, **span):
        self.clock.move_to(timezone.now() + timedelta(**span))

    def work(self):
        """Until all is answered, moving the clock over each wait. Gives what was sent."""
        before = len(self.service.sent)
        for _ in range(100):
            run_due_jobs()
            with org_transaction(self.acme.org.id):
                answers = Reply.objects.filter(done_at=None).exclude(kind__in=Reply.NOTICES)
                if not (answers.exists() or Arrival.objects.filter(done_at=None).exists()):
                    return self.service.sent[before:]
            self.wait(seconds=2)
        raise AssertionError(self.acme.owner.get("jobs?status=queued"))

    def ask(self, user, text, room=None, **options):
        self.service.say(user, re.sub("^/", self.service.mark, text), room, **options)
        [reply] = self.work()
        return reply.text

    def link(self, user, member):
        path = re.search(r"/console/\S+", self.ask(user, "/link"))[0]
        Visitor(member, self.acme).open(path, "Link it").send(is_mine="on")
        [told] = self.work()
        assert "now linked" in told.text
        return path

    def room(self):
        return f"{self.path}/rooms/{self.acme.owner.get(f'{self.path}/rooms')['results'][0]['id']}"


@pytest.fixture
def public(settings):
    settings.CHOSEN_PUBLIC_URL = settings.PUBLIC_URL = "https://soulkeep.example"


@pytest.fixture
def bot(acme, soul, service, public, time_machine):
    return Bot(acme, soul, service, time_machine)


@pytest.fixture
def ana(acme):
    return acme.member("ana", "org:*")


def echo(asked):
    """A model that says all that it was shown. Learning is told nothing."""
    messages = asked.body["messages"]
    if messages[0]["role"] != "system":
        return {"statements": []}
    shown = re.findall(r"\b(?:quokka|wombat|numbat|bilby)\b", asked.text)
    return f"I was shown: {' '.join(sorted(set(shown))) or 'nothing'}."
