"""Marks, planted in all that can hold one, for the walks that look for leaks."""

import gzip
from typing import NamedTuple
from unittest.mock import patch

import pytest
from django.utils import timezone

from governance.models import Peer
from governance.peers.tracking import catch_up
from memory.agency.models import GitHubItem, Step, Task, WorldCheck
from memory.agency.schemas.tools import NewToolServer
from memory.agency.sealing import sealed
from memory.agency.services.tools import add_server
from memory.channels import sealing
from memory.channels.messages import Bot, Content, Incoming, Outgoing
from memory.channels.models import Arrival, Channel, Chat
from memory.channels.schemas import RoomChange
from memory.channels.services.channels import add_channel, change_room
from memory.channels.services.inbox import receive
from memory.channels.services.outbox import CHAT_JOB, add_reply
from memory.context.models import StoredResponse
from memory.context.services.responses import Thread, keep_response
from memory.inner_life.models import Digest, Outreach
from memory.inner_life.services.follow_ups import raise_follow_up
from memory.learning.services.briefs import set_brief
from memory.learning.services.fields import Reading, fill_fields
from memory.llm.services import think
from memory.models import BucketObject, MediaDraft, Memory
from memory.read_log import store_reads
from memory.schemas import NewMemory
from memory.services.remember import remember
from orgs.models import DueJob, Person
from orgs.services.jobs import Postponed
from orgs.services.keys import authenticate
from orgs.tenancy import org_transaction
from soulkeep.gateway.answers import Answer
from soulkeep.gateway.calls import conclude, prepare
from soulkeep.jobs import JOBS
from souls.briefs import Brief
from tests.cast import Caller, all_rows, judged, run_due_jobs
from tests.oauth.connecting import connected_caller
from tests.portability.files import bring, soul_file, unzipped
from tests.scim.providers import Provider
from workers import runner

PERSONAL = "quokka"
SHARED = "wombat"
# In a personal memory that its owner has offered to a scope, so reviewers may read it.
OFFERED = "numbat"
# A company that Ana alone is granted, and the mark in its own memory.
COMPANY, COMPANYS = "kowari-co", "bilby"

# In what a member was told under a grant that they then lose, and in what they had asked.
REVOKED, ASKED = "dunnart", "potoroo"


class Planted(NamedTuple):
    ana: Caller
    # What every member of Acme may know, and what only Ana and the admins may.
    common: list[str]
    hidden: list[str]
    # What not even an admin may see.
    personal: list[str]
    # What only the company's people, its grants and a service key that names it may see.
    companys: list[str]
    # For each name in a route, what to put there, the most hidden last. A new name needs some.
    targets: dict[str, list[str]]


