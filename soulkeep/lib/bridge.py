"""The one way from async code to the services, which are synchronous."""

import asyncio
from collections.abc import Callable
from contextvars import copy_context
from typing import ParamSpec, TypeVar

from django.conf import settings
from django.db import close_old_connections

from soulkeep.lib.turns import FairPool

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# Each thread keeps one database connection, so this bounds them too.
_THREADS = FairPool(settings.WEB_THREADS, "bridge")


async def in_thread(
    function: Callable[_Arguments, _Result], /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
) -> _Result:
    def run() -> _Result:
        close_old_connections()  # As Django does for each request.
        return function(*args, **kwargs)

    return await asyncio.get_running_loop().run_in_executor(_THREADS, copy_context().run, run)
