"""Round trips on PostgreSQL, beside release 0.1.0. The two take turns on one database server."""

import asyncio
from pathlib import Path
from statistics import median

from benchmarks.api import SaysoApi
from benchmarks.load import CLIENTS, Load
from benchmarks.report import Row
from benchmarks.servers import Server, released_server, sayso_server
from tests.support.postgres import Postgres

_TARGET = 2.5


def run(scratch: Path, quick: bool) -> list[Row]:
    rounds, turns = (1, CLIENTS) if quick else (5, 600)
    load = Load()
    with (
        Postgres.started(fsync="on") as postgres,
        postgres.database("today") as todays_url,
        postgres.database("released") as released_url,
        sayso_server(scratch / "today", todays_url) as today,
        released_server(scratch / "released", released_url) as released,
    ):
        rates = asyncio.run(_rates(load, today, released, rounds, turns))
    ours, theirs = map(median, zip(*rates, strict=True))
    ratios = [new / old for new, old in rates]
    ratio, spread = median(ratios), f"{min(ratios):.1f} to {max(ratios):.1f}"
    return [
        Row(
            "PostgreSQL round trips a second, beside 0.1.0",
            f"{ours:,.0f} against {theirs:,.0f}: {ratio:.1f} times ({spread}), "
            f"{load.errors} errors",
            target=f"{_TARGET} times",
            met=ratio >= _TARGET and not load.errors,
        )
    ]


async def _rates(
    load: Load, today: Server, released: Server, rounds: int, turns: int
) -> list[list[float]]:
    async with SaysoApi(today) as new, SaysoApi(released) as old:
        rates = [
            [await load.rate(turns, api.round_trip) for api in (new, old)]
            for _ in range(1 + rounds)
        ]
    return rates[1:]  # the first round opens connections and prepares statements
