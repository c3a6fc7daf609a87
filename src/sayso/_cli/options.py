"""Arguments that several commands share."""

from collections.abc import Sequence
from typing import Annotated, Any, get_args

import typer

from sayso._cli.failures import UsageError
from sayso._domain.text import fold

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RequestId = Annotated[str, typer.Argument(metavar="ID", help="As `sayso list` shows it.")]


def names(given: Sequence[str] | None, flag: str) -> list[str]:
    """The values of a flag that can be repeated or take a comma-separated list."""
    found = [name.strip() for value in given or () for name in value.split(",") if name.strip()]
    if given and not found:  # an unset shell variable must not select the default
        raise UsageError(f"{flag} is empty.")
    return found


def statuses(given: Sequence[str] | None, known: Any, default: list[str]) -> list[str]:
    """The values of `--status`, where `all` stands for each in the `Literal` `known`."""
    wanted = names(given, "--status") or default
    return list(get_args(known)) if "all" in map(fold, wanted) else wanted


def runs_by_itself(context: typer.Context) -> bool:
    """Whether a group was called with no subcommand. If not, its own flags would be ignored."""
    subcommand = context.invoked_subcommand
    for option in context.command.params:
        if subcommand and context.params.get(option.name or "") not in (None, False, (), []):
            raise UsageError(
                f"{option.opts[0]} cannot come before `{subcommand}`. "
                f"`{context.command_path} {subcommand} --help` lists what that takes."
            )
    return subcommand is None
