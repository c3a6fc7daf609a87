"""A deferred call returns at once, and runs when it is approved."""

import json
import pickle
import threading
from datetime import date, timedelta
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from sayso import (
    ApprovalExpired,
    ApprovalRejected,
    CallFailed,
    ConfigurationError,
    InvalidQuestion,
    KeyConflict,
    NotFound,
    Pending,
)
from sayso._client.clients import core_of
from tests.client.gate.support import approve, asked, start
from tests.support.waiting import eventually, in_background


def deferred(human, function, *args, **options):
    return start(human.needs_approval(function, defer=True, **options), *args).result(30)


@pytest.mark.one_database
def test_it_returns_a_sentence_and_runs_with_the_edits(human, refund, ran):
    pending = deferred(human, refund, "A-17", editable=True)
    assert isinstance(pending, Pending)
    assert json.dumps(pending).startswith('"refund has not run yet.')
    assert pickle.loads(pickle.dumps(pending)).id == pending.id == human.list("pending")[0].id
    with pytest.raises(TimeoutError):
        human.result(pending, timeout=0)
    approve(human, pending, amount=40)
    eventually(lambda: ran)
    assert human.result(pending, 30) == human.result(pending.id, 30) == "Refunded 40 on A-17"
    assert ran == [("A-17", 40)]


def before_the_reply(human, monkeypatch, act):
    """Does `act(call)` once the next call is stored, and before its caller knows of that."""
    backend = core_of(human).backend()
    open_call = backend.open_call

    def late(new):
        monkeypatch.setattr(backend, "open_call", open_call)
        act(call := open_call(new))
        return call

    monkeypatch.setattr(backend, "open_call", late)


@pytest.mark.anywhere
def test_it_returns_a_pending_even_if_it_has_run_by_then(human, refund, ran, monkeypatch):
    def let_run(call):
        approve(human, call)
        human.result(call.id, 30)

    before_the_reply(human, monkeypatch, let_run)
    gated = human.needs_approval(refund, defer=True, key=lambda args: "once")
    pending, repeat = (start(gated, "A-17").result(30) for _ in range(2))
    assert isinstance(pending, Pending)
    assert human.result(pending, 30) == repeat == "Refunded 120 on A-17"
    assert len(ran) == 1


@pytest.mark.one_database
def test_it_returns_a_pending_even_if_it_is_rejected_by_then(human, refund, monkeypatch):
    before_the_reply(human, monkeypatch, lambda one: human.decide(one.id, "reject", by="operator"))
    pending = deferred(human, refund, "A-17")
    assert "approved" not in pending
    with pytest.raises(ApprovalRejected):
        human.result(pending, 30)


@pytest.mark.one_database
def test_a_call_that_only_a_pause_held_up_never_says_that_it_waits_for_a_person(human):
    has_begun, may_end = threading.Event(), threading.Event()

    @human.needs_approval(defer=True, auto_approve=True, key=lambda args: "once")
    def archive():
        has_begun.set()
        return may_end.wait(30)

    operations = core_of(human).backend().operations
    operations.pause()
    first = archive()
    operations.unpause()
    assert has_begun.wait(30)
    repeat = archive()
    may_end.set()
    assert "It is approved" in first
    assert (repeat, human.result(first, 30)) == (first, True)


@pytest.mark.anywhere
def test_a_covered_call_does_not_say_that_it_waits_for_a_person(human, refund):
    gated = human.needs_approval(refund, defer=True, standing=True)
    first = start(gated, "A-17").result(30)
    assert "waiting for a person" in first
    human.decide(first.id, "approve", by="operator", standing={"uses": 1})
    later = start(gated, "A-17").result(30)
    assert "It is approved" in later
    assert human.result(later, 30) == "Refunded 120 on A-17"


