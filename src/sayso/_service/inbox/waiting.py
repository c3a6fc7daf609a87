"""Working through what waits for a person: the next request, and batches of one action."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from sayso._domain import batches
from sayso._domain.errors import (
    AlreadyDecided,
    InvalidAnswer,
    InvalidCall,
    NotAllowed,
    NotFound,
    StaleRequest,
)
from sayso._domain.inbox import WEB, FormPost
from sayso._domain.requests import answers
from sayso._domain.requests.answers import Answer
from sayso._domain.requests.request import Request
from sayso._service.inbox import search
from sayso._service.inbox.pages import Inbox
from sayso._service.requests import lifecycle
from sayso._store.db.database import Tx
from sayso._store.inbox import pages

MOST_SURVEYED = 200


@dataclass(frozen=True)
class Batch:
    """`alone` has the requests that cannot be ticked, each with why. `older` starts the next."""

    table: batches.Table
    alone: list[tuple[Request, str]]
    older: str | None


class Waiting(Inbox):
    def next_request(self, words: str, after: str | None) -> Request | None:
        """The first to need the viewer's answer below `after` in their list, or from its top."""
        found, _ = self._store.read(lambda tx: self._unanswered(tx, words, after, 1))
        return found[0] if found else None

    def requests(self, ids: Collection[str]) -> tuple[dict[str, Request], dict[str, str]]:
        """Those of `ids` that the viewer may see, and the names of the people in them."""

        def read(tx: Tx) -> tuple[dict[str, Request], dict[str, str], datetime]:
            found = {}
            for one in ids:
                with suppress(NotFound):
                    found[one] = self._find(tx, one)
            return found, self._names(tx, [*found.values()]), tx.moment

        found, names, now = self._store.read(read)
        return dict(zip(found, self._expire_overdue([*found.values()], now), strict=True)), names

    def actions_among(self, requests: Iterable[Request]) -> dict[str, int]:
        """The actions of which several requests could be ticked, each with how many."""
        counts = Counter(one.action for one in requests if one.action and not self._why_alone(one))
        return {action: count for action, count in counts.most_common() if count > 1}

    def actions(self, words: str) -> dict[str, int]:
        """`actions_among` the requests at the top of the viewer's list."""
        found, _ = self._store.read(lambda tx: self._unanswered(tx, words, None, MOST_SURVEYED))
        return self.actions_among(found)

    def batch(self, action: str, words: str, before: str | None) -> Batch:
        def read(tx: Tx) -> Batch:
            found, older = self._unanswered(
                tx, words, before, batches.MOST_REQUESTS, lambda one: one.action == action
            )
            reasons = {one.id: self._why_alone(one) for one in found}
            if left_over := batches.first_left_over([one for one in found if not reasons[one.id]]):
                found = found[: found.index(left_over)]
                older = found[-1].id
            rows = [one for one in found if not reasons[one.id]]
            alone = [(one, reason) for one in found if (reason := reasons[one.id])]
            return Batch(batches.table(rows, self._person, self._names(tx, rows)), alone, older)

        return self._store.read(read)

    def decide_batch(
        self, post: FormPost, action: str, revisions: Mapping[str, int], verb: str, comment: str
    ) -> dict[str, str | None]:
        """Answer each request at its revision. Returns why each was refused, or None if it was not.

        Each has a transaction of its own, so one that is refused holds up no other. Sending the
        same form again finishes what is left of it, and does nothing twice.
        """
        person = self._person
        if verb not in ("approve", "reject"):
            raise InvalidCall("A batch can only be approved or rejected.")
        if len(revisions) > batches.MOST_REQUESTS:
            raise InvalidCall(
                f"Nothing was sent: a batch takes at most {batches.MOST_REQUESTS} requests."
            )

        def decide(request_id: str, revision: int, tx: Tx) -> None:
            found = self._find(tx, request_id)
            if not pages.record_post(tx, replace(post, page=f"{post.page}:{found.id}")):
                return
            request = lifecycle.current(tx, found.id)  # locked, since a rule can raise its risk
            answers.check_open(request, revision)
            if request.action != action:
                raise InvalidAnswer("It is not a request for this action.")
            if reason := self._why_alone(request):
                raise InvalidAnswer(f"{reason} Open it to answer it.")
            answer = Answer(answer=verb, revision=revision, comment=comment, channel=WEB)
            lifecycle.decide(tx, self._context, request.id, person, answer)

        def refusal(request_id: str, revision: int) -> str | None:
            try:
                self._store.write(partial(decide, request_id, revision))
            except AlreadyDecided:
                return "It had already ended."
            except StaleRequest:
                return "It was edited after you opened the batch. Read the new version."
            except (InvalidAnswer, NotAllowed, NotFound) as error:
                return str(error)
            return None

        return {one: refusal(one, revision) for one, revision in revisions.items()}

    def _why_alone(self, request: Request) -> str | None:
        if self._person in request.approved_by:
            return "You have approved it already."
        reason = batches.why_alone(request)
        if reason is None and "approve" not in self._moves(request):
            return "You cannot approve it as it stands."
        return reason

    def _unanswered(
        self,
        tx: Tx,
        words: str,
        before: str | None,
        most: int,
        is_wanted: Callable[[Request], bool] = lambda _: True,
    ) -> tuple[list[Request], str | None]:
        person = self._person

        def needs_them(request: Request) -> bool:
            edit = request.edit_to_check
            has_answered = person in request.approved_by or (edit and edit.by == person)
            return is_wanted(request) and not has_answered and bool(self._moves(request))

        return search.find(tx, person, True, words, before, most, needs_them)
