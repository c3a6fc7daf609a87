"""Going through a list of requests, for those that match a search."""

from collections.abc import Callable, Iterator

from sayso._domain.errors import NotFound
from sayso._domain.requests import answers, display
from sayso._domain.requests.request import Request
from sayso._domain.requests.submission import could_be_id
from sayso._domain.text import Search
from sayso._store import people
from sayso._store import requests as rows
from sayso._store.db.database import Tx
from sayso._store.inbox import pages

_AT_ONCE, _MOST_SEARCHED = 200, 2000  # a search loads whole requests, some at a time
_STATUS_WORDS = {"pending": "pending waiting open", "cancelled": "cancelled canceled"}


def check_page(before: str | None) -> None:
    if before is not None and not could_be_id(before):
        raise NotFound("There is no such page of this list.")


def _with_expiry(tx: Tx, request: Request) -> Request:
    """An overdue request is found as expired, even if its timer has not fired yet."""
    if answers.is_overdue(request, tx.moment):
        return answers.withdraw(request, "expired", None, request.expires_at or tx.moment)
    return request


def involved(request: Request) -> set[str]:
    return {*request.approvers, *display.people_named(request)}


def find(
    tx: Tx,
    person: str | None,
    is_open: bool | None,
    words: str,
    before: str | None,
    most: int,
    is_wanted: Callable[[Request], bool] = lambda _: True,
) -> tuple[list[Request], str | None]:
    """Up to `most` requests of a list, and what starts the next page. None means anyone's.

    They are as stored, so the caller has to expire those that are overdue before it shows them.
    """
    check_page(before)
    search = Search(words)
    size, unread = _AT_ONCE if search else most + 1, _MOST_SEARCHED
    found: list[Request] = []
    while unread > 0:
        ids = pages.ids(tx, person, is_open, before, size)
        stored = {one.id: one for one in rows.get_many(tx, ids)}
        some = [*filter(is_wanted, (_with_expiry(tx, stored[one]) for one in ids if one in stored))]
        matching = _matching(tx, some, search, is_admin=person is None) if search else some
        found += [stored[one.id] for one in matching]
        if len(found) > most:
            return found[:most], found[most - 1].id
        if len(ids) < size:
            return found, None
        before, unread = ids[-1], unread - size
        size = min(_AT_ONCE, unread)
    return found, before


def _matching(tx: Tx, some: list[Request], search: Search, *, is_admin: bool) -> list[Request]:
    """Only what the viewer's pages show is searched: `metadata` is the caller's own."""
    everyone = list({who for request in some for who in involved(request)})
    names: dict[str, str] = {}
    emails: dict[str, str] = {}
    for start in range(0, len(everyone), _MOST_SEARCHED):  # a query takes only so many values
        names |= people.display_names(tx, ids := everyone[start : start + _MOST_SEARCHED])
        emails |= people.emails_of(tx, ids) if is_admin else {}
    threads = pages.thread_ids(tx, [request.id for request in some if is_admin])

    def texts(request: Request) -> Iterator[str]:
        yield from (request.agent, display.plain_text(request), *threads[request.id])
        yield _STATUS_WORDS.get(request.status, request.status)
        yield from map(display.plain_line, display.outcome_lines(request))
        for who in involved(request):
            yield from (who, names.get(who, ""), emails.get(who, ""))

    return [request for request in some if search.finds(texts(request), request.id)]
