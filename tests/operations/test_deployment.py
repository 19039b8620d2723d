"""The Compose file's services behind nginx with TLS, and the systemd units."""

import json
import re
import secrets
import shutil
import signal
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import httpx2
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

from tests.cast import PASSWORD
from tests.console.test_browser import CHROMIUM
from tests.console.test_signin import code_for
from tests.operations.deployment import DEPLOY, NGINX, PARTS, Deployment, replaced
from tests.portability.files import soul_file
from tests.scripted_model import Exactly
from tests.servers import PATIENCE_SECONDS, SOULKEEP, eventually

pytestmark = pytest.mark.operations

MARK = "quokka"
SOUL = "/api/v1/souls/Sage"
FOUNDER = "pat@acme.example"


@pytest.fixture(scope="module")
def deployment(runtime):
    if not NGINX:
        pytest.skip("needs `nginx`")
    with Deployment.running() as deployment:
        unmigrated = deployment.run("migrate", "worker")
        assert "lacks this version's tables" in unmigrated.sentence  # Even with the admin role.
        migrated = deployment.run("migrate")
        assert migrated.code == 0, migrated.err
        founding = ["--org-name=Acme", f"--founder-email={FOUNDER}", "--fleet=solo", "--json"]
        founded = deployment.run("web", "org", "init", *founding, "--non-interactive")
        deployment.key = founded.json["api_key"]
        deployment.start()
        yield deployment


@pytest.fixture
def owner(deployment):
    with deployment.client(deployment.key) as client:
        yield client


def remember(owner, content):
    return owner.post(f"{SOUL}/memories", json={"content": content})


def scrape(deployment):
    token = (deployment.secrets / "metrics_token").read_text()
    headers = {"Authorization": f"Bearer {token}", "Host": "web:8000"}
    text = httpx2.get(f"{deployment.web_url}/metrics", headers=headers).text
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def lines_of(deployment, name):
    return [json.loads(line) for line in deployment.log(name).splitlines()]


def test_a_memory_is_recalled_by_meaning_and_every_log_is_json_without_it(deployment, owner):
    def recalled():
        return owner.post(f"{SOUL}/recall", json={"query": "a puppy at work"}).json()["memories"]

    written = remember(owner, f"Our office dog, {MARK}, is a spaniel.")
    owner.delete(f"/api/v1/people/{MARK}")

    assert eventually(recalled)[0]["id"] == written.json()["id"]
    request_id = written.headers["X-Request-ID"]
    [ours], [proxys] = (
        [line for line in lines_of(deployment, name) if line.get("request_id") == request_id]
        for name in ("web", "soulkeep")
    )
    assert (ours["status"], proxys["status"]) == (201, 201)
    eventually(lambda: ours["org_id"] in deployment.log("worker"))
    assert {"job"} == {line["event"] for line in lines_of(deployment, "worker")}
    assert lines_of(deployment, "scheduler") == []
    for log in deployment.folder.glob("*.log"):
        assert not re.search(f"{MARK}|{deployment.key[-48:]}", log.read_text()), log.name


def test_the_settings_pass_djangos_deployment_checks(deployment):
    checked = deployment.run("web", "check", "--deploy", "--fail-level=WARNING")

    assert checked == (0, "System check identified no issues (0 silenced).\n", "")


def test_no_server_process_has_a_secret_in_its_environment_or_the_admin_role(deployment):
    family = [deployment.processes[part] for part in PARTS]
    family += deployment.processes["web"].children()
    held = str([psutil.Process(process.pid).environ() for process in family])

    assert "SOULKEEP_MASTER_KEY_FILE" in held
    assert not re.search("ADMIN|[0-9a-f]{64}", held)
    for part in PARTS:
        assert "database_admin_url" not in str(deployment.services[part]["secrets"])


@pytest.mark.parametrize(
    ("part", "key", "cause"),
    [
        ("web", "metrics_token", "not the one that this database was made with"),
        ("worker", None, "There is no master key"),
        ("scheduler", "lost", "SOULKEEP_MASTER_KEY_FILE: Cannot read"),
    ],
)
def test_a_missing_or_wrong_master_key_stops_the_start(deployment, part, key, cause):
    file = deployment.secrets / key if key else ""

    assert cause in deployment.run(part, part, SOULKEEP_MASTER_KEY_FILE=file).sentence


def test_browsers_are_held_to_https(deployment, owner):
    page = owner.get("/accounts/login/")
    plain = httpx2.get(f"http://127.0.0.1:{deployment.ports['http']}/console/")
    past_the_proxy = httpx2.get(f"{deployment.web_url}/console/")

    assert page.headers["Strict-Transport-Security"].startswith("max-age=31536000")
    assert "Secure" in page.headers["Set-Cookie"]
    assert plain.headers["Location"].startswith("https://")
    assert past_the_proxy.headers["Location"] == f"{deployment.url}/console/"
    assert owner.get("/api/v1/journal?limit=1").json()["next"].startswith(deployment.url)


