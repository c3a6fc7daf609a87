"""Work to be done after a commit: messages to send, updates to handle, and timers.

A job's queue says which processes can do it. Its lane orders it: the jobs of one lane are done one
at a time, by whoever holds the lane's lease. A job with no `due_at` was given up on.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Text, bindparam, delete, exists, func, select

from sayso._domain import jsondata, topics
from sayso._domain.requests.submission import DEFAULT_EXPIRY
from sayso._store.db.database import Prepared, Tx, given
from sayso._store.tables import leases, outbox

TIMERS = "timers"  # the queue, and the lane, that every process serves
WEBHOOK, DIGEST = "webhook", "digest"  # kinds of job
SIBLING = "#"  # lanes whose names agree up to this character lead to the same server
ASKED_FOR = ""  # in place of an agent: the people in the chat are waiting for this
POLL_SECONDS = 5.0  # the longest that a process goes without looking for work

_NEW = given(
    outbox, "kind", "queue", "lane", "request_id", "payload", "due_at", "agent", "deadline"
)
_ADD = Prepared(outbox.insert().inline().values(_NEW).values(attempts=0))
# With `concat`, SQLite cannot choose the index that holds every request's timers.
_IS_TIMER = outbox.c.queue.concat("") == TIMERS
_IS_ITS_TIMER = (outbox.c.request_id == bindparam("id")) & _IS_TIMER
_TIMERS_OF = Prepared(select(*outbox.c["kind", "due_at"]).where(_IS_ITS_TIMER))
_CLEAR_TIMERS = Prepared(delete(outbox).where(_IS_ITS_TIMER))

# The dispatcher runs these after every commit that queues a job, so they are built only once.
_LANE = bindparam("lane", type_=Text)
_IS_DUE = outbox.c.due_at <= bindparam("now")
_IN_QUEUES = outbox.c.queue.in_(bindparam("queues", expanding=True))
_LANE_LEASES = Prepared(
    select(leases).where(
        leases.c.name.startswith("lane:"), leases.c.expires_at > bindparam("real_now")
    )
)
_DUE_LANES = (
    select(outbox.c.lane)
    .where(_IN_QUEUES, _IS_DUE)
    .group_by(outbox.c.lane)
    .order_by(func.min(outbox.c.due_at))
    .limit(bindparam("limit"))
)
_SOONEST = Prepared(
    select(func.min(outbox.c.due_at)).where(~_IS_DUE, outbox.c.queue == bindparam("queue"))
)
_NEXT_IN_LANE = (
    select(outbox)
    .where(outbox.c.lane == _LANE, _IS_DUE, _IN_QUEUES)
    .order_by(outbox.c.due_at, outbox.c.id)
    .limit(1)
)
_FINISH = Prepared(delete(outbox).where(outbox.c.id == bindparam("id")).returning(outbox.c.id))
_HAS_WORK = exists().where(outbox.c.lane == _LANE, _IS_DUE)
# To wait for a row that is being renewed could deadlock, so that one is skipped.
_OWN_LEASE = (
    select(leases.c.name)
    .where(leases.c.name == bindparam("lease"), leases.c.token == bindparam("token"))
    .with_for_update(skip_locked=True)
    .correlate(None)
)
_RELEASE_IF_IDLE = Prepared(
    delete(leases).where(leases.c.name.in_(_OWN_LEASE), ~_HAS_WORK).returning(leases.c.name)
)


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    queue: str
    lane: str
    request_id: str | None
    payload: Any
    due_at: float | None
    attempts: int
    error: str | None
    agent: str | None
    deadline: float | None


def add(
    tx: Tx,
    kind: str,
    queue: str,
    lane: str,
    payload: Any = None,
    *,
    request_id: str | None = None,
    delay: float = 0,
    agent: str | None = None,
    expires_at: float | None = None,
) -> None:
    """A message to a chat names its `agent`, so that agents can share a busy chat fairly."""
    # The deadline is capped, or a request that never expires would wait behind others for ever.
    latest = tx.now + DEFAULT_EXPIRY
    deadline = None if agent is None else min(expires_at or latest, latest)
    row = {"kind": kind, "queue": queue, "lane": f"lane:{lane}", "request_id": request_id}
    tx.defer(_ADD, **row, payload=payload, due_at=tx.now + delay, agent=agent, deadline=deadline)
    if delay <= 0:
        tx.offer_lane(queue, f"lane:{lane}")
    if delay <= POLL_SECONDS:
        tx.wake(topics.OUTBOX)


def add_once(tx: Tx, kind: str, queue: str, lane: str, payload: Any, delay: float) -> None:
    """Like `add`, but a job of this kind that waits in the lane is brought forward instead."""
    here = (outbox.c.lane == f"lane:{lane}") & outbox.c.agent.is_(None)
    same = (outbox.c.kind == kind) & (outbox.c.queue.concat("") == queue)
    row = tx.first(outbox, here, same, (outbox.c.due_at + 0).is_not(None))
    if row is None:
        add(tx, kind, queue, lane, payload, delay=delay)
    elif row.attempts == 0 and row.due_at > tx.now + delay:
        put_off(tx, Job(*row), tx.now + delay)


def set_timer(tx: Tx, kind: str, request_id: str, delay: float) -> None:
    add(tx, kind, TIMERS, TIMERS, request_id=request_id, delay=delay)


def timer_times(tx: Tx, kind: str, request_id: str) -> list[float]:
    """When the request's timers of this kind are due, of those that have yet to fire."""
    found = tx.rows(_TIMERS_OF, id=request_id)
    return [row.due_at for row in found if row.kind == kind and row.due_at is not None]


