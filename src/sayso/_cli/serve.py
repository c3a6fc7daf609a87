"""`serve`: a process that stays up to deliver, listen and fire timers."""

from contextlib import suppress

from sayso._cli import output
from sayso._cli.failures import sigterm_as_interrupt
from sayso._client.base import core_of
from sayso._client.sync_client import Sayso
from sayso._domain.text import listed


def serve() -> None:
    """Deliver requests, receive answers and fire timers until stopped."""
    with suppress(KeyboardInterrupt), sigterm_as_interrupt(), Sayso() as human:
        engine = core_of(human).ready_engine()
        channels = listed([name.title() for name in engine.hosts])
        running = f"timers and {channels}" if channels else "timers (no channel is set up)"
        output.say(f"Serving {running} on {engine.operations.database()}. Ctrl-C stops it.")
        human.serve()
