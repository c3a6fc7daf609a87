"""`Sayso` and `AsyncSayso`, the public clients. They differ only in how they wait."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import wraps
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar, Unpack, overload

from sayso._client.core import Core
from sayso._client.deployment import Deployment
from sayso._client.gate.gate import GateOptions
from sayso._client.gate.gated_call import decorator
from sayso._client.questions import prepare
from sayso._client.waiting import AWAITING, BLOCKING, Timeout, iterate_sync, run_sync
from sayso._domain.concurrency import Clock
from sayso._domain.content.attachments import Attachment
from sayso._domain.errors import ConfigurationError
from sayso._domain.messaging import Message, Senders
from sayso._domain.people import Invite, check_name
from sayso._domain.requests.answers import Answer
from sayso._domain.requests.decision import Decision
from sayso._domain.requests.request import DECISIVE, Request, Status
from sayso._domain.requests.submission import RequestOptions, TypedRequest
from sayso._domain.standing.grant import Grant
from sayso._domain.standing.terms import Standing
from sayso._domain.webhooks import Secrets
from sayso._store.db.event_loops import off_loop
from sayso.channels._protocol import Channel

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")
T = TypeVar("T")


class Client:
    def __init__(
        self,
        *,
        name: str | None = None,
        database_url: str | None = None,
        server_url: str | None = None,
        api_key: str | None = None,
        channels: Sequence[Channel] | None = None,
        webhook_secret: Secrets | None = None,
        allowed_private_hosts: str | Sequence[str] | None = None,
        clock: Clock | None = None,
    ) -> None:
        """Does no I/O and starts no thread: that happens on first use.

        What is not given comes from the environment, then from `.env`.

        Args:
            name: The agent's name. People see it, and keys and threads are scoped to it.
            database_url: A SQLite or PostgreSQL URL.
            server_url: A `sayso serve` to use instead of a database and channels.
            api_key: The key for that server. It gives the agent its name.
            channels: Replaces the channels from the environment, the terminal included.
            webhook_secret: Signs webhooks. Several sign side by side, for rotation.
            allowed_private_hosts: Names, addresses and networks that webhooks may go to,
                besides public ones.
            clock: A `sayso.testing.Clock`.
        """
        deployment = Deployment(
            name=name,
            database_url=database_url,
            server_url=server_url,
            api_key=api_key,
            channels=channels,
            clock=clock,
            webhook_secret=webhook_secret,
            allowed_private_hosts=allowed_private_hosts,
        )
        self._core = Core(deployment)

    @overload
    def needs_approval(self, function: F, /, **options: Unpack[GateOptions]) -> F: ...
    @overload
    def needs_approval(self, /, **options: Unpack[GateOptions]) -> Callable[[F], F]: ...
    def needs_approval(self, function: Any = None, /, **options: Unpack[GateOptions]) -> Any:
        """Let a function run only as a person approved it, and at most once for each approval.

        A call waits, then runs with the approver's edits, or raises `ApprovalRejected` or
        `ApprovalExpired`. With `defer=True` it returns a `Pending` at once, and runs later in any
        started process of this agent that has decorated the function.
        """
        decorate = decorator(self._core, options)
        return decorate if function is None else decorate(function)


def core_of(human: object) -> Core:
    if not isinstance(human, Client):
        raise ConfigurationError(f"Expected a Sayso or an AsyncSayso, not {type(human).__name__}.")
    return human._core


class Sayso(Client):
    """Asks people and waits for their answers. Safe to share between threads."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Send what is due, for a few seconds at most, and stop. Open requests stay open."""
        self._core.close()

    def ask(
        self, question: str, *, timeout: Timeout = None, **options: Unpack[RequestOptions]
    ) -> Decision[Any]:
        """Ask, and block until the request ends. A "no" is a value, not an exception.

        If the wait is interrupted or raises `TimeoutError`, a request with no `key` is cancelled.
        One with a `key` stays open, and the same call picks it up again, after a restart too.
        """
        asked = run_sync(prepare(BLOCKING, TypedRequest(question, options)))
        return run_sync(self._core.ask(BLOCKING, asked, timeout))

    def submit(self, question: str, **options: Unpack[RequestOptions]) -> Request:
        """Store a request and return at once."""
        asked = off_loop(lambda: run_sync(prepare(BLOCKING, TypedRequest(question, options))))
        # `wait` returns an edit as plain JSON, so only what bears on who is asked needs a check.
        check = asked.check if asked.check and asked.check.functions.keys() & DECISIVE else None
        is_checked = asked.submission.checks_edits and check is not None
        backend = self._core.backend()
        request = backend.submit(replace(asked.submission, checks_edits=is_checked))
        if check is not None and request.checks_edits:
            check.remember(backend, request.id)
        return request

    def wait(self, id: str, timeout: Timeout = None, *, schema: Any = None) -> Decision[Any]:
        """Block until the request ends. On `TimeoutError` it stays open.

        In a process that did not submit it, pass `schema` to get `.value` in that type.
        """
        return run_sync(self._core.wait(BLOCKING, id, timeout, schema))

    def get(self, id: str) -> Request:
        """One of this agent's requests, or `NotFound`."""
        backend = self._core.backend()
        return backend.get(id, backend.agent)

    def download(self, id: str, attachment: Attachment) -> bytes:
        """The bytes of one of a request's `attachments`, as people were shown them."""
        backend = self._core.backend()
        return backend.download(id, attachment.sha256, backend.agent).data

    def cancel(self, id: str, reason: str | None = None) -> Request:
        """Withdraw a request. Raises `AlreadyDecided` if an answer came first."""
        backend = self._core.backend()
        return backend.cancel(id, backend.agent, reason)

    def decide(
        self,
        id: str,
        answer: Literal["approve", "reject", "respond"],
        *,
        by: str,
        revision: int = 1,
        args: Mapping[str, Any] | None = None,
        value: Any = None,
        comment: str | None = None,
        standing: Standing | None = None,
        confirmed: bool = False,
    ) -> Request:
        """Answer for the person `by`, who saw `revision`. Approving with `args` is an edit.

        With `standing`, an approval also covers later calls like this one. `confirmed` says that
        they confirmed a high risk, which an approval needs if the request has `risk_raised`.
        An edit that only another process can check is returned undecided, with `edit` set.
        Raises `NotAllowed`, `AlreadyDecided`, `StaleRequest` or `InvalidAnswer`.
        """
        given = Answer(answer=answer, revision=revision, args=args, value=value, comment=comment)
        return self._core.decide(id, by, replace(given, standing=standing, is_confirmed=confirmed))

    def standing(self, *, by: str | None = None, active: bool | None = True) -> list[Grant]:
        """The standing approvals that hold, newest first. `active=None` adds all others."""
        backend, found, cursor = self._core.backend(), list[Grant](), None
        while True:
            page = backend.list_standing(by, active, cursor)
            found += page.items
            if (cursor := page.next) is None:
                return found

    def revoke_standing(self, id: str) -> Grant:
        """End a standing approval, and stop the calls that it covered which have not begun."""
        return self._core.backend().revoke_standing(id)

    def connect(self, person: str) -> Invite:
        """Make a single-use link that connects a person's phone. Creates an unknown person."""
        return self._core.backend().connect(person)

    def add_person(
        self,
        id: str,
        *,
        name: str | None = None,
        groups: str | Sequence[str] = (),
        email: str | None = None,
        admin: bool | None = None,
        telegram_id: int | str | None = None,
        slack_id: str | None = None,
        addresses: Mapping[str, str] | None = None,
    ) -> None:
        """Create a person, or add to one. What is not given stays as it is.

        An `admin` gets the operator's view in the web inbox, and can connect anyone.
        `addresses` has a channel's name as its key.
        """
        given = {"email": email, "telegram": telegram_id, "slack": slack_id, **(addresses or {})}
        texts = {channel: str(address) for channel, address in given.items() if address is not None}
        self._core.backend().add_person(id, name, groups, texts, admin)

    def remove_person(self, id: str, *, group: str | None = None) -> None:
        """Remove a person, or only their place in `group`. Their open votes no longer count."""
        if group is not None:
            check_name(group, "The group's name")
        self._core.backend().remove_person(id, group)

    def set_absence(self, id: str, *, stand_in: str, until: str | date, zone: str = "UTC") -> None:
        """Hand a person's open and new requests to a stand-in. A day in `until` counts in full."""
        self._core.backend().directory.set_absence(id, stand_in, str(until), zone)

    def end_absence(self, id: str) -> None:
        """End an absence now. The stand-in's votes on open requests no longer count."""
        self._core.backend().directory.end_absence(id)

    def send(
        self,
        to: str,
        body: str,
        *,
        subject: str | None = None,
        reply_to: str | Message | None = None,
        key: str | None = None,
    ) -> Message:
        """Store a message for an agent, or a note for a person. A repeated `key` sends no more.

        Its status is `held` if the agent's owner has to allow it first.
        """
        return self._core.send(to, body, self._ack, subject=subject, reply_to=reply_to, key=key)

    def messages(self, timeout: Timeout = None) -> Iterator[Message]:
        """This agent's messages as they arrive, until `close()` or none has come for `timeout`.

        A message comes again, after a restart too, unless you call its `ack()`.
        """
        return iterate_sync(self._core.messages(BLOCKING, timeout, self._ack))

    def allow_senders(self, senders: Senders) -> None:
        """Say who may reach this agent: a list of names, "everyone" or "nobody". It is stored."""
        self._core.allow_senders(senders)

    def _ack(self, message_id: str) -> None:
        self._core.backend().mail.ack(message_id)

    def result(self, call: str, timeout: Timeout = None) -> Any:
        """Block until a deferred call has ended, given its `Pending` or that one's id.

        Returns what the function returned, or raises `ApprovalRejected`, `ApprovalExpired`,
        `CallFailed` or `OutcomeUnknown`. On `TimeoutError` the call stays as it is.
        """
        return run_sync(self._core.result(BLOCKING, call, timeout))

    def serve(self) -> None:
        """Deliver, listen and run deferred calls until `close()`, Ctrl-C or SIGTERM."""
        run_sync(self._core.serve(BLOCKING))
        self.close()

    def list(self, status: Status | None = None, *, limit: int | None = None) -> list[Request]:
        """This agent's requests, oldest first."""
        return self._core.search(status, limit)


