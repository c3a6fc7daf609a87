"""What the matrix prints."""

from collections import Counter

from tests.chaos.cases import FAULTS
from tests.chaos.verdict import VIOLATIONS


def table(results):
    rows = [["Fault", "Cases", "Hit", *map(str.title, VIOLATIONS), "OutcomeUnknown"]]
    for fault, title in FAULTS.items():
        if some := [result for result in results if result.case.fault == fault]:
            rows.append(_row(title, some))
    return _aligned([*rows, _row("All", results)])


def _row(title, results):
    broken = Counter(name for result in results for name in dict(result.violations))
    return [
        title,
        len(results),
        sum(result.was_hit for result in results),
        *(broken[name] for name in VIOLATIONS),
        sum(result.was_unknown for result in results),
    ]


def kill_points(results):
    """Where agents were killed, by graph and by the kind of point."""
    struck = Counter(
        (result.case.setup.shape, event["kind"])
        for result in results
        if result.case.fault == "kill"
        for event in result.seen("struck")
    )
    shapes, kinds = (sorted({key[part] for key in struck}) for part in (0, 1))
    rows = [[shape, *(struck[shape, kind] for kind in kinds)] for shape in shapes]
    return _aligned([["Agent killed at", *kinds], *rows]) if rows else ""


def repeats(results):
    """What is allowed to happen more than once, and did."""

    def cases(event):
        return sum(max(result.count(event).values(), default=0) > 1 for result in results)

    overtaken = sum(bool(result.seen("thawed", is_overtaken=True)) for result in results)
    refused = sum(len(result.seen("refused")) for result in results)
    return (
        f"Frozen workers that another had overtaken: {overtaken}\n"
        f"Telegram calls that failed: {refused}\n"
        f"Cases in which a question was sent to Telegram twice: {cases('shown')}"
    )


def violations(result):
    return "\n".join([str(result.case), *(f"  {name}: {text}" for name, text in result.violations)])


def story(result):
    lines = []
    for event in result.events:
        at, role, pid, name = (event[key] for key in ("at", "role", "pid", "event"))
        facts = [str(v) for key, v in event.items() if key not in ("at", "role", "pid", "event")]
        lines.append(f"{at:7.3f} {role} {pid}: {name} {' '.join(facts)}")
    return "\n".join(lines)


def _aligned(rows):
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, map(str, row[1:]), widths[1:])])
        for row in rows
    )
