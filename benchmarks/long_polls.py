"""Many agents wait at once, each for a request of its own, and all are then answered."""

import asyncio
import resource
import time
from collections.abc import Callable
from pathlib import Path

import psycopg

from benchmarks.api import SaysoApi
from benchmarks.load import Load
from benchmarks.report import Row
from benchmarks.servers import Server, cpu_share, sayso_server
from tests.support.postgres import Postgres

_FEW_CONNECTIONS = 20
_PROMPT_SECONDS = 2  # a poll whose wake-up was lost returns too, but only at its next look


def run(scratch: Path, quick: bool) -> list[Row]:
    count = 40 if quick else 2_000
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with sayso_server(scratch / "sqlite") as server:
        on_sqlite = asyncio.run(_hold("SQLite", server, count, lambda: _open_logs(server)))
    with (
        Postgres.started(fsync="on") as postgres,
        postgres.database("bench") as url,
        sayso_server(scratch / "postgres", url) as server,
    ):
        return [on_sqlite, asyncio.run(_hold("PostgreSQL", server, count, lambda: _sessions(url)))]


async def _hold(database: str, server: Server, count: int, connections: Callable[[], int]) -> Row:
    load, ids, delays, polls = Load(), [], [], {}

    async def ask() -> None:
        ids.append(await api.create())

    async def answer() -> None:
        request_id, sent = ids.pop(), time.perf_counter()
        await api.approve(request_id)
        await polls[request_id]
        delays.append(time.perf_counter() - sent)

    async with SaysoApi(server) as api:
        await load.rate(count, ask)
        polls = {one: asyncio.create_task(api.await_approval(one)) for one in ids}
        await _until_at_rest(server)
        held = sum(not poll.done() for poll in polls.values())
        sockets, in_use = len(server.process.net_connections()), connections()
        await load.rate(len(ids), answer)
    return Row(
        f"{count:,} long polls held at once, {database}",
        f"{len(delays):,} woken, the slowest {max(delays) * 1000:.0f} ms after its answer was "
        f"sent; {in_use} database connections",
        target="all woken, no connection for each",
        met=len(delays) == held == count <= sockets
        and max(delays) < _PROMPT_SECONDS
        and in_use <= _FEW_CONNECTIONS,
    )


async def _until_at_rest(server: Server) -> None:
    """Each poll has been read once by then, and waits."""
    for _ in range(30):
        if await asyncio.to_thread(cpu_share, server.process, 1) < 0.1:
            return


def _open_logs(server: Server) -> int:
    """Each SQLite connection has the write-ahead log open once."""
    return sum(file.path.endswith("-wal") for file in server.process.open_files())


def _sessions(url: str) -> int:
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    query = f"SELECT count(*) FROM pg_stat_activity WHERE {others}"
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchone()[0]
