"""Absences: what a stand-in is asked, how their answers count, and what ends that."""

import asyncio
from dataclasses import replace

import pytest
from sqlalchemy import select

from sayso import AsyncSayso, InvalidAnswer, NotAllowed, NotFound, SaysoError, Standing
from sayso._domain.requests.decision import StandIn
from sayso._domain.requests.request import CheckedEdit
from sayso._domain.requests.submission import build_submission
from sayso._domain.standing import offer
from sayso._service.people.away import end_after_restore
from sayso._store import requests, tables
from tests.service.enforcement.test_new_policy import open_call
from tests.support.policy import LARGE, apply, hire, operator
from tests.support.recorder import Inbox, events, settle, store_of, trail
from tests.support.waiting import eventually

DAY = 86400
REFUND = {"action": "refund", "args": {"amount": 900}, "editable": True}
SAM_FOR_ANA = (StandIn("sam", "ana"),)


@pytest.fixture
def human(make_human):
    human = hire(make_human())
    human.add_person("sam", name="Sam Oduya", email="sam@example.com")
    return human


def away(human, person="ana", stand_in="sam", until="2 days"):
    return operator(human).directory.set_absence(person, stand_in, until, "UTC")


def ask(human, to="ana", **options):
    return human.submit("Go?", to=to, expires_in=30 * DAY, **options)


def approve(human, request, *people, **more):
    for person in people:
        human.decide(request.id, "approve", by=person, **more)
    return human.get(request.id)


def may_read(human, request, person):
    return store_of(human).read(lambda tx: requests.may_read(tx, request.id, person))


@pytest.mark.anywhere
def test_a_stand_in_gets_open_and_new_requests(human):
    before = ask(human)
    away(human, stand_in=" sam  ODUYA ")
    for request in (before, ask(human)):
        decision = approve(human, request, "sam").decision
        assert (decision.by, decision.stand_ins) == (("sam",), SAM_FOR_ANA)
        assert str(decision) == "Approved by sam (for ana)."


@pytest.mark.one_database
def test_the_trail_has_both_names(human):
    away(human)
    request = ask(human)
    human.decide(request.id, "reject", by="sam")
    last = trail(human, request)[-1]
    assert (last.event, last.person, last.data["stands_in_for"]) == ("rejected", "sam", "ana")


@pytest.mark.one_database
def test_a_stand_in_who_is_asked_too_counts_once(human):
    away(human, stand_in="ben")
    request = approve(human, ask(human, "finance", quorum=2), "ben", "ben")
    assert (request.status, request.stand_ins) == ("pending", ())


@pytest.mark.one_database
def test_one_stand_in_for_two_fills_one_seat(human):
    away(human), away(human, "ben")
    request = ask(human, "finance", quorum=2)
    assert approve(human, request, "sam", "sam").status == "pending"
    assert str(approve(human, request, "ana").decision) == "Approved by sam (for ben) and ana."


@pytest.mark.one_database
@pytest.mark.parametrize("first", ["sam", "ana"])
def test_a_seat_takes_one_vote(human, first):
    away(human)
    request = approve(human, ask(human, "finance", quorum=2), first, "ana")
    assert (request.status, request.approved_by, request.stand_ins) == ("pending", ("ana",), ())
    with pytest.raises(NotAllowed):
        approve(human, request, "sam")
    assert approve(human, request, "ben", args=None).decision.by == ("ana", "ben")


@pytest.mark.one_database
def test_an_edit_asks_the_stand_in_again(human):
    away(human)
    request = approve(human, ask(human, "finance", quorum=2, **REFUND), "ana")
    assert approve(human, request, "ben", args={"amount": 5}).stand_ins == SAM_FOR_ANA
    assert approve(human, request, "sam", revision=2).decision.args == {"amount": 5}


@pytest.mark.one_database
@pytest.mark.parametrize("requester", ["sam", "ana", "sam@example.com"])
def test_a_requester_neither_borrows_nor_lends(human, requester):
    away(human)
    request = ask(human, "finance", requested_by=requester)
    assert request.stand_ins == ()
    with pytest.raises(NotAllowed):
        approve(human, request, "sam")


@pytest.mark.one_database
@pytest.mark.parametrize("requester", ["lead", "cfo"])
def test_an_address_that_shows_the_requester_voids_the_vote(human, requester):
    away(human, "lead", "cfo")
    request = ask(human, ["lead", "ana", "ben"], quorum=2, requested_by="x@example.com")
    approve(human, request, "cfo")
    human.add_person(requester, email="x@example.com")
    assert approve(human, request, "ana").approved_by == ("ana",)
    assert events(human, request).count("vote_voided") == 1


