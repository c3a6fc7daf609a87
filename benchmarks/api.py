"""The same three calls on either server: ask about a refund, approve it, read the answer."""

import uuid
from abc import ABC, abstractmethod
from typing import Any, Self

import aiohttp

from benchmarks.servers import PERSON, Server

_QUESTION = "Refund this order?"
_DETAILS = {"order": "A-17", "amount": 120, "reason": "It arrived damaged."}
_LIFETIME_SECONDS = 86400


class WrongReply(Exception):
    pass


FAILURES = (WrongReply, aiohttp.ClientError, TimeoutError)


class Api(ABC):
    def __init__(self, server: Server) -> None:
        self.server = server

    async def __aenter__(self) -> Self:
        self.session = aiohttp.ClientSession(
            self.server.url,
            headers={"authorization": f"Bearer {self.server.key}"},
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=90),
        )
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.session.close()

    async def call(self, path: str, body: Any = None) -> Any:
        method = "GET" if body is None else "POST"
        async with self.session.request(method, path, json=body) as reply:
            if reply.status >= 300:
                raise WrongReply(f"{method} {path} gave {reply.status}")
            return await reply.json()

    @abstractmethod
    async def create(self) -> str: ...

    @abstractmethod
    async def approve(self, request_id: str) -> None: ...

    @abstractmethod
    async def is_approved(self, request_id: str) -> bool:
        """One long poll."""

    async def await_approval(self, request_id: str) -> None:
        if not await self.is_approved(request_id):
            raise WrongReply(f"{request_id} was not approved")

    async def round_trip(self) -> None:
        await self.approve(request_id := await self.create())
        await self.await_approval(request_id)


class SaysoApi(Api):
    async def create(self) -> str:
        body = {
            "question": _QUESTION,
            "details": _DETAILS,
            "to": PERSON,
            "key": uuid.uuid4().hex,
            "expires_in": _LIFETIME_SECONDS,
        }
        return (await self.call("/v1/requests", body))["id"]

    async def approve(self, request_id: str) -> None:
        await self.call(f"/v1/requests/{request_id}/decision", {"answer": "approve", "by": PERSON})

    async def is_approved(self, request_id: str) -> bool:
        return (await self.call(f"/v1/requests/{request_id}?wait=60"))["status"] == "approved"


class PeerApi(Api):
    async def create(self) -> str:
        body = {
            "task": _QUESTION,
            "payload": _DETAILS,
            "payload_schema": {"type": "object"},
            "response_schema": {"type": "object"},
            "idempotency_key": uuid.uuid4().hex,
            "timeout_seconds": _LIFETIME_SECONDS,
        }
        return (await self.call("/api/tasks", body))["id"]

    async def approve(self, request_id: str) -> None:
        await self.call(f"/api/tasks/{request_id}/complete", {"response": {"approved": True}})

    async def is_approved(self, request_id: str) -> bool:
        reply = await self.call(f"/api/tasks/{request_id}/poll?timeout=30")
        return reply["response"] == {"approved": True}
