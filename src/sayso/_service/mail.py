"""One agent's mail. A remote client calls these too, so they trust no argument."""

from sayso._domain import topics
from sayso._domain.errors import NotAllowed, NotFound
from sayso._domain.mail import MAX_ATTEMPTS, Draft, Letter, check_id, read_senders
from sayso._service import directory, holding, sending
from sayso._service.site import Site
from sayso._store import audit, messages
from sayso._store.database import Store, Tx
from sayso._store.messages import Stored

MAX_BATCH = 100
FOR_EVER = 1e18

_TIME_TO_ACK_SECONDS = 30.0


class Mail:
    def __init__(self, store: Store, site: Site, agent: str) -> None:
        self._store, self._site, self._agent = store, site, agent

    def send(self, draft: Draft) -> Letter:
        if draft.thread is not None and draft.thread.agent != self._agent:
            raise NotFound("That thread is not this agent's.")

        def work(tx: Tx) -> Letter | None:
            directory.claim(tx, self._agent, "agent")
            return sending.send(tx, self._site, self._agent, draft)

        if (sent := self._store.write(work)) is None:
            raise NotAllowed(f"The message was not sent. {sending.TOO_MANY_HOPS}")
        return sent

    def allow(self, senders: list[str]) -> None:
        policy, allowed = read_senders(senders)

        def work(tx: Tx) -> None:
            messages.mailbox(tx, directory.claim(tx, self._agent, "agent"), lock=True)
            messages.change_mailbox(tx, self._agent, policy=policy, allowed=allowed)
            holding.release_allowed(tx, self._site, self._agent)

        self._store.write(work)

    def receive(self, reader: str | None, limit: int) -> list[Letter]:
        """Hand out messages, which come again unless they are acknowledged.

        A `reader` names a lease, and keeps its latest for as long as it holds that.
        """
        agent, limit = self._agent, max(1, min(limit, MAX_BATCH))
        check_reader(agent, reader)

        def work(tx: Tx) -> list[Letter]:
            messages.mailbox(tx, agent, lock=True)
            soon = tx.now + _TIME_TO_ACK_SECONDS
            if reader is not None:
                messages.limit_reading(tx, agent, reader, soon)
            rows = messages.deliverable(tx, agent, reader, limit)
            while spent := [row for row in rows if row.attempts >= MAX_ATTEMPTS]:
                for row in spent:
                    bury(tx, row, f"It was handed out {MAX_ATTEMPTS} times and never acknowledged.")
                rows = messages.deliverable(tx, agent, reader, limit)
            for row in rows:
                until = soon if reader is None else FOR_EVER
                messages.change(tx, row.id, reader=reader, due_at=until, attempts=row.attempts + 1)
            return [sending.find(tx, row.id) for row in rows]

        def is_idle(tx: Tx) -> bool:
            is_reading = reader is not None and messages.is_reading(tx, agent, reader, FOR_EVER)
            return not is_reading and not messages.deliverable(tx, agent, reader, 1)

        return [] if self._store.read(is_idle) else self._store.write(work)

    def ack(self, message_id: str) -> None:
        def work(tx: Tx) -> None:
            messages.mailbox(tx, self._agent, lock=True)
            if own(tx, self._agent, message_id).status != "done":
                close(tx, own(tx, self._agent, message_id), "done")

        self._store.write(work)


def check_reader(agent: str, reader: str | None) -> None:
    if reader is not None and not topics.is_of(agent, reader):
        raise NotAllowed("That lease is not this agent's.")


def own(tx: Tx, agent: str, message_id: str) -> Stored:
    row = messages.get(tx, check_id(message_id))
    if row is None or row.recipient != agent or row.status == "held":
        raise NotFound(f"There is no message {check_id(message_id)} for {agent!r}.")
    return row


def close(tx: Tx, row: Stored, status: str, error: str | None = None) -> None:
    messages.change(tx, row.id, status=status, error=error, reader=None, thread=None, has_turn=None)
    if row.thread is not None:
        messages.unpark(tx, row.thread)


def bury(tx: Tx, row: Stored, error: str) -> None:
    close(tx, row, "dead", error)
    audit.record(tx, "message_dead", agent=row.recipient, message=row.id, error=error)


def replay(tx: Tx, message_id: str) -> Letter:
    letter = sending.find(tx, check_id(message_id))
    messages.mailbox(tx, letter.to, lock=True)
    if (row := own(tx, letter.to, letter.id)).status != "dead":
        raise NotFound(f"Message {letter.id} is {row.status}. Only a dead one can be replayed.")
    fresh = {"attempts": 0, "due_at": 0, "has_told": False, "error": None}
    messages.change(tx, row.id, status="queued", replays=row.replays + 1, **fresh)
    audit.record(tx, "message_replayed", agent=row.recipient, message=row.id)
    return sending.find(tx, row.id)