def clear_timers(tx: Tx, request_id: str) -> None:
    tx.defer(_CLEAR_TIMERS, id=request_id)


def lease_name(lane: str) -> str:
    """A hash, since a lane is named after an address, and may be leased after that is erased."""
    return f"lane:{jsondata.fingerprint(lane)}"


def lane_leases(tx: Tx, but_of: str | None = None) -> dict[str, float]:
    """The seconds until each one that is in force ends, by its name.

    Those whose token starts with `but_of` are left out.
    """
    rows = tx.rows(_LANE_LEASES, real_now=tx.real_now)
    others = (row for row in rows if but_of is None or not row.token.startswith(but_of))
    return {row.name: row.expires_at - tx.real_now for row in others}


def due_lanes(
    tx: Tx,
    queues: Collection[str],
    limit: int,
    skip: Collection[str] = (),
    reserver: str | None = None,
) -> list[tuple[str, float]]:
    """Lanes with work due, free ones first, each with the seconds until its lease ends.

    Those that start with one of `skip` are left out. Those that `reserver` has count as free.
    """
    query = _DUE_LANES
    for start in skip:
        query = query.where(~outbox.c.lane.startswith(start, autoescape=True))

    def oldest(count: int) -> list[str]:
        values = {"queues": list(queues), "now": tx.now, "limit": count}
        return list(tx.execute(query, values).scalars())

    lanes = oldest(limit)
    taken = lane_leases(tx, reserver) if lanes else {}
    if taken and len(lanes) == limit:  # taken lanes must not keep free ones off the list
        lanes = oldest(limit + len(taken))
    found = [(lane, taken.get(lease_name(lane), 0.0)) for lane in lanes]
    return sorted(found, key=lambda one: one[1] > 0)[:limit]


def seconds_to_next(tx: Tx, queues: Collection[str]) -> float | None:
    times = [tx.value(_SOONEST, queue=queue, now=tx.now) for queue in queues]
    return min((time - tx.now for time in times if time is not None), default=None)


def next_in_lane(tx: Tx, lane: str, queues: Collection[str]) -> Job | None:
    row = tx.execute(_NEXT_IN_LANE, {"lane": lane, "now": tx.now, "queues": list(queues)}).first()
    return None if row is None else Job(*row)


def first_of_each_agent(tx: Tx, lane: str, queues: Collection[str]) -> list[Job]:
    """Each agent's most urgent job. It costs one look-up an agent, however much is waiting."""
    # With `concat` and the sum, no index on these two can be chosen, which would need a sort.
    is_due = outbox.c.queue.concat("").in_(queues) & (outbox.c.due_at + 0 <= tx.now)
    query = select(outbox).where(outbox.c.lane == lane, is_due)
    query = query.order_by(outbox.c.agent, outbox.c.deadline, outbox.c.id).limit(1)
    firsts, is_further = [], outbox.c.agent >= ASKED_FOR
    while (row := tx.execute(query.where(is_further)).first()) is not None:
        firsts.append(Job(*row))
        is_further = outbox.c.agent > row.agent
    return firsts


def has_due(tx: Tx, lane: str) -> bool:
    return tx.exists(outbox.c.lane == f"lane:{lane}", outbox.c.due_at <= tx.now)


def in_hand(tx: Tx, lane: str, due_by: float) -> int:
    """How many of the lane's jobs were due by then, or 0 if no process is working on the lane."""
    lane = f"lane:{lane}"
    is_held = (leases.c.expires_at > tx.real_now) & (leases.c.token != "")
    is_worked = exists().where(leases.c.name == lease_name(lane), is_held)
    return tx.count(outbox.c.lane == lane, outbox.c.due_at <= due_by, is_worked)


def finish(tx: Tx, job: Job) -> bool:
    """Remove the job. False means that another process already did it."""
    return bool(tx.rows(_FINISH, id=job.id))


