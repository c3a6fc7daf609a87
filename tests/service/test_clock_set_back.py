"""What time has brought about stays so when the clock is then set back."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from sayso import AlreadyDecided, SaysoError, Standing
from sayso._domain.inbox import Viewer
from sayso._domain.requests.answers import Answer
from sayso._domain.requests.request import CheckedEdit
from sayso._domain.requests.submission import build_submission
from sayso._service.inbox.pages import PAGE
from sayso._service.inbox.waiting import Waiting
from sayso._service.people import away
from sayso._service.standing.ending import end_after_restore as end_grants_after_restore
from sayso._store import outbox, tables
from sayso.channels import Sender
from tests.support import two_people
from tests.support.policy import apply, operator
from tests.support.recorder import events, pick_up_timer, settle, store_of, timers
from tests.support.waiting import eventually

HOUR = 3600

human, inbox = two_people.human, two_people.inbox


def test_a_rules_escalation_that_a_worker_has_found_due_happens(human):
    rule = {"name": "slow", "then": "ask", "to": "ana"}
    for person in ("ana", "ben"):
        human.add_person(person)
    apply(human, rule | {"escalate_after": "1h", "escalate_to": "ben"})
    request = human.submit("Deploy?", action="deploy", expires_in=100 * HOUR)
    pick_up_timer(human, "escalate")()
    assert human.get(request.id).approvers == ("ana", "ben")


def test_a_new_rule_escalates_at_a_time_at_which_another_has_already(human, clock, monkeypatch):
    def route(to):
        escalation = {"escalate_after": "1h", "escalate_to": f"{to}-deputy"}
        apply(human, {"name": to, "then": "ask", "to": to} | escalation)

    for person in ("ana", "ana-deputy", "cy", "cy-deputy"):
        human.add_person(person)
    now = store_of(human).read(lambda tx: tx.real_now)
    monkeypatch.setattr(store_of(human), "current_time", lambda tx: now)
    request = human.submit("Deploy?", action="deploy", to="ana", expires_in=100 * HOUR)
    for person in ("ana", "cy"):
        clock._offset = 0
        route(person)
        clock.advance(2 * HOUR)
        settle(human)
        assert f"{person}-deputy" in human.get(request.id).approvers


def ask_with_escalation(human):
    options = {"action": "pay", "args": {"amount": 1}, "editable": True, "to": "ana"}
    options |= {"escalate_after": HOUR, "escalate_to": "ben", "expires_in": 100 * HOUR}
    submission = replace(build_submission("Pay?", options), checks_edits=True)
    return human._core.backend().submit(submission)


def edit_for(human, request, person):
    """Ana makes an edit for which the agent asks `person`, and later their deputy."""
    about = {"request_id": request.id, "revision": request.revision}
    args = {"amount": request.args["amount"] + 1}
    edit = human.decide(request.id, "approve", by="ana", args=args, revision=request.revision).edit
    options = {"to": person, "escalate_to": f"{person}-deputy"}
    checked = CheckedEdit(**about, edit=edit, args=args, options=options)
    return human._core.backend().settle_edit(checked)


@pytest.mark.parametrize("was_edited_before", [False, True])
def test_an_edit_is_escalated_at_once_if_its_request_has_been(human, clock, was_edited_before):
    request = ask_with_escalation(human)
    if was_edited_before:
        request = edit_for(human, request, "cy")
    clock.advance(2 * HOUR)
    settle(human)
    clock._offset = 0
    assert "cfo-deputy" in edit_for(human, request, "cfo").approvers
    assert timers(human) == ["expire"]
    after = human.decide(request.id, "approve", by="cfo-deputy", revision=request.revision + 1)
    assert after.status == ("pending" if was_edited_before else "approved")
    assert events(human, request).count("escalated") == 1


def test_an_edit_waits_for_an_escalation_that_is_still_to_come(human, clock):
    request = ask_with_escalation(human)
    for person in ("cy", "cfo"):
        request = edit_for(human, request, person)
    assert request.approvers == ("ana", "cfo", "cy")
    clock.advance(2 * HOUR)
    settle(human)
    assert {"ben", "cy-deputy", "cfo-deputy"} < set(human.get(request.id).approvers)
    assert events(human, request).count("escalated") == 1


def answer_the_engine(it):
    it.human._core.backend().decide(it.request.id, "ana", Answer(answer="approve", revision=1))


def cancel(it):
    it.human.cancel(it.request.id)


def tap(it):
    [view] = eventually(lambda: it.inbox.got("ana"))
    host = it.human._core.backend().hosts["inbox"]
    host.transact(lambda tx: tx.decide(view, Sender("ana"), Answer(answer="approve")))


@pytest.mark.parametrize("too_late", [answer_the_engine, cancel, tap])
def test_what_was_refused_as_expired_stays_expired(human, inbox, clock, monkeypatch, too_late):
    monkeypatch.setattr(outbox, "set_timer", lambda *_: None)
    request = human.submit("Deploy?", to="ana", expires_in=HOUR)
    eventually(lambda: inbox.got("ana"))
    clock.advance(2 * HOUR)
    with pytest.raises(AlreadyDecided, match="xpired"):
        too_late(SimpleNamespace(human=human, request=request, inbox=inbox))
    clock._offset = 0
    with pytest.raises(AlreadyDecided, match="xpired"):
        human.decide(request.id, "approve", by="ana")
    assert events(human, request).count("expired") == 1


def pages_of_ana(human):
    viewer = Viewer(person="ana", name="Ana", device="phone", is_admin=True)
    return Waiting(human._core.backend(), viewer)


SHOWN_BY = {
    "history": lambda pages, _: pages.request_list(False, "", None).requests,
    "search": lambda pages, _: pages.request_list(False, "expired", None).requests,
    "everyone's": lambda pages, _: pages.request_list(None, "", None, of_everyone=True).requests,
    "a batch's results": lambda pages, request_id: pages.requests([request_id])[0].values(),
    "its own page": lambda pages, request_id: [pages.request_detail(request_id).request],
}


@pytest.mark.parametrize("page", SHOWN_BY)
def test_what_the_web_inbox_showed_as_expired_stays_expired(human, clock, monkeypatch, page):
    monkeypatch.setattr(outbox, "set_timer", lambda *_: None)
    request = human.submit("Deploy?", to="ana", expires_in=HOUR)
    clock.advance(2 * HOUR)
    assert [one.status for one in SHOWN_BY[page](pages_of_ana(human), request.id)] == ["expired"]
    clock._offset = 0
    assert human.get(request.id).status == "expired"


@pytest.mark.parametrize("words", ["", "deploy"])
def test_a_page_stores_only_the_expiries_that_it_shows(make_human, clock, monkeypatch, words):
    monkeypatch.setattr(outbox, "set_timer", lambda *_: None)
    human = make_human()
    for _ in range(2 * PAGE + 5):
        human.submit("Deploy?", to="ana", expires_in=HOUR)
    clock.advance(2 * HOUR)
    first = pages_of_ana(human).request_list(False, words, None)
    second = pages_of_ana(human).request_list(False, words, first.older)
    assert len({one.id for one in first.requests + second.requests}) == 2 * PAGE
    assert store_of(human).read(lambda tx: tx.count(tables.requests.c.status == "pending")) == 5


ENDINGS = {
    "came back": lambda human: human.end_absence("ana"),
    "restored": lambda human: store_of(human).write(away.end_after_restore, directory=True),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_absence_that_was_ended_after_its_date_does_not_return(human, clock, ending):
    for person in ("ana", "ben"):
        human.add_person(person)
    operator(human).directory.set_absence("ana", "ben", "2 days", "UTC")
    store_of(human).write(lambda tx: tx.execute(tables.outbox.delete()))  # its timer is late
    clock._offset = 72 * HOUR
    ENDINGS[ending](human)
    clock._offset = 0
    assert human.submit("Deploy?", to="ana").approvers == ("ana",)


def test_a_standing_approval_that_had_run_out_at_a_restore_does_not_return(human, clock):
    def pay():
        return human.submit("Pay?", action="pay", args={"amount": 1}, to="ana", standing=True)

    human.decide(pay().id, "approve", by="ana", standing=Standing(expires_in=HOUR))
    assert pay().status == "approved"
    clock._offset = 2 * HOUR
    store_of(human).write(end_grants_after_restore, directory=True)
    clock._offset = 0
    assert pay().status == "pending"


def test_a_call_does_not_run_on_a_grant_whose_right_was_lost_while_it_had_run_out(human, clock):
    paid, asked = [], ["finance"]

    @human.needs_approval(to=lambda args: asked[-1], standing=True, defer=True)
    def pay(amount):
        paid.append(amount)

    human.add_person("ana", groups=["finance"])
    first = pay(1)
    human.decide(first.id, "approve", by="ana", standing=Standing(expires_in=HOUR))
    human.result(first.id, 30)
    clock._offset = 2 * HOUR
    human.remove_person("ana", group="finance")
    clock._offset = 0
    asked.append("ana")
    with pytest.raises(SaysoError, match="was ended before it could run"):
        human.result(pay(1).id, 30)
    assert paid == [1]
