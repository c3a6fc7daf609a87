"""What a remote client and its server agree on."""

from dataclasses import dataclass

from sayso._domain.keys import Role

# Goes up when a client and a server of different releases could misread each other.
PROTOCOL = "1"
PROTOCOL_HEADER = "sayso-protocol"

# How long the server keeps a stream of wake-ups open.
STREAM_SECONDS = 50.0


@dataclass(frozen=True)
class Identity:
    name: str
    role: Role
