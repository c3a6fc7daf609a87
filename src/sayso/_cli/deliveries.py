"""`deliveries`: messages and webhooks that Sayso gave up on."""

from typing import Annotated

import typer

from sayso._cli import options, output
from sayso._cli.backend import every, one_shot
from sayso._cli.failures import UsageError
from sayso._cli.options import Json
from sayso._domain.overview import DeadDelivery

app = typer.Typer()


@app.callback(invoke_without_command=True)
def deliveries(context: typer.Context, json: Json = False) -> None:
    """List the messages and webhooks that were given up on, and retry them."""
    if options.runs_by_itself(context):
        list_deliveries(json)


@app.command("list")
def list_deliveries(json: Json = False) -> None:
    """List the deliveries that were given up on, oldest first."""
    with one_shot() as engine:
        found = list(every(engine.operations.dead_deliveries))
    if json:
        output.as_json(found)
    elif found:
        output.table(("id", "channel", "request", "to", "attempts", "error"), map(_row, found))
    else:
        output.say("No dead deliveries.")


@app.command()
def retry(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID...", help="Deliveries' or requests' ids.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every dead delivery.")] = False,
    json: Json = False,
) -> None:
    """Try dead deliveries again, each with a full set of attempts."""
    wanted = options.names(ids, "ID")
    if bool(wanted) == everything:
        raise UsageError("Give either the ids that `sayso deliveries` lists, or --all.")
    with one_shot() as engine:
        revived = engine.operations.retry_deliveries(None if everything else wanted)
    if json:
        output.as_json(revived)
    elif revived:
        output.say(f"Queued {len(revived)} again. Any that fails for good is listed again.")
    else:
        output.say("No dead deliveries.")


def _row(dead: DeadDelivery) -> tuple[str, ...]:
    request, to, error = dead.request_id or "", dead.to or "", dead.error or ""
    return dead.id, dead.channel, request, to, str(dead.attempts), error