@pytest.mark.one_database
def test_nothing_passes_along_a_chain_or_a_circle(human):
    away(human), away(human, "sam", "cfo")
    assert away(human, "cfo", "ana").is_stand_in_away
    assert ask(human).approvers == ("ana", "sam")


@pytest.mark.one_database
@pytest.mark.parametrize("name", ["ana", "finance", "operator", "guest", "nobody", "", "*"])
def test_who_cannot_stand_in(human, served, name):
    served.remote("bot").submit("Go?", to="guest")
    with pytest.raises(SaysoError) as refused:
        away(human, stand_in=name)
    assert refused.value.field == "stand_in"
    assert operator(human).directory.absences() == []


@pytest.mark.one_database
def test_what_each_key_may_do(human, served):
    agent, ben = served.remote("bot"), served.remote("ben", "approver")
    agent.submit("Go?", to="guest")
    for client in (agent, ben):
        with pytest.raises(NotAllowed):
            client.set_absence("ana", stand_in="ben", until="2 days")
    with pytest.raises(NotAllowed):
        operator(agent).directory.set_own_absence("ben", "2 days", "UTC")
    with pytest.raises(SaysoError, match="guest"):
        away(human, "guest")
    with pytest.raises(SaysoError, match="not a person"):
        away(human, stand_in="bot")

    assert operator(ben).directory.set_own_absence("sam", "2 days", "UTC").person == "ben"
    request = ask(human, "ben")
    assert (
        served.remote("sam", "approver").decide(request.id, "approve", by="sam").status
        == "approved"
    )
    operator(ben).directory.end_own_absence()
    assert ask(human, "ben").approvers == ("ben",)


@pytest.mark.one_database
def test_the_async_client(human, served, clock):
    async def go():
        async with served.remote("boss", "admin", kind=AsyncSayso) as boss:
            await boss.set_absence("ana", stand_in="sam", until="3 days")

    asyncio.run(go())
    assert ask(human).stand_ins == SAM_FOR_ANA


@pytest.mark.one_database
def test_a_rule_takes_no_stand_in_unless_it_says_so(human):
    apply(human, LARGE)
    assert away(human).barred_by == ("large",)
    strict = ask(human, **REFUND)
    apply(human, LARGE | {"stand_ins": True})
    with pytest.raises(NotAllowed):
        approve(human, strict, "sam")
    assert away(human).barred_by == ()
    assert approve(human, ask(human, **REFUND), "sam", "ben").decision.stand_ins == SAM_FOR_ANA


@pytest.mark.one_database
def test_a_stricter_policy_withdraws_the_stand_in(human):
    apply(human, LARGE | {"stand_ins": True})
    away(human)
    request = approve(human, ask(human, **REFUND), "sam")
    apply(human, LARGE)
    after = approve(human, request, "ben")
    assert (after.status, after.approved_by, after.stand_ins) == ("pending", ("ben",), ())


@pytest.mark.one_database
def test_a_stand_in_cannot_edit_a_request_into_a_strict_rule(human):
    apply(human, LARGE)
    away(human)
    request = ask(human, **REFUND | {"args": {"amount": 5}})
    with pytest.raises(InvalidAnswer, match="takes no stand-in"):
        approve(human, request, "sam", args={"amount": 900})
    assert approve(human, request, "ana", args={"amount": 900}).stand_ins == ()


@pytest.mark.one_database
def test_a_choice_under_a_new_rule(human):
    away(human)
    request = ask(human, options=["a", "b"])
    rule = {"name": "all", "then": "ask", "to": "finance", "stand_ins": True}
    apply(human, rule)
    decision = human.decide(request.id, "respond", value="a", by="sam").decision
    assert decision.stand_ins == SAM_FOR_ANA


@pytest.mark.one_database
@pytest.mark.parametrize(("allows", "status"), [(True, "approved"), (False, "cancelled")])
def test_a_new_rule_judges_an_approval_that_has_not_run(human, allows, status):
    away(human)
    call = open_call(human, 900, to="ana")
    approve(human, call, "sam")
    apply(human, LARGE | {"quorum": 1, "stand_ins": allows})
    assert human.get(call.id).status == status


@pytest.mark.one_database
def test_a_borrowed_right_gives_no_standing_approval(human):
    away(human)
    request = ask(human, action="refund", args={"amount": 5}, standing=True)
    assert [offer.is_offered(request, one) for one in ("ana", "sam")] == [True, False]
    with pytest.raises(InvalidAnswer, match="cannot approve such a call alone"):
        approve(human, request, "sam", standing=Standing(expires_in=3600))
    assert human.get(request.id).status == "pending"


