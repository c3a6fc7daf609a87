"""Expiry, reminders and escalation. A timer is an outbox row, deleted with its effect."""

from sayso._domain import topics
from sayso._domain.errors import InvalidQuestion
from sayso._domain.people import OPERATOR
from sayso._domain.request import Request
from sayso._service import audience, delivery, requests
from sayso._service.site import Site
from sayso._store import audit, outbox
from sayso._store import requests as rows
from sayso._store.database import Tx


def fire(tx: Tx, site: Site, job: outbox.Job) -> None:
    assert job.request_id is not None
    request = requests.find(tx, job.request_id, lock=True)
    if not outbox.finish(tx, job) or request.decision is not None:
        return
    if job.kind == requests.EXPIRE:
        requests.withdraw(tx, request, "expired")
    elif requests.current(tx, request.id).decision is None:
        (_remind if job.kind == requests.REMIND else _escalate)(tx, site, request)


def _remind(tx: Tx, site: Site, request: Request) -> None:
    delivery.remind(tx, request)
    # Counted from now, so that an outage ends in one reminder and not in a burst.
    interval = rows.submission_of(tx, request.id).remind_every
    assert interval is not None
    outbox.set_timer(tx, requests.REMIND, request.id, interval)


def _escalate(tx: Tx, site: Site, request: Request) -> None:
    added: set[rows.Approver] = set()
    problems = []
    for recipient in rows.submission_of(tx, request.id).escalate_to or ():
        try:
            added |= audience.named(tx, [recipient])
        except InvalidQuestion as error:  # the person changed since the request was made
            problems.append(str(error))
    rows.add_approvers(tx, request.id, added)
    asked = sorted({approver.person for approver in added})
    audit.record(tx, "escalated", request, approvers=asked, problems=problems or None)
    delivery.reach_approvers(tx, site, request)
    if OPERATOR in asked:
        tx.wake(topics.terminal(request.agent), topics.request(request.id))
