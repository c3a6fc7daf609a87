"""The embedded backend: it runs the store and the channels, and makes each operation a transaction.

The server calls it too, for the holder of an API key, so it also checks what a key may reach.
This module starts and stops it. Its operations are in the modules beside this one, by feature.
"""

import copy
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import Any, TypeVar

from sqlalchemy import URL

from sayso._domain.admin import ApiKey, Identity
from sayso._domain.concurrency import Clock
from sayso._domain.errors import StorageError
from sayso._domain.people import OPERATOR, Invite, Profile
from sayso._service import people
from sayso._service.admin.audit import AuditTrail
from sayso._service.admin.directory import Directory
from sayso._service.admin.operations import Operations
from sayso._service.context import ChannelRoute, ServiceContext
from sayso._service.delivery.channel_host import ChannelHost
from sayso._service.delivery.dispatcher import Dispatcher, SendWaiter, is_pool_worker
from sayso._service.delivery.jobs import Jobs
from sayso._service.delivery.listener import Listener, warn_if_nobody_listens
from sayso._service.delivery.terminal import TerminalPrompter
from sayso._service.engine.attachments import AttachmentOperations
from sayso._service.engine.calls import CallOperations
from sayso._service.engine.leases import LeaseOperations
from sayso._service.engine.requests import RequestOperations
from sayso._service.engine.runs import RunOperations
from sayso._service.engine.standing import StandingOperations
from sayso._service.inbox import links
from sayso._service.messaging import send
from sayso._service.messaging.mailbox import ConversationQueue, Mailbox
from sayso._service.policy.operations import Policies
from sayso._service.standing import ending
from sayso._service.webhooks import Signer, WebhookSender
from sayso._store import open_store, outbox
from sayso._store.admin import keys
from sayso._store.db import coordination, leases
from sayso._store.db.coordination import Lease, LeaseRenewer, Subscription
from sayso._store.db.database import Tx
from sayso._store.db.leases import ClockWatch
from sayso.channels._protocol import Channel
from sayso.channels._registry import read_addresses
from sayso.channels._terminal import Terminal

T = TypeVar("T")

_FLUSH_SECONDS = 4.0


