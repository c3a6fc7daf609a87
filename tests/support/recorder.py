"""A channel that records, a look into the database, and scripts in processes of their own."""

import threading
from collections import defaultdict

from sqlalchemy import func, select

from sayso._service.requests.timers import fire_timer
from sayso._store import outbox, tables
from sayso._store.admin import audit
from sayso.channels import Channel
from tests.support.waiting import eventually


class Inbox(Channel):
    """Each person's address is their id. `trouble[person]` is called before a send to them."""

    name = "inbox"

    def __init__(self, *people):
        self.people = people
        self.trouble = {}
        self.attempts = defaultdict(int)
        self._views = []
        self._lock = threading.Lock()

    def open(self, host):
        for person in self.people:
            host.transact(lambda tx, person=person: tx.enrol(person, person, ()))

    def show(self, view, host):
        with self._lock:
            self.attempts[view.card.address] += 1
        if trouble := self.trouble.get(view.card.address):
            trouble()
        self._views.append(view)
        return view.card.id

    def got(self, person, role="request"):
        """The messages that were sent, without later changes to them."""
        return [view for view in self.drawn(person, role) if view.card.ref is None]

    def drawn(self, person, role="request"):
        return [v for v in list(self._views) if (v.card.address, v.card.role) == (person, role)]


def store_of(human):
    return human._core.backend().store


def trail(human, request):
    return store_of(human).read(lambda tx: audit.of_request(tx, request.id))


def events(human, request):
    return [event.event for event in trail(human, request)]


def jobs(human):
    return store_of(human).read(lambda tx: tx.execute(select(tables.outbox)).all())


def settle(human):
    """Wait until nothing in the outbox is due."""

    def due(tx):
        return tx.execute(select(func.count()).where(tables.outbox.c.due_at <= tx.now)).scalar()

    eventually(lambda: not store_of(human).read(due))


def timers(human):
    return sorted(job.kind for job in jobs(human) if job.queue == outbox.TIMERS)


def pick_up_timer(human, kind):
    """As a worker that has found it due. Returns a function that fires it."""
    [job] = [outbox.Job(*job) for job in jobs(human) if job.kind == kind]
    engine = human._core.backend()
    return lambda: engine.store.write(lambda tx: fire_timer(tx, engine.context, job))


def finished(process):
    """Its output, once it has ended well."""
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return out


def release_together(processes):
    """Each prints a line when it is ready, then reads one."""
    for process in processes:
        assert process.stdout.readline(), process.stderr.read()
    for process in processes:
        process.stdin.write("\n")
        process.stdin.flush()