@pytest.mark.one_database
def test_someone_who_leaves_the_group_can_still_stand_in(make_human):
    channel = Inbox("ben")
    human = hire(make_human(channel))
    away(human, stand_in="ben")
    request = approve(human, ask(human, "finance", quorum=2), "ben")
    human.remove_person("ben", group="finance")
    settle(human)
    assert human.get(request.id).approved_by == ()
    assert [view.open for view in channel.got("ben") if view.request.stand_ins] == [True]


ENDINGS = {
    "early": lambda human, clock: human.end_absence("ana"),
    "date": lambda human, clock: (clock.advance(3 * DAY), settle(human)),
    "replaced": lambda human, clock: away(human, stand_in="cfo"),
    "absent removed": lambda human, clock: human.remove_person("ana"),
    "stand-in removed": lambda human, clock: human.remove_person("sam"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_end_takes_away_access_and_open_votes(human, clock, ending):
    away(human)
    decided = approve(human, ask(human), "sam")
    request = approve(human, ask(human, "finance", quorum=2), "sam")
    ENDINGS[ending](human, clock)
    assert not may_read(human, request, "sam")
    assert not may_read(human, decided, "sam")
    assert approve(human, request, "ben").approved_by == ("ben",)
    assert events(human, request).count("vote_voided") == 1
    assert human.get(decided.id).decision == decided.decision
    assert "sam" not in [one.stand_in for one in operator(human).directory.absences()]


@pytest.mark.one_database
def test_the_date_holds_before_its_timer_fires(human, clock):
    away(human)
    request = approve(human, ask(human, "finance", quorum=2), "sam")
    store_of(human).write(lambda tx: tx.execute(tables.outbox.delete()))
    clock.advance(3 * DAY)
    with pytest.raises(NotAllowed):
        approve(human, request, "sam")
    assert approve(human, request, "ben").status == "pending"


@pytest.mark.one_database
def test_a_later_date_keeps_the_vote(human, clock):
    away(human)
    request = approve(human, ask(human, "finance", quorum=2), "sam")
    away(human, until="9 days")
    clock.advance(3 * DAY)
    settle(human)
    assert approve(human, request, "ben").status == "approved"


@pytest.mark.one_database
def test_leaving_the_group_takes_the_seat_from_the_stand_in(human):
    away(human)
    request = approve(human, ask(human, "finance", quorum=2), "sam")
    human.remove_person("ana", group="finance")
    after = human.get(request.id)
    assert (after.approvers, after.approved_by) == (("ben", "cy"), ())


@pytest.mark.one_database
def test_a_stand_in_does_not_hide_a_shortfall(human):
    away(human)
    request = ask(human, ["ana", "ben"], quorum=2)
    assert request.id in operator(human).directory.remove_and_report("ben", None).requests


def with_an_edit_by_sam(human, **options):
    submission = build_submission("Go?", REFUND | {"to": "finance"} | options)
    request = operator(human).submit(replace(submission, checks_edits=True))
    return approve(human, request, "sam", args={"amount": 5})


@pytest.mark.one_database
@pytest.mark.parametrize("is_back", [False, True])
def test_an_edit_that_the_agent_checks(human, is_back):
    away(human)
    request = with_an_edit_by_sam(human)
    if is_back:
        human.end_absence("ana")
    checked = CheckedEdit(request_id=request.id, revision=1, edit=request.edit, args={"amount": 5})
    settled = operator(human).settle_edit(checked)
    assert (settled.status, settled.revision) == (("pending", 1) if is_back else ("approved", 2))
    assert is_back or settled.decision.stand_ins == SAM_FOR_ANA


@pytest.mark.one_database
def test_dropping_an_edit_does_not_approve_on_a_leavers_vote(human):
    away(human)
    request = approve(human, with_an_edit_by_sam(human), "ana")
    human.remove_person("ana")
    assert human.get(request.id).status == "pending"


@pytest.mark.one_database
@pytest.mark.parametrize("is_ruled", [False, True])
@pytest.mark.parametrize(("to", "stand_ins"), [("ana", ()), ("ben", SAM_FOR_ANA)])
def test_escalation(human, clock, is_ruled, to, stand_ins):
    """It brings in the absent person with their stand-in, or the stand-in in their own right."""
    options = {"to": to, "escalate_after": 600, "escalate_to": "sam" if to == "ana" else "ana"}
    if is_ruled:
        apply(human, {"name": "all", "then": "ask", "stand_ins": True} | options)
    away(human)
    request = ask(human, **options)
    clock.advance(601)
    settle(human)
    assert approve(human, request, "sam").decision.stand_ins == stand_ins


@pytest.mark.one_database
def test_cards_and_reminders(make_human, clock):
    channel = Inbox("ana", "ben", "sam", "tom")
    human = make_human(channel)
    for person, stand_in in (("ana", "sam"), ("ben", "tom")):
        human.add_person(person), human.add_person(stand_in)
        human.set_absence(person, stand_in=stand_in, until="2 days")
    request = ask(human, ["ana", "ben"], quorum=2, remind_every=3600)
    settle(human)
    assert "sam stands in for ana" in channel.got("sam")[0].text
    assert "tom stands in for ben" in channel.got("tom")[0].text
    approve(human, request, "tom")
    clock.advance(3601)
    eventually(lambda: channel.got("sam", "reminder"))
    settle(human)
    assert not any(channel.got(one, "reminder") for one in ("ana", "ben", "tom"))
    assert "1 of 2 approved (tom (for ben))" in channel.drawn("ana")[-1].text
    human.end_absence("ana")
    settle(human)
    assert channel.drawn("sam")[-1].why_closed == "You are no longer asked about this here."


@pytest.mark.parametrize(
    ("absent", "stand_in", "owner", "left"),
    [
        ("x@example.com", "sam", "lead", [("lead", "sam")]),
        ("ana", "x@example.com", "lead", [("ana", "lead")]),
        ("lead", "x@example.com", "lead", []),
    ],
)
def test_merging_keeps_the_absence_and_one_vote(human, absent, stand_in, owner, left):
    human.add_person("x@example.com")
    away(human, absent, stand_in)
    request = approve(human, ask(human, [absent, "ben"], quorum=2), stand_in)
    human.add_person(owner, email="x@example.com")
    assert [(a.person, a.stand_in) for a in operator(human).directory.absences()] == left
    after = human.get(request.id)
    assert ([(s.absent, s.person) for s in after.stand_ins], after.status) == (left, "pending")
    assert len(approve(human, request, "ben").decision.by) == 2


@pytest.mark.parametrize("erased", ["zelda", "quentin"])
def test_erasure_leaves_neither_name(human, erased):
    human.add_person("zelda"), human.add_person("quentin")
    away(human, "zelda", "quentin")
    approve(human, ask(human, "zelda"), "quentin")
    approve(human, ask(human, ["zelda", "ana"], quorum=2), "quentin")
    operator(human).directory.erase_person(erased)

    def dump(tx):
        return str([tx.execute(select(one)).all() for one in tables.metadata.sorted_tables])

    assert erased not in store_of(human).read(dump)
    with pytest.raises(NotFound):
        human.end_absence(erased)


@pytest.mark.parametrize("is_away_first", [False, True])
@pytest.mark.one_database
def test_a_held_message_goes_to_no_stand_in(human, make_human, is_away_first):
    human.add_person("ana", groups="default")
    human.allow_senders([])
    if is_away_first:
        away(human)
    make_human(name="shop").send("agent", "Hello")
    away(human)
    [held] = human.list()
    assert (held.title, held.approvers) == ("Held message", ("ana", "operator"))
    with pytest.raises(NotAllowed):
        human.decide(held.id, "respond", by="sam", value="Always allow")
    assert human.submit("Which?", options=["a", "b"]).stand_ins == SAM_FOR_ANA


@pytest.mark.one_database
def test_a_request_that_is_overdue_at_the_end_is_closed_to_the_stand_in_too(human, clock):
    away(human)
    request = human.submit("Go?", to="ana", expires_in=60)
    store_of(human).write(lambda tx: tx.execute(tables.outbox.delete()))  # as in an outage
    clock.advance(61)
    human.end_absence("ana")
    assert [may_read(human, request, one) for one in ("ana", "sam")] == [True, False]


def test_a_restore_ends_all_absences_before_it_counts_any_vote(human, clock):
    for person in ("cy", "dee", "eve"):
        human.add_person(person)
    away(human, "ana", "sam", "1 day"), away(human, "cy", "eve", "5 days")
    options = REFUND | {"to": ["ana", "cy", "dee"], "quorum": 2, "expires_in": 30 * DAY}
    submission = replace(build_submission("Refund?", options), checks_edits=True)
    request = approve(human, human._core.backend().submit(submission), "eve")
    approve(human, request, "sam", args={"amount": 1})
    assert approve(human, request, "dee").status == "pending"  # the edit is being checked
    store_of(human).write(lambda tx: tx.execute(tables.outbox.delete()))  # the timer is late
    clock._offset = 2 * DAY
    store_of(human).write(end_after_restore, directory=True)
    after = human.get(request.id)
    assert (after.status, after.approved_by) == ("pending", ("dee",))
