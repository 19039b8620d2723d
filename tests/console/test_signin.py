import re
import time
from datetime import timedelta

import httpx2
import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from allauth.socialaccount.models import SocialAccount
from django.utils import timezone
from oidc_provider_mock import _app as provider
from oidc_provider_mock import run_server_in_thread

from orgs.models import Account
from soulkeep.console.signin.openid import identify
from soulkeep.environment import Options, sign_in_providers
from soulkeep.lib.errors import Forbidden
from tests.cast import ANONYMOUS, PASSWORD, all_rows, run_due_jobs
from tests.console.visitor import Visitor
from tests.oauth.flows import App, consent_page

NEW_PASSWORD = {"password1": "another long password", "password2": "another long password"}


def code_for(secret):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30))


def add_second_factor(visitor):
    visitor.post("/accounts/reauthenticate/", password=PASSWORD)
    secret = re.search(r'value="([A-Z2-7]{32})"', visitor.get("/accounts/2fa/totp/activate/"))[1]
    visitor.post("/accounts/2fa/totp/activate/", code=code_for(secret))
    return secret


def reset_password(mailbox, email):
    visitor = Visitor()
    visitor.post("/accounts/password/reset/", email=email)
    run_due_jobs()
    link = mailbox.link(email)
    visitor.post(visitor.client.get(link)["Location"], **NEW_PASSWORD)
    return link


def test_a_password_signs_in_whatever_the_case_and_guessing_is_limited(acme):
    acme.member("ana")
    ana, guesser = Visitor(), Visitor()

    ana.sign_in("ANA@acme.example", PASSWORD)
    for attempt in range(5):
        assert "not correct" in guesser.sign_in("ana@acme.example", f"guess {attempt}")

    guesser.client.defaults["HTTP_HOST"] = "localhost:81"
    assert "Too many failed" in guesser.sign_in("ana@acme.example", PASSWORD)
    assert (ana.is_in, guesser.is_in) == (True, False)
    ana.post("logout/")
    assert not ana.is_in


@pytest.mark.parametrize("path", ["signup/", "email/", "3rdparty/", "3rdparty/signup/"])
def test_nobody_signs_up_or_changes_address(acme, path):
    Visitor(acme.owner).get(f"/accounts/{path}", 404)


def test_the_operators_link_works_once_and_for_a_day(acme, command, time_machine):
    def link():
        return command("user", "link", acme.owner.user_id, "--json").json["url"]

    used, visitor = link(), Visitor()
    visitor.get(used)
    assert visitor.is_in
    Visitor().get(used, 404)

    late = link()
    time_machine.move_to(timezone.now() + timedelta(hours=25))
    Visitor().get(late, 404)


def test_joining_by_link_signs_in_and_never_sets_an_existing_password(acme, globex, command):
    url, visitor = acme.owner.post("invites", email="ana@acme.example")["url"], Visitor()

    assert "too short" in visitor.post(url, 400, name="Ana", password="short")
    assert "Welcome to Acme, Ana" in visitor.post(url, name="Ana", password=PASSWORD)
    Visitor().get(url, 404)

    founder = globex.owner.post("invites", email=acme.owner.user_id)["url"]
    visitor.post(founder, 403, name="Thief", password=PASSWORD)
    assert not Account.objects.get(email=acme.owner.user_id).has_usable_password()
    assert "Welcome to Globex" in Visitor(acme.owner).post(founder)


def test_a_second_factor_guards_every_way_in_and_is_sealed(acme, command, superuser, time_machine):
    email, ana = acme.member("ana").user_id, Visitor()
    ana.sign_in(email, PASSWORD)
    secret = add_second_factor(ana)
    assert not [row for row in all_rows(superuser) if secret in row]
    time_machine.move_to(timezone.now() + timedelta(minutes=2))
    by_link, by_password = Visitor(), Visitor()

    by_link.get(command("user", "link", email).out.strip())
    by_password.sign_in(email, PASSWORD)

    assert not by_link.is_in
    assert "Incorrect code" in by_password.post("/accounts/2fa/authenticate/", code="000000")
    by_password.post("/accounts/2fa/authenticate/", code=code_for(secret))
    assert by_password.is_in
    acme.owner.delete(f"members/{email}")
    token = acme.owner.post("invites", email=email)["token"]
    ANONYMOUS.post("invites/accept", 403, token=token, name="Ana", password=PASSWORD)


