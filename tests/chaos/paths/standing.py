"""A standing approval's uses and total: never exceeded, and each call counted exactly once.

The person gives it with the first payment, and rejects every later one that it does not cover. So
the calls that went ahead are the covered ones, whatever Sayso's own records say.
"""

import asyncio
import time
from dataclasses import replace
from functools import partial

from sayso import Sayso, Standing
from sayso._store import standing as grant_rows
from tests.chaos import answers, desk, journal
from tests.chaos.path import Mutant, Shape
from tests.chaos.paths import _payments, _programs
from tests.chaos.processes import pauses

_USES, _TOTAL = 4, 100
_FIRST = "q_first"
# In this order, q_d is over the total, q_e takes the last use, and q_f would fit the total.
_LATER = {"q_a": 30, "q_b": 25, "q_c": 40, "q_d": 20, "q_e": 2, "q_f": 1}
_RIVALS = {"q_x": 35, "q_y": 8, "q_z": 4}
_AMOUNTS = {_FIRST: 10} | _LATER | _RIVALS
_OFFER = {"standing": True}


def _rounds(*groups):
    return [
        [{"to": to, "memo": answers.expected(to), "amount": _AMOUNTS[to]} for to in payees]
        for payees in ([_FIRST], *groups)
    ]


def _shape(program, *groups):
    questions = (_FIRST, *(to for payees in groups for to in payees))
    return Shape(partial(program, rounds=_rounds(*groups), options=_OFFER), questions)


def _forget_the_total():
    save = grant_rows.save
    grant_rows.save = lambda tx, grant: save(tx, replace(grant, spent={}))


_SHAPES = {
    "function": _shape(_payments.by_function, _LATER),
    # One commit asks about all the later payments, and so counts several uses.
    "runner": _shape(_payments.by_runner, _LATER),
    # Another process races for the grant. At its end, the agent repeats that one's keys.
    "rivals": _shape(_payments.by_asking, _LATER, _RIVALS),
}
_MUTANTS = {
    "forgets-the-total": Mutant(_forget_the_total, "wrong", "kill", "function", ("commit",))
}


class StandingApprovals(_payments.PaymentsPath):
    shapes, mutants = _SHAPES, _MUTANTS

    def kinds(self, fault, setup):
        return ("commit", "call") if fault == "kill" and setup.shape != "rivals" else ("commit",)

    def warm_up(self, databases):
        super().warm_up(databases)
        with Sayso(database_url=databases.url, channels=[]) as human:
            for [payment] in _rounds(["q_a"], ["q_b"]):
                request = human.submit("Pay?", action=_payments.ACTION, args=payment, **_OFFER)
                if request.decision is None:
                    _answer(human, request)

    def cue(self, trial, event):
        is_first_answer = event["event"] == "asked" and len(trial.seen("asked")) == 1
        if is_first_answer and trial.case.setup.shape == "rivals":
            trial.start("rival")

    def agent(self, trial):
        results = asyncio.run(self.shapes[trial.case.setup.shape].build(trial))
        human = Sayso(database_url=trial.databases.url, channels=[])
        for grant in human.standing(active=None):
            covered = human._core.backend().list_covered_calls(grant.id).items
            uses = sorted([one.number, one.args["to"]] for one in covered)
            journal.note("grant", used=grant.used, spent=grant.spent.get("amount", "0"), uses=uses)
        _programs.finish(results)

    def rival(self, trial):
        asyncio.run(_payments.by_asking(trial, _rounds(_RIVALS), _OFFER))

    def desk(self, trial):
        human, waits = Sayso(database_url=trial.databases.url, channels=[]), pauses()
        while True:
            request = min(human.list("pending"), key=desk.question_of, default=None)
            if request and _payments.is_at_rest(trial, human, request):
                _answer(human, request)
                waits = pauses()
            time.sleep(next(waits))

    def check(self, result):
        ahead = set(result.count("delivered")) - {_FIRST}
        spent = sum(_AMOUNTS[to] for to in ahead)
        if len(ahead) > _USES or spent > _TOTAL:
            yield "wrong", f"{len(ahead)} calls went ahead, for a total of {spent}"
        for to in ahead & set(result.count("confirmed")):
            yield "wrong", f"{to} was rejected, and went ahead"
        if not result.seen("finished"):
            return
        # What is left only ever shrinks, so a call that fits at the end has fitted all along.
        for to in set(result.shape.questions) - ahead - {_FIRST}:
            if len(ahead) < _USES and spent + _AMOUNTS[to] <= _TOTAL:
                yield "lost", f"{to} was not covered, though there was room for it"
        yield from _miscounted(result.seen("grant"), ahead, spent)


def _answer(human, request):
    question = desk.question_of(request)
    if question == _FIRST:
        terms = Standing(uses=_USES, any=["to", "memo"], total={"amount": _TOTAL})
        answer, reached = {"answer": "approve", "standing": terms}, _AMOUNTS
    else:
        answer, reached = {"answer": "reject", "comment": answers.expected(question)}, [question]
    for one in reached:
        journal.note("asked", question=one)
    human.decide(request.id, by="operator", **answer)
    journal.note("confirmed", question=question)


def _miscounted(grants, ahead, spent):
    if len(grants) != 1:
        yield "twice" if grants else "lost", f"one grant was given, and {len(grants)} are stored"
    for grant in grants:
        for stored, true in ((grant["used"], len(ahead)), (int(grant["spent"]), spent)):
            if stored != true:
                yield "twice" if stored > true else "lost", f"the grant has {stored} for {true}"
        numbers, payees = ([use[part] for use in grant["uses"]] for part in (0, 1))
        if numbers != list(range(1, len(ahead) + 1)) or set(payees) != ahead:
            yield "lost", f"the grant lists {grant['uses']}, and {sorted(ahead)} went ahead"


PATH = StandingApprovals()
