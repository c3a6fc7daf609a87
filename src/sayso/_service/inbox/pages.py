"""What a person, or an admin, may see and do in the web inbox. Every page goes through here."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from sayso._domain.admin import AuditEvent, Page, StuckDelivery, ThreadSummary
from sayso._domain.content.attachments import File
from sayso._domain.errors import NotAllowed, NotFound, ThreadBusy
from sayso._domain.inbox import WEB, Device, FormPost, Viewer
from sayso._domain.messaging import StoredMessage
from sayso._domain.people import DEFAULT_GROUP, OPERATOR, Invite, Profile
from sayso._domain.requests import answers
from sayso._domain.requests.answers import Answer
from sayso._domain.requests.request import Move, Request, operator_may_approve
from sayso._domain.runs import STOPPED
from sayso._domain.standing.grant import Grant
from sayso._service import people as directory
from sayso._service import runs
from sayso._service.admin import pauses
from sayso._service.delivery import cards, dead_letters
from sayso._service.engine import Engine
from sayso._service.inbox import links, search
from sayso._service.people import shortfalls
from sayso._service.requests import attachments, lifecycle
from sayso._service.standing import giving
from sayso._store import pauses as pause_rows
from sayso._store import people, standing
from sayso._store import requests as rows
from sayso._store.admin import audit, overview
from sayso._store.db.database import Tx
from sayso._store.inbox import devices, pages

PAGE = 20
MOST_COUNTED = 999

_NO_REQUEST = "There is no such request for you. It may be someone else's, or have been deleted."


@dataclass(frozen=True)
class RequestList:
    """`older` starts the next page. `waiting` counts the viewer's own open requests, as text."""

    requests: list[Request]
    older: str | None
    waiting: str  # "" for none, and "999+" for more than MOST_COUNTED
    names: dict[str, str]
    now: datetime = field(repr=False)  # an open page is redrawn whenever the repr changes


@dataclass(frozen=True)
class RequestDetail:
    """One request, with what the viewer can do about it."""

    request: Request
    moves: tuple[Move, ...]
    shortfall: str | None  # why it can no longer get enough approvals
    events: list[AuditEvent]
    names: dict[str, str]
    now: datetime = field(repr=False)  # an open page is redrawn whenever the repr changes
    offers_standing: bool
    grant: Grant | None  # the standing approval that covered it, or that was given with it


@dataclass(frozen=True)
class ChannelSetting:
    """`stuck` messages are late and still being tried. `undelivered` requests were given up on."""

    name: str
    address: str
    is_on: bool
    can_send: bool
    stuck: int
    undelivered: int