def plant(acme, soul):
    """Ana, an admin who works in HR, leaves marks in everything that can hold one."""
    owner, ana = acme.owner, acme.member("ana", role="admin")
    hook = owner.post("webhooks", url=f"https://{SHARED}.example/", events=["scope."])
    scope = owner.post("scopes", name=f"org:hr:{SHARED}")
    [delivery] = owner.get(f"webhooks/{hook['id']}/deliveries")["results"]
    hr_soul = owner.post("souls", name=SHARED, scope="org:hr:*", persona=f"I know {SHARED}")
    peer, receipt = _pair(acme, ana, hr_soul)
    mine = {"layer": PERSONAL, "domain": PERSONAL, "metadata": {"mark": PERSONAL}}
    personal = ana.remember(soul, f"Tea or coffee? Prefers tea. {PERSONAL}", **mine)
    picture = _attach_a_picture(ana, soul)
    ana.patch(f"{soul}/core", human=PERSONAL)
    shared = ana.remember(soul, f"Tea or coffee? {SHARED}", scope="org:hr", domain=SHARED)
    owner.post("aliases", user_id=ana.user_id, alias=f"slack:{SHARED}")
    owner.post("templates", source=f"name: {SHARED}")
    invite = owner.post("invites", email=f"{SHARED}@acme.example")
    key = ana.post("keys", name=SHARED, kind="member")
    connection = _connect(acme, ana, hr_soul)
    listing, group = _provision(acme, ana)
    document = ana.post(f"{soul}/knowledge", title=SHARED, text=f"Tea. {SHARED}", scope="org:hr")
    source, sync_id = _connect_a_source(ana, soul)
    change = {"trait": "persona", "value": SHARED, "reason": SHARED, "evidence": [personal["id"]]}
    mutation = ana.post(f"{soul}/mutations", **change)
    ana.post(f"{soul}/conversations/ingest", role="user", content=f"Tea, {PERSONAL}")
    offered = ana.remember(soul, f"Offered {OFFERED}")
    ana.post(f"{soul}/memories/{offered['id']}/share", 202, scope="org:hr", reason=SHARED)
    [review] = ana.get("reviews")["results"]
    trace, own_trace = (
        ana.post(f"{soul}/decisions", proposal_kind="reply", summary=mark, proposal={}, **where)
        for mark, where in [(SHARED, {"scope": "org:hr"}), (PERSONAL, {})]
    )
    item = ana.post(f"{soul}/open-items", content=f"Send the {PERSONAL} quote.")
    learnt = _learn(acme, ana, soul)
    contradiction, own_contradiction, follow_up = _live(acme, ana, soul)
    chatting, sender = plant_channel(acme, hr_soul["id"], personal["id"])
    brought = _bring(acme, ana, hr_soul)
    company, companys = _serve_a_company(acme, ana, soul)
    _fill_fields(acme, ana, soul, hr_soul, personal)
    ana.put(f"souls/{hr_soul['id']}/questions", questions=[SHARED])
    hold = owner.post("holds", reason=SHARED, scope=scope["name"])
    checkpoint = owner.post("checkpoints")
    ana.recall(soul, "tea")
    ana.recall(soul, f"Is there parking for a {PERSONAL}?", layer="unheard-of")
    store_reads()
    with org_transaction(acme.org.id):
        person = {"id": str(Person.objects.get(user_id=ana.user_id).id)}
    rows = {
        **{"memory_id": shared, "invite_id": invite, "key_id": key},
        **{"document_id": document, "mutation_id": mutation, "review_id": review},
        **{"trace_id": trace, "hold_id": hold, "checkpoint_id": checkpoint, "scope_id": scope},
        **{"webhook_id": hook, "delivery_id": delivery, "person_id": person, "soul_id": hr_soul},
        "contradiction_id": contradiction,
        "connection_id": connection,
        "group_id": group,
        "source_id": source,
        "peer_id": peer,
        "receipt_id": receipt,
        **learnt,
        **chatting,
        **brought,
    }
    common, alias = soul.removeprefix("souls/"), f"slack:{SHARED}"
    targets = {name: [row["id"]] for name, row in rows.items()}
    targets["memory_id"].insert(0, personal["id"])
    targets["trace_id"].insert(0, own_trace["id"])
    targets["contradiction_id"].insert(0, own_contradiction["id"])
    targets["resource"] = ["Users", "Groups", f"Users/{listing['id']}", f"Groups/{group['id']}"]
    targets |= {"source": [SHARED, source["id"]], "sync_id": [sync_id]}
    targets["org_id"] = [str(acme.org.id)]
    targets["sender_id"] = [sender]
    targets["case_id"] = targets["call_id"]
    targets["follow_up_id"] = [follow_up["id"]]
    targets["soul_id"].insert(0, common)
    targets |= {"soul": [common, SHARED, hr_soul["did"], hr_soul["id"]], "slug": [SHARED]}
    targets |= {"user_id": [ana.user_id, alias], "alias": [alias], "token": [SHARED]}
    targets["memory_id"].insert(1, picture)
    targets["memory_id"].insert(1, companys)
    targets["memory_id"].insert(1, item["id"])
    targets |= {"company": [COMPANY], "company_id": [company]}
    hidden = [row["id"] for row in rows.values()]
    return Planted(
        ana,
        common=[common],
        hidden=[*hidden, SHARED, OFFERED, hr_soul["did"], ana.user_id, alias],
        personal=[item["id"], personal["id"], own_contradiction["id"], follow_up["id"], PERSONAL],
        companys=[companys, COMPANYS],
        targets=targets,
    )


def _connect(acme, ana, hr_soul):
    """A mark in the name of a client that she has connected."""
    connected_caller(acme, ana, hr_soul["id"], name=SHARED)
    return ana.get("connections")["results"][0]


def _connect_a_source(ana, soul):
    """Marks in its name, and in a file that failed. Its sync is left open."""
    source = ana.post(f"{soul}/sources", name=SHARED, kind="folder", scope="org:hr")
    files = [{"path": f"{SHARED}.md", "error": SHARED}]
    return source, ana.post(f"{soul}/sources/{SHARED}/pushes", 200, files=files)["sync_id"]


