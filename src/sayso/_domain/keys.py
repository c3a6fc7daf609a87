"""The keys that open the HTTP API."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Role = Literal["agent", "approver", "admin"]


@dataclass(frozen=True, kw_only=True)
class ApiKey:
    """`name` is the agent that it asks as or, for an approver, the person that it answers as."""

    id: str
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None = None


@dataclass(frozen=True)
class NewKey:
    """The only time that `token` is known."""

    key: ApiKey
    token: str = field(repr=False)
    webhook_secret: str = field(repr=False)
