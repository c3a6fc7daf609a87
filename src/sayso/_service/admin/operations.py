"""What an operator reads and does across all agents. Its routes are in `_client/backend/`."""

import secrets
from collections.abc import Sequence
from typing import Any

from sayso._domain import admin, webhooks
from sayso._domain.admin import PAGE, ApiKey, Backlog, DeadDelivery, NewKey, Page
from sayso._domain.calls.call import Call, CallResult, CallStatus
from sayso._domain.errors import ConfigurationError, NotFound
from sayso._domain.forms.validation import storable
from sayso._domain.limits import MAX_SECONDS, read_word
from sayso._domain.messaging import MessageStatus, StoredMessage, check_id
from sayso._domain.pauses import Pause
from sayso._domain.people import check_name
from sayso._domain.requests.submission import random_id
from sayso._domain.runs import RunStatus
from sayso._domain.text import fold, listed
from sayso._service import calls
from sayso._service.admin import pauses
from sayso._service.context import ServiceContext
from sayso._service.delivery import dead_letters, listener
from sayso._service.messaging import mailbox, routing, send
from sayso._service.people import claim, person_named
from sayso._service.requests import attachments
from sayso._store import calls as call_rows
from sayso._store import kv, outbox, people
from sayso._store import messaging as message_rows
from sayso._store.admin import audit, keys, overview
from sayso._store.db import coordination
from sayso._store.db.database import Store, Tx, as_datetime

_HEALTH_SECONDS = 3.0


