import asyncio
from contextlib import ExitStack
from inspect import iscoroutine

import httpx
import pytest
from soulkeep_client import AsyncSoul, AsyncSoulkeep, Soulkeep


class Awaited:
    """An async client or soul behind blocking calls, so that each test serves both clients."""

    def __init__(self, target, runner):
        self._target, self._runner = target, runner

    def __getattr__(self, name):
        found = getattr(self._target, name)
        if not callable(found):
            return found

        def call(*args, **kwargs):
            pending = found(*args, **kwargs)
            assert iscoroutine(pending)
            result = self._runner.run(pending)
            return Awaited(result, self._runner) if isinstance(result, AsyncSoul) else result

        return call


@pytest.fixture(params=["sync", "async"])
def client(request):
    """Makes clients. With `through`, that function answers in place of the network."""
    with asyncio.Runner() as runner, ExitStack() as stack:

        def make(url, key, through=None, **options):
            options["transport"] = through and httpx.MockTransport(through)
            if request.param == "sync":
                return stack.enter_context(Soulkeep(url, key, **options))
            keep = Awaited(AsyncSoulkeep(url, key, **options), runner)
            stack.callback(keep.close)
            return keep

        yield make


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between attempts, noted and not waited for."""
    noted = []

    async def note(seconds):
        noted.append(seconds)

    monkeypatch.setattr("soulkeep_client.synchronous.sleep", noted.append)
    monkeypatch.setattr("soulkeep_client.asynchronous.sleep", note)
    return noted
