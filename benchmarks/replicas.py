"""One server and two on PostgreSQL. With two, an agent waits on one, and the other is answered."""

import asyncio
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from statistics import median

from benchmarks.api import SaysoApi
from benchmarks.load import CLIENTS, Load
from benchmarks.report import Row
from benchmarks.servers import Server, sayso_server
from tests.support.postgres import Postgres


def run(scratch: Path, quick: bool) -> list[Row]:
    rounds, turns = (1, 2 * CLIENTS) if quick else (3, 600)
    rows = []
    with Postgres.started(fsync="on") as postgres:
        for count, name in ((1, "one replica"), (2, "two replicas")):
            with postgres.database(f"bench{count}") as url, ExitStack() as running:
                servers = [
                    running.enter_context(sayso_server(scratch / f"{count}-{number}", url))
                    for number in range(count)
                ]
                rows.append(Row(f"PostgreSQL, {name}", asyncio.run(_load(servers, rounds, turns))))
    return rows


async def _load(servers: list[Server], rounds: int, turns: int) -> str:
    load, creates, trips, wakes = Load(), [], [], []
    async with AsyncExitStack() as opened:
        apis = [await opened.enter_async_context(SaysoApi(server)) for server in servers]
        round_trips = [api.round_trip for api in apis]
        await load.rate(2 * CLIENTS, *round_trips)  # opens connections, fills caches
        for _ in range(rounds):
            creates.append(await load.rate(3 * turns, *(api.create for api in apis)))
            trips.append(await load.rate(turns, *round_trips))
            wakes += await load.wake_times(2 * CLIENTS, apis[0], apis[-1])
    return (
        f"{median(creates):,.0f} creates and {median(trips):,.0f} round trips a second, "
        f"{median(wakes):.1f} ms to the agent, {load.errors} errors"
    )
