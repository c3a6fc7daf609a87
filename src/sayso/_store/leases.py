"""The one kind of lease, used for outbox lanes, graph threads and a channel's listener."""

import logging
import secrets
import threading
import time
from contextlib import suppress
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, select, update

from sayso._domain.errors import LeaseLost, StorageError
from sayso._store.database import Store, Tx
from sayso._store.tables import leases

log = logging.getLogger("sayso")

LEASE_SECONDS = 10.0


def is_leased(tx: Tx, name: ColumnElement[Any] | str) -> ColumnElement[bool]:
    return exists().where(leases.c.name == name, leases.c.expires_at > tx.real_now)


def is_taken(tx: Tx, name: str) -> bool:
    return bool(tx.execute(select(is_leased(tx, name))).scalar())


def any_taken(tx: Tx, prefix: str) -> bool:
    live = leases.c.name.startswith(prefix) & (leases.c.expires_at > tx.real_now)
    return bool(tx.execute(select(exists().where(live))).scalar())


class Lease:
    """Made before it is acquired, so that a caller cut short can still release it."""

    def __init__(self, keeper: "Keeper", name: str) -> None:
        self.name = name
        self.token = secrets.token_hex(12)
        self.good_until = 0.0
        self._keeper = keeper
        self._attempted = False

    @property
    def held(self) -> bool:
        """Judged by this process's own clock, so that one which was frozen knows at once."""
        return time.monotonic() < self.good_until

    def acquire(self) -> bool:
        started, self._attempted = time.monotonic(), True
        self._attempted = self._keeper.store.write(self._take)
        if self._attempted:
            self.good_until = started + LEASE_SECONDS
            self._keeper.held[self.token] = self
        return self._attempted

    def _take(self, tx: Tx) -> bool:
        row = {"token": self.token, "expires_at": tx.real_now + LEASE_SECONDS}
        free = (leases.c.expires_at <= tx.real_now) | (leases.c.token == self.token)
        upsert = tx.insert(leases).values(name=self.name, **row)
        upsert = upsert.on_conflict_do_update(index_elements=["name"], set_=row, where=free)
        return tx.execute(upsert.returning(leases.c.name)).first() is not None

    def fence(self, tx: Tx) -> None:
        """Let this transaction commit only if nobody has taken over."""
        if tx.execute(select(leases.c.name).where(self._mine()).with_for_update()).first() is None:
            raise LeaseLost(f"Another process has taken over {self.name}.")

    def release(self, *topics: str, pause: float = 0) -> None:
        """Give it up and wake `topics`. With `pause`, nobody gets it for that many seconds."""
        self._keeper.held.pop(self.token, None)
        self.good_until = 0.0
        if not self._attempted:
            return
        self._attempted = False

        def work(tx: Tx) -> None:
            if pause:
                rest = {"token": "", "expires_at": tx.real_now + pause}
                tx.execute(update(leases).where(self._mine()).values(rest))
            else:
                tx.execute(delete(leases).where(self._mine()))
            tx.wake(self.name, *topics)

        with suppress(StorageError):  # it then runs out by itself
            self._keeper.store.write(work)

    def _mine(self) -> ColumnElement[bool]:
        return (leases.c.name == self.name) & (leases.c.token == self.token)


class Keeper:
    """Renews this process's leases, from a thread that runs no user code."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.held: dict[str, Lease] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._run, name="sayso-leases", daemon=True).start()

    def lease(self, name: str) -> Lease:
        return Lease(self, name)

    def close(self) -> None:
        """Leases still held belong to work that is still running, so they are left to run out."""
        self._closed.set()

    def _run(self) -> None:
        while not self._closed.wait(LEASE_SECONDS / 4):
            try:
                self._renew(dict(self.held))
            except StorageError as error:
                if not self._closed.is_set():
                    log.warning("Could not renew leases. %s", error)

    def _renew(self, held: dict[str, Lease]) -> None:
        def work(tx: Tx) -> set[str]:
            renewal = update(leases).values(expires_at=tx.real_now + LEASE_SECONDS)
            mine = leases.c.token.in_(held)
            return set(tx.execute(renewal.where(mine).returning(leases.c.token)).scalars())

        started = time.monotonic()
        renewed = self.store.write(work) if held else set()
        for token, lease in held.items():
            kept = token in renewed and token in self.held
            lease.good_until = started + LEASE_SECONDS if kept else 0.0
