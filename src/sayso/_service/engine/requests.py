"""The engine's operations on requests, and how much of a request each key is shown."""

from collections.abc import Callable, Collection

from sayso._domain.admin import Page
from sayso._domain.errors import (
    ConfigurationError,
    InvalidAnswer,
    NotAllowed,
    NotConfirmed,
    NotFound,
)
from sayso._domain.people import OPERATOR, check_name
from sayso._domain.records import replace
from sayso._domain.requests.answers import Answer, is_overdue
from sayso._domain.requests.request import CheckedEdit, Need, Request, is_asked_by_rule, read_status
from sayso._domain.requests.submission import Submission
from sayso._domain.runs import RunKey
from sayso._domain.text import fold
from sayso._service import repeats
from sayso._service.engine.base import EngineBase
from sayso._service.requests import edits, intake, lifecycle, requester
from sayso._store import listing, requests
from sayso._store.db.database import Tx


class RequestOperations(EngineBase):
    def submit(self, submission: Submission, thread: RunKey | None = None) -> Request:
        self.get_ready()
        owner = self._run_topic(thread) if thread else None
        request = self.store.write(
            lambda tx: intake.submit(tx, self.context, self.agent, submission, owner)
        )
        self._note_asked(request)
        return self._as_seen(request)

    def get(self, request_id: str, agent: str | None = None) -> Request:
        [request] = self._read(lambda tx: [lifecycle.readable(tx, request_id, self._scope(agent))])
        if not self._sees_whole(request) and not self.store.read(
            lambda tx: requests.may_read(tx, request.id, self.agent)
        ):
            raise NotFound(f"There is no request {request.id!r} for {self.agent}.")
        return self._as_seen(request)

    def get_many(self, ids: Collection[str]) -> list[Request]:
        found = self._read(lambda tx: requests.get_many(tx, ids))
        return [self._as_seen(one) for one in found if self.key is None or one.agent == self.agent]

    def search(
        self, agent: str | None, status: str | None, after: str | None, limit: int
    ) -> list[Request]:
        agent, approver = self._scope(agent), self.agent if self._has_role("approver") else None
        found = self._read(lambda tx: listing.search(tx, agent, status, after, limit, approver))
        return [self._as_seen(request) for request in found]

    def list_requests(
        self, agent: str | None, status: str | None, cursor: str | None, limit: int = 100
    ) -> Page[Request]:
        """`search` for a caller who may have typed its arguments, or left them blank."""
        wanted = read_status(status) if status and status.strip() else None
        after = self._checked_cursor(cursor) if cursor and cursor.strip() else None
        found = self.search(agent, wanted, after, limit + 1)
        return Page(tuple(found[:limit]), found[limit - 1].id if len(found) > limit else None)

    def _checked_cursor(self, cursor: str) -> str:
        """An unknown cursor must not read as the end of the list."""
        try:
            return self.store.read(lambda tx: lifecycle.readable(tx, cursor, self._scope(None))).id
        except NotFound:
            raise ConfigurationError(
                "cursor is not the `next` of a page, or its request was pruned. Start again."
            ) from None

    def _read(self, query: Callable[[Tx], list[Request]]) -> list[Request]:
        """Expires overdue requests first, so that none shows as pending past its deadline."""

        def read(tx: Tx) -> tuple[list[Request], list[str]]:
            found = query(tx)
            return found, [one.id for one in found if is_overdue(one, tx.moment)]

        found, overdue = self.store.read(read)
        while overdue:
            self.store.write(lambda tx: lifecycle.expire_overdue(tx, overdue))  # noqa: B023
            found, overdue = self.store.read(read)
        return found

    def _sees_whole(self, request: Request) -> bool:
        is_asker = self._has_role("agent") and request.agent == self.agent
        return self.key is None or self._has_role("admin") or is_asker

    def _as_seen(self, request: Request) -> Request:
        """`source` is for the agent that asked. `metadata` and `key` are for admins too.

        Of a rule, an agent's key learns the name and the reason, and not its groups or its times.
        """
        if self._has_role("agent") and is_asked_by_rule(request):
            told = [Need(asked=(), quorum=0, rule=n.rule, reason=n.reason) for n in request.needs]
            request = replace(request, needs=tuple(need for need in told if need.rule))
        if not self._sees_whole(request):
            return replace(request, metadata={}, key=None, source=None)
        if self.key is not None and request.agent != self.agent and request.source is not None:
            return replace(request, source=None)
        return request

    def decide(self, request_id: str, by: str | None, answer: Answer) -> Request:
        person = self._answerer(request_id, by)
        if self._has_role("admin"):  # an admin relays the answer, so the trail names both
            answer = replace(answer, relayed_by=self.agent)
        given = (self.context, request_id, person, answer)
        try:
            return self._change(lambda tx: lifecycle.decide(tx, *given, is_call=True))
        except NotConfirmed:
            raise InvalidAnswer(
                f"Nothing was approved. Request {request_id} was marked as of high risk after it "
                "was asked. Show it again, have the person confirm, and then pass `confirmed`."
            ) from None

    def _answerer(self, request_id: str, by: str | None) -> str:
        if self.key is None or self._has_role("admin"):
            if by is None:
                raise NotAllowed(f"Say whose answer this is: `by` is a person, or {OPERATOR!r}.")
            return check_name(by, "by", NotAllowed)
        if self._has_role("approver"):  # a requester cannot read it, and would not learn why
            self.store.read(lambda tx: requester.check_by_id(tx, request_id, self.agent))
        # An agent is among the approvers only of a question that is no approval.
        if self.agent not in self.get(request_id).approvers:
            self.require("answer a request", ("approver", "admin"))
        if by is not None and fold(check_name(by, "by", NotAllowed)) != fold(self.agent):
            raise NotAllowed(f"This key answers only as {self.agent}.")
        return self.agent

    def cancel(self, request_id: str, agent: str | None, reason: str | None) -> Request:
        if self._has_role("agent") and agent is not None and fold(agent) != self.agent:
            raise NotFound(f"This key cancels only the requests of {self.agent}.")
        return self._change(lambda tx: lifecycle.cancel(tx, request_id, self._scope(agent), reason))

    def _change(self, work: Callable[[Tx], Request]) -> Request:
        request = self.store.write(work)
        self.wait_for_sends(request.id)
        return self._as_seen(request)

    def settle_edit(self, checked: CheckedEdit) -> Request:
        settled = self.store.write(lambda tx: edits.settle(tx, self.context, self.agent, checked))
        return self._as_seen(settled)

    def release_key(self, key: str, id: str | None = None, unused_for: float = 0) -> None:
        self.store.write(lambda tx: repeats.release_key(tx, self.agent, key, id, unused_for))