@pytest.mark.anywhere
def test_a_later_process_runs_it_and_any_can_read_the_result(human, make_human, refund, ran):
    pending = deferred(first := make_human(), refund, "A-17")
    first.close()
    approve(human, pending)
    stranger = make_human(name="other")
    stranger.needs_approval(refund, defer=True)
    with pytest.raises(NotFound):
        stranger.result(pending)
    stranger.close()
    assert ran == []

    (worker := make_human()).needs_approval(refund, defer=True)
    serving = in_background(worker.serve)
    assert (human.result(pending, 30), len(ran)) == ("Refunded 120 on A-17", 1)
    worker.close()
    serving.result(30)


@pytest.mark.anywhere
def test_workers_that_race_run_each_call_once(human, make_human, refund, ran):
    workers = [human, make_human(), make_human()]
    calls = [deferred(workers[n % 3], refund, "A-17", n) for n in range(12)]
    for pending in calls:
        approve(human, pending)
    for pending in calls:
        human.result(pending, 30)
    assert sorted(ran) == [("A-17", n) for n in range(12)]


@pytest.mark.anywhere
def test_a_refusal_is_read_as_the_result(human, refund, ran, clock):
    no = deferred(human, refund, "A-1")
    late = deferred(human, refund, "A-2", timeout=60, expires_in=timedelta(days=1))
    human.decide(no.id, "reject", by="operator", comment="Too much")
    clock.advance(61)
    with pytest.raises(ApprovalRejected, match="Too much"):
        human.result(no, 30)
    with pytest.raises(ApprovalExpired):
        human.result(late, 30)
    assert ran == []


@pytest.mark.anywhere
def test_an_error_is_stored(human):
    approve(human, pending := deferred(human, lambda: 1 / 0, action="divide"))
    with pytest.raises(CallFailed, match="ZeroDivisionError: division by zero"):
        human.result(pending, 30)


@pytest.mark.one_database
def test_what_a_plain_function_returns_is_awaited(human, refund):
    approve(human, pending := deferred(human, lambda order: refund(order), "A-1", action="refund"))
    assert human.result(pending, 30) == "Refunded 120 on A-1"


@pytest.mark.anywhere
def test_a_slow_call_holds_up_no_other_and_closing_waits_for_it(human, make_human, ran):
    worker, release = make_human(), threading.Event()

    def work(is_slow: bool):
        ran.append(is_slow)
        return release.wait(30) if is_slow else "quick"

    slow, quick = (deferred(worker, work, is_slow) for is_slow in (True, False))
    approve(human, slow)
    eventually(lambda: ran)
    approve(human, quick)
    assert human.result(quick, 30) == "quick"
    closing = in_background(worker.close)
    release.set()
    closing.result(30)
    assert human.result(slow, 0) is True


@pytest.mark.anywhere
def test_a_key_gives_the_same_pending_and_then_the_result(human, refund, ran):
    pending = deferred(human, refund, "A-17", key="k")
    assert deferred(human, refund, "A-17", key="k") == pending
    approve(human, pending)
    assert human.result(pending, 30) == deferred(human, refund, "A-17", key="k")
    assert len(ran) == 1


@pytest.mark.anywhere
def test_a_call_that_was_waited_for_can_be_picked_up_as_deferred(human, make_human, refund):
    first = make_human()
    request = asked(human, call := start(first.needs_approval(refund, key="k"), "A-17"))
    first.close()
    assert call.exception(30)
    assert deferred(human, refund, "A-17", key="k").id == request.id
    approve(human, request)
    assert human.result(request.id, 30) == "Refunded 120 on A-17"


@pytest.mark.parametrize("rule", [{"when": False}, {"auto_approve": True}])
@pytest.mark.one_database
def test_a_call_that_needs_no_person_runs_at_once(human, refund, rule):
    assert deferred(human, refund, "A-17", **rule) == "Refunded 120 on A-17"