def test_sign_ins_are_counted_by_the_clients_own_address(deployment):
    def status(client, number):
        """Of an empty form, which costs no hashing, from a client that claims another address."""
        headers = {"Origin": deployment.url, "X-Forwarded-For": f"192.0.2.{number}"}
        if not client.cookies:
            client.get("/accounts/login/")
        form = {"csrfmiddlewaretoken": client.cookies["csrftoken"]}
        return client.post("/accounts/login/", data=form, headers=headers).status_code

    with deployment.client(source="127.0.0.2") as one, deployment.client() as another:
        assert [status(one, number) for number in range(31)] == [200] * 30 + [429]
        assert status(another, 31) == 200


def test_only_a_trusted_proxy_can_say_that_a_request_was_secure(deployment):
    def status(source):
        with httpx2.Client(transport=httpx2.HTTPTransport(local_address=source)) as client:
            claim = {"X-Forwarded-Proto": "https"}
            return client.get(f"{deployment.web_url}/accounts/login/", headers=claim).status_code

    assert (status("127.0.0.1"), status("127.0.0.2")) == (200, 301)


def test_any_web_process_reports_the_requests_of_all(deployment, owner):
    def counted():
        labels = {"route": "/api/v1/me", "method": "GET", "status": "200"}
        wanted = ("soulkeep_request_seconds_count", labels)
        return sum(s.value for s in scrape(deployment) if (s.name, s.labels) == wanted)

    def served():
        lines = lines_of(deployment, "web")
        return Counter(line["pid"] for line in lines if line.get("route") == "/api/v1/me")

    first, second = deployment.processes["web"].children()
    for asleep in (first, second):
        asleep.suspend()
        try:
            direct = {"Authorization": f"Bearer {deployment.key}", "X-Forwarded-Proto": "https"}
            for _ in range(3):
                httpx2.get(f"{deployment.web_url}/api/v1/me", headers=direct)
            eventually(lambda: served().total() % 3 == 0 and served())
        finally:
            asleep.resume()
    assert served() == {first.pid: 3, second.pid: 3}
    assert counted() == 6

    first.kill()

    eventually(lambda: "SIGKILL" in deployment.log("web"))
    assert counted() == 6
    assert "SIGKILL" in lines_of(deployment, "web")[-1]["event"]
    assert owner.get("/metrics").status_code == 404


def test_a_models_answer_is_passed_on_as_it_comes(owner, model_server):
    def pieces():
        for word in ("First", "second"):
            choice = {"index": 0, "delta": {"content": word}}
            yield f"data: {json.dumps({'choices': [choice]})}\n\n".encode()
            waits.append(heard.wait(PATIENCE_SECONDS / 3))
        yield b"data: [DONE]\n\n"

    heard, waits = Event(), []
    model_server.answer = Exactly(pieces())
    url = f"http://127.0.0.1:{model_server.server_port}/v1"
    owner.put("/api/v1/engine", json={"provider": "openai", "model": "scripted", "url": url})
    chat = {"model": "Sage", "stream": True, "messages": [{"role": "user", "content": "Hi"}]}

    with owner.stream("POST", "/v1/chat/completions", json=chat) as answer:
        for line in answer.iter_lines():
            if "First" in line:
                heard.set()

    owner.delete("/api/v1/engine")
    assert waits == [True, True]


def test_a_souls_activity_is_passed_on_as_it_happens(owner):
    soul = owner.post("/api/v1/souls", json={"name": "Watched"}).json()["id"]

    with owner.stream("GET", f"/api/v1/souls/{soul}/activity/stream") as stream:
        events = (line for line in stream.iter_lines() if line.startswith("data: "))
        assert "state.versioned" in next(events)
        owner.post(f"/api/v1/souls/{soul}/memories", json={"content": "Prefers tea."})
        assert "memory.written" in next(events)


def test_a_large_file_goes_in_and_out_and_a_limit_is_soulkeeps_own(owner):
    noise = secrets.token_bytes(30 * 2**20)
    file = soul_file({"content": "Came with a large file"}, **{"noise.bin": noise})

    imported = owner.post("/api/v1/souls/import", files={"file": ("large.soul", file)})
    exported = owner.get(f"/api/v1/souls/{imported.json()['id']}/export")
    too_large = owner.post("/api/v1/souls/import", files={"file": ("a.soul", bytes(258 * 2**20))})

    assert len(exported.content) > len(noise)
    assert (too_large.status_code, "SOULKEEP_LIMIT_ARCHIVE_BYTES" in too_large.text) == (413, True)


@pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on PATH")
def test_pages_work_under_the_content_security_policy(deployment, owner):
    invite = owner.post("/api/v1/invites", json={"email": "ana@acme.example", "role": "admin"})
    violations, faults = [], []

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        expect.set_options(timeout=PATIENCE_SECONDS * 1000)
        context = browser.new_context(base_url=deployment.url, ignore_https_errors=True)
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        context.expose_function("violated", lambda directive: violations.append(directive))
        context.add_init_script(
            "addEventListener('securitypolicyviolation', e => violated(e.effectiveDirective))"
        )
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))

        def submit(button, **fields):
            for name, value in fields.items():
                page.locator(f"input[name={name}]").fill(value)
            with page.expect_navigation():
                page.get_by_role("button", name=button, exact=True).click()

        page.goto(invite.json()["url"])
        submit("Join", name="Ana", password=PASSWORD)
        context.clear_cookies()
        page.goto("/console/")
        submit("Sign in", login="ana@acme.example", password=PASSWORD)
        assert {cookie["secure"] for cookie in context.cookies()} == {True}
        links = page.locator("#nav-sidebar-apps a").evaluate_all("links => links.map(a => a.href)")
        assert len(links) > 10
        for link in links:
            assert page.goto(link).ok
            expect(page.locator("#content")).to_be_visible()
        page.goto("/accounts/reauthenticate/")
        submit("Confirm", password=PASSWORD)
        assert page.goto("/accounts/2fa/totp/activate/").ok
        assert "Authenticator secret" in page.inner_text("main")
        submit("Activate", code=code_for(page.locator("#authenticator_secret").input_value()))
        assert "recovery-codes" in page.url
        page.goto("/api/docs")
        expect(page.get_by_role("link", name="/api/v1/").first).to_be_visible()
        assert (violations, faults) == ([], [])

        page.goto("/console/")
        page.evaluate("document.body.insertAdjacentHTML('beforeend', '<p onclick=a() id=p>x')")
        page.locator("#p").dispatch_event("click")
        eventually(lambda: page.title() and violations)
        assert violations == ["script-src-attr"]


def test_a_backup_is_restored_and_moved_to_a_new_key_under_load(deployment, owner, tmp_path):
    def write_until_rotated():
        statuses = []
        while not rotated.wait(0.05):
            statuses.append(remember(owner, f"Written during a rotation, {len(statuses)}"))
        return {answer.status_code for answer in statuses}

    backup = deployment.run("migrate", "backup", tmp_path, "--json").json["path"]
    current, previous = (deployment.secrets / n for n in ("master_key", "previous_master_key"))
    previous.write_text(current.read_text())
    current.write_text(secrets.token_hex(32))
    assert deployment.stop(*PARTS) == [0, 0, 0]
    restored = deployment.run("migrate", "restore", backup, "--replace", "--json")
    assert restored.json["valid"]
    deployment.start()

    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        stack.callback((rotated := Event()).set)
        writing = pool.submit(write_until_rotated)
        assert deployment.run("web", "rotate-master-key", "--json").json["resealed"] >= 2

    previous.write_text("")
    assert writing.result() == {201}
    assert deployment.run("web", "soul", "verify", "Sage", "--json").json["valid"]


def test_readiness_follows_redis_and_postgresql_down(deployment, owner):
    """The last to use the deployment, since it takes it apart."""
    deployment.stop("scheduler", "worker", "redis")
    assert set(owner.get("/readyz").json()["degraded"]) == {"broker"}
    assert remember(owner, "Written without a broker").status_code == 201
    assert [s.value for s in scrape(deployment) if s.name == "soulkeep_jobs_due"] >= [1]

    deployment.processes["postgres"].send_signal(
        signal.SIGINT
    )  # A fast shutdown, which waits for no client.
    deployment.stop("postgres")

    assert (owner.get("/readyz").status_code, owner.get("/healthz").status_code) == (503, 200)


def test_secrets_are_never_made_over_old_ones(tmp_path):
    command = [DEPLOY / "make-secrets", tmp_path / "secrets", "postgres"]
    subprocess.check_output(command)
    key = (tmp_path / "secrets" / "master_key").read_text()

    assert subprocess.run(command, capture_output=True).returncode == 1
    assert (tmp_path / "secrets" / "master_key").read_text() == key
    assert (tmp_path / "secrets").stat().st_mode & 0o077 == 0


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs `systemd-analyze`")
def test_the_systemd_units_are_valid(tmp_path):
    for unit in (DEPLOY / "systemd").glob("*.service"):
        text = replaced(unit.read_text(), {"/opt/soulkeep/bin/soulkeep": SOULKEEP})
        (tmp_path / unit.name).write_text(text)
    target = shutil.copy(DEPLOY / "systemd" / "soulkeep.target", tmp_path)
    units = [target, tmp_path / "soulkeep-migrate.service", tmp_path / "soulkeep@web.service"]

    verified = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)

    assert (verified.returncode, verified.stderr) == (0, "")
