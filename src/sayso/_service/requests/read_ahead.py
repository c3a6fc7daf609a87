"""What storing and answering a request are going to read, so that PostgreSQL is asked only once.

Nothing here affects a result. A read that is left out only costs a round trip of its own.
"""

from collections.abc import Iterable

from sayso._domain.people import DEFAULT_GROUP, OPERATOR, Person
from sayso._domain.requests.submission import Submission
from sayso._service.context import ANNOUNCED
from sayso._store import absences, calls, cards, kv, people, policy, requests
from sayso._store.db.database import Tx
from sayso._store.inbox import devices


def for_submission(tx: Tx, agent: str, submission: Submission) -> None:
    if not tx.reads_ahead:
        return
    requests.expect_to_find(tx, agent, submission)
    policy.expect_newest(tx)
    if submission.requested_by is not None:
        people.expect_name(tx, submission.requested_by)
        people.expect_addresses(tx, submission.requested_by)
    for_asking(tx, submission.to)


def for_asking(tx: Tx, to: Iterable[Person] | None) -> None:
    names = [one.id for one in to or () if one.id]
    for name in names:  # it is not known yet whether each is a person or a group
        people.expect_name(tx, name)
        people.expect_members(tx, name)
    if to is None:
        people.expect_members(tx, DEFAULT_GROUP)
    for_storing(tx, names or [OPERATOR])


def for_storing(tx: Tx, approvers: Iterable[str]) -> None:
    if not tx.reads_ahead:
        return
    requests.expect_to_add(tx)
    kv.expect(tx, ANNOUNCED)
    for person in approvers:
        absences.expect(tx, person)
        people.expect_addresses(tx, person)
        devices.expect_of(tx, person)


def for_answer(tx: Tx, request_id: str, by: str) -> None:
    """These go after the statement that locks the request, and so see what it has waited for."""
    if not tx.reads_ahead:
        return
    people.expect_name(tx, by)
    requests.expect_to_save(tx, request_id)
    cards.expect_live(tx, request_id)
    calls.expect(tx, request_id)
