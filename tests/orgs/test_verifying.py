"""What an account made from a copied link has issued ends when its address's owner turns up."""

import pytest

from governance.services.founding import found_org
from governance.services.keys import create_key
from orgs.models import Account, JournalEntry
from orgs.schemas import NewInvite, NewKey, NewMember, NewOrg
from orgs.selectors.access import access_of_login
from orgs.services.accounts import account_vouched_by_provider
from orgs.services.invites import invite_member
from orgs.services.keys import authenticate
from orgs.services.members import add_member
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Conflict, Unauthenticated
from tests.cast import Caller, Company, run_due_jobs
from tests.console.test_signin import reset_password
from tests.console.visitor import Visitor
from tests.orgs.test_invites import token_in
from tests.orgs.test_people import accept

EMAIL = "cfo@acme.example"


def mailed_link(company, mailbox):
    company.owner.post("invites", email=EMAIL)
    run_due_jobs()
    return mailbox.link(EMAIL)


def found_another_org(mailbox):
    found_org(NewOrg(name="Initech", founder_email=EMAIL))


WAYS = {
    "reset": lambda mailbox: reset_password(mailbox, EMAIL),
    "mailed invite": lambda mailbox: accept(token_in(mailed_link(Company("Globex"), mailbox))),
    "provider": lambda _: account_vouched_by_provider(EMAIL, "", is_invited=False),
    "operator": lambda _: add_member(Company("Globex").operator, NewMember(email=EMAIL)),
    "founding": found_another_org,
}


@pytest.fixture
def squatter(acme):
    return acme.member("cfo", role="admin")


@pytest.mark.parametrize("way", WAYS)
def test_its_keys_invites_and_logins_end_on_the_journal(acme, squatter, mailbox, way):
    spared = acme.owner.post("keys", name="The owner's", kind="service")
    issued = [
        squatter.post("keys", name="Spare", kind="member"),
        squatter.post("keys", name="Bot", kind="service"),
        squatter.post(f"keys/{spared['id']}/rotate"),
    ]
    invite, login = squatter.post("invites", email="friend@acme.example"), Visitor(squatter)
    assert login.is_in

    WAYS[way](mailbox)

    for key in [squatter.key, *(key["key"] for key in issued)]:
        Caller(key).get("me", 401)
    accept(invite["token"], 404)
    assert not login.is_in
    assert Caller(spared["key"]).get("me")["key"]["status"] == "active"
    assert Account.objects.get(email=EMAIL).confined_to is None
    with org_transaction(acme.org.id):
        verified = JournalEntry.objects.get(action="user.address_verified")
        caused = JournalEntry.objects.filter(causation_id=verified.id).order_by("seq")
        assert [e.action for e in caused] == [*["credential.revoked"] * 4, "user.invite_revoked"]


def test_a_verified_accounts_keys_outlive_a_reset(acme, mailbox):
    reset_password(mailbox, acme.owner.user_id)

    assert acme.owner.get("me")["key"]["status"] == "active"


def test_a_verification_that_is_rolled_back_ends_nothing(acme, globex, squatter):
    for org in (acme, globex):
        with pytest.raises(Conflict), org_transaction(org.org.id):  # noqa: PT012
            add_member(org.operator, NewMember(email=EMAIL))
            raise Conflict("Something later is refused.")

    assert squatter.get("me")["key"]["status"] == "active"
    assert Account.objects.get(email=EMAIL).confined_to == acme.org


def test_whoever_joins_by_the_mailed_link_stays_signed_in(globex, squatter, mailbox):
    here, elsewhere = Visitor(squatter), Visitor(squatter)

    assert "Welcome to Globex" in here.post(mailed_link(globex, mailbox))

    assert (here.is_in, elsewhere.is_in) == (True, False)


def test_a_request_under_way_issues_nothing_afterwards(acme, squatter):
    admitted = [
        authenticate(squatter.key),
        access_of_login(Account.objects.get(email=EMAIL), acme.org),
    ]

    account_vouched_by_provider(EMAIL, "", is_invited=False)

    for access in admitted:
        with pytest.raises(Unauthenticated):
            create_key(access, NewKey(name="Late", kind="service"))
        with pytest.raises(Unauthenticated):
            invite_member(access, NewInvite(email="friend@acme.example"))
