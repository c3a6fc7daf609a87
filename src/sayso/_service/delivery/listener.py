"""The thread that runs a channel's `listen`, and what to say when no process has one."""

import logging
import threading
import time
from collections.abc import Iterable, Mapping

from sayso._domain.errors import StorageError
from sayso._domain.requests.request import Request
from sayso._service.delivery.channel_host import ChannelHost
from sayso._store.db import leases
from sayso._store.db.coordination import LEASE_SECONDS, LeaseRenewer
from sayso._store.db.database import Store, Tx
from sayso.channels._registry import BUILT_IN, CHATS

log = logging.getLogger("sayso")

UNHEARD = "Requests are still open, and no process is listening for their answers."

_PREFIX = "listen:"
_HANDOVER_SECONDS = 0.3


def has_listener(tx: Tx, channel: str) -> bool:
    """Whether some process is receiving answers from this channel or, with "", from any."""
    name = _PREFIX + channel  # a lease is named after the queue, which may add an account
    return leases.is_taken(tx, name) or leases.any_taken(tx, f"{name}:" if channel else name)


def warn_if_nobody_listens(
    store: Store, hosts: Mapping[str, ChannelHost], left_open: Iterable[Request]
) -> None:
    """Call this after the process has stopped its own listeners."""
    needs_listener = dict.fromkeys(CHATS, True)
    needs_listener |= {name: host.channel._runs_listener for name, host in hosts.items()}
    used = {delivery.channel for request in left_open for delivery in request.deliveries}
    awaited = [name for name in sorted(used) if needs_listener.get(name)]
    if not awaited:
        return
    time.sleep(_HANDOVER_SECONDS)  # a process on stand-by takes the lease by then
    if unheard := store.read(lambda tx: [name for name in awaited if not has_listener(tx, name)]):
        log.warning("%s %s", UNHEARD, advice_if_unheard(unheard))


def advice_if_unheard(unheard: Iterable[str]) -> str:
    """What to do about answers on these channels, to which no process is listening."""
    risks = [BUILT_IN[name]._unheard_answers for name in unheard if name in CHATS]
    return " ".join([*risks, "Keep `sayso serve` running to receive them."])


class Listener:
    """One process at a time fetches a channel's updates. The others stand by for its lease."""

    def __init__(self, store: Store, renewer: LeaseRenewer, host: ChannelHost) -> None:
        self._store = store
        self._host = host
        self._lease = renewer.lease(_PREFIX + host.channel._outbox_queue)
        self._subscription = store.wakeups.subscribe(self._lease.name)
        self._stopped = False
        self._changing = threading.Lock()
        threading.Thread(target=self._run, name="sayso-listener", daemon=True).start()

    def close(self) -> None:
        """A poll in flight is not waited for. What it fetches stays unconfirmed."""
        with self._changing:
            self._stopped = True
            self._lease.release()
        self._subscription.notify()

    def _run(self) -> None:
        with self._subscription:
            while not self._stopped:
                try:
                    if self._take_over():
                        self._host.channel.listen(self._host, lambda: self._lease.held)
                        continue
                except StorageError as error:
                    if not self._stopped:
                        log.warning("%s Trying again.", error)
                except Exception:
                    if not self._stopped:
                        log.exception("Listening to %s failed.", self._host.channel.name)
                self._subscription.wait(LEASE_SECONDS / 10)

    def _take_over(self) -> bool:
        with self._changing:
            if self._stopped or self._lease.held:
                return self._lease.held
            taken = self._store.read(lambda tx: leases.is_taken(tx, self._lease.name))
            return not taken and self._lease.acquire()
