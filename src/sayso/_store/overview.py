"""Graph threads across all agents, a page at a time."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import select

from sayso._domain.overview import Page, ThreadSummary
from sayso._store.database import Tx, as_datetime
from sayso._store.tables import requests, threads


def thread_page(
    tx: Tx, statuses: Collection[str], thread_id: str | None, after: str | None, limit: int
) -> Page[ThreadSummary]:
    """Ordered by the primary key, since a thread's other columns change between pages."""
    columns = [column for column in threads.c if column is not threads.c.progress]
    query = select(*columns).order_by(threads.c.id).limit(limit)
    if statuses:
        query = query.where(threads.c.status.in_(statuses))
    if thread_id is not None:
        query = query.where(threads.c.thread_id == thread_id)
    if after is not None:
        query = query.where(threads.c.id > after)
    rows = tx.execute(query).all()

    asked = select(requests.c.thread, requests.c.id).where(
        requests.c.thread.in_([row.id for row in rows]), requests.c.status == "pending"
    )
    still_open: defaultdict[str, list[str]] = defaultdict(list)
    for thread, request_id in tx.execute(asked.order_by(requests.c.seq)):
        still_open[thread].append(request_id)

    summaries = tuple(
        ThreadSummary(
            thread_id=row.thread_id,
            agent=row.agent,
            runner=row.runner,
            status=row.status,
            error=row.error,
            order=row.standing_order,
            due=row.due,
            requests=tuple(still_open[row.id]),
            updated_at=as_datetime(row.updated_at),
        )
        for row in rows
    )
    return Page(summaries, rows[-1].id if len(rows) == limit else None)
