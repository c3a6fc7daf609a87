"""The one place that says what an answer does to a request, and how approvals are counted."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sayso._domain import jsondata
from sayso._domain.errors import (
    AlreadyDecided,
    InvalidAnswer,
    NotAllowed,
    NotConfirmed,
    StaleRequest,
)
from sayso._domain.forms import validation
from sayso._domain.people import ANYONE, OPERATOR
from sayso._domain.policy.rules import Rule
from sayso._domain.records import replace
from sayso._domain.requests import seats
from sayso._domain.requests.decision import AUTO_APPROVE, POLICY, STANDING, Decision
from sayso._domain.requests.request import (
    Move,
    Need,
    ProposedEdit,
    Request,
    is_approval,
    is_asked_by_rule,
    operator_may_approve,
)
from sayso._domain.requests.seats import unmet_needs
from sayso._domain.standing.terms import Standing
from sayso._domain.text import fold, listed, shorten


@dataclass(frozen=True, kw_only=True)
class Answer:
    """What a person said. `relayed_by` is whoever entered it on their behalf.

    `is_confirmed` says that they took a second, deliberate step, which a high risk calls for.
    """

    answer: str
    revision: int = 1
    args: Any = None
    value: Any = None
    comment: str | None = None
    channel: str = "api"
    relayed_by: str | None = None
    is_confirmed: bool = False
    standing: Standing | None = None


def needs_confirmation(request: Request) -> bool:
    """Whether an approval or an edit counts only with `Answer.is_confirmed`."""
    return request.risk == "high" and is_approval(request)


def given_by_call(request: Request, answer: Answer) -> Answer:
    """A call is no slip of a finger, so it confirms a risk with which the revision was asked.

    It confirms none that came later, since it may pass on one tap on a message with no mark.
    """
    was_marked = needs_confirmation(request) and not request.risk_raised
    return replace(answer, is_confirmed=True) if was_marked else answer


def moves(request: Request) -> tuple[Move, ...]:
    """What approvers can do now.

    Even if only edits are allowed, they can approve an edit. Those whom a rule asks can always
    reject, whatever the agent allows.
    """
    allowed = request.allow
    if request.revision > 1 and "approve" not in allowed:
        allowed = ("approve", *allowed)
    if "reject" not in allowed and is_asked_by_rule(request):
        allowed = (*allowed, "reject")
    return allowed


def draft_of(request: Request, person: str) -> dict[str, Any] | None:
    """The arguments that this person's next edit starts from: their last edit, if not applied."""
    edit = request.edit
    return edit.args if edit and edit.by == person and edit.status != "changed" else request.args


def check_open(request: Request, revision: int | None = None) -> None:
    if request.decision is not None:
        raise AlreadyDecided(f"Request {request.id} is already decided. {request.decision}")
    if revision is not None and revision != request.revision:
        raise StaleRequest(
            f"Request {request.id} is at revision {request.revision}, not {revision}. "
            "Read it again, and answer that revision."
        )


def apply(
    request: Request,
    answer: Answer,
    by: str,
    now: datetime,
    *,
    is_vouched: bool = False,
    judge: Callable[[Request], Request] = lambda revised: revised,
) -> Request:
    """The request after this answer; the very same object if the answer repeats an earlier one.

    `is_vouched` says that `by` is a member of a chat in which any member may answer. `judge` gets
    an edited request before the editor's vote counts, and refuses it or adds to what it needs.
    """
    verb = fold(str(answer.answer))
    _authorise(request, verb, by, is_vouched or by in request.approvers)
    if type(answer.revision) is not int:  # None would otherwise answer whichever is current
        raise InvalidAnswer("revision must be the number of the revision that the person saw.")
    check_open(request, answer.revision)
    comment = _checked_comment(answer.comment)
    _check_shape(verb, answer)
    said = {"by": (by,), "comment": comment, "channel": answer.channel}
    if verb == "reject":
        if by != OPERATOR:
            _check_move(request, "reject")
        return _ended(request, "rejected", now, **said)
    if verb == "respond":
        _check_move(request, "respond")
        value = validation.checked_value(request, answer.value)
        return _ended(request, "answered", now, value=value, **said)

    is_confirmed = answer.is_confirmed is True
    if needs_confirmation(request) and not is_confirmed:
        raise NotConfirmed(
            "Nothing was approved. This request is of high risk, so an approval has to be "
            "confirmed in a second step. If there is none here, answer in the inbox."
        )
    args = request.args if answer.args is None else validation.edited_args(request, answer.args)
    if args is not None and not jsondata.same(args, request.args or {}):
        _check_move(request, "edit")
        if request.checks_edits:
            edit = ProposedEdit(
                by=by,
                args=args,
                comment=comment,
                channel=answer.channel,
                is_vouched=is_vouched,
                is_confirmed=is_confirmed,
            )
            return request if edit == request.edit else replace(request, edit=edit)
        request = judge(revised(request, args))
        if needs_confirmation(request) and not is_confirmed:  # the edit has raised the risk
            return recounted(request)
    _check_move(request, "approve")
    if (own := request.edit_to_check) and own.by == by:
        raise InvalidAnswer(
            "Your edit is being checked, and this would approve the arguments from before it. "
            "Wait for the check, edit again, or reject."
        )
    if by in request.approved_by:
        return request
    return concluded(with_vote(request, by, is_vouched), now, comment, answer.channel)


