"""The part of the two clients that does not wait."""

from collections.abc import Sequence

from sayso._client.core import Core
from sayso._domain.clock import Clock
from sayso._domain.errors import ConfigurationError
from sayso.channels._protocol import Channel


class Client:
    def __init__(
        self,
        *,
        name: str | None = None,
        database_url: str | None = None,
        channels: Sequence[Channel] | None = None,
        clock: Clock | None = None,
    ) -> None:
        """Does no I/O and starts no thread: that happens on first use.

        What is not given comes from the environment, then from `.env`.

        Args:
            name: The agent's name. People see it, and keys and threads are scoped to it.
            database_url: A SQLite or PostgreSQL URL.
            channels: Replaces the channels from the environment, the terminal included.
            clock: A `sayso.testing.Clock`.
        """
        self._core = Core(name, database_url, channels, clock)


def core_of(human: object) -> Core:
    if not isinstance(human, Client):
        raise ConfigurationError(f"Expected a Sayso or an AsyncSayso, not {type(human).__name__}.")
    return human._core
