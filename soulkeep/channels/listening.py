"""Long polling and Socket Mode: a thread in one of the workers, for each channel that listens."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Event as Signal
from threading import Thread
from uuid import UUID, uuid4

from django.db import Error as DatabaseError
from django.db import connection

from memory.channels.models import Channel
from memory.channels.services import leases
from memory.channels.services.channels import note_problem
from memory.channels.services.inbox import receive
from orgs.access import Access
from soulkeep.channels.adapters import adapter_of
from soulkeep.channels.adapters.base import Event, ServiceError, SlowDown
from soulkeep.lib import logs
from soulkeep.lib.errors import Refusal
from soulkeep.lib.failures import as_refusal

logger = logging.getLogger(__name__)

# With one poll's time limit, this stays within the lease: no poll outlasts the right to it.
RENEW_SECONDS = 5
FIRST_REST, LONGEST_REST = 1, 60


class Listener(Thread):
    def __init__(self, access: Access, channel: Channel, lease: UUID) -> None:
        super().__init__(daemon=True)
        self._access, self._channel, self._lease = access, channel, lease
        self._stopping, self._renewed_at = Signal(), time.monotonic()
        self._problem, self._rest = channel.problem, FIRST_REST

    def run(self) -> None:
        with logs.about(org_id=self._access.org.id):
            while self.goes_on():
                try:
                    adapter_of(self._channel).listen(self)
                except Exception as error:  # noqa: BLE001 - it must outlast any fault.
                    self._recover_from(error)
                else:
                    self._wait(FIRST_REST)
            self.stop()
            connection.close()

    def stop(self) -> None:
        self._stopping.set()
        with suppress(DatabaseError, Refusal):
            leases.release(self._access, self._channel.id, self._lease)

    def goes_on(self) -> bool:
        if not self._stopping.is_set() and time.monotonic() - self._renewed_at > RENEW_SECONDS:
            self._renewed_at = time.monotonic()
            try:
                is_held = leases.renew(self._access, self._channel.id, self._lease)
            except (DatabaseError, Refusal):
                is_held = False
            connection.close()  # Or each quiet channel would keep one.
            if not is_held:
                self._stopping.set()
        return not self._stopping.is_set()

    def deliver(self, events: Sequence[Event]) -> None:
        self._note("")
        receive(self._access, self._channel, events)
        self._rest = FIRST_REST

    def _recover_from(self, error: Exception) -> None:
        connection.close()
        with suppress(DatabaseError, Refusal):
            self._note(str(error) if isinstance(error, ServiceError) else as_refusal(error).detail)
        self._wait(error.wait.total_seconds() if isinstance(error, SlowDown) else self._rest)
        self._rest = min(2 * self._rest, LONGEST_REST)

    def _note(self, problem: str) -> None:
        if problem != self._problem:
            if problem:
                logger.warning("Channel %s: %s", self._channel.id, problem)
            note_problem(self._access, self._channel.id, problem)
            self._problem = problem

    def _wait(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while self.goes_on() and (left := until - time.monotonic()) > 0:
            self._stopping.wait(min(left, RENEW_SECONDS))


class Host:
    """The listeners of one process. Only a worker is open to any: a command would soon end."""

    def __init__(self) -> None:
        self.is_open = False
        self.listeners: dict[UUID, Listener] = {}

    def take_up(self, access: Access, channel_id: UUID) -> bool:
        """Unless someone is listening to it. As a job's handler, it says that there is no more."""
        lease = uuid4()
        if self.is_open and (channel := leases.claim(access, channel_id, lease)):
            self.listeners[channel_id] = listener = Listener(access, channel, lease)
            listener.start()
        return False

    def take_up_unheard(self, access: Access) -> None:
        for channel_id in leases.unheard_channels(access):
            self.take_up(access, channel_id)

    def close(self) -> None:
        """So that another need not wait for the leases to run out."""
        self.is_open = False
        for listener in list(self.listeners.values()):
            if listener.is_alive():
                listener.stop()


host = Host()
