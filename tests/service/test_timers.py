from tests.support import two_people
from tests.support.recorder import events, jobs, pick_up_timer, settle, timers
from tests.support.waiting import eventually

HOUR = 3600
ALL_TIMERS = {
    "to": "ana",
    "remind_every": HOUR,
    "escalate_after": 1.5 * HOUR,
    "escalate_to": "ben",
    "expires_in": 100 * HOUR,
}

human, inbox = two_people.human, two_people.inbox


def test_a_timer_fires_on_real_time_with_nobody_looking(human):
    request = human.submit("Deploy?", expires_in=0.05)
    eventually(lambda: events(human, request) == ["requested", "expired"])


def test_each_fires_once_however_many_processes_run(human, inbox, make_human, clock):
    for _ in range(2):
        make_human(inbox).list()
    request = human.submit("Deploy?", **ALL_TIMERS)
    settle(human)
    for hours in (1, 0.5, 99):
        clock.advance(hours * HOUR)
        settle(human)
    expected = ["requested", "delivered", "reminded", "escalated", "delivered", "expired"]
    assert events(human, request) == expected
    assert [len(inbox.got("ana", "reminder")), len(inbox.got("ben"))] == [1, 1]
    assert {inbox.drawn(person)[-1].request.status for person in inbox.people} == {"expired"}
    assert jobs(human) == []


def test_a_timer_that_two_processes_picked_up_has_one_effect(human):
    request = human.submit("Deploy?", **ALL_TIMERS)
    fire = pick_up_timer(human, "escalate")
    for _ in range(2):
        fire()
    assert events(human, request).count("escalated") == 1


def test_a_long_outage_ends_in_one_reminder(human, inbox, make_human, clock):
    request = human.submit("Deploy?", **ALL_TIMERS)
    settle(human)
    human.close()
    clock.advance(50 * HOUR)
    restarted = make_human(inbox)
    settle(restarted)
    assert len(inbox.got("ana", "reminder")) == 1
    assert restarted.get(request.id).approvers == ("ana", "ben")
    clock.advance(HOUR)
    settle(restarted)
    assert len(inbox.got("ana", "reminder")) == 2


def test_an_outage_past_the_deadline_ends_in_expiry_alone(human, inbox, make_human, clock):
    request = human.submit("Deploy?", **ALL_TIMERS)
    settle(human)
    human.close()
    clock.advance(101 * HOUR)
    settle(restarted := make_human(inbox))
    assert events(restarted, request) == ["requested", "delivered", "expired"]


def test_reminders_do_not_pile_up_while_nobody_can_send_them(human, inbox, make_human, clock):
    human.submit("Deploy?", to="ana", remind_every=HOUR)
    settle(human)
    human.close()
    without_channel = make_human()
    for _ in range(3):
        [before] = [job.id for job in jobs(without_channel) if job.kind == "remind"]
        clock.advance(HOUR)
        eventually(lambda before=before: before not in [job.id for job in jobs(without_channel)])
    settle(make_human(inbox))
    assert len(inbox.got("ana", "reminder")) == 1


def test_a_decision_ends_the_timers(human):
    request = human.submit("Deploy?", **ALL_TIMERS)
    assert timers(human) == ["escalate", "expire", "remind"]
    human.decide(request.id, "approve", by="ana")
    assert timers(human) == []