def test_a_reset_by_mail_takes_an_account_from_whoever_held_the_link(acme, mailbox):
    email, squatter = acme.member("cfo").user_id, Visitor()
    squatter.sign_in(email, PASSWORD)
    add_second_factor(squatter)
    Visitor().post("/accounts/password/reset/", email="nobody@acme.example")

    link = reset_password(mailbox, email)

    assert len(mailbox.messages()) == 1
    assert not squatter.is_in
    assert Account.objects.get(email=email).confined_to is None
    assert "This link has been used" in Visitor().get(link)
    assert "Welcome to Acme" in Visitor().sign_in(email, NEW_PASSWORD["password1"])


def test_a_reset_keeps_a_proved_accounts_second_factor(acme, mailbox):
    owner = Visitor(acme.owner)
    assert "no password yet" in owner.get("/accounts/2fa/totp/activate/", 403)
    owner.post("/accounts/password/set/", password1=PASSWORD, password2=PASSWORD)
    add_second_factor(owner)

    reset_password(mailbox, acme.owner.user_id)

    assert "authenticator code" in Visitor().sign_in(acme.owner.user_id, NEW_PASSWORD["password1"])


def test_without_mail_the_reset_page_says_what_to_do(acme, command):
    assert "soulkeep user link" in Visitor().get("/accounts/password/reset/")
    assert "New Password" in Visitor().get(
        command("user", "link", acme.owner.user_id, "--reset").out.strip()
    )


