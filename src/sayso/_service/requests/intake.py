"""A new request: judging it by the policy, storing it, and asking its first approvers."""

from typing import Any, Literal

from sayso._domain import topics
from sayso._domain.errors import KeyConflict, Unreachable
from sayso._domain.forms import python_types
from sayso._domain.people import OPERATOR
from sayso._domain.policy.rules import Rule
from sayso._domain.records import replace
from sayso._domain.requests import answers
from sayso._domain.requests.request import Need, Request, is_approval
from sayso._domain.requests.submission import DEFAULT_EXPIRY, Submission
from sayso._service import webhooks
from sayso._service.context import ServiceContext
from sayso._service.delivery import cards
from sayso._service.policy import judging, versions
from sayso._service.requests import attachments, lifecycle, needs, read_ahead, requester, stand_ins
from sayso._service.requests.needs import ESCALATE, EXPIRE, REMIND
from sayso._service.standing import covering
from sayso._store import outbox, requests
from sayso._store.admin import audit
from sayso._store.db.database import Tx
from sayso._store.requests import Approver


def submit(
    tx: Tx,
    context: ServiceContext,
    agent: str,
    submission: Submission,
    thread: str | None = None,
    spared_by: Literal["auto_approve", "when"] | None = None,
) -> Request:
    """Every request comes through here, and is judged in the transaction that stores it.

    `spared_by` is the option with which the agent would let its call through with nobody asked.
    """
    read_ahead.for_submission(tx, agent, submission)
    # Read first, or a repeat whose twin commits in between would be refused and not found.
    is_id_taken = requests.is_id_taken(tx, submission.id)
    if earlier := _find_by_key(tx, agent, submission):
        return earlier
    if is_id_taken:
        raise KeyConflict(f"The id {submission.id} is in use.")
    submission = attachments.take_in(tx, agent, submission)
    policy, requested_by = versions.current(tx), requester.identify(tx, submission)
    email = requester.of_today(tx, requested_by).email if policy.rules else None
    verdict = judging.verdict_on_new(policy, agent, submission, requested_by, email)
    rule, trail = verdict.rule if verdict else None, judging.for_trail(policy, verdict)
    asks = rule.then == "ask" if rule else spared_by is None
    approvers, quorum, lifetime = set[Approver](), 1, submission.expires_in
    ruled: list[Need] = []
    if asks and verdict:
        read_ahead.for_asking(tx, verdict.rule.to)
        ruled = needs.of_verdict(tx, context, verdict, submission, requested_by)
        approvers, quorum = {Approver(*place) for place in ruled[0].asked}, ruled[0].quorum
        lifetime = _lifetime(submission.expires_in, verdict.expires_in)
    elif asks:
        approvers, quorum = needs.of_agent(tx, context, submission, requested_by)
    state = trail | {"requested_by": requested_by, "needs": tuple(ruled[:1]), "failure": None}
    state |= judging.marks(submission, verdict) if asks else {}
    read_ahead.for_storing(tx, sorted(one.person for one in approvers))
    request = requests.add(tx, agent, submission, approvers, quorum, thread, lifetime, state)
    attachments.keep_for(tx, request)
    if spared_by != "when" or (rule and rule.then != "allow"):
        webhooks.register(tx, context.signer, submission)
    trail |= {"question": submission.question, "requested_by": requested_by}
    if not asks:
        return _end_unasked(tx, request, rule, spared_by, trail)
    with_all_needs = replace(request, needs=tuple(ruled)) if ruled else request
    if covered := covering.cover(tx, with_all_needs, trail):
        lifecycle.save(tx, covered)
        return covered
    audit.record(tx, "requested", request, approvers=[*request.approvers], quorum=quorum, **trail)
    if not ruled[1:]:  # a further rule may forbid stand-ins, so they are then added after it
        request = stand_ins.update(tx, request)
        approvers |= set(map(Approver.standing_in, request.stand_ins))
    made = cards.reach(tx, context, request, sorted(approvers), cards=())
    # Listeners ask the agents that `to` names, and a rule asks none.
    lifecycle.request_made(
        tx, context, request, replace(submission, to=None) if rule else submission, thread
    )
    if OPERATOR in request.approvers:
        tx.wake(topics.terminal(agent))
        if context.has_terminal:
            made.append(cards.terminal_card(tx, request))
    for kind, delay in (
        (EXPIRE, lifetime),
        (REMIND, needs.reminder_interval(submission, request.needs)),
        (ESCALATE, _escalation_delay(tx, request, submission)),
    ):
        if delay is not None:
            outbox.set_timer(tx, kind, request.id, delay)
    if verdict and ruled[1:]:  # added as an edit would add them, each with an event of its own
        before, request = request, needs.add_verdict(tx, request, submission, verdict, ruled)
        needs.record_new_rules(tx, before, request)
        request = stand_ins.update(tx, request)
        lifecycle.save(tx, request, before)
        cards.reach_approvers(tx, context, request)
    if ruled[1:] or not is_approval(request):  # a listener or a further rule may have added cards
        request = replace(request, deliveries=requests.deliveries_of(tx, request.id))
    else:
        request = replace(request, deliveries=requests.as_deliveries(made))
    if submission.require_reachable and not request.reachable:
        raise Unreachable("Nobody asked has a channel. Connect one with `sayso connect PERSON`.")
    return request


def _escalation_delay(tx: Tx, request: Request, submission: Submission) -> float | None:
    if not request.needs:
        return submission.escalate_after
    at = request.needs[0].escalate_at
    return at and at - tx.now


def _lifetime(own: float | None, of_rule: float | None) -> float | None:
    """An agent can give up sooner than a rule would, and cannot wait longer."""
    if of_rule is None:
        return own
    return of_rule if own is None or own == DEFAULT_EXPIRY else min(own, of_rule)


def _end_unasked(
    tx: Tx, request: Request, rule: Rule | None, spared_by: str | None, trail: dict[str, Any]
) -> Request:
    if rule is None:
        audit.record(tx, "auto_approved", request, option=spared_by, **trail)
        ended = answers.by_agent(request, str(spared_by), tx.moment)
    else:
        event = "allowed" if rule.then == "allow" else "denied"
        audit.record(tx, event, request, reason=rule.reason, **trail)
        ended = answers.by_rule(request, rule, tx.moment)
    lifecycle.save(tx, ended)
    return ended


def _find_by_key(tx: Tx, agent: str, submission: Submission) -> Request | None:
    found = requests.find_by_key(tx, agent, submission)
    if found is None:
        return None
    request_id, same_content = found
    if not same_content and submission.key is None:
        raise KeyConflict(f"The id {request_id} belongs to a request with other content.")
    if not same_content:
        raise KeyConflict(
            f"The key {submission.key!r} belongs to request {request_id}, which has other content. "
            "Use a new key for a new question."
        )
    python_types.remember_for_request(request_id, submission.question.schema, like=submission.id)
    return lifecycle.current(tx, request_id)
