"""A list has every request that it should, in order, whichever indexes it is put together from."""

import itertools
import random

import pytest
from sqlalchemy import insert

from sayso._store import listing, outbox, requests, tables
from sayso._store.admin import overview
from sayso._store.inbox import pages
from tests.support.recorder import store_of

DAY = 86400


def test_pages_agree_with_a_plain_filter(make_human, clock, monkeypatch):
    monkeypatch.setattr(outbox, "set_timer", lambda *_: None)  # so that the overdue stay pending
    agents = {name: make_human(name=name) for name in ("shop", "shop-2")}
    shop, chance, made = agents["shop"], random.Random(1), []
    shop.add_person("ana", groups=["finance"])
    for _ in range(24):
        agent, to = chance.choice([*agents]), chance.choice([["ana", "finance"], ["ben"]])
        status = chance.choice(["pending", "approved", "cancelled", "expired"])
        lifetime = DAY if status == "expired" else None
        request = agents[agent].submit("Deploy?", to=to, expires_in=lifetime)
        if status == "approved":
            shop.decide(request.id, "approve", by=to[0])
        elif status == "cancelled":
            agents[agent].cancel(request.id)
        made.append((request.id, agent, status, to[0]))
    clock.advance(2 * DAY)
    shop.get(next(one[0] for one in made if one[1:3] == ("shop", "expired")))  # this one is stored
    store = store_of(shop)

    def every_page(tx, agent, status, person):
        found = []
        while page := listing.search(tx, agent, status, found[-1] if found else None, 3, person):
            found += [one.id for one in page]
        return found

    statuses = (None, "approved", "expired", "rejected")
    for wanted in itertools.product((None, "shop"), statuses, (None, "ana")):
        expected = [
            request_id
            for request_id, *facts in made
            if all(one in (None, fact) for one, fact in zip(wanted, facts, strict=True))
        ]
        assert store.read(lambda tx, wanted=wanted: every_page(tx, *wanted)) == expected, wanted
    assert store.read(lambda tx: listing.search(tx, None, None, "req_unknown", 3, None)) == []


def test_a_page_is_filled_up_when_a_request_ends_while_it_is_read(human, monkeypatch):
    first, *rest = (human.submit("Deploy?").id for _ in range(4))

    def cancel_then_load(tx, ids):
        tx.update(tables.requests, tables.requests.c.id == first, status="cancelled")
        return requests.get_many(tx, ids)

    monkeypatch.setattr(listing, "get_many", cancel_then_load)
    page = store_of(human).write(lambda tx: listing.search(tx, None, "pending", None, 2, None))
    assert [one.id for one in page] == rest[:2]


def change_after_first_query(tx, table, where, **values):
    """As another process can on PostgreSQL, where each statement sees the latest commits."""

    def execute(statement):
        del tx.execute
        rows = tx.execute(statement).freeze()
        tx.update(table, where, **values)
        return rows()

    tx.execute = execute


def test_a_thread_that_moves_between_the_wanted_statuses_is_listed(store):
    threads = tables.threads
    row = {"agent": "shop", "runner": "graph", "progress": {}, "wakes": 0, "due": False}

    def read(tx):
        for name, status in (("a", "waiting"), ("b", "running"), ("c", "finished")):
            own = {"id": name, "thread_id": name, "status": status, "updated_at": 0}
            tx.execute(insert(threads).values(row | own))
        change_after_first_query(tx, threads, threads.c.id == "a", status="running")
        return overview.thread_page(tx, ["running", "waiting", "waiting"], None)

    assert [one.thread_id for one in store.write(read).items] == ["a", "b"]


@pytest.mark.parametrize("person", [None, "ana"])
def test_an_open_request_whose_risk_is_raised_is_listed(human, person):
    risky, first, second = (human.submit("Go?", to="ana", risk=r).id for r in ("high", None, None))
    table, column = (tables.approvers, "request_id") if person else (tables.requests, "id")

    def read(tx):
        change_after_first_query(tx, table, table.c[column] == first, risk="high")
        return pages.ids(tx, person, True, None, 5)

    assert store_of(human).write(read) == [risky, second, first]