def _pair(acme, ana, hr_soul):
    """A mark in the name of a peer to which she has agreed, and a receipt that names it."""
    soul = f"souls/{hr_soul['id']}"
    peer = ana.post(f"{soul}/peers", name=SHARED, scopes=["org:hr:*"], people=True)["peer"]
    with org_transaction(acme.org.id):
        Peer.objects.update(paired_at=timezone.now(), expires_at=None)
    ana.put(f"peers/{peer['id']}/consent")
    passing = ana.remember(soul, "Soon forgotten.")
    receipt = ana.post(f"{soul}/forget", 200, id=passing["id"], apply=True)["receipt"]
    with org_transaction(acme.org.id):
        catch_up(Peer.objects.get())
    return peer, receipt


def plant_channel(acme, soul_id, *quoted):
    """Marks in a channel, a room, and words of hers that wait on their way in and out."""
    access, secrets = acme.operator, {"bot_token": f"xoxb-{SHARED}", "signing_secret": SHARED}
    # The address guard refuses this before it looks anything up, so no walk can call out.
    where = {"api_url": "nowhere:", "listens": False, "sealed_credentials": sealing.sealed(secrets)}
    new = Channel(org=acme.org, kind="slack", soul_id=soul_id, **where)
    channel = add_channel(access, new, Bot("U0", SHARED), ["org:hr"])
    said = Incoming("message", "1", 1, "D1", SHARED, "1", Content(PERSONAL))
    receive(access, channel, [said, said._replace(chat="C1", is_room=True, room_name=SHARED)])
    with org_transaction(acme.org.id):
        arrival, room = (
            Arrival.objects.exclude(chat__sender=None).get(),
            Chat.objects.get(sender=None),
        )
        add_reply(access, arrival, Outgoing(PERSONAL), memory_ids=list(quoted))
        DueJob.objects.filter(job__kind=CHAT_JOB).delete()  # So that they go on waiting.
    change_room(access, channel.id, room.id, RoomChange.of(scopes=["org:hr"]))
    rows = {"channel_id": {"id": str(channel.id)}, "room_id": {"id": str(room.id)}}
    return rows, str(arrival.sender_id)


def _attach_a_picture(ana, soul):
    """Its mark is in its bytes, which no decoder is started for."""
    access = authenticate(ana.key)
    file = MediaDraft("image/png", b"\x89PNG\r\n" + PERSONAL.encode())
    item = NewMemory.of(content=f"A picture of a {PERSONAL}.", layer="media")
    [(memory, _)] = remember(access, soul.removeprefix("souls/"), [item], file=file)
    with org_transaction(access.org.id):
        BucketObject.objects.create(org=access.org, file_id=memory.file_id)
    return str(memory.public_id)


def _provision(acme, ana):
    """Marks in her entry in the directory, and in a group that she is in."""
    provider = Provider.of(acme)
    listing = provider.add_user(ana.user_id, title=SHARED)
    return listing, provider.add_group(SHARED, listing)


def _learn(acme, ana, soul):
    """Marks in the graph, skills, self-model, events, reports, schedules and the engine."""
    for mark, where in [(PERSONAL, {}), (SHARED, {"scope": "org:hr"})]:
        for _ in range(3):
            said = f"I work at {mark.title()} and I use {mark} with Python to debug the database."
            ana.observe(soul, said, f"Try the {mark} query planner first.", **where)
        judged(ana, soul, "learn", domain=mark, **where)
    ana.post(f"{soul}/observe", 200, messages=[{"role": "function", "content": PERSONAL}])
    for route in ("reflect", "dream"):
        started = ana.post(f"{soul}/{route}", 202)
        runner.run_job(JOBS, acme.org.id, started["job_id"])
    ana.put("schedules", routine="dream", soul=SHARED, cron="0 5 * * *")
    ana.put("engine", provider="openai", model=SHARED)
    chat = {"model": "Aria", "messages": [{"role": "user", "content": "Tea or coffee?"}]}
    call = prepare(authenticate(ana.key), chat)
    conclude(call, Answer(), status=502, error="ConnectError", was_sent=False)
    keep_response(call.access, call.id, Thread.begin(), [{"content": PERSONAL}], {"output": []})
    with org_transaction(acme.org.id):  # Or it would go whenever one of her memories does.
        StoredResponse.objects.update(memory_ids=[])
    further = ana.put("engine/models", name=SHARED, provider="openai", model=SHARED, api_key="k3y")
    acting = {"model_id": further["engine"]["models"][0], **plant_tools(acme, ana, soul)}
    ana.post(f"{soul}/feedback", rating="down", receipt=str(call.id), comment=PERSONAL)
    ana.put("engine", provider="openai", model=SHARED, daily_tokens=0)
    with pytest.raises(Postponed):
        think(acme.operator, "Spends nothing, but opens the day's account.", str)
    return {"report_id": {"id": started["report_id"]}, "call_id": {"id": str(call.id)}} | acting


