"""The queue behind ``getUpdates``. Every method expects the monitor's lock to be held."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from .errors import OTHER_POLLER, ApiError
from .timing import Clock, Monitor

FIRST_UPDATE_ID = 700_000_001
MAX_BATCH = 100
MAX_POLL_SECONDS = 50
TAP_RETENTION_SECONDS = 150
RETENTION_SECONDS = 24 * 3600
# An offset further than this past the next id is ignored instead of confirming everything.
MAX_OFFSET_LEAD = 10


@dataclass
class _Entry:
    id: int | None  # None if the update is too malformed for any offset to name it
    body: Any
    expires_at: float
    # An update pushed with its own id may lie below the offset, and must still arrive once.
    must_deliver: bool


@dataclass
class _Poll:
    ended: bool = False
    error: ApiError | None = None


class UpdateQueue:
    def __init__(self, clock: Clock, monitor: Monitor) -> None:
        self.allowed_kinds: list[str] = []  # empty means every kind
        self._clock = clock
        self._monitor = monitor
        self._entries: list[_Entry] = []
        self._next_id = FIRST_UPDATE_ID
        self._poll: _Poll | None = None

    @property
    def is_polled(self) -> bool:
        return self._poll is not None

    def pending(self) -> list[Any]:
        self._expire()
        return [entry.body for entry in self._entries]

    def publish(self, kind: str, payload: dict[str, Any]) -> None:
        # Filtered on creation: allowing a kind later does not bring back what was missed.
        if not self.allowed_kinds or kind in self.allowed_kinds:
            self.push({kind: payload})

    def push(self, update: Any) -> None:
        body = deepcopy(update)
        fields = body if isinstance(body, dict) else {}
        numbered_here = isinstance(body, dict) and "update_id" not in body
        if numbered_here:
            fields["update_id"] = self._next_id
        update_id = fields["update_id"] if type(fields.get("update_id")) is int else None
        if update_id is not None:
            self._next_id = max(self._next_id, update_id + 1)
        retention = TAP_RETENTION_SECONDS if "callback_query" in fields else RETENTION_SECONDS
        self._entries.append(
            _Entry(update_id, body, self._clock.now() + retention, must_deliver=not numbered_here)
        )

    def remove(self, update: Any) -> None:
        self._entries = [entry for entry in self._entries if entry.body is not update]

    def clear(self) -> None:
        self._entries.clear()

    def restart_ids(self, at: int) -> None:
        self.clear()  # nothing outlives the quiet week that comes before a restart
        self._next_id = at

    def end_poll(self, error: ApiError | None = None) -> None:
        """Answer the held poll, if there is one, with the error or else with no updates."""
        if self._poll:
            self._poll.ended, self._poll.error = True, error
            self._poll = None
            self._monitor.lock.notify_all()

    def poll(self, offset: int, limit: int, timeout: int) -> list[Any]:
        self.end_poll(ApiError(409, OTHER_POLLER))
        poll = self._poll = _Poll()
        deadline = self._clock.now() + min(timeout, MAX_POLL_SECONDS)
        if offset < 0:
            self._entries = self._entries[offset:]
        while not poll.ended:
            self._expire()
            self._confirm(offset)
            remaining = deadline - self._clock.now()
            if self._entries or remaining <= 0:
                self._poll = None
                return self._deliver(max(1, min(limit, MAX_BATCH)))
            self._monitor.lock.wait(remaining)
        if poll.error:
            raise poll.error
        return []

    def _expire(self) -> None:
        now = self._clock.now()
        self._entries = [entry for entry in self._entries if entry.expires_at > now]

    def _confirm(self, offset: int) -> None:
        is_usable = 0 < offset <= self._next_id + MAX_OFFSET_LEAD
        self._entries = [
            entry
            for entry in self._entries
            if entry.must_deliver or not (entry.id is None or (is_usable and entry.id < offset))
        ]

    def _deliver(self, count: int) -> list[Any]:
        batch = self._entries[:count]
        for entry in batch:
            entry.must_deliver = False
        return [entry.body for entry in batch]
