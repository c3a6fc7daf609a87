"""Totals for monitoring. They come from the tables, so every replica gives the same."""

from sqlalchemy import func, select

from sayso._domain.overview import Statistics
from sayso._store.database import Tx
from sayso._store.tables import outbox, requests

_BOUNDS = (1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 4 * 3600.0, 86400.0, 7 * 86400.0)


def gather(tx: Tx) -> Statistics:
    is_open = (requests.c.status == "pending") & (
        requests.c.expires_at.is_(None) | (requests.c.expires_at > tx.now)
    )
    pending, oldest = tx.execute(
        select(func.count(), func.min(requests.c.created_at)).where(is_open)
    ).one()
    took = requests.c.decided_at - requests.c.created_at
    decided, seconds, *within = tx.execute(
        select(
            func.count(), func.sum(took), *(func.count().filter(took <= b) for b in _BOUNDS)
        ).where(requests.c.status.in_(("approved", "rejected", "answered")))
    ).one()
    first_due, retrying, given_up = tx.execute(
        select(
            func.min(outbox.c.due_at),
            func.count().filter(outbox.c.due_at.is_not(None), outbox.c.attempts > 0),
            func.count().filter(outbox.c.due_at.is_(None)),
        )
    ).one()

    def since(moment: float | None) -> float:
        return 0 if moment is None else max(tx.now - moment, 0)

    return Statistics(
        pending=pending,
        oldest_pending=since(oldest),
        decided=decided,
        decided_within=tuple(zip(_BOUNDS, within, strict=True)),
        seconds_to_decide=seconds or 0,
        outbox_age=since(first_due),
        retrying=retrying,
        given_up=given_up,
    )
