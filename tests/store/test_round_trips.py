"""What PostgreSQL is sent together, and that sending it together changes no result."""

import asyncio
import json
import signal
import threading
from contextlib import closing
from decimal import Decimal
from functools import partial
from importlib.util import module_from_spec

import psycopg
import pytest
from psycopg.types.json import set_json_loads
from sqlalchemy import bindparam, func, select, text, update

from benchmarks.servers import sayso_server
from benchmarks.statements import Count, Wire, count_calls
from sayso import AlreadyDecided, KeyConflict, StorageError
from sayso._service.requests import lifecycle
from sayso._store import kv, open_store
from sayso._store.admin import audit
from sayso._store.db import pipeline
from sayso._store.db.database import Prepared, given
from sayso._store.tables import notes, requests
from tests.support.recorder import Inbox, events, store_of
from tests.support.waiting import eventually, in_background

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)

IS_NOTE = notes.c.key == bindparam("name")
ADD = Prepared(notes.insert().inline().values(given(notes, "key", "value")))
CHANGE = Prepared(update(notes).where(IS_NOTE).values(given(notes, "value")))
LOCK = Prepared(select(notes.c.key).where(IS_NOTE).with_for_update())
WHOLE = Prepared(select(notes, notes.c.value.is_(None).label("is_empty")).where(IS_NOTE))
HANG_UP = Prepared(select(func.pg_terminate_backend(func.pg_backend_pid())))


def someone_waits(store):
    query = text(
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE wait_event_type = 'Lock' AND datname = current_database()"
    )
    return store.read(lambda tx: tx.execute(query).scalar())


def behind(store, holder, waiter):
    """The outcome of `waiter`, which has to wait for a lock of the transaction `holder`."""
    holds, may_commit = threading.Event(), threading.Event()

    def hold(tx):
        holder(tx)
        tx.execute(select(1))  # sends what was deferred
        holds.set()
        may_commit.wait(60)

    holding = in_background(store.write, hold)
    try:
        assert holds.wait(60)
        waiting = in_background(waiter)
        eventually(lambda: someone_waits(store))
    finally:
        may_commit.set()
    holding.result(60)
    return waiting.result(60)


@on_postgresql
def test_the_counts_of_a_submit_a_decision_and_a_read(postgres, database_url, tmp_path):
    with Wire(postgres.port) as wire:
        url = wire.url(database_url.rpartition("/")[2])
        with sayso_server(tmp_path / "server", url) as server:
            counts = asyncio.run(count_calls(server, wire))
    assert counts == {"submit": Count(3, 2, 2), "decide": Count(4, 2, 2), "read": Count(1, 0, 1)}


def test_an_expected_read_gives_what_a_plain_one_does(store):
    values = {"a": {"z": 'a\0"\\é😀', "b": [1.0, 10**30]}, "b": None, "c": "$1"}

    def read(tx, expected):
        for name in expected:
            tx.expect(WHOLE, name=name)
        return [tx.rows(WHOLE, name=name) for name in "abcd"]

    for name, value in values.items():
        store.write(partial(kv.put, key=name, value=value, remember_for=1000 / 3))
    many = [*"abcd", *map(str, range(2000))]
    plain, together = (store.read(partial(read, expected=names)) for names in ("", many))
    assert repr(together) == repr(plain)
    assert [row.value for rows in plain for row in rows] == list(values.values())


@on_postgresql
def test_an_expected_read_is_decoded_as_the_connection_is_encoded(database_url):
    def read(tx):
        tx.expect(WHOLE, name="José")
        return [row.key for row in tx.rows(WHOLE, name="José")]

    # A connection to a LATIN1 database has this encoding by default.
    with closing(open_store(f"{database_url}?client_encoding=LATIN1")) as store:
        store.write(lambda tx: kv.put(tx, "José", 1))
        assert store.read(read) == ["José"]


@on_postgresql
def test_the_application_may_give_psycopg_its_own_json_parser(make_human):
    set_json_loads(partial(json.loads, parse_float=Decimal))
    try:
        human = make_human()
        request = human.submit("Deploy?", to="ana")
        assert human.get(request.id) == request
    finally:
        set_json_loads(json.loads)


