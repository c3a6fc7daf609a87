"""One process at a time fetches a channel's updates; the others stand by for its lease."""

import logging
import threading

from sayso._domain.errors import StorageError
from sayso._service.desk import ChannelHost
from sayso._store import leases
from sayso._store.database import Store
from sayso._store.keeper import LEASE_SECONDS, Keeper

log = logging.getLogger("sayso")

PREFIX = "listen:"


class Listener:
    def __init__(self, store: Store, keeper: Keeper, host: ChannelHost) -> None:
        self._store = store
        self._host = host
        self._lease = keeper.lease(PREFIX + host.channel._queue)
        self._bell = store.wakeups.subscribe(self._lease.name)
        self._stopped = False
        self._changing = threading.Lock()
        threading.Thread(target=self._run, name="sayso-listener", daemon=True).start()

    def close(self) -> None:
        """A poll in flight is not waited for. What it fetches stays unconfirmed."""
        with self._changing:
            self._stopped = True
            self._lease.release()
        self._bell.ring()

    def _run(self) -> None:
        with self._bell:
            while not self._stopped:
                try:
                    if self._take_over():
                        self._host.channel._listen(self._host, lambda: self._lease.held)
                        continue
                except StorageError as error:
                    if not self._stopped:
                        log.warning("%s Trying again.", error)
                except Exception:
                    if not self._stopped:
                        log.exception("Listening to %s failed.", self._host.channel._name)
                self._bell.wait(LEASE_SECONDS / 10)

    def _take_over(self) -> bool:
        with self._changing:
            if self._stopped or self._lease.held:
                return self._lease.held
            taken = self._store.read(lambda tx: leases.is_taken(tx, self._lease.name))
            return not taken and self._lease.acquire()
