"""Whose approval a request needs: by the agent's own options, or by a rule of the operator's."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from sayso._domain import jsondata
from sayso._domain.errors import InvalidAnswer, InvalidQuestion
from sayso._domain.limits import MAX_APPROVERS
from sayso._domain.people import ANYONE, OPERATOR, Person
from sayso._domain.policy.rules import Rule, Verdict
from sayso._domain.requests import answers, seats
from sayso._domain.requests.request import Need, Request, is_approval, operator_may_approve
from sayso._domain.requests.submission import Submission
from sayso._service.context import ServiceContext
from sayso._service.delivery import cards
from sayso._service.policy import judging, versions
from sayso._service.requests import audience, requester, stand_ins
from sayso._store import cards as card_rows
from sayso._store import outbox, requests
from sayso._store.admin import audit
from sayso._store.db.database import Tx
from sayso._store.requests import Approver

log = logging.getLogger("sayso")

EXPIRE, REMIND, ESCALATE = "expire", "remind", "escalate"  # kinds of timer
ROUNDING_SECONDS = 0.001  # between a need's time and that of its timer


def of_agent(
    tx: Tx, context: ServiceContext, submission: Submission, requested_by: str | None
) -> tuple[set[Approver], int]:
    """The first approvers and the quorum that the agent's options give, less the requester."""
    first, quorum = audience.resolve(tx, context, submission)
    if requested_by is None or not is_approval(submission.question):
        return first, quorum
    if submission.quorum == "all":
        quorum = _count_of_all(tx, _persons(first) - {OPERATOR}, requested_by)
    everyone = _persons(first | audience.named(tx, submission.escalate_to or ()))
    barred = requester.among(tx, requested_by, everyone)
    if not _is_enough(everyone - barred, quorum):
        raise InvalidQuestion(
            f"This request needs {quorum} approval(s), and too few of those asked can give one: "
            + requester.why_barred(tx, requested_by, barred)
        )
    return {one for one in first if one.person not in barred}, quorum


def _count_of_all(tx: Tx, persons: set[str], requested_by: str | None) -> int:
    """Someone who only may be the requester is not asked, but does not lower the number."""
    return max(len(persons - {requested_by and requester.id_of(tx, requested_by)}), 1)


def of_verdict(
    tx: Tx,
    context: ServiceContext,
    verdict: Verdict,
    submission: Submission,
    requested_by: str | None,
) -> list[Need]:
    """What each of its rules needs, in their order. Raises if that cannot be met."""
    by_terms: dict[str, Need] = {}
    for rule in verdict.rules:
        if (terms := _terms(rule, submission)) not in by_terms:
            by_terms[terms] = of_rule(tx, context, rule, submission, requested_by)
    found = list(by_terms.values())
    if len(found) == 1 or is_approval(submission.question):
        return found
    # The first answer ends a choice or an input, so it has to satisfy every rule by itself.
    common = set.intersection(*(need.approvers for need in found))
    if not common:
        problem = "cannot judge this question, and has no approver in common with the later rules"
        raise _unmet(verdict.rule, problem)
    later = tuple(one for one in found[0].escalate_to if all(one in n.escalate_to for n in found))
    at = max(need.escalate_at or 0 for need in found) if later else None
    return [
        replace(
            need,
            asked=tuple(place for place in need.asked if place[0] in common),
            escalate_to=later,
            escalate_at=at,
        )
        for need in found
    ]


def of_rule(
    tx: Tx, context: ServiceContext, rule: Rule, submission: Submission, requested_by: str | None
) -> Need:
    """Of the agent's options, only a larger quorum counts. Raises if it cannot be met."""
    need = _need_or_problem(tx, context, rule, submission, requested_by)
    if isinstance(need, Need):
        return need
    alone = _need_or_problem(tx, context, rule, replace(submission, quorum=1), requested_by)
    if not isinstance(alone, Need):
        raise _unmet(rule, alone)
    raise InvalidQuestion(
        f"The request's own quorum={submission.quorum!r} cannot be met by the people whom the "
        f"operator's rule {rule.name!r} asks. Lower it or leave it out: the rule needs "
        f"{alone.quorum} approval(s)."
    )