def plant_tools(acme, ana, soul):
    """Marks in a tool server, and in a task that waits with a step."""
    new = NewToolServer.of(name=SHARED, url=f"https://{SHARED}.example/", headers={"K": SHARED})
    offered = {SHARED: {"description": SHARED, "input_schema": {}, "annotations": {}}}
    server = add_server(acme.operator, new, offered)
    [tool] = server.tools.all()
    ana.put(f"{soul}/tools/{tool.id}")
    hook = ana.post(f"{soul}/github", scope="org:hr")
    task = ana.post(f"{soul}/tasks", 202, goal=f"Find the {PERSONAL}.", cron="0 0 1 1 *")
    with org_transaction(acme.org.id):
        Task.objects.update(sealed_messages=sealed([{"role": "user", "content": PERSONAL}]))
        step = {
            "kind": "tool",
            "status": "waiting",
            "sealed": sealed({"arguments": {"q": PERSONAL}}),
        }
        Step.objects.create(org=acme.org, task_id=task["id"], number=1, tool=tool, **step)
        feeds = [f"https://{SHARED}.example/feed"]
        WorldCheck.objects.create(
            org=acme.org,
            soul_id=task["soul_id"],
            scope="org:hr",
            feeds=feeds,
            checked_at=timezone.now(),
        )
        GitHubItem.objects.create(
            org=acme.org, hook_id=hook["id"], external_id=SHARED, updated_at=timezone.now()
        )
    rows = {"server_id": {"id": str(server.id)}, "tool_id": {"id": str(tool.id)}}
    return rows | {"task_id": task, "hook_id": hook}


def _live(acme, ana, soul):
    """Marks in themes, contradictions, a digest, a gate, a follow-up and a checked reply."""
    ana.patch(f"{soul}/features", heartbeat=True, follow_ups=True)
    for mark, where in [(PERSONAL, {}), (SHARED, {"scope": "org:hr"})]:
        ids = ana.load(
            soul, [f"The {mark} needs a permit.", f"The {mark} needs no permit."], **where
        )
    ana.put(f"{soul}/gate", assertions=[{"name": SHARED, "path": "recall", "question": SHARED}])
    ana.patch(f"{soul}/follow-ups", enabled=True, from_hour=0, until_hour=24)
    ana.post(f"{soul}/check-reply", 200, reply="You said that Oslo is warm. " * 3)
    for job_id in ana.post(f"{soul}/heartbeats", 202)["job_ids"]:
        while ana.get(f"jobs/{job_id}")["status"] != "done":
            runner.run_job(JOBS, acme.org.id, job_id)
    own, shared = sorted(ana.get(f"{soul}/contradictions")["results"], key=lambda c: c["scope"])
    with org_transaction(acme.org.id):
        outreach = Outreach.objects.get()
        for mark, memory_id in [(PERSONAL, own["first"]["memory_id"]), (SHARED, ids[0])]:
            space_id = Memory.objects.get(public_id=memory_id).space_id
            lines = [{"topic": mark, "text": mark}]
            made = {"space_id": space_id, "sources": [memory_id], "state": [mark], "lines": lines}
            Digest.objects.create(org=acme.org, **made)
        Outreach.objects.update(next_at=timezone.now())
    with patch("memory.inner_life.pacing.FRIDAY", 6):  # Whichever day the tests are run on.
        raise_follow_up(acme.operator, outreach.id)
    [follow_up] = ana.get("follow-ups")["results"]
    return shared, own, follow_up


