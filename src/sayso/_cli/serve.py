"""`serve`: a process that stays up to answer HTTP calls, deliver, listen and fire timers."""

import logging
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, cast

import typer

from sayso._cli import output
from sayso._cli.failures import UsageError, sigterm_as_interrupt
from sayso._cli.logs import service_log
from sayso._client.base import core_of
from sayso._client.sync_client import Sayso
from sayso._domain.text import fold, listed

if TYPE_CHECKING:
    from sayso._service.engine import Engine

log = logging.getLogger("sayso")


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="NUMBER", min=0, max=65535, help="0 picks a free one.")
    ] = 8787,
    log_format: Annotated[str, typer.Option(metavar="FORMAT", help="plain or json.")] = "plain",
    verbose: Annotated[bool, typer.Option("--verbose", help="Log every HTTP call.")] = False,
) -> None:
    """Serve the HTTP API, deliver requests, receive answers and fire timers until stopped."""
    from sayso._client.settings import load_settings

    if fold(log_format) not in ("plain", "json"):
        raise UsageError("--log-format is plain or json.")
    as_json = fold(log_format) == "json"
    with (
        suppress(KeyboardInterrupt),
        sigterm_as_interrupt(),
        service_log(as_json=as_json, verbose=verbose),
        Sayso(channels=load_settings().server_channels()) as human,
    ):
        try:
            from sayso.server import _running
        except ModuleNotFoundError as missing:
            log.warning("There is no HTTP API. %s", missing)
            _greet(cast("Engine", core_of(human).ready_engine()), None, as_json)
            human.serve()
        else:
            _running.run(human, host, port, lambda engine, url: _greet(engine, url, as_json))


def _greet(engine: "Engine", url: str | None, as_json: bool) -> None:
    from sayso._service.entrance import Entrance

    entrance = Entrance(engine)
    if url is not None:
        entrance.open_at(url)
    parts = listed(
        [*(["the API", "the inbox"] if url else []), "timers", *map(str.title, engine.hosts)]
    )
    serving = f"Serving {parts} on {engine.operations.database()}."
    if as_json:
        log.info("%s", serving, extra={"facts": {"url": url}})
        return
    steps = []
    if url is not None:
        known = engine.operations.keys()
        if all(key.revoked_at for key in known):
            steps.append("Make a key for an agent:  sayso keys create my-agent --role agent")
        steps.append(f"Start the agent with:     SAYSO_SERVER_URL={url} SAYSO_API_KEY=<its key>")
    if engine.hosts or url:
        steps.append("Connect a phone:          sayso connect PERSON")
    else:
        steps.append("Reach a phone:            set SAYSO_TELEGRAM_TOKEN; no channel is set up yet")
    steps.append("Answer from a shell:      sayso list")
    output.say(serving + (f"\nListening at {url}" if url else ""))
    if url is not None and (first := entrance.first_operator_invite()):
        output.say(f"\nSign in as the operator with this link, which works once:\n{first.web_url}")
    elif url is not None:
        steps.insert(0, f"Open the inbox:           {entrance.url()}/")
        steps.insert(1, "Sign in as the operator:  sayso connect operator")
    output.say("".join(f"\n  {step}" for step in steps) + "\n\nCtrl-C stops it.")
