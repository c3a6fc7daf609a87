import threading

import pytest
from sqlalchemy import select, update

from sayso._service.delivery import dispatcher
from sayso._service.delivery import jobs as delivery_jobs
from sayso._store import outbox, tables
from sayso._store.db.coordination import Lease
from sayso.channels import SendFailed
from tests.support import recorder, two_people
from tests.support.outbox import close_at_once
from tests.support.recorder import Inbox, events, settle, store_of
from tests.support.waiting import eventually

HOUR = 3600

human, inbox = two_people.human, two_people.inbox


@pytest.fixture(autouse=True)
def slow_retries(monkeypatch):
    """So that a retry happens only when the test moves the clock."""
    monkeypatch.setattr(delivery_jobs, "_FIRST_DELAY", HOUR)
    monkeypatch.setattr(delivery_jobs, "_LONGEST_DELAY", 4 * HOUR)


def failing(error):
    def fail():
        raise error

    return fail


def deliveries(human, request):
    return {d.person: (d.status, d.error) for d in human.get(request.id).deliveries}


def test_retries_back_off_up_to_a_limit_and_end_in_one_message(human, inbox, clock, caplog):
    inbox.trouble["ana"] = failing(SendFailed("Down."))
    request = human.submit("Deploy?", to="ana", expires_in=None)
    for attempts, hours in enumerate([1, 2, 4, 4], 1):
        settle(human)
        [job] = recorder.jobs(human)
        assert job.attempts == inbox.attempts["ana"] == attempts
        wait = job.due_at - store_of(human).read(lambda tx: tx.now)
        assert 0.7 * hours < wait / HOUR <= hours
        assert deliveries(human, request) == {"ana": ("pending", "Down.")}
        if attempts == 4:
            inbox.trouble.clear()
        clock.advance(hours * HOUR)
    settle(human)
    assert len(inbox.got("ana")) == 1
    assert deliveries(human, request) == {"ana": ("sent", None)}
    assert recorder.jobs(human) == []
    assert caplog.text.count("Will retry sending") == 1


def test_a_permanent_failure_is_recorded_and_holds_up_no_other(human, inbox, clock, caplog):
    inbox.trouble["ana"] = failing(SendFailed("Blocked.", permanent=True))
    request = human.submit("Deploy?", to=["ana", "ben"])
    settle(human)
    clock.advance(24 * HOUR)
    settle(human)
    assert inbox.attempts["ana"] == 1
    assert deliveries(human, request) == {"ana": ("failed", "Blocked."), "ben": ("sent", None)}
    assert "delivery_failed" in events(human, request)
    assert f"Gave up sending for request {request.id}: Blocked." in caplog.text
    alone = human.submit("Deploy?", to="ana")
    settle(human)
    assert not human.get(alone.id).reachable


def test_a_recipient_that_hangs_holds_up_no_other_and_keeps_its_order(human, inbox):
    released = threading.Event()
    inbox.trouble["ana"] = released.wait
    try:
        ids = [human.submit(f"Deploy {n}?", to=["ana", "ben"]).id for n in range(12)]
        eventually(lambda: len(inbox.got("ben")) == 12)
        assert inbox.got("ana") == []
    finally:
        released.set()
    settle(human)
    assert [view.request.id for view in inbox.got("ana")] == ids


def test_timers_fire_while_every_sender_hangs(make_human, clock, monkeypatch):
    monkeypatch.setattr(dispatcher, "_CATCH_UP_SECONDS", 0)
    inbox, released = Inbox(*(f"person{n}" for n in range(20))), threading.Event()
    inbox.trouble = dict.fromkeys(inbox.people, released.wait)
    human = make_human(inbox)
    try:
        request = human.submit("Deploy?", to=inbox.people, escalate_after=HOUR, escalate_to="boss")
        eventually(lambda: inbox.attempts)
        clock.advance(HOUR)
        eventually(lambda: "boss" in human.get(request.id).approvers)
    finally:
        released.set()


def test_a_rate_limit_rests_that_recipient_alone(human, inbox, monkeypatch):
    close_at_once(monkeypatch)
    inbox.trouble["ana"] = failing(SendFailed("Too fast.", retry_after=HOUR))
    for number in range(3):
        human.submit(f"Deploy {number}?", to=["ana", "ben"])
    rested = select(tables.leases).where(tables.leases.c.token == "")
    eventually(lambda: store_of(human).read(lambda tx: tx.execute(rested).first()))
    eventually(lambda: len(inbox.got("ben")) == 3)
    assert inbox.attempts["ana"] == 1
    inbox.trouble.clear()
    store_of(human).write(
        lambda tx: (tx.execute(update(tables.leases).values(expires_at=0)), tx.wake("outbox"))
    )
    settle(human)
    assert [view.request.question for view in inbox.got("ana")] == [
        f"Deploy {number}?" for number in range(3)
    ]


def test_a_restart_retries_at_once(human, inbox, make_human):
    inbox.trouble["ana"] = failing(SendFailed("Down."))
    request = human.submit("Deploy?", to="ana", key="k")
    settle(human)
    human.close()
    make_human(mended := Inbox()).submit("Deploy?", to="ana", key="k")
    assert eventually(lambda: mended.got("ana"))[0].request.id == request.id


def test_a_request_decided_before_it_was_sent_is_not_sent(human, inbox, clock):
    inbox.trouble["ana"] = failing(SendFailed("Down."))
    request = human.submit("Deploy?", to="ana")
    settle(human)
    human.cancel(request.id)
    settle(human)
    inbox.trouble.clear()
    clock.advance(HOUR)
    settle(human)
    assert inbox.got("ana") == []
    assert recorder.jobs(human) == []


def test_processes_that_share_a_channel_send_each_card_once(human, inbox, make_human):
    others = [make_human(inbox) for _ in range(2)]
    ids = [client.submit("Deploy?", to=["ana", "ben"]).id for client in [human, *others] * 4]
    settle(human)
    for person in inbox.people:
        assert [view.request.id for view in inbox.got(person)] == ids


def test_taken_lanes_keep_no_free_one_off_the_list(human):
    def queue(tx):
        for lane in "abcd":
            outbox.add(tx, "send", "nobody's", lane, delay=ord(lane) - 200)

    store_of(human).write(queue)
    for lane in "abc":
        assert human._core.backend().lease(outbox.lease_name(f"lane:{lane}")).acquire()
    due = store_of(human).read(lambda tx: outbox.due_lanes(tx, ["nobody's"], 2))
    assert [(lane, wait > 0) for lane, wait in due] == [("lane:d", False), ("lane:a", True)]


def test_a_lanes_last_job_releases_its_lease_in_the_same_commit(human, inbox, monkeypatch):
    lanes, release = [], Lease.release

    def note(lease, *topics, pause=0):
        if lease.held:
            lanes.append(lease.name)
        release(lease, *topics, pause=pause)

    monkeypatch.setattr(Lease, "release", note)
    human.submit("Deploy?", to="ana")
    settle(human)
    eventually(lambda: not store_of(human).read(lambda tx: tx.column(select(tables.leases))))
    assert len(inbox.got("ana")) == 1
    assert lanes == []
