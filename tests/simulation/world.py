"""Real engines on one database, with nothing left to chance: no clock, thread or random id.

The engines' background threads are replaced by actors, so the seed alone orders all commits.
"""

import random
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import patch

from sayso._domain.requests import submission
from sayso._service import engine
from sayso._service.webhooks import Signer
from sayso._store.db import coordination, database, long_writes
from sayso._store.db.sqlite import SqliteStore
from sayso.channels import Channel

# Exact both as a float and in microseconds, so that a step can land on a deadline.
TICK = 1 / 64


class Crash(BaseException):
    """The process has died. Like a kill, it passes every `except Exception`."""


class Clock:
    def __init__(self):
        self.now = datetime(2030, 1, 1, tzinfo=UTC).timestamp()
        self._elapsed = 0.0

    def step(self, seconds):
        self.now += seconds
        self._elapsed += max(seconds, 0)

    def monotonic(self):
        return self._elapsed


@dataclass(frozen=True)
class Shown:
    """A card, as its person last saw it drawn."""

    card: str
    person: str
    request: object
    is_open: bool


class Screens(Channel):
    """Keeps what each person's cards show. Like a chat service, it outlives every crash."""

    name = "screens"

    def __init__(self):
        self.messages = {}

    def show(self, view, host):
        card = view.card
        ref = card.ref or f"message-{len(self.messages)}"
        self.messages[ref] = Shown(card.id, card.address, view.request, view.open)
        return ref


class _NoDispatcher:
    """Hands the engine's jobs to the workers in `actors.py`."""

    def __init__(self, store, renewer, jobs):
        self.jobs = jobs


class World:
    def __init__(self, store):
        self.store = store
        self.clock = Clock()
        self.screens = Screens()
        self.crash = None  # "before" or "after" the next commit
        self.writes = 0
        self._engines = {}

    def engine(self, process):
        """The process's engine, which starts anew after a `kill`."""
        if process not in self._engines:
            started = engine.Engine(
                None, process, [self.screens], None, listen=True, signer=Signer()
            )
            started.get_ready()
            self._engines[process] = started
        return self._engines[process]

    def kill(self, process):
        self._engines.pop(process, None)

    def _write(self, work, *, directory=False):
        crash, self.writes = self.crash, self.writes + 1

        def doomed(tx):
            work(tx)
            raise Crash

        commit = type(self.store).write
        result = commit(self.store, doomed if crash == "before" else work, directory=directory)
        if crash == "after":
            raise Crash
        return result

    def _commit_here(self, job):
        """SQLite's own commit, without the hop to the writer thread."""
        self.store._write_group([job])

    @classmethod
    @contextmanager
    def on(cls, store, seed):
        world, ids = cls(store), random.Random(f"ids {seed}")
        tokens = SimpleNamespace(token_hex=lambda length: ids.randbytes(length).hex())
        replaced = [
            (store, "write", world._write),
            (store, "current_time", lambda connection: world.clock.now),
            (store, "failed_at", float("-inf")),
            *((one, "time", world.clock) for one in (engine, database, coordination, long_writes)),
            (submission, "os", SimpleNamespace(urandom=ids.randbytes)),
            (coordination, "secrets", tokens),
            (coordination.LeaseRenewer, "_run", lambda renewer: None),
            (engine, "open_store", lambda url, clock: store),
            (engine, "Dispatcher", _NoDispatcher),
        ]
        if isinstance(store, SqliteStore):
            replaced.append((store, "_enqueue", world._commit_here))
        with ExitStack() as stack:
            for owner, name, value in replaced:
                stack.enter_context(patch.object(owner, name, value))
            yield world