def _need_or_problem(
    tx: Tx, context: ServiceContext, rule: Rule, submission: Submission, requested_by: str | None
) -> Need | str:
    named = [audience.known(tx, one) for one in rule.to or ()]
    first = audience.defaults(tx, context) if rule.to is None else set[Approver]().union(*named)
    later = {found for one in rule.escalate_to or () for found in audience.known(tx, one)}
    # A choice or an input has one answer, which is never an approval.
    wanted = (rule.quorum or 1, submission.quorum) if is_approval(submission.question) else (1,)
    quorum = max(
        _count_of_all(tx, _persons(first), requested_by) if one == "all" else one for one in wanted
    )
    first = without_requester(tx, requested_by, first)
    later = without_requester(tx, requested_by, later)
    if quorum > 1:
        first = {one for one in first if one.person != OPERATOR}
    elif rule.to is None and requested_by != OPERATOR:
        first.add(Approver(OPERATOR))
    everyone = _persons(first | later)
    if "all" in wanted and (ANYONE in everyone or not all(named)):
        return "needs all of its approvers, and Sayso cannot tell who they all are"
    # Or an agent could skip any one of those whom the rule names, by calling them the requester.
    if wanted[0] == "all" and not all(without_requester(tx, requested_by, one) for one in named):
        return f"needs all of its approvers, and cannot do without {requested_by!r}"
    if not _is_enough(everyone, quorum):
        besides = f" besides {requested_by!r}" if requested_by else ""
        return f"needs {quorum} approval(s) here, and has too few approvers{besides}"
    if len(everyone) > MAX_APPROVERS:
        return f"has over {MAX_APPROVERS} approvers"
    return Need(
        asked=tuple(sorted(first)),
        quorum=quorum,
        escalate_to=rule.escalate_to or (),
        escalate_at=rule.escalate_after and tx.now + rule.escalate_after,
        remind_every=rule.remind_every,
        rule=rule.name,
        reason=rule.reason,
        terms=_terms(rule, submission),
        allows_stand_ins=bool(rule.stand_ins),
    )


def _unmet(rule: Rule, problem: str) -> InvalidQuestion:
    """The agent reads this, so it does not say whom the rule asks."""
    log.warning("The rule %r %s. `sayso policy show` has whom it asks.", rule.name, problem)
    return InvalidQuestion(
        f"The operator's rule {rule.name!r} {problem}. Nothing runs until the operator has changed "
        "the rule or its people."
    )


def _terms(rule: Rule, submission: Submission) -> str:
    people = [jsondata.dump(names) for names in (rule.to, rule.escalate_to)]
    terms = [*people, rule.quorum, rule.escalate_after, submission.quorum]
    return jsondata.fingerprint([*terms, "stand_ins"] if rule.stand_ins else terms)


def has_need_of(request: Request, rule: Rule, submission: Submission) -> bool:
    """Whether this rule, or one that asks the same people in the same way, has had its say."""
    return _terms(rule, submission) in [need.terms for need in request.needs]


def has_needs_of(request: Request, verdict: Verdict, submission: Submission) -> bool:
    return all(has_need_of(request, rule, submission) for rule in verdict.rules)


def without_requester(tx: Tx, requested_by: str | None, asked: Iterable[Approver]) -> set[Approver]:
    asked = set(asked)
    barred = requester.among(tx, requested_by, _persons(asked))
    return {one for one in asked if one.person not in barred}


def _persons(asked: Iterable[Approver]) -> set[str]:
    return {one.person for one in asked}


def _is_enough(persons: set[str], quorum: int) -> bool:
    return ANYONE in persons or len(persons if quorum == 1 else persons - {OPERATOR}) >= quorum


def of_edit(tx: Tx, context: ServiceContext, request: Request, again: Submission) -> Need:
    """What the agent's own options come to for an edited value."""
    asked, quorum = of_agent(tx, context, again, request.requested_by)
    later, at = again.escalate_to or (), _escalation_time(request, again)
    if later and _has_come(tx, request, at or 0):
        asked |= without_requester(tx, request.requested_by, audience.named(tx, later))
    return Need(asked=tuple(sorted(asked)), quorum=quorum, escalate_to=later, escalate_at=at)