@on_postgresql
def test_no_process_runs_a_statement_that_another_prepared(database_url):
    """A pooler in transaction mode hands one process's session to another."""

    def in_a_new_process(connection, sql):
        module = module_from_spec(pipeline.__spec__)
        pipeline.__spec__.loader.exec_module(module)
        sender = module.Pipeline(connection)
        sender.send([module.Statement(sql)])
        return sender

    with psycopg.connect(database_url) as one, psycopg.connect(database_url) as other:
        sender = in_a_new_process(one, "SELECT 'mine'")
        in_a_new_process(other, "SELECT 'theirs'")
        sender.driver = other
        with pytest.raises(psycopg.DatabaseError, match="does not exist"):
            sender.send([pipeline.Statement("SELECT 'mine'")])


def test_reads_and_writes_see_the_deferred_writes_before_them(store):
    def work(tx):
        kv.expect(tx, "note")
        seen = [kv.get(tx, "note")]
        tx.defer(ADD, key="note", value=1)
        tx.defer(CHANGE, name="note", value=2)
        seen.append(kv.get(tx, "note"))
        tx.defer(CHANGE, name="note", value=3)
        seen.append(tx.first(notes, notes.c.key == "note").value)
        tx.defer(CHANGE, name="note", value=4)
        return seen

    assert store.write(work) == [None, 2, 3]
    assert store.read(lambda tx: kv.get(tx, "note")) == 4


def test_deferred_events_keep_their_order(store):
    store.write(lambda tx: [audit.record(tx, "counted", number=n) for n in range(450)])
    found = store.read(lambda tx: audit.load(tx, select(audit.audit)))
    assert [event.data["number"] for event in found] == list(range(450))


def test_a_savepoint_undoes_only_the_writes_deferred_inside_it(store):
    def work(tx):
        tx.defer(ADD, key="before", value=1)
        with pytest.raises(ValueError), tx.savepoint():
            tx.defer(ADD, key="inside", value=1)
            raise ValueError
        tx.defer(ADD, key="after", value=1)

    store.write(work)
    assert store.read(lambda tx: sorted(tx.column(select(notes.c.key)))) == ["after", "before"]


def test_a_deferred_write_that_fails_commits_nothing_and_quotes_no_value(store):
    def work(tx):
        audit.record(tx, "first")
        for _ in range(2):
            tx.defer(ADD, key="hunter2", value=1)

    with pytest.raises(StorageError, match=r"(?i)unique") as caught:
        store.write(work)
    assert "hunter2" not in str(caught.value)
    assert store.read(lambda tx: (audit.last_id(tx), kv.get(tx, "hunter2"))) == (0, None)


@on_postgresql
def test_the_first_reads_see_the_change_of_people_that_they_waited_for(store):
    def read(tx):
        kv.expect(tx, "note")
        return kv.get(tx, "note")

    def change(tx):
        tx.lock_directory()
        kv.put(tx, "note", "new")

    assert behind(store, change, lambda: store.write(read)) == "new"


@on_postgresql
@pytest.mark.parametrize("is_read_before", [False, True])
def test_no_read_and_no_time_is_from_before_a_row_lock(store, is_read_before):
    def read(tx):
        kv.expect(tx, "other")
        if is_read_before:
            kv.get(tx, "other")
        tx.rows(LOCK, name="locked")
        return kv.get(tx, "other"), tx.real_now

    def change(tx):
        tx.rows(LOCK, name="locked")
        holds.set()
        eventually(lambda: someone_waits(store))
        kv.put(tx, "other", tx.real_now)

    holds = threading.Event()
    store.write(lambda tx: kv.put(tx, "locked", 1))
    changing = in_background(store.write, change)
    assert holds.wait(60)
    changed_at, now = store.write(read)
    changing.result(60)
    assert changed_at <= now