class Inbox:
    def __init__(self, engine: Engine, viewer: Viewer) -> None:
        self._store, self._context, self._viewer = engine.store, engine.context, viewer

    @property
    def _person(self) -> str:
        """The viewer, for anything that an emailed link to one request must not reach."""
        if self._viewer.only_request is not None:
            raise NotAllowed("This link is for one request alone.")
        return self._viewer.person

    def request_list(
        self, is_open: bool | None, words: str, before: str | None, *, of_everyone: bool = False
    ) -> RequestList:
        if of_everyone:
            require_admin(self._viewer)
        person = self._person

        def read(tx: Tx) -> RequestList:
            whose = None if of_everyone else person
            found, older = search.find(tx, whose, is_open, words, before, PAGE)
            count = pages.count_open(tx, person, MOST_COUNTED + 1)
            waiting = f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count or "")
            return RequestList(found, older, waiting, self._names(tx, found), tx.moment)

        listed = self._store.read(read)
        return replace(listed, requests=self._expire_overdue(listed.requests, listed.now))

    def _expire_overdue(self, shown: list[Request], now: datetime) -> list[Request]:
        """An expiry is stored before it is shown, or setting the clock back would undo it.

        The list is not read again. An expiry moves its request to the top of the history, so a
        later page would fill with overdue requests until none was left.
        """
        overdue = sorted(one.id for one in shown if answers.is_overdue(one, now))
        if not overdue:
            return shown
        stored = self._store.write(lambda tx: {one: lifecycle.current(tx, one) for one in overdue})
        return [stored.get(one.id, one) for one in shown]

    def notes(self, before: str | None) -> tuple[list[StoredMessage], str | None]:
        """A page of the viewer's notes, and what starts the next."""
        search.check_page(before)
        person = self._person

        def read(tx: Tx) -> list[StoredMessage]:
            groups = [DEFAULT_GROUP] if person in people.members_of(tx, DEFAULT_GROUP) else []
            return pages.notes(tx, person, groups, before, PAGE + 1)

        found = self._store.read(read)
        return found[:PAGE], found[PAGE - 1].id if len(found) > PAGE else None

    def request_detail(self, request_id: str) -> RequestDetail:
        """An expiry is stored before it is shown, since an answer may be refused for it."""

        def read(tx: Tx) -> RequestDetail | None:
            request = self._find(tx, request_id)
            if answers.is_overdue(request, tx.moment):
                return None
            events = audit.of_request(tx, request.id)
            named = search.involved(request) | {event.person for event in events if event.person}
            names = people.display_names(tx, named)
            moves, shortfall = self._moves(request), shortfalls.of_request(tx, request)
            offers = giving.is_offered(tx, self._context, request, self._viewer.person)
            decision = request.decision
            grant_id = None if decision is None else decision.standing or decision.granted
            grant = standing.get(tx, grant_id) if grant_id else None
            return RequestDetail(request, moves, shortfall, events, names, tx.moment, offers, grant)

        while (detail := self._store.read(read)) is None:
            self._store.write(lambda tx: lifecycle.current(tx, request_id))
        return detail

    def attachment(self, request_id: str, sha256: str, name: str) -> File:
        def read(tx: Tx) -> File:
            request = self._find(tx, request_id)
            named = tuple(one for one in request.attachments if one.name == name)
            return attachments.read(tx, replace(request, attachments=named), sha256)

        return self._store.read(read)

    def decide(self, request_id: str, post: FormPost, answer: Answer) -> None:
        """Does nothing if this very form has taken effect already."""
        if answer.standing is not None and self._viewer.only_request is not None:
            raise NotAllowed("This link is for one request alone. Sign in to allow later ones.")

        def work(tx: Tx) -> None:
            found, given = self._find(tx, request_id), replace(answer, channel=WEB)
            if pages.record_post(tx, post):
                lifecycle.decide(tx, self._context, found.id, self._viewer.person, given)

        self._store.write(work)

    def last_post(self, page: str) -> str | None:
        return self._store.read(lambda tx: pages.last_post(tx, page))

    def put_flash(self, owner: str, flash_id: str, encrypted: str) -> None:
        self._store.write(lambda tx: pages.put_flash(tx, owner, flash_id, encrypted))

    def flash(self, flash_id: str) -> str | None:
        return self._store.read(lambda tx: pages.flash(tx, flash_id))

    def _find(self, tx: Tx, request_id: str) -> Request:
        """Someone else's request reads exactly like one that does not exist."""
        viewer = self._viewer
        try:
            request = lifecycle.find(tx, request_id)
        except NotFound:
            raise NotFound(_NO_REQUEST) from None
        may_see = viewer.is_admin or rows.may_read(tx, request.id, viewer.person)
        if not may_see or viewer.only_request not in (None, request.id):
            raise NotFound(_NO_REQUEST)
        return request

    def _names(self, tx: Tx, requests: list[Request]) -> dict[str, str]:
        return people.display_names(tx, {who for one in requests for who in search.involved(one)})

    def _moves(self, request: Request) -> tuple[Move, ...]:
        """Which buttons to offer. `decide` is what enforces it."""
        person, moves = self._viewer.person, answers.moves(request)
        if request.decision is not None or person not in (OPERATOR, *request.approvers):
            return ()
        if (edit := request.edit_to_check) and edit.by == person:
            moves = tuple(move for move in moves if move != "approve")
        if person == OPERATOR:
            moves = moves if operator_may_approve(request) else ()
            return tuple(dict.fromkeys((*moves, "reject")))
        return tuple(m for m in moves if m != "approve" or person not in request.approved_by)

    def devices(self) -> list[Device]:
        return self._store.read(lambda tx: devices.of(tx, self._person))

    def invite_device(self) -> Invite:
        if self._viewer.ends_at is not None:  # the new device would outlive this session
            raise NotAllowed("This session cannot make connect links. Sign in on the other device.")
        context = replace(self._context, actor=self._person)
        return self._store.write(lambda tx: links.invite(tx, context, self._person))

    def channels(self) -> list[ChannelSetting]:
        return self._store.read(self._channels)

    def _channels(self, tx: Tx) -> list[ChannelSetting]:
        person, working = self._person, self._context.working_channels(tx)
        muted = people.muted_by(tx, person)
        return [
            ChannelSetting(
                name,
                address,
                is_on=name not in muted,
                can_send=name in working,
                stuck=sum(s.count for s in overview.stuck(tx, 1, cards.lane_of(name, address))),
                undelivered=overview.count_undelivered(tx, name, address, person),
            )
            for name, address in sorted(people.addresses_of(tx, person).items())
        ]

    def switch_channels(self, wanted: dict[str, bool]) -> None:
        def work(tx: Tx) -> None:
            if not wanted.keys() <= people.addresses_of(tx, self._person).keys():
                raise NotFound("Nothing was saved: your channels have changed. Reload Settings.")
            for name, is_on in wanted.items():
                directory.switch_channel(tx, self._context, self._person, name, is_on)

        self._store.write(work, directory=True)


