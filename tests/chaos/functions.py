"""Agents with no framework: plain code that asks, or calls a gated function."""

import asyncio
import inspect

from sayso import ApprovalRejected, AsyncSayso, OutcomeUnknown, Pending
from tests.chaos import answers, journal
from tests.chaos.path import Shape
from tests.chaos.paths import _programs

QUESTIONS = ("q_1", "q_2", "q_3")
CALLS = (answers.EDITED, answers.REJECTED, answers.APPROVED)
# With no key a program cannot be restarted, and only its client can keep a retry from asking twice.
STYLES = ("keyed", "unkeyed")


def run(setup, human):
    shape = SHAPES[setup.shape]
    step = shape.build(human, setup.style == "keyed")

    async def main():
        return [[question, await step(question)] for question in shape.questions]

    journal.note("finished", status="finished", results=asyncio.run(main()), tasks=[])


async def _result(value):
    """A blocking client has returned it already."""
    return await value if inspect.isawaitable(value) else value


def asking(human, is_keyed):
    async def step(question):
        key = question if is_keyed else None
        decision = await _result(human.ask(question, schema=str, key=key))
        journal.note("delivered", question=question, answer=decision.value)
        return decision.value

    return step


def calling(human, is_keyed, defer=False):
    def pay(to: str, memo: str) -> str:
        return _programs.pay(to, memo)

    async def apay(to: str, memo: str) -> str:
        return pay(to, memo)

    key = {"key": lambda args: args["to"]} if is_keyed else {}
    function = apay if isinstance(human, AsyncSayso) else pay
    gated = human.needs_approval(function, editable=["memo"], defer=defer, **key)

    async def step(payee):
        while True:
            try:
                value = await _result(gated(payee, answers.draft(payee)))
                if isinstance(value, Pending):
                    return await _result(human.result(value))
                # Only under a key whose call has run does a deferred call give its result at once.
                assert is_keyed or not defer
                return value
            except ApprovalRejected as refusal:
                return refusal.comment
            except OutcomeUnknown as error:
                journal.note("stopped", error=repr(error))
                await asyncio.sleep(0.2)

    return step


def deferring(human, is_keyed):
    return calling(human, is_keyed, defer=True)


SHAPES = {
    "ask": Shape(asking, QUESTIONS),
    "needs_approval": Shape(calling, CALLS, is_gated=True),
    "deferred": Shape(deferring, CALLS, is_gated=True),
}
