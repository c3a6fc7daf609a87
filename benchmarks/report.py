"""What a benchmark returns, and how it is printed."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    measure: str
    ours: str
    peer: str = ""
    target: str = ""
    met: bool | None = None  # None where there is no target


HEADING = "| Measure | Sayso | Peer | Target | Met |\n|---|---|---|---|---|"
_VERDICTS = {True: "yes", False: "NO", None: ""}


def lines(rows: Iterable[Row]) -> str:
    return "\n".join(
        f"| {row.measure} | {row.ours} | {row.peer} | {row.target} | {_VERDICTS[row.met]} |"
        for row in rows
    )