def _has_come(tx: Tx, request: Request, at: float) -> bool:
    """Whether the agent's time to escalate has come, even if the clock has since been set back."""
    if tx.now >= at:
        return True
    had_timer = not request.needs or at in [need.escalate_at for need in request.needs]
    return had_timer and not _has_timer(tx, request, at)


def _has_timer(tx: Tx, request: Request, at: float) -> bool:
    times = outbox.timer_times(tx, ESCALATE, request.id)
    return any(abs(due - at) <= ROUNDING_SECONDS for due in times)


def _escalation_time(request: Request, submission: Submission) -> float | None:
    after = submission.escalate_after
    return after and request.created_at.timestamp() + after


def _first(tx: Tx, request: Request, first: Submission) -> Need:
    """The need of a request that has had only the agent's, which is not stored as one."""
    places = requests.approvers_of(tx, request.id)
    asked: list[tuple[str, str]] = [one for one in places if not one.absent]
    if request.quorum == 1 and request.requested_by != OPERATOR:
        asked.append((OPERATOR, OPERATOR))  # with a quorum of 1, the operator may always answer
    later, at = first.escalate_to or (), _escalation_time(request, first)
    need = Need(asked=tuple(asked), quorum=request.quorum, escalate_to=later, escalate_at=at)
    return with_chat_votes(need, request)


def with_chat_votes(need: Need, request: Request) -> Need:
    """Count those who have approved as members of a chat, if any member can meet this need."""
    if ANYONE not in need.approvers or ANYONE not in request.approvers:
        return need
    members = [by for by in request.approved_by if by not in (OPERATOR, *request.approvers)]
    return replace(need, asked=(*need.asked, *((by, ANYONE) for by in members)))


def add(tx: Tx, request: Request, first: Submission, new: Need) -> Request:
    """Ask these people too. The caller saves the request, and sends the cards."""
    approvers = {*request.approvers, *new.approvers}
    if len(seats.own_approvers(request) | new.approvers) > MAX_APPROVERS:
        raise InvalidQuestion(f"With this change, over {MAX_APPROVERS} people would be asked.")
    earlier = request.needs or (_first(tx, request, first),)
    request = replace(request, needs=answers.with_need(earlier, with_chat_votes(new, request)))
    if request.needs != earlier:
        requests.add_approvers(tx, request.id, [Approver(*place) for place in new.asked])
        request = replace(request, approvers=tuple(sorted(approvers)))
        request = stand_ins.give_own_right(tx, request, new.approvers)
        _set_timers(tx, request, first, earlier, new)
    if OPERATOR in request.approvers and not operator_may_approve(request):
        request = stop_asking(tx, request, [OPERATOR])
    return answers.recounted(request)


def _set_timers(
    tx: Tx, request: Request, first: Submission, earlier: tuple[Need, ...], new: Need
) -> None:
    if (at := new.escalate_at) is not None and at > tx.now:
        is_shared = at in [one.escalate_at for one in earlier]
        # A shared timer may have fired before the clock was set back. `of_edit` allows for that.
        if not is_shared or (new.rule is not None and not _has_timer(tx, request, at)):
            outbox.set_timer(tx, ESCALATE, request.id, at - tx.now)
    if new.remind_every and reminder_interval(first, earlier) is None:
        outbox.set_timer(tx, REMIND, request.id, new.remind_every)


def reminder_interval(submission: Submission, needs: Iterable[Need]) -> float | None:
    """A rule's interval takes the place of the agent's."""
    of_rules = [need.remind_every for need in needs if need.remind_every]
    return min(of_rules, default=submission.remind_every)


