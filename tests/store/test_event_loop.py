"""`Store.run`: how the server's event loop reads and writes."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from unittest.mock import patch

import pytest
from sqlalchemy import bindparam, select, update

from sayso import NotAllowed, NotFound, StorageError
from sayso._domain.forms.validation import CheckNeeded, check_results
from sayso._store import kv, open_store
from sayso._store.db import sqlite
from sayso._store.db.database import Precondition, Prepared
from sayso._store.db.sqlite import locked
from sayso._store.db.sqlite_jobs import LARGEST_GROUP
from sayso._store.tables import notes
from tests.support.server import run_on_own_loop
from tests.support.waiting import eventually

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def count_up(store, name):
    def work(tx):
        kv.put(tx, name, (kv.get(tx, name) or 0) + 1)

    store.write(work)
    return store.read(lambda tx: kv.get(tx, name))


@pytest.fixture(params=["own loop", "application's loop"])
def run(request):
    return run_on_own_loop if request.param == "own loop" else asyncio.run


@pytest.mark.parametrize("writes", [False, True])
def test_a_write_happens_once_and_is_stored_before_its_result_is_out(make_store, run, writes):
    store, other = make_store(), make_store()

    async def one(name):
        seen = await store.run(lambda: count_up(store, name), writes=writes)
        return seen, other.read(lambda tx: kv.get(tx, name))

    async def many():
        return await asyncio.gather(*(one(f"count {number}") for number in range(20)))

    assert run(many()) == [(1, 1)] * 20


def test_a_failure_undoes_only_the_write_that_it_is_in(store, run):
    def failing(tx):
        kv.put(tx, "second", 1)
        raise ValueError

    def function():
        count_up(store, "first")
        store.write(failing)

    with pytest.raises(ValueError):
        run(store.run(function, writes=True))
    assert store.read(lambda tx: [kv.get(tx, "first"), kv.get(tx, "second")]) == [1, None]


def test_in_a_burst_from_two_loops_each_caller_gets_its_own_outcome(store, run):
    def work(name):
        count_up(store, name)
        if name.endswith("7"):
            raise LookupError(name)
        return name

    async def burst(names):
        calls = (store.run(lambda name=name: work(name), writes=True) for name in names)
        return await asyncio.gather(*calls, return_exceptions=True)

    names = [[f"{loop} {number}" for number in range(2 * LARGEST_GROUP + 1)] for loop in "ab"]
    with ThreadPoolExecutor(2) as threads:
        outcomes = list(threads.map(lambda some: run(burst(some)), names))
    for name, outcome in zip(chain(*names), chain(*outcomes), strict=True):
        assert (str(outcome), isinstance(outcome, LookupError)) == (name, name.endswith("7"))
        assert store.read(lambda tx, name=name: kv.get(tx, name)) == 1


def test_a_caller_that_gives_up_harms_neither_its_write_nor_the_next(store):
    began, go_on = threading.Event(), threading.Event()

    def slow():
        began.set()
        go_on.wait(30)
        return count_up(store, "count")

    async def give_up():
        task = asyncio.create_task(store.run(slow, writes=True))
        await asyncio.to_thread(began.wait, 30)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(give_up())
    go_on.set()
    eventually(lambda: store.read(lambda tx: kv.get(tx, "count")))
    assert count_up(store, "count") == 2


def test_on_its_own_loop_a_write_takes_no_thread_and_outlives_a_cancel(store):
    threads = []

    def function():
        threads.append(threading.current_thread())
        return count_up(store, "count")

    async def give_up():
        task = asyncio.create_task(store.run(function, writes=True))
        while not threads:
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.to_thread(eventually, lambda: store.read(lambda tx: kv.get(tx, "count")))
        return await store.run(function, writes=True)

    assert run_on_own_loop(give_up()) == 2
    assert threads[0] is threading.current_thread()


def test_a_slow_check_does_not_run_on_the_loop_and_no_write_is_repeated(store, run):
    threads = []

    def checked(tx):
        if "key" not in check_results.get():
            raise CheckNeeded("key", lambda: threads.append(threading.current_thread()))

    def check_first():
        store.write(checked)
        return count_up(store, "after")

    def check_last():
        count_up(store, "before")
        store.write(checked)

    assert run(store.run(check_first, writes=True)) == 1
    assert len(threads) == 1 and threads[0] is not threading.current_thread()
    run(store.run(check_last, writes=True))
    assert store.read(lambda tx: kv.get(tx, "before")) == 1


@on_sqlite
def test_once_the_loops_time_is_up_the_writer_runs_the_rest(store, monkeypatch):
    def function():
        return count_up(store, "count"), threading.current_thread().name

    async def three():
        return await asyncio.gather(*(store.run(function, writes=True) for _ in range(3)))

    monkeypatch.setattr(sqlite, "_LOOP_SECONDS", -1)
    here = threading.current_thread().name
    assert run_on_own_loop(three()) == [(1, here), (2, "sayso-writer"), (3, "sayso-writer")]


def test_a_loop_and_threads_that_write_at_once_lose_nothing(store, run):
    def add_one(tx):
        tx.first(notes, notes.c.key == "count", lock=True)
        kv.put(tx, "count", kv.get(tx, "count") + 1)

    async def caller():
        for _ in range(10):
            await store.run(lambda: store.write(add_one), writes=True)

    async def callers():
        await asyncio.gather(*(caller() for _ in range(20)))

    count_up(store, "count")
    with ThreadPoolExecutor(10) as threads:
        others = [threads.submit(store.write, add_one) for _ in range(100)]
        run(callers())
    assert [one.result() for one in others] == [None] * 100
    assert store.read(lambda tx: kv.get(tx, "count")) == 301


@on_sqlite
def test_a_write_inside_a_write_is_refused_and_does_not_hang(store, run):
    def nested():
        store.write(lambda tx: count_up(store, "count"))

    with pytest.raises(StorageError, match="cannot start another"):
        run(store.run(nested, writes=True))


@on_sqlite
def test_a_commit_that_fails_confirms_nothing(store, run):
    def breaks_the_commit(tx):
        tx.connection.exec_driver_sql("INSERT INTO children VALUES (1)")

    def with_tables(tx):
        tx.connection.exec_driver_sql("CREATE TABLE parents (id INTEGER PRIMARY KEY)")
        child = "parent REFERENCES parents DEFERRABLE INITIALLY DEFERRED"
        tx.connection.exec_driver_sql(f"CREATE TABLE children ({child})")

    async def both():
        functions = [lambda: count_up(store, "count"), lambda: store.write(breaks_the_commit)]
        calls = (store.run(one, writes=True) for one in functions)
        return await asyncio.gather(*calls, return_exceptions=True)

    store.write(with_tables)
    store._connections.dispose()
    with patch.object(sqlite, "_SETTINGS", "PRAGMA foreign_keys=ON"):
        outcomes = run(both())
    assert [type(one) for one in outcomes] == [StorageError, StorageError]
    assert run(store.run(lambda: count_up(store, "count"), writes=True)) == 1


def test_the_loop_goes_on_while_another_program_is_writing(store, make_store, run):
    """On SQLite, that program does not take Sayso's lock file."""
    count_up(store, "count")

    async def meanwhile():
        with make_store()._connections.borrowed() as other:
            if other.dialect.name == "sqlite":
                other.exec_driver_sql("BEGIN IMMEDIATE")
            other.execute(update(notes).values(value=1))
            write = asyncio.create_task(store.run(lambda: count_up(store, "count"), writes=True))
            await asyncio.sleep(0.05)
            before = await store.run(lambda: store.read(lambda tx: kv.get(tx, "count")))
            assert not write.done()
            other.connection.commit()
        return before, await write

    assert run(meanwhile()) == (1, 2)


