"""Programs that make a list of payments, for the paths that are about rules and not frameworks.

A program is given rounds of payments, each a dict of `to`, `memo` and `amount`, and the options of
their requests. It returns each payee with the text that their payment ended with.
"""

import asyncio
import inspect
from typing import Annotated

from pydantic import AfterValidator

from sayso import ApprovalRejected, OutcomeUnknown
from sayso.runs import Finished, Paused, Question, Runner
from tests.chaos import journal
from tests.chaos.path import Path
from tests.chaos.paths import _programs
from tests.chaos.processes import pauses

ACTION, THREAD_ID = "payment", "t"


def pay(to: str, memo: str, amount: int) -> str:
    return _programs.pay(to, memo, amount=amount)


def pay_validated(to: str, memo: str, amount: Annotated[int, AfterValidator(abs)]) -> str:
    """Only the agent has the validator, so an edit takes a second commit, in its process."""
    return pay(to, memo, amount)


async def _resolved(function, *args, **kwargs):
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    return await asyncio.to_thread(function, *args, **kwargs)


async def by_function(trial, rounds, options, function=pay):
    """A gated function, which a restarted process calls again under the same keys."""

    async def awaited(**payment):
        return function(**payment)

    awaited.__signature__ = inspect.signature(function)
    awaited.__annotations__ = function.__annotations__
    gate = _programs.client(trial).needs_approval(action=ACTION, key=_payee, **options)
    gated = gate(awaited if trial.case.setup.mode == "async" else function)

    async def outcome(payment):
        waits = pauses()
        while True:
            try:
                return await _resolved(gated, **payment)
            except ApprovalRejected as rejection:
                return str(rejection)
            except OutcomeUnknown as unknown:
                journal.note("stopped", error=f"OutcomeUnknown: {unknown}")
                await asyncio.sleep(next(waits))

    return [[one["to"], await outcome(one)] for payments in rounds for one in payments]


def _payee(payment):
    return payment["to"]


async def by_asking(trial, rounds, options):
    """A plain `ask` for each, so nothing runs: the approval is all there is."""
    human, results = _programs.client(trial), []
    for payment in (one for payments in rounds for one in payments):
        asked = {"action": ACTION, "args": payment, "key": _payee(payment), **options}
        decision = await _resolved(human.ask, "Pay?", **asked)
        if decision.approved:
            journal.note("delivered", question=payment["to"], answer=decision.args["memo"])
        text = decision.args["memo"] if decision.approved else decision.comment
        results.append([payment["to"], text])
    return results


class _Rounds:
    """An adapter, which asks about all the payments of a round at once."""

    def __init__(self, rounds):
        self._rounds = rounds

    async def advance(self, state, decisions, context):
        ended = dict(state or {})
        for payments in self._rounds:
            for to in [one["to"] for one in payments if one["to"] in decisions]:
                decision = decisions[to]
                ended[to] = await context.run_once(decision, pay) if decision else decision.comment
                await context.save(ended)
            if left := [one for one in payments if one["to"] not in ended]:
                return Paused(ended, {one["to"]: _question(one) for one in left})
        return Finished(list(ended.items()), ended)


def _question(payment):
    return Question("Pay?", action=ACTION, args=payment, editable=True)


async def by_runner(trial, rounds, options):
    runner = Runner(_Rounds(rounds), _programs.client(trial), name=_programs.RUNNER, **options)
    return await _programs.drive(trial, runner, {}, THREAD_ID)


class PaymentsPath(Path):
    faults = ("kill", "kill-desk")

    def setups(self):
        """Only a Runner has styles. It waits when it is blocking, and serves when it is async."""
        return [
            one
            for one in super().setups()
            if (one.style == "serve") == (one.shape == "runner" and one.mode == "async")
        ]

    def applies(self, fault, setup):
        """An agent has another mode on each database. The desk does the same for either mode."""
        if fault == "kill-desk":
            return setup.mode == "sync"
        choices = setup.mode == "async", setup.database == "postgresql", setup.shape == "function"
        return _programs.is_even(*choices)


def is_at_rest(trial, human, request):
    if trial.case.setup.shape == "runner":
        return _programs.is_parked(human, request, THREAD_ID)
    return not request.edit_to_check