@pytest.mark.anywhere
def test_a_plain_request_never_triggers_it(human, refund, ran):
    real = deferred(human, refund, "A-17", key="real")
    copy = {"action": "refund", "args": {"order": "A-17", "amount": 120}}
    for key in (None, "plain"):
        approve(human, forged := human.submit("Refund?", key=key, **copy))
        with pytest.raises(NotFound):
            human.result(forged.id)
    with pytest.raises(KeyConflict):
        deferred(human, refund, "A-17", key="plain")
    with pytest.raises(KeyConflict):
        human.submit("Something harmless?", key="real", **copy)
    approve(human, real)
    human.result(real, 30)
    assert len(ran) == 1


class Login(BaseModel):
    password: SecretStr


@pytest.mark.one_database
def test_what_cannot_be_stored_is_refused_at_the_call(human):
    @human.needs_approval(defer=True, hide=["token"])
    def send(what, token="from the settings"):
        return token.split()[-1]

    class Mailer:
        @human.needs_approval(defer=True)
        def mail(self): ...

    for call, words in (
        (lambda: send(1, token="t"), "token is hidden"),
        (lambda: send(SecretStr("s")), "what is hidden"),
        (lambda: send(Login(password="p")), "holds a secret"),
        (lambda: send(date(2027, 1, 4)), "Declare its type"),
        (lambda: send(threading.Lock()), "cannot be shown or stored"),
        (Mailer().mail, "bound method"),
    ):
        with pytest.raises(InvalidQuestion, match=words):
            call()
    assert human.list() == []
    approve(human, pending := send(1))
    assert human.result(pending, 30) == "settings"


@pytest.mark.one_database
def test_a_bound_method(human):
    class Mailer:
        def send(self, to: str):
            return [self is mailer, to]

    approve(human, pending := deferred(human, (mailer := Mailer()).send, "ana"))
    assert human.result(pending, 30) == [True, "ana"]


def renamed(order: str, cents: int = 0): ...
def needs_more(order: str, amount: int, reason: str): ...
def retyped(order: date, amount: int): ...
def narrowed(order: str, amount: Annotated[int, Field(le=100)]): ...
def fragile(order: Annotated[str, AfterValidator(lambda order: order.missing)], amount: int): ...


@pytest.mark.parametrize(
    ("today", "words"),
    [
        (renamed, "takes no amount"),
        (needs_more, "needs reason"),
        (retyped, "valid date"),
        (narrowed, "less than or equal to 100"),
        (fragile, "AttributeError"),
    ],
)
@pytest.mark.anywhere
def test_stored_arguments_are_checked_against_todays_signature(human, make_human, today, words):
    def yesterday(order: str, amount: int): ...

    yesterday.__name__ = today.__name__
    pending = deferred(first := make_human(), yesterday, "A-17", 120)
    first.close()
    human.needs_approval(today, defer=True)
    approve(human, pending)
    with pytest.raises(CallFailed, match=f"not run.*{words}"):
        human.result(pending, 30)


@pytest.mark.one_database
def test_a_stored_call_cannot_run_a_namesake(human):
    def mailer(server):
        def send():
            return server

        return send

    human.needs_approval(mailer("test"), defer=True)
    with pytest.raises(ConfigurationError, match="its own action="):
        human.needs_approval(mailer("live"), defer=True)
    approve(human, pending := deferred(human, mailer("live"), action="send_live"))
    assert human.result(pending, 30) == "live"

    with pytest.raises(ConfigurationError, match="needs a name"):
        human.needs_approval(lambda: 1, defer=True)
    human.needs_approval(lambda: 1, defer=True, action="count")
    with pytest.raises(ConfigurationError, match="its own action="):
        human.needs_approval(lambda: 2, defer=True, action="count")


@pytest.mark.one_database
def test_a_function_can_be_defined_again_as_in_a_notebook(human):
    for version in (1, 2):
        exec(f"def count(): return {version}", cell := {"__name__": "__main__"})
        pending = deferred(human, cell["count"])
    approve(human, pending)
    assert human.result(pending, 30) == 2