def test_a_failed_precondition_undoes_the_write_and_hides_the_read(store, run):
    query = Prepared(select(notes.c.key).where(notes.c.key == bindparam("name")))
    condition = Precondition(query, {"name": "permit"}, lambda: NotAllowed("No permit."))

    def call(function):
        return run(store.run(lambda: condition.during(function)))

    def refused(tx):
        tx.even_if_refused("count", lambda tx: kv.put(tx, "count", 7))
        raise NotFound("Gone.")

    for function in (
        lambda: count_up(store, "count"),
        lambda: store.read(lambda tx: "secret"),
        lambda: store.write(refused),
    ):
        with pytest.raises(NotAllowed):
            call(function)
    count_up(store, "permit")
    assert call(lambda: count_up(store, "count")) == 1


def test_the_loop_goes_on_while_another_process_holds_the_file(tmp_path, run):
    store = open_store(f"sqlite:///{tmp_path}/sayso.db", None)

    async def meanwhile():
        with locked(f"{store.description}.lock", 30):
            write = asyncio.create_task(store.run(lambda: count_up(store, "count")))
            await asyncio.sleep(0.05)
            before = await store.run(lambda: store.read(lambda tx: kv.get(tx, "count")))
            assert not write.done()
        return before, await write

    assert run(meanwhile()) == (None, 1)
    store.close()
    with pytest.raises(StorageError, match="closed"):
        run(store.run(lambda: count_up(store, "count")))


def test_a_lock_that_is_never_released_is_named(tmp_path):
    path = str(tmp_path / "sayso.db.lock")
    with locked(path, 1), pytest.raises(TimeoutError, match="another process"), locked(path, 0.01):
        pass