class Engine(
    RunOperations,
    LeaseOperations,
    AttachmentOperations,
    RequestOperations,
    CallOperations,
    StandingOperations,
):
    is_remote = False

    def __init__(
        self,
        database_url: URL,
        agent: str,
        channels: Sequence[Channel],
        clock: Clock | None,
        *,
        listen: bool,
        signer: Signer,
        public_url: str | None = None,
        digest_after: int | None = None,
    ) -> None:
        """A short command turns `listen` off: it then only sends, and announces no channel."""
        self.agent = agent
        self.closing = threading.Event()
        terminal = next(
            (c for c in channels if isinstance(c, Terminal) and c._is_available()), None
        )
        outgoing = [channel for channel in channels if not isinstance(channel, Terminal)]
        self.context = ServiceContext(
            {channel.name: ChannelRoute.of(channel) for channel in outgoing},
            terminal is not None,
            signer,
            public_url,
            digest_after=digest_after,
        )
        send.register_listeners()
        self.store = open_store(database_url, clock)
        try:
            if listen:  # before any update is handled, so that a removed approver is already out
                self.store.write(self._announce, directory=True)
            webhooks = WebhookSender(self.store, signer)
        except BaseException:
            self.store.close()
            raise
        self.hosts = {
            c.name: ChannelHost(self.store, self.context, c, self.closing) for c in outgoing
        }
        self.lease_store = leases.DatabaseLeases(self.store)
        self._renewer = LeaseRenewer(self.lease_store, ClockWatch(self.store).check)
        by_queue = self.hosts | {host.channel._outbox_queue: host for host in self.hosts.values()}
        jobs = Jobs(self.store, self.context, by_queue, webhooks)
        self._queues = list(by_queue)
        self._dispatcher = Dispatcher(self.store, self._renewer, jobs)
        sendable = [queue for queue in jobs.queues if queue != outbox.TIMERS]
        self._sends = SendWaiter(self.store, sendable) if is_pool_worker() else None
        self._console = (
            TerminalPrompter(self.store, self.context, agent, terminal) if terminal else None
        )
        self._listeners = [
            Listener(self.store, self._renewer, host)
            for host in self.hosts.values()
            if listen and host.channel._runs_listener
        ]
        self._ready = threading.Event()  # shared with the views from `acting_for`
        self._getting_ready = threading.Lock()
        self._started_at = time.monotonic()

    def acting_for(self, key: ApiKey) -> "Engine":
        """This engine under the key's name. It shares everything else, and is not to be closed."""
        self.get_ready()
        # For a remote client, the time before this server started was an outage.
        self.store.failed_at = max(self.store.failed_at, self._started_at)
        view = copy.copy(self)
        view.agent, view.key, view._sends = key.name, key, None
        view.context = replace(
            self.context,
            signer=replace(self.context.signer, key_id=key.id),
            actor=key.name,
            confined_agent=key.name if key.role == "agent" else None,
        )
        return view

    def whoami(self) -> Identity:
        return Identity(self.agent, self.key.role if self.key else "admin")

    def webhook_secrets(self) -> list[str]:
        """Those that sign this agent's events or, when acting for a key, that key's."""
        return self.store.read(self.context.signer.secrets)

    @property
    def operations(self) -> Operations:
        return Operations(self.store, self.context)

    @property
    def policy(self) -> Policies:
        return Policies(self.store, self.context)

    @property
    def directory(self) -> Directory:
        return Directory(self.store, self.context)

    @property
    def audit(self) -> AuditTrail:
        return AuditTrail(self.store, self.context)

    @property
    def mail(self) -> Mailbox:
        return Mailbox(self.store, self.context, self.agent)

    @property
    def turns(self) -> ConversationQueue:
        return ConversationQueue(self.store, self.context, self.agent)

    def lease(self, name: str) -> Lease:
        return self._renewer.lease(name)

    def authenticate(self, token: str) -> ApiKey | None:
        return self.store.read(lambda tx: keys.with_token(tx, token))

    key_in_force = staticmethod(keys.in_force)

    @property
    def is_ready(self) -> bool:
        return self._ready.is_set()

    def get_ready(self) -> None:
        """Check the channels, once, before anyone waits on them."""
        with self._getting_ready:
            if not self.is_ready:
                for host in self.hosts.values():
                    host.channel.open(host)
                self.store.write(lambda tx: outbox.retry_now(tx, self._queues))
                self._ready.set()

    def _announce(self, tx: Tx) -> None:
        people.claim(tx, self.agent, "agent")
        self.context.announce(tx)
        for route in self.context.routes.values():
            if route.room is not None:
                people.sync_room(tx, route.room)

    def close(self) -> None:
        self.closing.set()
        self.store.wakeups.wake_all()
        for part in (*self._listeners, self._console):
            if part is not None:
                part.close()
        with coordination.time_limit(_FLUSH_SECONDS):
            self._dispatcher.close(_FLUSH_SECONDS)
        if self._has_asked:
            with suppress(StorageError), coordination.time_limit(_FLUSH_SECONDS):
                left_open = self.search(self.agent, "pending", None, 100)
                warn_if_nobody_listens(self.store, self.hosts, left_open)
        self._renewer.close()
        for host in self.hosts.values():
            host.channel.close()
        self.store.close()

    def subscribe(self, *names: str) -> Subscription:
        return self.store.wakeups.subscribe(*names)

    def offering(self, ids: Collection[str] | None) -> AbstractContextManager[None]:
        """Let the terminal, if there is one, prompt for these requests meanwhile."""
        return self._console.offering(ids) if self._console else nullcontext()

    def wait_for_sends(self, request_id: str | None) -> None:
        """Waits only in a pool's worker. Any other process sends what is left when it closes."""
        if self._sends is not None:
            self._sends.wait(request_id)

    def clean_up(self, work: Callable[[], T], patience: float) -> T:
        return work()  # a call to the engine always runs to its end

    def add_person(
        self,
        person: str,
        name: str | None,
        groups: Any,
        addresses: Mapping[str, str],
        admin: bool | None = None,
    ) -> Profile:
        """`groups` is a list, one name or None."""
        if isinstance(groups, str | Mapping) or not isinstance(groups, Iterable):
            groups = [] if groups is None else [groups]
        # Outside the write, since it may import a channel's package.
        addresses = read_addresses(addresses, [host.channel for host in self.hosts.values()])

        def work(tx: Tx) -> Profile:
            saved = people.add_person(tx, self.context, person, name, groups, addresses, admin)
            ending.end_lost_rights(tx, self.context)  # as when a group must all approve, and grows
            return saved

        return self.store.write(work, directory=True)

    def remove_person(self, person: str, group: str | None) -> None:
        self.store.write(
            lambda tx: people.remove_person(tx, person, group, self.context.actor), directory=True
        )

    def connect(self, person: str) -> Invite:
        channels = [host.channel for host in self.hosts.values()]
        return links.invite_everywhere(self.store, self.context, channels, person)

    def connect_operator(self) -> Invite:
        return self.store.write(lambda tx: links.invite(tx, self.context, OPERATOR))