def _serve_a_company(acme, ana, soul):
    """Returns its id, and that of its marked memory."""
    items = [
        NewMemory.of(content="Says hello.", user_id="kim-of-the-company", company=COMPANY),
        NewMemory.of(content=f"Tea or coffee? {COMPANYS}", domain=COMPANYS, company=COMPANY),
    ]
    _, (memory, _) = remember(acme.operator, soul.removeprefix("souls/"), items)
    ana.put("company-grants", company=COMPANY, user_id=ana.user_id, level="write")
    ana.post(f"{soul}/conversations/ingest", role="user", content=COMPANYS, company=COMPANY)
    return str(memory.space.company_id), str(memory.public_id)


def _fill_fields(acme, ana, soul, hr_soul, personal):
    """Marks in a hidden soul's brief, and in a field's value."""
    hidden = Brief.of(worth_remembering=SHARED, never_keep=SHARED, fields=[{"name": SHARED}])
    set_brief(acme.operator, hr_soul["id"], hidden)
    fields = [{"name": "seats", "of_company": True}, {"name": "language"}]
    set_brief(acme.operator, soul.removeprefix("souls/"), Brief.of(fields=fields))
    with org_transaction(acme.org.id):
        said = Memory.objects.select_related("space").get(public_id=personal["id"])
    fill_fields(acme.operator, said.space, [Reading("language", PERSONAL, said)])
    ana.patch(f"{soul}/fields", company=COMPANY, values={"seats": COMPANYS})


def _bring(acme, ana, hr_soul):
    """Marks in an imported soul's attachment, in an archive, and in an export that waits."""
    file = soul_file(
        {"content": PERSONAL, "user_id": ana.user_id, "abstract": PERSONAL},
        document={"skills": [{"id": SHARED, "name": SHARED}]},
        **{"keys/public.key": bytes(32), "notes.txt": PERSONAL},
    )
    attachment = {"id": bring(ana, file, scope="org:hr:*")["attachment_id"]}
    soul, at_leisure = f"souls/{hr_soul['id']}", {"Prefer": "respond-async"}
    for started in (
        ana.post(f"{soul}/archives", 202),
        ana.expect(202, "GET", f"{soul}/export?whole=false", None, at_leisure),
    ):
        runner.run_job(JOBS, acme.org.id, started["job_id"])
    return {
        "attachment_id": attachment,
        "item_id": ana.get(f"attachments/{attachment['id']}/items?kind=skill")["results"][0],
        "archive_id": ana.get("archives")["results"][0],
        "job_id": {"id": started["job_id"]},
    }


def told_a_secret(acme, soul, planted):
    """A member of HR, with answers from its memory and all that is made of them, for the walks."""
    # Its jobs are run, and none of them may call out.
    acme.owner.delete("engine")
    acme.owner.delete(f"webhooks/{planted.targets['webhook_id'][0]}")
    bo, pay = acme.member("bo", "org:sales:*", "org:hr:*"), "org:hr:pay"
    acme.owner.remember(soul, f"Tea or coffee is served by {REVOKED.title()}.", scope=pay)
    said = f"I work at {ASKED.title()}. Who serves tea or coffee?"
    reply = f"It is {REVOKED.title()}, or {REVOKED}. I will email {REVOKED.title()} tomorrow."
    for _ in range(3):
        context = bo.post(f"{soul}/context", 200, messages=[{"role": "user", "content": said}])
        receipt = context["receipt"]["id"]
        episode = bo.observe(soul, said, reply, receipt=receipt)["memory_ids"][0]
    bo.post(
        f"{soul}/conversations/ingest", role="assistant", content=f"Tea: {reply}", receipt=receipt
    )
    bo.patch(f"{soul}/memories/{episode}", pinned=True)
    reports = [bo.post(f"{soul}/{route}", 202)["report_id"] for route in ("reflect", "dream")]
    run_due_jobs()
    own = {"memory_id": [episode], "report_id": reports, "call_id": [receipt]}
    for name, ids in (own | {"user_id": [bo.user_id]}).items():
        planted.targets[name] = ids
    return bo


def readable(content):
    """An answer as text, unpacked if it is an archive."""
    if content.startswith(b"PK"):
        content = b"".join(unzipped(content).values())
    return (gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content).decode(
        errors="replace"
    )


def rows_holding(superuser, secrets):
    return {row for row in all_rows(superuser) if any(secret in row for secret in secrets)}
