"""Each stated limit, at it and just past it, on a real server with capped memory and time.

    python -m benchmarks.limits [LIMIT ...]

At the limit a request must succeed. Past it, the refusal must name the limit. Linux only.
"""

import json
import os
import resource
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from io import BytesIO
from typing import Annotated, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import docx
import httpx2
import psutil
import typer
from django.conf import settings

from benchmarks.sandbox import sandbox
from soulkeep.environment import Limits
from soulkeep.lib.terminal import note, print_table, say
from soulkeep.portability.files.cipher import Secret

MIB = 1024 * 1024
# No request has a size in these two, which cap the process that reads a document.
SIZES = [name for name in Limits.model_fields if not name.startswith("reading_")]
# An upload's limit counts the form around the file too.
FORM_BYTES = 1024
PASSWORD = "a long enough password"
SOUL = {"identity": {"name": "Mote"}}
SHARED = {"scope": "org:*"}


class Trials:
    """A method for each limit, named after it, which makes a request of a given size."""

    def __init__(self, client: httpx2.Client) -> None:
        self._client = client
        self._soul = self._new_soul()
        self._forgettable = (self._new_soul(), 0)
        self._callers: dict[int, tuple[list[str], int]] = {}

    def text_bytes(self, size: int) -> httpx2.Request:
        return self._post(f"{self._soul}/memories", content=_words(size), **SHARED)

    def query_bytes(self, size: int) -> httpx2.Request:
        return self._post(f"{self._soul}/recall", query=_words(size))

    def metadata_bytes(self, size: int) -> httpx2.Request:
        metadata = {"a": "x" * (size - len('{"a":""}'))}
        return self._post(f"{self._soul}/memories", content="Wide", metadata=metadata, **SHARED)

    def metadata_depth(self, size: int) -> httpx2.Request:
        metadata = json.loads('{"a":' * size + "1" + "}" * size)
        return self._post(f"{self._soul}/memories", content="Deep", metadata=metadata, **SHARED)

    def batch_size(self, size: int) -> httpx2.Request:
        return self._batch(self._soul, (f"Batched note {n}" for n in range(size)))

    def body_bytes(self, size: int) -> httpx2.Request:
        text = _words(settings.LIMITS.text_bytes - 100)
        full = self._batch(self._soul, (f"{n} {text}" for n in range(size // (len(text) + 100))))
        headers = {"Content-Type": "application/json"}
        content = full.read().ljust(size)
        return self._client.build_request("POST", full.url, content=content, headers=headers)

    def upload_bytes(self, size: int) -> httpx2.Request:
        spare = size - len(_document("", b"")) - _slack(size, "upload_bytes")
        return self._knowledge("a.docx", _document("", bytes(spare)))

    def unpacked_upload_bytes(self, size: int) -> httpx2.Request:
        with ZipFile(BytesIO(_document("", b""))) as empty:
            spare = size - 8 * sum(member.file_size for member in empty.infolist())
        run = '<w:r><w:rPr><w:b/></w:rPr><w:t xml:space="preserve"></w:t></w:r>'
        count, rest = divmod(spare, 8 * len(run))
        return self._knowledge("a.docx", _document(run * count, bytes(rest)))

    def archive_bytes(self, size: int) -> httpx2.Request:
        members = {"soul.json": _json(SOUL), "Thumbs.db": b""}
        spare = size - len(_zipped(members, ZIP_STORED)) - _slack(size, "archive_bytes")
        return self._import(_zipped(members | {"Thumbs.db": bytes(spare)}, ZIP_STORED))

    def unpacked_archive_bytes(self, size: int) -> httpx2.Request:
        content, identity = BytesIO(), _json(SOUL)
        count, rest = divmod(size - len(identity) - 1, MIB)
        with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("soul.json", identity)
            with archive.open("memory/semantic.json", "w") as member:
                for n in range(count):
                    entry = _json({"type": "semantic", "content": f"Note {n}"})
                    member.write((b"," if n else b"[") + entry.ljust(MIB - 1))
                member.write(b"]".ljust(rest + 1))
        return self._import(content.getvalue())

    def archive_part_bytes(self, size: int) -> httpx2.Request:
        notes = ["A short note, one of many."] * (size // 31)
        return self._import(_zipped({"soul.json": _json(SOUL | {"notes": notes}).ljust(size)}))

    def archive_members(self, size: int) -> httpx2.Request:
        copies = {f"trust_chain/entry_{n}.json": b"{}" for n in range(size - 1)}
        return self._import(_zipped({"soul.json": _json(SOUL), **copies}, ZIP_STORED))

    def encrypted_members(self, size: int) -> httpx2.Request:
        notes = {f"notes/{n}.txt.enc": _sealed(b"A note", salt=0) for n in range(size - 1)}
        members = {"soul.json.enc": _sealed(_json(SOUL), salt=0), **notes}
        return self._import(_zipped(members), password=PASSWORD)

    def key_derivations(self, size: int) -> httpx2.Request:
        notes = {f"notes/{n}.txt.enc": _sealed(b"A note", salt=n) for n in range(1, size)}
        members = {"soul.json.enc": _sealed(_json(SOUL), salt=0), **notes}
        return self._import(_zipped(members), password=PASSWORD)

    def import_size(self, size: int) -> httpx2.Request:
        rows = "Content\n" + "".join(f"Imported note {n}\n" for n in range(size))
        return self._upload(f"{self._new_soul()}/memories/import", "a.csv", rows.encode(), **SHARED)

    def document_passages(self, size: int) -> httpx2.Request:
        text = "".join(f"# Rule {n}\nIt holds on day {n}.\n" for n in range(size))
        return self._knowledge("a.md", text.encode())

    def forget_size(self, size: int) -> httpx2.Request:
        """A preview, which does all the work and rolls it back."""
        soul, stored = self._forgettable
        for start in range(stored, size, settings.LIMITS.batch_size):
            numbers = range(start, min(start + settings.LIMITS.batch_size, size))
            self._client.send(self._batch(soul, map("Old {}".format, numbers))).raise_for_status()
        self._forgettable = soul, size
        return self._post(f"{soul}/forget", before="2999-01-01T00:00:00Z")

    def invite_rows(self, size: int) -> httpx2.Request:
        rows = "Email\n" + "".join(f"person{n}@acme.example\n" for n in range(size))
        return self._upload("invites/bulk", "a.csv", rows.encode(), apply="true")

    def requests_per_minute(self, size: int) -> httpx2.Request:
        return self._in_one_minute(size, key_count=1)

    def org_requests_per_minute(self, size: int) -> httpx2.Request:
        return self._in_one_minute(size, key_count=8)

    def _in_one_minute(self, number: int, key_count: int) -> httpx2.Request:
        """Sends all the requests before the one of this number."""
        if key_count not in self._callers:
            new = self._post("keys", name="Busy", kind="service")
            made = [self._client.send(new).json()["key"] for _ in range(key_count)]
            self._callers[key_count] = made, 0
            time.sleep(60 - time.time() % 60)
        keys, sent = self._callers[key_count]
        self._callers[key_count] = keys, number
        *earlier, last = (
            self._client.build_request(
                "GET", "me", headers={"Authorization": f"Bearer {keys[n % key_count]}"}
            )
            for n in range(sent, number)
        )
        for request in earlier:
            self._client.send(request).raise_for_status()
        return last

    def _new_soul(self) -> str:
        return f"souls/{self._client.post('souls', json={'name': 'Limit'}).json()['id']}"

    def _post(self, path: str, **body: Any) -> httpx2.Request:
        return self._client.build_request("POST", path, json=body)

    def _batch(self, soul: str, texts: Iterable[str]) -> httpx2.Request:
        memories = [{"content": text, **SHARED} for text in texts]
        return self._post(f"{soul}/memories/batch", memories=memories)

    def _upload(self, path: str, name: str, content: bytes, **fields: str) -> httpx2.Request:
        files = {"file": (name, BytesIO(content))}
        return self._client.build_request("POST", path, files=files, data=fields)

    def _knowledge(self, name: str, content: bytes) -> httpx2.Request:
        return self._upload(f"{self._new_soul()}/knowledge", name, content, **SHARED)

    def _import(self, content: bytes, **fields: str) -> httpx2.Request:
        return self._upload("souls/import", "a.soul", content, **fields)


def _words(size: int) -> str:
    return " ".join(f"word{n % 500}" for n in range(size // 5))[: size - 1] + "."


def _json(value: object) -> bytes:
    return json.dumps(value).encode()


def _slack(size: int, limit: str) -> int:
    return FORM_BYTES if size <= getattr(settings.LIMITS, limit) else 0


def _zipped(members: dict[str, bytes], compression: int = ZIP_DEFLATED) -> bytes:
    with ZipFile(content := BytesIO(), "w", compression) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


@cache
def _secret(salt: int) -> Secret:
    return Secret(PASSWORD)


def _sealed(content: bytes, salt: int) -> bytes:
    return _secret(salt).encrypted(BytesIO(content)).read()


def _document(more_runs: str, picture: bytes) -> bytes:
    """A Word file of one paragraph."""
    document = docx.Document()
    document.add_paragraph("One rule.")
    document.save(saved := BytesIO())
    with ZipFile(saved) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    body = members["word/document.xml"].replace(b"</w:p>", f"{more_runs}</w:p>".encode(), 1)
    return _zipped(members | {"word/document.xml": body, "word/media/a.png": picture}, ZIP_STORED)


class Result(NamedTuple):
    status: int
    detail: str
    seconds: float
    added_bytes: int

    def __str__(self) -> str:
        return f"{self.status}, {self.seconds:.2f} s, +{self.added_bytes // MIB} MiB"


def _measured(client: httpx2.Client, request: httpx2.Request, web: psutil.Process) -> Result:
    """The seconds are the web process's own processor time, which other load does not stretch."""
    before = peak = web.memory_info().rss
    started = sum(web.cpu_times()[:2])
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(client.send, request)
        while not sending.done():
            peak = max(peak, web.memory_info().rss)
            time.sleep(0.02)
    seconds = sum(web.cpu_times()[:2]) - started
    try:
        response = sending.result()
    except httpx2.TransportError as error:
        return Result(0, repr(error), seconds, peak - before)
    return Result(response.status_code, response.text[:300], seconds, peak - before)


@contextmanager
def _capped_web(up: psutil.Process, more_bytes: int) -> Iterator[psutil.Process]:
    """With the worker paused, which would otherwise be embedding all that is stored."""
    parts = {" ".join(child.cmdline()): child for child in up.children()}
    [master] = (child for line, child in parts.items() if "gunicorn" in line)
    paused = [child for line, child in parts.items() if "soulkeep.celery" in line]
    [web] = master.children()
    most = web.memory_info().data + more_bytes
    web.rlimit(resource.RLIMIT_DATA, (most, most))
    for child in paused:
        child.suspend()
    try:
        yield web
    finally:
        for child in paused:
            with suppress(psutil.Error):
                child.resume()


def _faults(name: str, at: Result, past: Result) -> Iterator[str]:
    if not 200 <= at.status < 300:
        yield f"At {name}: {at.detail}"
    if past.status not in {400, 413, 429} or f"SOULKEEP_LIMIT_{name.upper()}" not in past.detail:
        yield f"Past {name}: {past.detail}"


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Limits; by default all.")] = None,
    mebibytes: Annotated[int, typer.Option(help="What the web process may add to itself.")] = 1536,
    seconds: Annotated[int, typer.Option(help="How long one request may take.")] = 180,
) -> None:
    if unknown := set(names or []) - set(SIZES):
        raise typer.BadParameter(f"No limit is named {min(unknown)}.")
    os.environ["SOULKEEP_WEB_PROCESSES"] = "1"
    rows, faults = [], list[str]()
    with (
        sandbox() as (admin, up),
        _capped_web(up, mebibytes * MIB) as web,
        httpx2.Client(
            base_url=f"{admin.url}/api/v1/",
            headers={"Authorization": admin._headers["Authorization"]},
            timeout=seconds,
            trust_env=False,
        ) as client,
    ):
        trials = Trials(client)
        for name in names or SIZES:
            limit = getattr(settings.LIMITS, name)
            request_of: Callable[[int], httpx2.Request] = getattr(trials, name)
            at, past = (_measured(client, request_of(size), web) for size in (limit, limit + 1))
            note(f"{name}: {at}; {past}")
            rows.append((name, f"{limit:,}", str(at), str(past)))
            faults += _faults(name, at, past)
    print_table(["Limit", "Value", "At it", "Past it"], rows, empty="")
    for fault in faults:
        say(fault, style="red")
    raise typer.Exit(bool(faults))


if __name__ == "__main__":
    typer.run(main)
