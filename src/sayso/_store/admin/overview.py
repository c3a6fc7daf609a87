"""Listings and totals across all agents. They come from the tables, so all replicas agree."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import ColumnElement, func, literal_column, select

from sayso._domain.admin import PAGE, Page, Statistics, StuckDelivery, ThreadSummary
from sayso._store.admin.audit import BOUNDS, LONGER
from sayso._store.db.database import Tx, from_row
from sayso._store.listing import at_once, leads_index
from sayso._store.outbox import TIMERS, WEBHOOK
from sayso._store.requests import in_time, overdue, readable_by
from sayso._store.tables import (
    approvers,
    copies,
    decision_times,
    open_counts,
    outbox,
    requests,
    threads,
)

_LATE_SECONDS = 60
# These have no parameters, so that they match the conditions of partial indexes.
_IS_RETRYING = (outbox.c.attempts > literal_column("0")) & outbox.c.due_at.is_not(None)
_HAS_FAILED = copies.c.status == literal_column("'failed'")


def thread_page(
    tx: Tx, statuses: Collection[str], thread_id: str | None, after: str | None = None
) -> Page[ThreadSummary]:
    """Ordered by the primary key, since a thread's other columns change between pages."""
    columns = [column for column in threads.c if column is not threads.c.progress]
    query = select(*columns)
    if thread_id is not None:
        query = query.where(threads.c.thread_id == thread_id)
    if after is not None:
        query = query.where(threads.c.id > after)
    parts = [
        query.where(leads_index(tx, threads.c.status, one)).order_by(threads.c.status)
        for one in dict.fromkeys(statuses)
    ]
    found = at_once((part.order_by(threads.c.id) for part in parts or [query]), PAGE)
    rows = tx.execute(select(found).order_by(found.c.id).limit(PAGE)).all()

    asked = select(requests.c.thread, requests.c.id).where(
        requests.c.thread.in_([row.id for row in rows]),
        requests.c.status.concat("") == "pending",  # or SQLite would read every pending request
    )
    still_open: defaultdict[str, list[str]] = defaultdict(list)
    for thread, request_id in tx.execute(asked.order_by(requests.c.seq)):
        still_open[thread].append(request_id)

    summaries = tuple(
        from_row(ThreadSummary, row, order=row.standing_order, requests=tuple(still_open[row.id]))
        for row in rows
    )
    return Page(summaries, rows[-1].id if len(rows) == PAGE else None)


def queues_in_use(tx: Tx) -> list[str]:
    """Each is looked up in the index, so that the timers of open requests are not read."""
    found = [""]
    following = select(func.min(outbox.c.queue))
    while queue := tx.execute(following.where(outbox.c.queue > found[-1])).scalar():
        found.append(queue)
    return found[1:]


def _is_delivery(tx: Tx) -> ColumnElement[bool]:
    return outbox.c.queue.in_([queue for queue in queues_in_use(tx) if queue != TIMERS])


def stuck(tx: Tx, limit: int, lane: str | None = None) -> list[StuckDelivery]:
    """Jobs that have failed and will be retried, or that no process has taken up, by lane."""
    is_stuck = _IS_RETRYING | (outbox.c.due_at < tx.now - _LATE_SECONDS)
    first = func.min(outbox.c.id).label("first")
    messages = func.count(outbox.c.payload.distinct())  # one card can have several jobs queued
    by_lane = select(first, messages.label("total"), func.max(outbox.c.error).label("reason"))
    by_lane = by_lane.where(is_stuck).group_by(outbox.c.lane.concat(""))
    if lane is None:
        by_lane = by_lane.where(_is_delivery(tx))
    else:
        by_lane = by_lane.where(outbox.c.lane == f"lane:{lane}")
    lanes = by_lane.order_by(first).limit(limit).subquery()
    found = []
    for row in tx.execute(select(outbox, lanes).where(outbox.c.id == lanes.c.first).order_by("id")):
        channel, to = row.queue.partition(":")[0], row.lane.split(":", 2)[-1]
        if row.kind == WEBHOOK:
            channel, to = row.kind, row.payload["host"]
        found.append(StuckDelivery(channel=channel, to=to, count=row.total, error=row.reason))
    return found


def backlog(tx: Tx) -> list[tuple[str, int, str | None]]:
    """For each channel's queue: how many jobs wait, and the error of one of them."""
    summary = select(outbox.c.queue, func.count(), func.max(outbox.c.error))
    rows = tx.execute(summary.where(_is_delivery(tx)).group_by(outbox.c.queue))
    return [(queue, count, error) for queue, count, error in rows]


def count_undelivered(tx: Tx, channel: str, address: str, person: str) -> int:
    """How many of this person's open requests Sayso has given up sending there."""
    later = copies.alias()
    is_sent_again = select(later.c.seq).where(
        later.c.request_id == copies.c.request_id,
        later.c.address.concat("") == address,  # so that it is looked up by its request
        (later.c.channel == channel) & (later.c.role == "request") & ~later.c.retired,
        later.c.seq + 0 > copies.c.seq,
    )
    is_open = readable_by(person).where(approvers.c.request_id == copies.c.request_id)
    return tx.count(
        _HAS_FAILED & (copies.c.address == address) & (copies.c.channel == channel),
        (copies.c.role == "request") & ~copies.c.retired,
        is_open.where(approvers.c.open).exists(),
        ~is_sent_again.exists(),
    )


def connection_limit(tx: Tx) -> int:
    """How many connections PostgreSQL allows to users who are not superusers."""
    settings = ("max_connections", "superuser_reserved_connections")
    most, reserved = tx.execute(select(*map(func.current_setting, settings))).one()
    return int(most) - int(reserved)


def gather(tx: Tx) -> Statistics:
    first = select(requests.c.created_at).where(in_time(tx)).limit(1)
    first = first.where(leads_index(tx, requests.c.status, "pending"))
    totals = (
        first.order_by(*requests.c["status", "seq"]),
        select(func.coalesce(func.sum(open_counts.c.change), 0)),
        select(func.count()).where(overdue(tx)),
        select(func.count()).where(_IS_RETRYING),
        select(func.count()).where(outbox.c.due_at.is_(None)),
    )
    at_one_moment = select(*(total.scalar_subquery() for total in totals))
    oldest, pending, late, retrying, given_up = tx.execute(at_one_moment).one()
    times = tx.execute(select(decision_times)).all()
    soonest = select(func.min(outbox.c.due_at))
    dues = [tx.execute(soonest.where(outbox.c.queue == one)).scalar() for one in queues_in_use(tx)]

    def since(moment: float | None) -> float:
        return 0 if moment is None else max(tx.now - moment, 0)

    return Statistics(
        pending=int(pending) - late,
        oldest_pending=since(oldest),
        decided=sum(row.decisions for row in times),
        decided_within=tuple(
            (float(bound), sum(row.decisions for row in times if LONGER < row.bound <= bound))
            for bound in BOUNDS
        ),
        seconds_to_decide=sum(row.seconds for row in times),
        outbox_age=max(map(since, dues), default=0),
        retrying=retrying,
        given_up=given_up,
    )