def require_admin(viewer: Viewer) -> None:
    if not viewer.is_admin:
        raise NotAllowed("This is for admins. `sayso people add PERSON --admin` makes one.")


PEOPLE_ON_A_PAGE = 50
MOST_STUCK = 100

_LONGEST_SEARCH = 200  # each word is a condition in the query


@dataclass(frozen=True)
class PersonSummary:
    """`working` are the channels among their addresses that this installation can send on."""

    profile: Profile
    devices: int
    working: set[str]


class InboxAdmin:
    """The constructor refuses anyone but an admin. Admin pages get their `engine` only here."""

    def __init__(self, engine: Engine, viewer: Viewer) -> None:
        require_admin(viewer)
        self.engine, self._person = engine, viewer.person

    def connect(self, person: str) -> Invite:
        channels = [host.channel for host in self.engine.hosts.values()]
        context = replace(self.engine.context, actor=self._person)
        return links.invite_everywhere(self.engine.store, context, channels, person)

    def threads(self, are_stopped: bool, after: str | None = None) -> Page[ThreadSummary]:
        return self.engine.operations.threads(STOPPED if are_stopped else ("waiting",), after)

    def retry_thread(self, post: FormPost, thread_id: str, agent: str, runner: str) -> None:
        key = self.engine.operations.find_thread(thread_id, agent, runner).key

        def work(tx: Tx) -> None:
            if pages.record_post(tx, post):
                runs.retry(tx, key, False)

        self.engine.store.write(work)

    def cancel_thread(self, thread_id: str, agent: str, runner: str) -> bool:
        """Returns whether the graph was running, so that a step of it may still take effect."""
        found = self.engine.operations.find_thread(thread_id, agent, runner)
        self.engine.cancel_thread(found.key)
        if self.engine.operations.find_thread(thread_id, agent, runner).status == "finished":
            raise ThreadBusy(f"Too late to cancel: thread {thread_id!r} had already finished.")
        return found.status == "running"

    def agents(self) -> list[str]:
        return self.engine.store.read(pause_rows.agents)

    def set_pause(self, post: FormPost, agent: str | None, is_on: bool) -> None:
        def work(tx: Tx) -> None:
            if pages.record_post(tx, post):
                (pauses.start if is_on else pauses.end)(tx, agent, self._person)

        self.engine.store.write(work, directory=True)

    def stuck_deliveries(self) -> list[StuckDelivery]:
        def read(tx: Tx) -> list[StuckDelivery]:
            return [
                replace(one, to=people.owner_of(tx, one.channel, one.to) or one.to)
                for one in overview.stuck(tx, MOST_STUCK)
            ]

        return self.engine.store.read(read)

    def retry_delivery(self, post: FormPost, delivery_id: str) -> None:
        def work(tx: Tx) -> None:
            if pages.record_post(tx, post):
                dead_letters.retry(tx, [delivery_id])

        with suppress(NotFound):  # someone else was first, and the page shows what came of it
            self.engine.store.write(work)

    def people(self, words: str, after: str | None) -> Page[PersonSummary]:
        words, after = words[:_LONGEST_SEARCH].replace("\0", "?"), after and after.replace("\0", "")

        def read(tx: Tx) -> Page[PersonSummary]:
            found = people.page(tx, words, after, PEOPLE_ON_A_PAGE + 1)
            shown, working = found[:PEOPLE_ON_A_PAGE], self.engine.context.working_channels(tx)
            counts = devices.counts(tx, [one.id for one in shown])
            members = (
                PersonSummary(one, counts.get(one.id, 0), working & one.addresses.keys())
                for one in shown
            )
            return Page(tuple(members), shown[-1].id if len(found) > len(shown) else None)

        return self.engine.store.read(read)
