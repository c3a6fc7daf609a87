"""Who makes a call: its API key, which is looked up in the database for every call.

So a key that is revoked on any replica stops at once. The server remembers only whose key a token
was, which lets it check the key and do the call's work in one transaction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from sayso._domain.admin import ApiKey
from sayso._domain.errors import BadKey
from sayso._service.engine import Engine
from sayso.server._http import context_of

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Caller:
    """`engine` acts for the key. It is used only together with `check` or `checking`."""

    token: str
    key: ApiKey
    engine: Engine

    def check(self) -> None:
        """Blocks. It also fails if the key has a new name, as after two people were merged."""
        if self.engine.authenticate(self.token) != self.key:
            raise _bad_key()

    def checking(self, method: Callable[..., T], *args: Any) -> T:
        """Call one of the engine's methods, with `check` as a part of each of its transactions."""
        return self.engine.key_in_force(self.token, self.key, _bad_key).during(method, *args)


async def remembered_caller(request: Request) -> Caller:
    """A token that is not remembered is checked now, so that no stranger's body is read."""
    context, token = context_of(request), _token(request)
    own, engine = await context.started(), context.acting_for.get(hash(token))
    if engine is None or engine.key is None or engine.store is not own.store:  # as after a fork
        return await checked_caller(request)
    request.scope["sayso.key"] = engine.key.id  # for the log
    return Caller(token, engine.key, engine)


async def checked_caller(request: Request) -> Caller:
    context, token = context_of(request), _token(request)
    own = await context.started()
    if (key := await own.store.run(lambda: own.authenticate(token))) is None:
        context.acting_for.pop(hash(token), None)
        request.scope.pop("sayso.key", None)
        raise _bad_key()
    if not own.is_ready:
        await run_in_threadpool(own.get_ready)
    engine = context.acting_for[hash(token)] = own.acting_for(key)
    request.scope["sayso.key"] = key.id
    return Caller(token, key, engine)


def _bad_key() -> BadKey:
    return BadKey("This API key is unknown or revoked. `sayso keys` on the server lists them.")


def _token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").strip().partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise BadKey(
            "Send an API key in the header `Authorization: Bearer KEY`. "
            "`sayso keys create NAME --role agent` on the server makes one."
        )
    return token.strip()