class Operations:
    def __init__(self, store: Store, context: ServiceContext) -> None:
        self._store, self._context = store, context

    def database(self) -> str:
        """Which database this is, with no credentials."""
        return self._store.description

    def check(self) -> None:
        """Raises `StorageError` unless the database answers."""
        with coordination.time_limit(_HEALTH_SECONDS):
            self.has_listener()

    def statistics(self) -> admin.Statistics:
        return self._store.read(overview.gather)

    def pauses(self) -> list[Pause]:
        return self._store.read(lambda tx: pauses.visible(tx, self._context))

    def pause(self, agent: str | None = None) -> list[Pause]:
        by = self._context.actor
        return self._store.write(lambda tx: pauses.start(tx, agent, by), directory=True)

    def unpause(self, agent: str | None = None) -> list[Pause]:
        by = self._context.actor
        return self._store.write(lambda tx: pauses.end(tx, agent, by), directory=True)

    def backlog(self) -> list[Backlog]:
        def read(tx: Tx) -> list[Backlog]:
            found = []
            for queue, total, error in overview.backlog(tx):
                waiting = outbox.unsent(tx, [queue], MAX_SECONDS)
                found.append(Backlog(queue, waiting, max(total - waiting, 0), error))
            return found

        return self._store.read(read)

    def dead_deliveries(self, after: str | None = None) -> Page[DeadDelivery]:
        return self._store.read(lambda tx: dead_letters.page(tx, str(_position(after)), PAGE))

    def retry_deliveries(self, ids: Sequence[str] | None = None) -> list[DeadDelivery]:
        return self._store.write(lambda tx: dead_letters.retry(tx, ids))

    def drop_deliveries(self, ids: Sequence[str] | None = None) -> list[DeadDelivery]:
        return self._store.write(lambda tx: dead_letters.drop(tx, ids))

    def has_listener(self, channel: str = "") -> bool:
        """Whether some process is receiving answers from this channel, or from any."""
        return self._store.read(lambda tx: listener.has_listener(tx, channel))

    def create_key(self, name: str, role: str) -> NewKey:
        wanted: Any = read_word(role, admin.KeyRole, "A key's role")

        def work(tx: Tx) -> NewKey:
            if wanted == "approver":
                owner = person_named(tx, name)
            else:
                owner = claim(tx, fold(check_name(name, "The key's name")), "agent")
            key = ApiKey(id=f"key_{random_id(10)}", name=owner, role=wanted, created_at=tx.moment)
            new = NewKey(key, f"sayso_{secrets.token_urlsafe(32)}", webhooks.new_secret())
            keys.add(tx, new)
            self._record_key(tx, "key_created", key, role=key.role)
            return new

        return self._store.write(work, directory=True)

    def keys(self) -> list[ApiKey]:
        return self._store.read(keys.every)

    def revoke_key(self, id_or_name: str) -> ApiKey:
        def work(tx: Tx) -> ApiKey:
            key = _find_key(tx, id_or_name)
            for revoked in keys.revoke(tx, key.id):
                self._record_key(tx, "key_revoked", key)
                return revoked
            return key

        return self._store.write(work)

    def rotate_webhook_secret(self, id_or_name: str, overlap: float) -> str:
        """Returns the key's new secret. Its older ones also sign for `overlap` seconds more."""
        if not 0 <= overlap <= MAX_SECONDS:
            raise ConfigurationError("The overlap must be zero or more, and under 100 years.")

        def work(tx: Tx) -> str:
            key = _find_key(tx, id_or_name)
            if not (current := keys.webhook_secrets(tx, key.id, lock=True)):
                raise ConfigurationError(f"The key {key.id} is revoked, so it signs nothing.")
            secret, end = webhooks.new_secret(), tx.now + overlap
            older = [one | {"until": min(one["until"] or end, end)} for one in current if overlap]
            keys.set_webhook_secrets(tx, key.id, [{"secret": secret, "until": None}, *older])
            self._record_key(tx, "key_secret_rotated", key, overlap=overlap)
            return secret

        return self._store.write(work)

    def _record_key(self, tx: Tx, event: str, key: ApiKey, **data: Any) -> None:
        audit.record(tx, event, key=key.id, name=key.name, by=self._context.actor, **data)

    def threads(
        self, statuses: Sequence[str] = (), after: str | None = None
    ) -> Page[admin.ThreadSummary]:
        wanted = [read_word(one, RunStatus, "A thread's status") for one in statuses]
        after = after and _searchable(after)
        return self._store.read(lambda tx: overview.thread_page(tx, wanted, None, after))

    def find_thread(
        self, thread_id: str, agent: str | None = None, runner: str | None = None
    ) -> admin.ThreadSummary:
        page = self._store.read(lambda tx: overview.thread_page(tx, (), _searchable(thread_id)))
        found = [
            thread
            for thread in page.items
            if (agent is None or fold(agent) == thread.agent)
            and (runner is None or runner.strip() == thread.runner)
        ]
        if not found:
            where = " of that agent and runner" if page.items else ""
            raise NotFound(
                f"There is no thread {thread_id!r}{where}. `sayso threads` lists the unfinished "
                "ones."
            )
        if len(found) > 1:
            owners = sorted(f"agent {one.agent!r} with runner {one.runner!r}" for one in found)
            raise ConfigurationError(
                f"Several threads have the id {thread_id!r}: {listed(owners)}. "
                "Pick one with --agent and --runner."
            )
        return found[0]

    def calls(self, statuses: Sequence[str], after: str | None = None) -> Page[Call]:
        wanted = [read_word(one, CallStatus, "A call's status") for one in statuses]
        if after is None and self._store.read(call_rows.orphans):
            self._store.write(calls.notice_orphans)
        found = self._store.read(lambda tx: call_rows.search(tx, wanted, _searchable(after or "")))
        return Page(tuple(found), found[-1].id if len(found) == PAGE else None)

    def settle_call(self, call_id: str, is_done: bool, result: str | None = None) -> Call:
        outcome = CallResult(result=storable(result, "The result")) if is_done else None
        return self._store.write(lambda tx: calls.settle(tx, call_id, outcome, self._context.actor))

    def messages(self, statuses: Sequence[str], after: str | None = None) -> Page[StoredMessage]:
        wanted = [read_word(one, MessageStatus, "A message's status") for one in statuses]
        rows = self._store.read(lambda tx: message_rows.search(tx, wanted, _position(after), PAGE))
        last = str(rows[-1].seq) if len(rows) == PAGE else None
        return Page(tuple(map(message_rows.as_message, rows)), last)

    def message(self, message_id: str) -> StoredMessage:
        return self._store.read(lambda tx: send.find(tx, check_id(message_id)))

    def replay_message(self, message_id: str) -> StoredMessage:
        return self._store.write(lambda tx: mailbox.replay(tx, message_id))

    def forget_sender(self, sender: str) -> list[str]:
        def work(tx: Tx) -> list[str]:
            found = people.identify(tx, name := check_name(sender, "The sender"))
            return message_rows.forget_sender(tx, found.id if found else name)

        return self._store.write(work)

    def mirror_all(self, is_on: bool) -> None:
        """Say whether every agent's messages to another are copied to the owner."""
        self._store.write(lambda tx: kv.put(tx, routing.MIRROR_ALL, is_on))

    @coordination.slow_work()
    def prune(self, older_than: float, dry_run: bool = False) -> admin.Pruned:
        if not 0 < older_than <= MAX_SECONDS:
            raise ConfigurationError("older_than must be above zero and under 100 years.")
        before = self._store.read(lambda tx: tx.now) - older_than

        def prune_some(tx: Tx) -> int:
            if count := audit.prune(tx, before, PAGE):
                audit.record(tx, "pruned", requests=count, before=as_datetime(before).isoformat())
            return count

        # Each batch keeps all other writes out, so that none finds a request half gone.
        removed = 0
        if not dry_run:
            while count := self._store.write(prune_some, directory=True):
                removed += count
            while self._store.write(lambda tx: audit.prune_runs(tx, before, PAGE), directory=True):
                pass
            self._store.write(lambda tx: call_rows.forget_unasked(tx, before))
            self._store.write(lambda tx: message_rows.prune(tx, before))
            self._store.write(attachments.forget_unused)
        prunable, needed = self._store.read(lambda tx: audit.count_ended(tx, before))
        return admin.Pruned(as_datetime(before), prunable if dry_run else removed, needed)


def _find_key(tx: Tx, id_or_name: str) -> ApiKey:
    """A name will do if it has only one key that works."""
    wanted, known = fold(id_or_name), keys.every(tx)
    found = [key for key in known if key.id == wanted] or [
        key for key in known if fold(key.name) == wanted and key.revoked_at is None
    ]
    if not found:  # what was typed may be the key itself, so it is not repeated
        raise NotFound("There is no such key. `sayso keys` lists their ids and names.")
    if len(found) > 1:
        raise ConfigurationError(f"Pick one by its id: {listed([key.id for key in found], 'or')}.")
    return found[0]


def _position(cursor: str | None) -> int:
    if cursor and not (cursor.isdecimal() and len(cursor) < 19):
        raise ConfigurationError("cursor is not the `next` of a page. Start again.")
    return int(cursor or 0)


def _searchable(text: str) -> str:
    """Replaces the characters that a database driver refuses. No stored id has any of them."""
    return text.encode(errors="replace").decode().replace("\0", "?")
