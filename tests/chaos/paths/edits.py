"""Edits that policy judges again: a call runs only with a value that had all that it needs."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from sayso import AlreadyDecided, InvalidAnswer, Sayso, StaleRequest
from sayso._service.requests import needs
from tests.chaos import answers, desk, journal
from tests.chaos.answers import APPROVED, EDITED, REJECTED
from tests.chaos.path import Mutant, Shape
from tests.chaos.paths import _payments, _programs
from tests.chaos.points import reach
from tests.chaos.processes import pauses
from tests.support import policy

_LARGE, _DENIED = 500, 5000
_RULES = (
    {"name": "denied", "when": f"args.amount > {_DENIED}", "then": "deny"},
    {"name": "large", "when": f"args.amount > {_LARGE}", "then": "ask"}
    | {"to": "finance", "quorum": 2},
)
_LOWERED = "q_lowered"


class Step(NamedTuple):
    """`by` has to find the request with this `amount` and these `votes`, and then answers."""

    amount: int
    votes: list[str]
    by: str
    answer: str = "approve"
    edit: int | None = None


_SCRIPT = {
    # The edit adds two of finance to the lead, and a second edit has all three approve anew.
    EDITED: [
        Step(100, [], "lead", edit=900),
        Step(900, ["lead"], "ana", edit=800),
        Step(800, ["ana"], "ben"),
        Step(800, ["ana", "ben"], "lead"),
    ],
    # A denied edit leaves the request as it was.
    APPROVED: [Step(110, [], "lead", edit=9000), Step(110, [], "lead")],
    REJECTED: [Step(120, [], "lead", edit=700), Step(700, ["lead"], "ben", "reject")],
    # An edit never lowers what is needed, and a vote for the old value does not count for the new.
    _LOWERED: [Step(600, [], "ana"), Step(600, ["ana"], "ben", edit=130), Step(130, ["ben"], "cy")],
}
_PAYMENTS = [
    {"to": to, "memo": answers.draft(to), "amount": steps[0].amount}
    for to, steps in _SCRIPT.items()
]
# The matrix knows a question's last step by the question's own name.
_STEPS = {
    to if step is steps[-1] else f"{to}, step {number}": (to, step)
    for to, steps in _SCRIPT.items()
    for number, step in enumerate(steps, 1)
}


def _shape(program, to="lead"):
    options = {"to": to, "editable": ["memo", "amount"]}
    return Shape(partial(program, rounds=[_PAYMENTS], options=options), (*_SCRIPT,), is_gated=True)


def _leave_edits_unjudged():
    needs.judge_edit = lambda tx, context, revised, *_: (revised, False)


_SHAPES = {
    "function": _shape(_payments.by_function),
    "validated": _shape(partial(_payments.by_function, function=_payments.pay_validated)),
    # The Runner has to call this function again for each edit.
    "runner": _shape(_payments.by_runner, to=lambda action, args: "lead"),
}
_MUTANTS = {"skips-policy": Mutant(_leave_edits_unjudged, "wrong", "kill", "validated", ("call",))}


class Edits(_payments.PaymentsPath):
    shapes, mutants = _SHAPES, _MUTANTS

    def kinds(self, fault, setup):
        return ("commit", "call") if fault == "kill" else ("commit",)

    def prepare(self, databases):
        with Sayso(database_url=databases.url, channels=[]) as human:
            policy.apply(
                policy.hire(human), *({"action": _payments.ACTION} | one for one in _RULES)
            )

    def warm_up(self, databases):
        super().warm_up(databases)
        with Sayso(database_url=databases.url, channels=[]) as human:
            asked = {"action": _payments.ACTION, "args": _PAYMENTS[0], "editable": True}
            request = human.submit("Pay?", to="lead", **asked)
            human.decide(request.id, "approve", by="lead", args={"amount": 900})

    def agent(self, trial):
        _programs.finish(asyncio.run(self.shapes[trial.case.setup.shape].build(trial)))

    def desk(self, trial):
        """After a kill, it sends the last answer again, as its person would."""
        human = Sayso(database_url=trial.databases.url, channels=[])
        confirmed = {event["question"] for event in trial.seen("confirmed")}
        sent = {event["question"]: event["revision"] for event in trial.seen("asked")}
        for name, (to, step) in _STEPS.items():
            if name in confirmed:
                continue
            request = _at_rest(trial, human, to)
            if name not in sent:
                found = [request.status, request.args["amount"], sorted(request.approved_by)]
                journal.note("found", question=name, state=found)
            revision = sent.get(name, request.revision)
            journal.note("asked", question=name, revision=revision)
            with suppress(InvalidAnswer, StaleRequest, AlreadyDecided):  # the next step would show
                human.decide(request.id, by=step.by, revision=revision, **_answer(to, step))
            journal.note("confirmed", question=name)
            reach("confirmed")

    def check(self, result):
        for event in result.seen("found"):
            step = _STEPS[event["question"]][1]
            if event["state"] != (wanted := ["pending", step.amount, step.votes]):
                yield "lost", f"{event['question']} found {event['state']}, and not {wanted}"
        taken = []
        for event in result.events:
            if event["event"] == "asked":
                taken.append(_STEPS[event["question"]])
            elif event["event"] == "call began":
                to, amount = event["question"], event["amount"]
                if lack := _lack(amount, [step for name, step in taken if name == to]):
                    yield "wrong", f"{to} ran with {amount}, {lack}"


def _at_rest(trial, human, to):
    waits = pauses()
    while True:
        request = next((one for one in human.list() if desk.question_of(one) == to), None)
        if request and (request.decision or _payments.is_at_rest(trial, human, request)):
            return request
        time.sleep(next(waits))


def _answer(to, step):
    if step.answer == "reject":
        return {"answer": "reject", "comment": answers.expected(to)}
    args = step.edit and {"amount": step.edit, "memo": f"answer-{to}"}
    return {"answer": "approve", "args": args}


def _lack(amount, steps):
    """What a call with this amount lacks after these steps, by the rules and not by the script."""
    if amount > _DENIED:
        return "which is denied"
    if not steps:
        return "before any answer"
    approving = [step for step in steps if step.answer == "approve"]
    voters = {step.by for step in approving if (step.edit or step.amount) == amount}
    if steps[0].amount <= _LARGE and "lead" not in voters:
        return "without the lead"
    was_large = max(amount, *(step.amount for step in steps)) > _LARGE
    if was_large and len(voters & {*policy.FINANCE}) < 2:
        return "without two of finance"
    return None


PATH = Edits()
