"""Starting and ending an absence, and handing its open requests to the stand-in and back."""

from collections.abc import Collection
from dataclasses import replace

from sayso._domain.absences import Absence, read_end
from sayso._domain.errors import InvalidCall, NotFound
from sayso._domain.people import OPERATOR, check_name
from sayso._domain.requests.answers import is_overdue
from sayso._domain.requests.decision import StandIn
from sayso._domain.text import fold, listed
from sayso._service.context import ServiceContext
from sayso._service.delivery import cards
from sayso._service.policy import versions
from sayso._service.requests import audience, lifecycle
from sayso._store import absences, people, requests
from sayso._store.admin import audit
from sayso._store.db.database import Tx
from sayso._store.requests import Approver


def start(
    tx: Tx, context: ServiceContext, person: str, stand_in: str, until: str, zone: str
) -> Absence:
    """It takes the place of any earlier absence of theirs. Needs the directory lock."""
    absent, other = _absent(tx, person), _stand_in(tx, stand_in)
    if other == absent:
        raise InvalidCall("Nobody can stand in for themselves. Name someone else.", "stand_in")
    absence = Absence(person=absent, stand_in=other, until=read_end(until, zone, tx.moment))
    for earlier in absences.involving(tx, [absent]):
        if earlier.person == absent and earlier.stand_in != other:
            _close(tx, earlier, "replaced", context.actor)
    absences.put(tx, absence)
    end = absence.until.isoformat()
    audit.record(tx, "absence_set", person=absent, stand_in=other, until=end, by=context.actor)
    _follow(tx, context, [absent])
    return _with_warnings(tx, context, absence)


def end(tx: Tx, context: ServiceContext, person: str) -> None:
    """Ending it twice is no error, so that it is safe to retry. Needs the directory lock."""
    absent = _absent(tx, person)
    for absence in absences.overdue(tx):
        if absence.person == absent:  # or a clock that is set back would bring it back
            _close(tx, absence, "date")
    for absence in absences.in_force(tx, [absent]):
        _close(tx, absence, "early", context.actor)
    _follow(tx, context, [absent])


def end_overdue(tx: Tx, context: ServiceContext) -> None:
    overdue = absences.overdue(tx)
    for absence in overdue:
        _close(tx, absence, "date")
    _follow(tx, context, [one.person for one in overdue])


def end_after_restore(tx: Tx) -> int:
    """End them all, since the backup cannot know which were ended early. Returns how many held."""
    in_force, overdue = absences.in_force(tx), absences.overdue(tx)
    for absence in overdue:
        _close(tx, absence, "date")
    for absence in in_force:
        _close(tx, absence, "restored")
    # Only now, or a request could be approved on the vote of a stand-in who is about to go.
    _follow(tx, ServiceContext(), [one.person for one in (*overdue, *in_force)])
    return len(in_force)


def forget(tx: Tx, ids: Collection[str], actor: str) -> None:
    """End the absences of people who are being removed, and those in which they stand in.

    The caller then counts the open requests again.
    """
    if ended := absences.involving(tx, ids):
        for absence in ended:
            _close(tx, absence, "removed", actor)
        absences.set_timer(tx)


def hand_over(tx: Tx, old: str, new: str, actor: str) -> list[str]:
    """Two ids turn out to be one person. Returns the absent people to `follow` afterwards."""
    affected = []
    for absence in absences.involving(tx, [old]):
        person, other = (new if one == old else one for one in (absence.person, absence.stand_in))
        _close(tx, absence, "merged", actor)
        if person != other and not absences.in_force(tx, [person]):
            absences.put(tx, replace(absence, person=person, stand_in=other))
            end = absence.until.isoformat()
            audit.record(tx, "absence_set", person=person, stand_in=other, until=end, by=actor)
        affected.append(person)
    return affected


def _close(tx: Tx, absence: Absence, cause: str, actor: str | None = None) -> None:
    # One that expired only after this would keep the stand-in among its readers.
    asked = requests.in_batches(tx, requests.open_for(tx, absence.stand_in))
    lifecycle.expire_overdue(tx, [one.id for one in asked if is_overdue(one, tx.moment)])
    absences.remove(tx, absence.person)
    requests.end_history(tx, *Approver.standing_in(StandIn(absence.stand_in, absence.person)))
    about = {"person": absence.person, "stand_in": absence.stand_in}
    audit.record(tx, "absence_ended", None, **about, cause=cause, by=actor)


def _follow(tx: Tx, context: ServiceContext, persons: Collection[str]) -> None:
    absences.set_timer(tx)
    follow(tx, context, persons)


def follow(tx: Tx, context: ServiceContext, persons: Collection[str]) -> None:
    """Bring the stand-ins on these people's open requests up to date."""
    for request_id in dict.fromkeys(one for who in persons for one in requests.open_for(tx, who)):
        request = lifecycle.update_stand_ins(tx, lifecycle.current(tx, request_id))
        if request.decision is None and request.stand_ins:
            cards.reach_approvers(tx, context, request)


def every(tx: Tx, context: ServiceContext) -> list[Absence]:
    return [_with_warnings(tx, context, one) for one in absences.in_force(tx)]


def involving(tx: Tx, context: ServiceContext, ids: Collection[str]) -> list[Absence]:
    found = absences.involving(tx, ids)
    return [_with_warnings(tx, context, one) for one in found if one.until > tx.moment]


def _with_warnings(tx: Tx, context: ServiceContext, absence: Absence) -> Absence:
    barred_by = []
    for rule in versions.current(tx).rules:
        if rule.then == "ask" and not rule.stand_ins:
            named = (*(rule.to or ()), *(rule.escalate_to or ()))
            asked = {found for one in named for found in audience.known(tx, one)}
            asked |= audience.defaults(tx, context) if rule.to is None else set()
            barred_by += [rule.name] if absence.person in {one.person for one in asked} else []
    is_away = bool(absences.in_force(tx, [absence.stand_in]))
    return replace(absence, is_stand_in_away=is_away, barred_by=tuple(barred_by))


def _absent(tx: Tx, typed: str) -> str:
    found = people.identify(tx, check_name(typed, "The person's id"))
    if found is None or found.kind != "person":
        raise NotFound(f"There is no person {typed!r}. `sayso people list` shows who there is.")
    if found.is_guest:
        raise InvalidCall(f"{found.id!r} is a guest, and a guest cannot have a stand-in.", "id")
    return found.id


def _stand_in(tx: Tx, typed: str) -> str:
    """By id, by email address, or by a name that only one person has. It creates nobody."""
    try:
        name = check_name(typed, "The stand-in", InvalidCall)
    except InvalidCall:
        raise InvalidCall("Give the stand-in's name, id or email address.", "stand_in") from None
    found = people.find_known(tx, name)
    if found is not None and found.kind == "person":
        return found.id
    words = fold(name).split()
    alike = sorted(one for one, its in people.known_names(tx).items() if fold(its).split() == words)
    if found is None and len(alike) == 1:
        return alike[0]
    if alike:
        problem = f"{name!r} could be {listed(alike, 'or')}. Give the id or the email address."
    elif found is not None or fold(name) == OPERATOR:
        problem = f"{name!r} is not a person, and a stand-in has to be one."
    else:
        problem = f"{name!r} is nobody whom an operator has added. Check the spelling."
    raise InvalidCall(problem, "stand_in")
