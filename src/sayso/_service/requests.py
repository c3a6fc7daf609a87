"""A request's life: submitted, read, decided, withdrawn."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from sayso._domain import answers, jsondata, pytypes, topics
from sayso._domain.answers import Answer
from sayso._domain.errors import KeyConflict, NotAllowed, NotFound, Unreachable
from sayso._domain.people import OPERATOR
from sayso._domain.request import Request
from sayso._domain.submission import Submission, could_be_id
from sayso._domain.text import fold, shorten
from sayso._service import audience, delivery, post, webhooks
from sayso._service.site import Site
from sayso._store import audit, calls, messages, outbox, people, requests, threads
from sayso._store.database import Tx

EXPIRE, REMIND, ESCALATE, RELEASE = "expire", "remind", "escalate", "release"


def submit(
    tx: Tx, site: Site, agent: str, submission: Submission, thread: str | None = None
) -> Request:
    if twin := _twin(tx, agent, submission):
        return twin
    approvers, quorum = audience.resolve(tx, site, submission)
    request = requests.add(tx, agent, submission, approvers, quorum, thread)
    if request is None:
        if twin := _twin(tx, agent, submission):  # another process got there first
            return twin
        raise KeyConflict(f"The id {submission.id} is in use.")
    webhooks.register(tx, site.signer, submission)
    audit.record(
        tx,
        "requested",
        request,
        question=jsondata.dump(submission.question),
        approvers=list(request.approvers),
        quorum=quorum,
    )
    delivery.reach(tx, site, request, sorted(approvers), cards=())
    for asked in audience.agents_asked(tx, submission):
        post.pose(tx, site, request, asked, thread)
    if OPERATOR in request.approvers:
        tx.wake(topics.terminal(agent))
        if site.has_terminal:
            delivery.terminal_copy(tx, request)
    for kind, delay in (
        (EXPIRE, submission.expires_in),
        (REMIND, submission.remind_every),
        (ESCALATE, submission.escalate_after),
    ):
        if delay is not None:
            outbox.set_timer(tx, kind, request.id, delay)
    request = replace(request, deliveries=requests.deliveries_of(tx, request.id))
    if submission.require_reachable and not request.reachable:
        raise Unreachable("Nobody asked has a channel. Connect one with `sayso connect PERSON`.")
    return request


def _twin(tx: Tx, agent: str, submission: Submission) -> Request | None:
    found = requests.find_twin(tx, agent, submission)
    if found is None:
        return None
    request_id, same_content = found
    if not same_content:
        raise KeyConflict(
            f"The key {submission.key!r} belongs to request {request_id}, which has other content. "
            "Use a new key for a new question."
        )
    pytypes.tie(request_id, submission.question.schema, like=submission.id)
    return current(tx, request_id)


def find(tx: Tx, request_id: str, agent: str | None = None, *, lock: bool = False) -> Request:
    """With `agent`, another agent's request is as good as missing."""
    wanted = fold(str(request_id))
    request = requests.get(tx, wanted, lock=lock) if could_be_id(wanted) else None
    if request is None or agent not in (None, request.agent):
        raise NotFound(
            f"There is no request {shorten(repr(request_id), 60)}"
            f"{f' from the agent {agent!r}' if agent else ''}. `sayso list` shows the open ones."
        )
    return request


def readable(tx: Tx, request_id: str, agent: str | None) -> Request:
    """An agent reads its own requests, and the questions that are put to it."""
    try:
        return find(tx, request_id, agent)
    except NotFound as not_its_own:
        with suppress(NotFound):
            if agent in (request := find(tx, request_id)).approvers:
                return request
        raise not_its_own from None


def current(tx: Tx, request_id: str, agent: str | None = None) -> Request:
    """The locked request. Its deadline holds even if no timer has fired."""
    request = find(tx, request_id, agent, lock=True)
    return withdraw(tx, request, "expired") if answers.is_overdue(request, tx.moment) else request


def expire_overdue(tx: Tx, ids: Collection[str]) -> None:
    for request_id in ids:
        current(tx, request_id)


def decide(
    tx: Tx, site: Site, request_id: str, by: str, answer: Answer, *, vouched: bool = False
) -> Request:
    """Every answer from every channel comes through here.

    `vouched` says that `by` is a member of a chat in which any member may answer.
    """
    before = current(tx, request_id)
    known = people.identify(tx, by)
    person = OPERATOR if fold(by) == OPERATOR else known.id if known else by
    is_agent = known is not None and known.kind == "agent"
    if is_agent and before.kind not in ("choice", "input"):
        raise NotAllowed(f"{person} is an agent, and no agent may give or refuse an approval.")
    after = answers.apply(before, answer, person, vouched or person in before.approvers, tx.moment)
    if after is before:
        return before

    def record(event: str, **data: object) -> None:
        data |= {
            "revision": after.revision,
            "relayed_by": answer.relayed_by,
            "by_agent": is_agent or None,
        }
        audit.record(tx, event, after, agent=None, person=person, channel=answer.channel, **data)

    if after.revision != before.revision:
        record("edited", args=after.args)
    if after.decision is None:
        record("voted", comment=answer.comment, approvals=len(after.approved_by))
    else:
        record(after.status, value=after.decision.value, comment=after.decision.comment)
    save(tx, after)
    if after.decision is None and after.revision != before.revision:
        delivery.reach_approvers(tx, site, after)
    return after


def withdraw(
    tx: Tx, request: Request, status: Literal["expired", "cancelled"], reason: str | None = None
) -> Request:
    ended = answers.withdraw(request, status, reason, tx.moment)
    audit.record(tx, status, ended, reason=reason)
    save(tx, ended)
    return ended


def cancel(tx: Tx, request_id: str, agent: str | None, reason: str | None) -> Request:
    """Cancelling twice is no error, so that it is safe to retry."""
    request = current(tx, request_id, agent)
    return request if request.status == "cancelled" else withdraw(tx, request, "cancelled", reason)


def cancel_if_open(tx: Tx, request_id: str, reason: str | None) -> Request:
    request = current(tx, request_id)
    return withdraw(tx, request, "cancelled", reason) if request.decision is None else request


def save(tx: Tx, request: Request) -> None:
    """Store a change together with all that has to follow from it."""
    thread = requests.save(tx, request)
    delivery.redraw_all(tx, request.id)
    tx.wake(topics.request(request.id))
    if request.decision is not None:
        outbox.clear_timers(tx, request.id)
        calls.follow(tx, request)
        if request.kind == "choice" and messages.held_by(tx, request.id):
            outbox.set_timer(tx, RELEASE, request.id, 0)
        webhooks.announce(tx, request)
        if thread is not None:
            threads.wake_waiting(tx, request.id, thread)