def add_verdict(
    tx: Tx, request: Request, first: Submission, verdict: Verdict, new: Sequence[Need]
) -> Request:
    """`add`, for what `of_verdict` gave. It can bring the deadline forward, never put it off."""
    if is_approval(request):
        known = {need.terms for need in request.needs}
        for need in (need for need in new if need.terms not in known):
            request = add(tx, request, first, need)
    else:  # the first answer ends it, so only the rules' people may give one
        for number, need in enumerate(new):
            _set_timers(tx, request, first, (*request.needs, *new[:number]), need)
        places = {Approver(*place) for need in new for place in need.asked}
        request = stand_ins.give_own_right(tx, request, _persons(places))
        request = stop_asking(tx, request, seats.own_approvers(request) - _persons(places))
        for old in set(requests.approvers_of(tx, request.id)) - places:
            if not old.absent:  # saving the request shows who may still stand in
                requests.remove_approver(tx, request.id, *old)
        asked = _persons(places) | {one.person for one in request.stand_ins}
        requests.add_approvers(tx, request.id, places)
        request = replace(request, needs=tuple(new), approvers=tuple(sorted(asked)))
    if (lifetime := verdict.expires_in) is not None:
        deadline = tx.moment + timedelta(seconds=lifetime)
        if request.expires_at is None or deadline < request.expires_at:
            requests.set_deadline(tx, request.id, deadline.timestamp())
            outbox.set_timer(tx, EXPIRE, request.id, lifetime)
            request = replace(request, expires_at=deadline)
    return replace(request, rule=verdict.rule.name)


def stop_asking(tx: Tx, request: Request, persons: Collection[str]) -> Request:
    """Close their cards, and take them off the request. The number of approvals needed stays."""
    for person in persons:
        requests.remove_approver(tx, request.id, person, None)
    for card in card_rows.live_cards(tx, request.id):
        if card.person_id in persons:
            cards.retire(tx, card)
    left = [
        replace(need, asked=tuple(place for place in need.asked if place[0] not in persons))
        for need in request.needs
    ]
    approvers = tuple(one for one in request.approvers if one not in persons)
    others = tuple(one for one in request.stand_ins if one.person not in persons)
    return replace(request, approvers=approvers, needs=tuple(left), stand_ins=others)


def judge_edit(
    tx: Tx,
    context: ServiceContext,
    revised: Request,
    again: Submission | None = None,
    editor: str = "",
) -> tuple[Request, bool]:
    """Judge an edited value, before anyone's vote for it counts. Also says whether a rule asks.

    `again` is the submission with the options that the agent has worked out for that value.
    Raises `InvalidAnswer`, with nothing written, if a rule denies it, cannot be met, or takes no
    stand-in and `editor` is one.
    """
    policy = versions.current(tx)
    if not policy.rules:
        return revised, False
    first = requests.submission_of(tx, revised.id)
    asking, own = judging.restrictions_on(tx, policy, revised, first), again or first
    if asking and (rule := asking[0].rule).then == "deny":
        reason = f" {rule.reason}" if rule.reason else ""
        raise InvalidAnswer(f"The operator's rule {rule.name!r} denies this edit.{reason}")
    strict = [rule for one in asking for rule in one.rules if not rule.stand_ins]
    if strict and seats.is_stand_in(revised, editor):
        raise InvalidAnswer(
            f"This edit falls under the operator's rule {strict[0].name!r}, which takes no "
            "stand-in. Approve or reject the request as it is."
        )
    unmet = [one for one in asking if not has_needs_of(revised, one, own)]
    try:
        new = [of_verdict(tx, context, one, own, revised.requested_by) for one in unmet]
        for verdict, its_needs in zip(unmet, new, strict=True):
            revised = add_verdict(tx, revised, first, verdict, its_needs)
    except InvalidQuestion as error:
        raise InvalidAnswer(str(error)) from None
    if asking:
        revised = judging.tightened(revised, first, asking)
        revised = replace(revised, rule=asking[-1].rule.name, policy_version=policy.version)
    return revised, bool(asking)


def record_new_rules(tx: Tx, before: Request, after: Request) -> None:
    """Audit each rule that an edit or a new policy has brought in."""
    known = {None, *(need.terms for need in before.needs)}
    for need in (need for need in after.needs if need.terms not in known):
        judged: dict[str, Any] = {"rule": need.rule, "policy_version": after.policy_version}
        audit.record(tx, "rerouted", after, approvers=sorted(need.approvers), **judged)


def escalation(tx: Tx, request: Request, need: Need | None, recipient: Person) -> set[Approver]:
    """Whom one name in `escalate_to` brings in."""
    find = audience.known if need and need.rule else audience.remaining
    found = set(find(tx, recipient))
    if need and need.quorum > 1:
        found = {one for one in found if one.person != OPERATOR}
    is_barred = is_approval(request) or bool(need and need.rule)
    return without_requester(tx, request.requested_by if is_barred else None, found)