class TestOpenIdConnect:
    @pytest.fixture(scope="class")
    @classmethod
    def issuer(cls):
        with run_server_in_thread() as server:
            yield f"http://127.0.0.1:{server.server_port}"

    @pytest.fixture
    def continue_as(self, issuer, settings, monkeypatch):
        for name, value in {"ISSUER": issuer, "CLIENT_ID": "id", "CLIENT_SECRET": "x"}.items():
            monkeypatch.setenv(f"SOULKEEP_OIDC_{name}", value)
        monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # The provider has no TLS.
        settings.SOCIALACCOUNT_PROVIDERS = sign_in_providers(Options())

        def sign_in(visitor, page, email, status=200, verified=True, **others):
            claims = {"email": email, "email_verified": verified, "name": "Ana", **others}
            claims = {name: value for name, value in claims.items() if value is not None}
            httpx2.put(f"{issuer}/users/{email}", json=claims).raise_for_status()
            start = re.search(r'action="(/accounts/oidc/.*?)"', visitor.get(page))[1]
            consent = httpx2.post(visitor.client.post(start)["Location"], data={"sub": email})
            return visitor.get(consent.headers["Location"], status)

        return sign_in

    def test_it_proves_an_address_and_ends_the_logins_made_without_proof(self, acme, continue_as):
        squatter = Visitor(acme.member("ana"))

        for _ in range(2):
            assert "Welcome to Acme" in continue_as(Visitor(), "", "Ana@acme.example")

        assert not squatter.is_in
        assert not Account.objects.get(email="ana@acme.example").has_usable_password()

    @pytest.mark.journey
    def test_it_returns_to_a_clients_consent_page(self, acme, soul, live, continue_as):
        page = consent_page(App.registered(live).address())

        assert "Aria, in Acme" in continue_as(Visitor(), page, acme.owner.user_id)

    def test_it_keeps_a_proved_accounts_password(self, acme, continue_as):
        account = Account.objects.get()
        account.set_password(PASSWORD)
        account.save()

        assert "First steps" in continue_as(Visitor(), "", account.email)

        assert Account.objects.get().check_password(PASSWORD)

    def test_it_admits_no_stranger_and_no_unverified_address(self, acme, continue_as):
        invite = acme.owner.post("invites", email="ana@acme.example")["url"]

        continue_as(Visitor(), "", "stranger@example.com", 404)
        continue_as(Visitor(), invite, "stranger@example.com", 404)
        continue_as(Visitor(), "", acme.owner.user_id, 403, verified=False)

        assert Account.objects.count() == 1

    def test_an_invite_can_be_accepted_with_no_password(self, acme, continue_as):
        invite, ana = acme.owner.post("invites", email="ana@acme.example")["url"], Visitor()

        assert "Join Acme" in continue_as(ana, invite, "ana@acme.example")

        assert "Welcome to Acme, Ana" in ana.post(invite)

    @pytest.fixture
    def set_options(self, continue_as, settings, monkeypatch):
        def set_them(**options):
            for name, value in options.items():
                monkeypatch.setenv(f"SOULKEEP_OIDC_{name.upper()}", value)
            settings.SOCIALACCOUNT_PROVIDERS = sign_in_providers(Options())

        return set_them

    @pytest.mark.journey
    def test_entra_id_vouches_by_a_claim_of_its_own_or_the_operator_does(
        self, acme, continue_as, set_options
    ):
        ana, bo = acme.member("ana").user_id, acme.member("bo").user_id

        refusal = continue_as(Visitor(), "", ana, 403, verified=None)
        assert ("xms_edov" in refusal, "SOULKEEP_OIDC_TRUST_ADDRESSES" in refusal) == (True, True)
        assert "has not verified" in continue_as(Visitor(), "", ana, 403, None, xms_edov=False)
        assert "Welcome to Acme" in continue_as(Visitor(), "", ana, verified=None, xms_edov=True)
        set_options(trust_addresses="true")
        assert "Welcome to Acme" in continue_as(Visitor(), "", bo, verified=None)

    @pytest.mark.journey
    def test_the_address_may_be_only_in_the_id_token(self, acme, continue_as, monkeypatch):
        ana, as_json = acme.member("ana").user_id, provider.flask.jsonify

        def without_address(answer):
            return as_json({name: answer[name] for name in answer if "email" not in name})

        monkeypatch.setattr(provider.flask, "jsonify", without_address)

        assert "Welcome to Acme" in continue_as(Visitor(), "", ana)
        assert "email" not in SocialAccount.objects.get().extra_data["userinfo"]

    @pytest.mark.journey
    @pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
    def test_the_secret_is_sent_as_the_client_was_registered(
        self, acme, issuer, continue_as, set_options, method
    ):
        ana, back = acme.member("ana").user_id, "http://localhost/accounts/oidc/sso/login/callback/"
        wanted = {"redirect_uris": [back], "token_endpoint_auth_method": method}
        client = httpx2.post(f"{issuer}/oauth2/clients", json=wanted).json()

        set_options(client_id=client["client_id"], client_secret="wrong")
        assert "SOULKEEP_OIDC_CLIENT_SECRET" in continue_as(Visitor(), "", ana, 503)
        set_options(client_secret=client["client_secret"])
        assert "Welcome to Acme" in continue_as(Visitor(), "", ana)

    def test_a_wrong_issuer_and_a_used_link_are_explained(self, acme, issuer, set_options):
        stale = "/accounts/oidc/sso/login/callback/?error=x&error_description=Call+us"
        page = Visitor().get(stale, 403)
        assert ("Start again" in page, "Call us" in page) == (True, False)

        set_options(issuer=f"{issuer}/absent")

        page = Visitor().post("/accounts/oidc/sso/login/", 503)
        assert "(404). If this lasts, the operator should check SOULKEEP_OIDC_ISSUER" in page


@pytest.mark.parametrize(
    ("userinfo", "id_token", "cause"),
    [
        ({"email": "a@x.example"}, {"email": "b@x.example", "xms_edov": True}, "does not say"),
        ({"email": "a@x.example"}, {"email_verified": True}, "does not say"),
        ({"email": "a@x.example", "email_verified": "false", "xms_edov": True}, {}, "not verified"),
        ({"sub": "2"}, {"email": "a@x.example", "email_verified": True}, "two different people"),
        ({}, {"preferred_username": "a@x.example", "xms_edov": True}, "sent no email address"),
    ],
)
def test_a_providers_verdict_counts_only_for_its_own_address(userinfo, id_token, cause):
    answers = {"userinfo": {"sub": "1"} | userinfo, "id_token": {"sub": "1"} | id_token}

    with pytest.raises(Forbidden, match=cause):
        identify(answers, trusts_addresses=False)
