"""The benchmarks' SQL names columns itself, so a migration can break it unseen."""

from benchmarks.fills import copy_person, crowd
from memory.models import Space
from orgs.tenancy import org_transaction


def test_a_copied_person_recalls_what_the_first_does(acme, soul):
    agent = acme.service("org:sales")
    agent.remember(soul, "Prefers tea.", user_id="first")
    with org_transaction(acme.org.id):
        space = Space.objects.get(owner__user_id="first")

    copy_person(space, copies=2)

    assert agent.recall(soul, "tea", user_id="copy-1") == ["Prefers tea."]


def test_a_crowd_has_the_members_and_memories_asked_for(acme, soul, superuser):
    acme.owner.remember(soul, "Prefers tea.")

    crowd(soul.removeprefix("souls/"), people=3, each=2, shared=5)

    members = "SELECT count(*) FROM orgs_person WHERE role = 'member'"
    assert superuser.execute(members).fetchone() == (3,)
    sizes = "SELECT count(*) FROM memory_memory GROUP BY space_id ORDER BY 1"
    assert superuser.execute(sizes).fetchall() == [(2,), (2,), (2,), (6,)]