def release_if_idle(tx: Tx, lane: str, token: str) -> bool:
    """Give up the lane's lease if nothing more is due in it, which saves a commit of its own."""
    own = {"lease": lease_name(lane), "token": token}
    is_released = bool(tx.rows(_RELEASE_IF_IDLE, lane=lane, now=tx.now, **own))
    if is_released:  # another process may have found the lane taken, with a job too new to see here
        tx.wake(topics.OUTBOX)
    return is_released


def postpone(tx: Tx, job: Job, delay: float | None, error: str) -> None:
    """Try again after `delay`, or with None, keep the job as a record of its failure."""
    due_at = None if delay is None else tx.now + delay
    revise(tx, job, due_at=due_at, attempts=job.attempts + 1, error=error)


def put_off(tx: Tx, job: Job, until: float) -> None:
    """Run the job again at that time. This is no failure."""
    revise(tx, job, due_at=until, attempts=0, error=None)
    tx.wake(topics.OUTBOX)


def hold_back(tx: Tx, job: Job, until: float) -> None:
    """Delay the job's whole lane, without counting an attempt."""
    tx.update(outbox, (outbox.c.lane == job.lane) & (outbox.c.due_at < until), due_at=until)


def revise(tx: Tx, job: Job, **values: Any) -> None:
    """Change the job, which keeps its place in its lane."""
    tx.update(outbox, outbox.c.id == job.id, **values)


def retry_now(tx: Tx, queues: Collection[str]) -> None:
    """Cut short the backoff of failed sends: what made them fail may just have been mended."""
    waiting = outbox.c.queue.in_(queues) & (outbox.c.attempts > 0) & (outbox.c.due_at > tx.now)
    tx.update(outbox, waiting, due_at=tx.now)
    tx.wake(topics.OUTBOX)


def put_off_jobs(tx: Tx, kind: str, queues: Collection[str]) -> list[Job]:
    """The jobs that wait for their time, and have not failed."""
    waiting = outbox.c.queue.in_(queues) & (outbox.c.attempts == 0) & (outbox.c.due_at > tx.now)
    return [Job(*row) for row in tx.execute(select(outbox).where(waiting, outbox.c.kind == kind))]


def has_untried(tx: Tx, queues: Collection[str], request_id: str | None) -> bool:
    untried = (outbox.c.attempts == 0) & outbox.c.due_at.is_not(None) & outbox.c.queue.in_(queues)
    return tx.exists(outbox.c.request_id == request_id, untried, outbox.c.kind != DIGEST)


def unsent(tx: Tx, queues: Collection[str], within: float) -> int:
    """How many jobs are due now, or will be in `within` seconds."""
    return tx.count(outbox.c.queue.in_(queues), outbox.c.due_at <= tx.now + within)


def forget_failures(tx: Tx, request_id: str, payload: Any) -> None:
    same = (outbox.c.request_id == request_id) & (outbox.c.payload == payload)
    tx.execute(delete(outbox).where(same, outbox.c.due_at.is_(None)))


def dead(tx: Tx, after: int = 0, limit: int | None = None) -> list[Job]:
    """The jobs that were given up on, oldest first."""
    query = select(outbox).where(outbox.c.due_at.is_(None), outbox.c.id > after)
    return [Job(*row) for row in tx.execute(query.order_by(outbox.c.id).limit(limit))]


def dead_of(tx: Tx, queues: Collection[str], error: str, limit: int) -> list[Job]:
    is_dead = outbox.c.queue.in_(queues) & outbox.c.due_at.is_(None) & (outbox.c.error == error)
    query = select(outbox).where(is_dead).order_by(outbox.c.id).limit(limit)
    return [Job(*row) for row in tx.execute(query)]


def left_waiting(
    tx: Tx, kinds: Collection[str], but_queues: Collection[str], since: float, limit: int
) -> list[Job]:
    """Each queue is looked up in the index, so that the timers of open requests are not read."""
    found: list[Job] = []
    queue: str | None = ""
    while queue := tx.execute(
        select(func.min(outbox.c.queue)).where(outbox.c.queue > queue)
    ).scalar():
        if queue != TIMERS and queue not in but_queues:
            old = (outbox.c.queue == queue) & (outbox.c.due_at < since) & outbox.c.kind.in_(kinds)
            found += (Job(*row) for row in tx.execute(select(outbox).where(old).limit(limit)))
    return found[:limit]


def drop(tx: Tx, job: Job) -> bool:
    """False means that another process has revived or dropped it."""
    still_dead = delete(outbox).where(outbox.c.id == job.id, outbox.c.due_at.is_(None))
    return tx.execute(still_dead).rowcount > 0


def revive(tx: Tx, job: Job) -> bool:
    """False means that another process already did it."""
    tx.wake(topics.OUTBOX)
    still_dead = (outbox.c.id == job.id) & outbox.c.due_at.is_(None)
    return tx.update(outbox, still_dead, due_at=tx.now, attempts=0, error=None) > 0