def revised(request: Request, args: dict[str, Any]) -> Request:
    """The next revision. Approvals were given to other arguments, so their count starts again."""
    unseen = replace(request, approved_by=(), edit=None, risk_raised=False)
    return replace(unseen, args=args, revision=request.revision + 1)


def with_vote(request: Request, by: str, is_vouched: bool) -> Request:
    """A member of a chat counts towards each need that any member of a chat can meet."""
    needs = [
        replace(need, asked=(*need.asked, (by, ANYONE)))
        if is_vouched and ANYONE in need.approvers and by not in need.approvers
        else need
        for need in request.needs
    ]
    return replace(request, needs=tuple(needs), approved_by=(*request.approved_by, by))


def with_need(earlier: tuple[Need, ...], new: Need) -> tuple[Need, ...]:
    """Add a need, and drop any that is met whenever another is."""
    if any(_implies(one, new) for one in earlier):
        return earlier
    return (*(one for one in earlier if not _implies(new, one)), new)


def _implies(one: Need, other: Need) -> bool:
    if other.rule is not None:  # who counts for it can change, as people leave its groups
        return False
    is_among = one.approvers <= other.approvers and set(one.escalate_to) <= set(other.escalate_to)
    return is_among and one.quorum >= other.quorum


def has_enough_approvals(request: Request) -> bool:
    if request.needs:
        return not unmet_needs(request)
    return len(seats.filled(request)) >= request.quorum


def recounted(request: Request) -> Request:
    """Set `quorum` to the least number of approvals that could meet every need."""
    if not request.needs:
        return request
    total, counted = len(seats.filled(request)), set[str]()
    for need in sorted(unmet_needs(request), key=lambda need: -need.quorum):
        if not need.approvers & counted:
            total, counted = total + need.quorum, counted | need.approvers
    return replace(request, quorum=total)


def concluded(request: Request, now: datetime, comment: str | None, channel: str) -> Request:
    """Approve the request if it has enough votes, unless an edit is still being checked."""
    request = recounted(request)
    if request.edit_to_check or not has_enough_approvals(request):
        return request
    edited = not jsondata.same(request.args, request.original_args)
    outcome = {"args": request.args, "edited": edited, "comment": comment, "channel": channel}
    seated = seats.of_voters(request)
    votes = tuple(by for by in request.approved_by if by in seated)
    return _ended(replace(request, approved_by=votes), "approved", now, by=votes, **outcome)


def withdraw(
    request: Request, status: Literal["expired", "cancelled"], reason: str | None, now: datetime
) -> Request:
    check_open(request)
    return _ended(request, status, now, comment=_checked_comment(reason))


def by_rule(request: Request, rule: Rule, now: datetime) -> Request:
    """End the request as a rule that allows or denies says."""
    said = {"rule": rule.name, "comment": rule.reason, "channel": POLICY}
    if rule.then == "allow":
        return _ended(request, "approved", now, args=request.args, **said)
    return _ended(request, "rejected", now, **said)


def by_agent(request: Request, option: str, now: datetime) -> Request:
    """Approve a call that the agent's own `option` lets through, and of which no rule speaks."""
    return _ended(request, "approved", now, args=request.args, by=(AUTO_APPROVE,), channel=option)


def by_grant(request: Request, grant_id: str, giver: str, now: datetime) -> Request:
    """Approve a call that a standing approval covers."""
    said = {"by": (giver,), "channel": STANDING, "standing": grant_id}
    voted = replace(request, approved_by=(giver,))
    return _ended(voted, "approved", now, args=request.args, **said)


def is_overdue(request: Request, now: datetime) -> bool:
    deadline = request.expires_at
    return request.decision is None and deadline is not None and now >= deadline


def _ended(request: Request, status: Any, now: datetime, **outcome: Any) -> Request:
    outcome["stand_ins"] = seats.behind(request, outcome.get("by", ()))
    decision: Decision[Any] = Decision(
        request_id=request.id, status=status, decided_at=now, **outcome
    )
    return replace(request, status=status, decision=decision, edit=None)


def _authorise(request: Request, verb: str, by: str, is_approver: bool) -> None:
    if by == ANYONE or (by != OPERATOR and not is_approver):
        raise NotAllowed(f"{by} is not one of the people who may answer request {request.id}.")
    if by == OPERATOR and verb != "reject" and not operator_may_approve(request):
        wanted = f"{request.quorum} approvals from its approvers"
        if is_asked_by_rule(request):
            wanted = f"the people whom the rule {request.rule!r} asks"
        raise NotAllowed(
            f"Request {request.id} needs {wanted}, so the operator can only reject it. "
            "To relay someone's answer, use --as PERSON."
        )


def _check_shape(verb: str, answer: Answer) -> None:
    if verb not in ("approve", "reject", "respond"):
        raise InvalidAnswer(
            f"The answer must be 'approve', 'reject' or 'respond', not {shorten(verb, 40)!r}. "
            "To edit, approve with args."
        )
    if answer.args is not None and verb != "approve":
        raise InvalidAnswer("args go with 'approve' only.")
    if answer.value is not None and verb != "respond":
        raise InvalidAnswer("A value goes with 'respond' only. To add a remark, use comment.")


def _check_move(request: Request, move: Move) -> None:
    if move not in moves(request):
        raise InvalidAnswer(
            f"This request does not allow {move}. It allows {listed(list(moves(request)))}."
        )


def _checked_comment(comment: object) -> str | None:
    if comment is None:
        return None
    if not isinstance(comment, str):
        raise InvalidAnswer("The comment must be text.")
    return str(validation.storable(comment, "The comment")).strip() or None
