"""What a request's timers do when they fire: expire it, remind its approvers, or escalate it."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace

from sayso._domain import topics
from sayso._domain.limits import MAX_APPROVERS, MIN_REMINDER_SECONDS
from sayso._domain.people import OPERATOR, Person
from sayso._domain.requests import seats
from sayso._domain.requests.request import Need, Request
from sayso._service.context import ServiceContext
from sayso._service.delivery import cards
from sayso._service.people import away
from sayso._service.requests import lifecycle, needs, stand_ins
from sayso._service.requests.needs import EXPIRE, REMIND, ROUNDING_SECONDS
from sayso._store import absences, outbox, requests
from sayso._store.admin import audit
from sayso._store.db.database import Tx
from sayso._store.requests import Approver

log = logging.getLogger("sayso")

# What to do when a feature's own timer fires, by its kind. The function gets the request's id.
timer_handlers: dict[str, Callable[[Tx, ServiceContext, str], None]] = {}


def fire_timer(tx: Tx, context: ServiceContext, job: outbox.Job) -> None:
    """A timer is an outbox row, which is deleted in the same commit as its effect."""
    if job.kind == absences.TIMER:
        tx.lock_directory()
        if outbox.finish(tx, job):
            away.end_overdue(tx, context)
        return
    assert job.request_id is not None
    if job.kind in timer_handlers:
        if outbox.finish(tx, job):
            timer_handlers[job.kind](tx, context, job.request_id)
        return
    request = lifecycle.find(tx, job.request_id, lock=True)
    if not outbox.finish(tx, job) or request.decision is not None:
        return
    if job.kind == EXPIRE:
        lifecycle.withdraw(tx, request, "expired")
    elif (request := lifecycle.current(tx, request.id)).decision is None:
        if job.kind == REMIND:
            _remind(tx, request)
        else:  # the clock may have been set back since the job was found due
            _escalate(tx, context, request, max(tx.now, job.due_at or 0))


def _remind(tx: Tx, request: Request) -> None:
    # Whoever has a stand-in on this request is left in peace, like those who have approved it.
    spared = (*request.approved_by, *(one.absent for one in request.stand_ins))
    cards.remind(tx, replace(request, approved_by=spared))
    # Counted from now, so that an outage ends in one reminder and not in a burst.
    interval = needs.reminder_interval(requests.submission_of(tx, request.id), request.needs)
    if interval is not None:
        interval = max(interval, MIN_REMINDER_SECONDS)  # release 0.1.0 stored shorter ones
        outbox.set_timer(tx, REMIND, request.id, interval)


def _escalate(tx: Tx, context: ServiceContext, request: Request, now: float) -> None:
    added: set[Approver] = set()
    own, problems = seats.own_approvers(request), []

    def bring_in(recipients: Iterable[Person], need: Need | None = None) -> list[Approver]:
        brought: set[Approver] = set()
        for recipient in recipients:
            found = needs.escalation(tx, request, need, recipient)
            name = recipient.id or recipient.email
            everyone = {*own, *(one.person for one in added | found)} - {OPERATOR}
            if not found:
                problems.append(f"Nobody is left under the name {name!r}.")
            elif len(everyone) > MAX_APPROVERS:
                problems.append(f"{name!r} has grown past the limit of {MAX_APPROVERS} approvers.")
            else:
                added.update(found)
                brought |= found
        return sorted(brought)

    def widened(need: Need) -> Need:
        """Each need has its own time, or an agent's timer could bring a rule's people in early."""
        if (need.escalate_at or 0) > now + ROUNDING_SECONDS:
            return need
        return replace(need, asked=tuple(sorted({*need.asked, *bring_in(need.escalate_to, need)})))

    if request.needs:
        requests.save(tx, replace(request, needs=tuple(map(widened, request.needs))))
    else:
        bring_in(requests.submission_of(tx, request.id).escalate_to or ())
    if not added and not problems:  # the timer was that of a need which a stricter one replaced
        return
    for problem in problems:
        log.warning("Request %s could not be escalated in full. %s", request.id, problem)
    requests.add_approvers(tx, request.id, added)
    asked = sorted({approver.person for approver in added})
    audit.record(tx, "escalated", request, approvers=asked, problems=problems or None)
    wider = stand_ins.give_own_right(tx, lifecycle.find(tx, request.id), set(asked))
    if wider.needs or request.stand_ins:
        lifecycle.save(tx, wider, request)
    else:
        lifecycle.update_stand_ins(tx, wider)
    if lifecycle.approve_if_met(tx, wider).decision is not None:
        return
    cards.reach_approvers(tx, context, wider)
    if OPERATOR in asked:
        tx.wake(topics.terminal(request.agent), topics.request(request.id))