def _awaited(
    method: Callable[Concatenate[Any, P], T],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    """The async version of a `Sayso` method that only makes short calls to the backend."""

    @wraps(method)
    async def awaited(client: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        # `Mode.call` is given the core so that it can tell whether the backend is remote.
        return await AWAITING.call(lambda core: method(client, *args, **kwargs), client._core)

    awaited.__qualname__ = f"AsyncSayso.{method.__name__}"
    return awaited


class AsyncSayso(Client):
    """`Sayso` with every method awaited. A wait holds no thread."""

    submit = _awaited(Sayso.submit)
    get = _awaited(Sayso.get)
    list = _awaited(Sayso.list)
    download = _awaited(Sayso.download)
    cancel = _awaited(Sayso.cancel)
    decide = _awaited(Sayso.decide)
    standing = _awaited(Sayso.standing)
    revoke_standing = _awaited(Sayso.revoke_standing)
    connect = _awaited(Sayso.connect)
    add_person = _awaited(Sayso.add_person)
    remove_person = _awaited(Sayso.remove_person)
    set_absence = _awaited(Sayso.set_absence)
    end_absence = _awaited(Sayso.end_absence)
    send = _awaited(Sayso.send)
    allow_senders = _awaited(Sayso.allow_senders)
    _ack = _awaited(Sayso._ack)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """See `Sayso.close`."""
        await self._core.aclose()

    async def ask(
        self, question: str, *, timeout: Timeout = None, **options: Unpack[RequestOptions]
    ) -> Decision[Any]:
        """See `Sayso.ask`. Cancelling the task counts as an interruption."""
        asked = await prepare(AWAITING, TypedRequest(question, options))
        return await self._core.ask(AWAITING, asked, timeout)

    async def wait(self, id: str, timeout: Timeout = None, *, schema: Any = None) -> Decision[Any]:
        """See `Sayso.wait`."""
        return await self._core.wait(AWAITING, id, timeout, schema)

    def messages(self, timeout: Timeout = None) -> AsyncIterator[Message]:
        """See `Sayso.messages`. Use it with `async for`, and await `ack()`."""
        return self._core.messages(AWAITING, timeout, self._ack)

    async def result(self, call: str, timeout: Timeout = None) -> Any:
        """See `Sayso.result`."""
        return await self._core.result(AWAITING, call, timeout)

    async def serve(self) -> None:
        """Deliver, listen and run deferred calls until `close()`, or until it is cancelled."""
        await self._core.serve(AWAITING)