@on_postgresql
def test_an_answer_sees_the_end_that_it_waited_for(human):
    request = human.submit("Deploy?", to="ana")
    with pytest.raises(AlreadyDecided):
        behind(
            store_of(human),
            lambda tx: lifecycle.cancel(tx, request.id, None, None),
            lambda: human.decide(request.id, "approve", by="ana"),
        )
    assert events(human, request) == ["requested", "cancelled"]


@on_postgresql
@pytest.mark.parametrize("question", ["Deploy?", "Delete?"])
def test_a_key_that_is_taken_meanwhile_is_a_repeat_or_a_conflict(human, question):
    store = store_of(human)
    first = human.submit("Deploy?", to="ana", key="once")
    store.write(lambda tx: tx.update(requests, requests.c.id == first.id, key=None))

    def take_the_key(tx):
        tx.update(requests, requests.c.id == first.id, key="once")

    again = partial(
        behind, store, take_the_key, lambda: human.submit(question, to="ana", key="once")
    )
    if question == "Deploy?":
        assert again().id == first.id
    else:
        with pytest.raises(KeyConflict, match="other content"):
            again()
    assert [request.id for request in human.list()] == [first.id]


@pytest.mark.parametrize("to", [None, "ana", "ANA", "team", ["ana", "ben"]])
def test_a_new_request_is_returned_as_it_is_stored(make_human, monkeypatch, to):
    human = make_human(Inbox("ana", "ben"))
    for person in ("ana", "ben"):
        human.add_person(person, groups=["team", "default"])
    monkeypatch.setattr("sayso._store.outbox.add", lambda *_, **__: None)  # so no card is sent
    request = human.submit("Deploy?", to=to, details={"n": (1, 2.0)}, metadata={"a": [1]})
    assert request.deliveries
    assert request == human.get(request.id)


@on_postgresql
def test_a_write_is_repeated_after_a_lost_connection_unless_it_may_have_committed(store):
    runs = []

    def lose_at_first(tx):
        runs.append("before")
        tx.defer(ADD, key="note", value=1)
        if len(runs) == 1:
            tx.rows(HANG_UP)

    def lose_in_the_commit(tx):
        runs.append("during")
        tx.defer(HANG_UP)

    store.write(lose_at_first)
    with pytest.raises(StorageError):
        store.write(lose_in_the_commit)
    assert runs == ["before", "before", "during"]
    assert store.read(lambda tx: kv.get(tx, "note")) == 1


@on_postgresql
def test_ctrl_c_during_a_wait_for_a_lock_is_no_storage_error(store):
    holds, is_over = threading.Event(), threading.Event()

    def hold_and_interrupt(tx):
        tx.lock_directory()
        holds.set()
        eventually(lambda: someone_waits(store))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        is_over.wait(60)

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    holding = in_background(store.write, hold_and_interrupt)
    try:
        assert holds.wait(60)
        with pytest.raises(KeyboardInterrupt):
            store.write(lambda tx: kv.put(tx, "note", 1))
    finally:
        is_over.set()
        holding.result(60)
        signal.signal(signal.SIGUSR1, before)
    assert store.write(lambda tx: kv.get(tx, "note")) is None


@on_postgresql
def test_a_connection_keeps_only_so_many_prepared_statements(database_url, monkeypatch):
    def work(tx):
        for count in range(1, 12):
            for name in range(count):
                kv.expect(tx, str(name))
            kv.get(tx, "0")
        return tx.execute(text("SELECT count(*) FROM pg_prepared_statements")).scalar()

    monkeypatch.setattr(pipeline, "_MOST_PREPARED", 4)
    store = open_store(database_url)
    try:
        assert 0 < store.write(work) <= 5
    finally:
        store.close()


@on_postgresql
def test_more_than_the_sockets_hold_goes_both_ways(store):
    large = "x" * 8_000_000

    def work(tx):
        tx.defer(ADD, key="note", value=large)
        kv.expect(tx, "note")
        tx.expect(WHOLE, name=large)
        return tx.rows(WHOLE, name="note")[0].value, kv.get(tx, "note")

    assert store.write(work) == (large, large)
