"""The service as a channel sees it.

The transaction's methods are described in the channels' protocol.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from sayso._domain import inbox
from sayso._domain.content.attachments import Attachment
from sayso._domain.errors import NotAllowed
from sayso._domain.inbox import PushSubscription, PushTarget
from sayso._domain.people import ANYONE, DEFAULT_GROUP, OPERATOR
from sayso._domain.requests import answers, display
from sayso._domain.requests.answers import Answer
from sayso._domain.requests.request import Card, Request
from sayso._domain.standing.grant import CoveredCall, Grant
from sayso._domain.text import fold
from sayso._service import people as directory
from sayso._service import runs
from sayso._service.context import ServiceContext, shared_chat
from sayso._service.delivery import cards
from sayso._service.inbox import links, push
from sayso._service.messaging import chat
from sayso._service.requests import attachments, lifecycle, requester
from sayso._service.standing import ending, giving, listing
from sayso._store import cards as card_rows
from sayso._store import kv, outbox, people
from sayso._store import requests as rows
from sayso._store.admin import audit
from sayso._store.db.database import Store, Tx
from sayso.channels import CardView, Channel, IncomingUpdate, Sender, SendFailed
from sayso.channels._protocol import BuiltInTransaction
from sayso.channels._registry import BUILT_IN
from sayso.channels._views import CARDS_PER_PRESS

T = TypeVar("T")

log = logging.getLogger("sayso")

SEND, RECEIVE = "send", "receive"

# Longer than chat services keep an update, and shorter than the week after which ids may repeat.
_SEEN_SECONDS = 2 * 86400
_SEND_POLL_SECONDS = 0.02


class UnknownRef(BaseException):
    """No card at the address has that name. It may be one whose sending is not yet recorded.

    It is a BaseException, so that it passes through a channel's `except Exception`.
    """

    def __init__(self, address: str) -> None:
        self.address = address


def view_of(tx: Tx, card: Card, request: Request | None = None) -> CardView:
    request = request or lifecycle.find(tx, card.request_id)
    if answers.is_overdue(request, tx.moment):
        request = answers.withdraw(request, "expired", None, tx.moment)
    own_first = sorted(request.stand_ins, key=lambda one: one.person != card.person_id)
    request = replace(request, stand_ins=tuple(own_first))
    if card.person_id and not giving.is_offered(tx, ServiceContext(), request, card.person_id):
        request = replace(request, standing=False)  # so that no card offers what would be refused
    names = people.display_names(tx, display.people_named(request))
    return CardView(card, request, names, tx.moment)


@dataclass(eq=False)
class ChannelHost:
    _store: Store
    _context: ServiceContext
    channel: Channel
    _closing: threading.Event

    def transaction(self, tx: Tx, *, may_wait: bool = False) -> BuiltInTransaction:
        """With `may_wait`, looking for a card by a name that none has raises `UnknownRef`."""
        channel = self.channel
        return _Transaction(tx, self._context, channel.name, channel._outbox_queue, may_wait)

    def transact(self, work: Callable[[BuiltInTransaction], T]) -> T:
        return self._store.write(lambda tx: work(self.transaction(tx)))

    def look(self, work: Callable[[BuiltInTransaction], T]) -> T:
        return self._store.read(lambda tx: work(self.transaction(tx)))

    def record(self, work: Callable[[BuiltInTransaction], object]) -> None:
        self.transact(work)

    def pause(self, seconds: float) -> None:
        self._closing.wait(seconds)

    def wait_for_send(self, address: str, seconds: float) -> None:
        """A lane does one job at a time, so the first to end is the one that was under way."""
        lane, deadline = cards.lane_of(self.channel.name, address), time.monotonic() + seconds
        now = self._store.read(lambda tx: tx.now)
        at_first = left = self._store.read(lambda tx: outbox.in_hand(tx, lane, now))
        while left and left >= at_first and time.monotonic() < deadline:
            time.sleep(_SEND_POLL_SECONDS)
            left = self._store.read(lambda tx: outbox.in_hand(tx, lane, now))

    def end_all_waits(self) -> None:
        self._closing.set()
        self._store.wakeups.wake_all()


class JobHost(ChannelHost):
    """The host for one job. What the channel records goes into the commit that ends the job."""

    def __init__(self, host: ChannelHost) -> None:
        super().__init__(host._store, host._context, host.channel, host._closing)
        self.records: list[Callable[[BuiltInTransaction], object]] = []

    def record(self, work: Callable[[BuiltInTransaction], object]) -> None:
        self.records.append(work)

    def store_records(self, tx: Tx) -> None:
        for work in self.records:
            work(self.transaction(tx))


@dataclass
class _Transaction:
    _tx: Tx
    _context: ServiceContext
    _channel: str
    _queue: str
    _may_wait: bool = False

    def view(self, card_id: str) -> CardView | None:
        card = card_rows.get_card(self._tx, card_id)
        return view_of(self._tx, card) if card and card.channel == self._channel else None

    def view_at(self, address: str, ref: str) -> CardView | None:
        found = card_rows.cards_with_ref(self._tx, self._queue, ref)
        found = [card for card in found if (card.channel, card.address) == (self._channel, address)]
        if not found and self._may_wait:
            raise UnknownRef(address)
        if len(found) > 1:
            log.error("%s gave several cards the ref %r, so it names none.", self._channel, ref)
        return view_of(self._tx, found[0]) if len(found) == 1 else None

    def view_anywhere(self, ref: str) -> CardView | None:
        found = card_rows.cards_with_ref(self._tx, self._queue, ref)
        return view_of(self._tx, found[0]) if found else None

    def admit(self, view: CardView, sender: Sender) -> str:
        # The request is locked, so that no step is added while it is being decided.
        request = lifecycle.current(self._tx, view.request.id)
        person = self._person(sender)
        vouched = self._vouched(view, sender)
        requester.check(self._tx, request, person, self._channel if vouched else None)
        asked = person in request.approvers or vouched
        if not asked or (view.card.role == "step" and view.card.person_id != person):
            log.info("%s may not answer request %s.", person, request.id)
            raise NotAllowed(f"{person} may not answer here.")
        answers.check_open(request, view.card.revision)
        return person

    def decide(self, view: CardView, sender: Sender, answer: Answer) -> CardView:
        self.admit(view, sender)
        tx, vouched = self._tx, self._vouched(view, sender)
        person = directory.person_at(tx, self._channel, sender.account, sender.name)
        answer = replace(answer, revision=view.card.revision, channel=self._channel)
        request = lifecycle.decide(
            tx, self._context, view.request.id, person, answer, vouched=vouched
        )
        return view_of(tx, view.card, request)

    def attachment(self, view: CardView, attachment: Attachment) -> bytes:
        return attachments.read(self._tx, view.request, attachment.sha256).data

    def takes_any_member(self, view: CardView) -> bool:
        return ANYONE in view.request.approvers and any(
            person == ANYONE and shared_chat(via) == (self._channel, view.card.address)
            for person, via in rows.approvers_of(self._tx, view.request.id)
        )

    def knows(self, sender: Sender, address: str) -> bool:
        is_known = people.owner_of(self._tx, self._channel, sender.account) is not None
        return is_known or any(
            shared_chat(group) == (self._channel, address)
            for group in people.groups_of(self._tx, ANYONE)
        )

    def reaches_default_group(self) -> bool:
        members = people.members_of(self._tx, DEFAULT_GROUP)
        return any(self._channel in people.addresses_of(self._tx, one) for one in members)

    def beside(self, view: CardView) -> list[Card]:
        here, live = (
            (self._channel, view.card.address),
            card_rows.live_cards(self._tx, view.request.id),
        )
        return [card for card in live if (card.channel, card.address) == here]

    def open_at(self, address: str) -> list[Card]:
        return card_rows.open_cards_at(self._tx, self._channel, address)

    def is_turned_off(self, view: CardView) -> bool:
        return cards.is_turned_off(self._tx, view.card)

    def answer_url(self, view: CardView, public_url: str) -> str:
        if view.card.person_id is None:
            raise SendFailed("A card in a shared room gets no link that answers.", permanent=True)
        person = people.owner_of(self._tx, self._channel, view.card.address)
        if person is None or person != view.card.person_id:
            raise SendFailed("The address has changed hands.")  # the retry finds the card retired
        context = replace(self._context, public_url=public_url)
        return links.request_url(self._tx, context, view.request.id, person)

    def inbox_url(self) -> str | None:
        server = self._context.server_url(self._tx)
        return server and server + inbox.PATH

    def has_name(self, name: str) -> bool:
        found = people.find(self._tx, name)
        is_known = found is not None and found.kind in ("person", "group")
        return is_known or fold(name) in (DEFAULT_GROUP, OPERATOR)

    def show_more(self, address: str, sender: Sender) -> int:
        held = card_rows.held_at(self._tx, self._queue, address, CARDS_PER_PRESS)
        allowed = [card for card in held if card.person_id is None or address == sender.account]
        for card in allowed:
            cards.redraw(self._tx, card, is_asked_for=True)
        return len(allowed)

    def push_target(self, device: str) -> PushTarget | None:
        return push.target(self._tx, self._context, device)

    def drop_subscription(
        self, device: str, dead: PushSubscription, card: Card | None, was_refused: bool
    ) -> bool:
        is_dropped = push.drop(self._tx, device, dead, card)
        if is_dropped and was_refused:
            push.note_refusal(self._tx, device)
        return is_dropped

    def add_step(self, view: CardView, person: str, state: dict[str, Any]) -> None:
        cards.add_beside(self._tx, view.request, view.card, "step", person_id=person, state=state)

    def steps(self, view: CardView, person: str) -> list[Card]:
        wanted = ("step", person, self._channel, view.card.revision)
        live = card_rows.live_cards(self._tx, view.request.id)
        return [c for c in live if (c.role, c.person_id, c.channel, c.revision) == wanted]

    def update(self, card: Card, state: dict[str, Any], *, redraw: bool = True) -> None:
        stored = card_rows.get_card(self._tx, card.id) or card
        card_rows.change_card(self._tx, card.id, state=stored.state | state)
        if redraw:
            cards.redraw(self._tx, stored, is_asked_for=True)

    def retire(self, card: Card, state: dict[str, Any]) -> None:
        self.update(card, state, redraw=False)
        cards.retire(self._tx, card)

    def adopt(self, card: Card, ref: str) -> None:
        request = lifecycle.find(self._tx, card.request_id, lock=True)
        cards.adopt(
            self._tx, request, card_rows.get_card(self._tx, card.id) or card, self._queue, ref
        )

    def redraw(self, address: str) -> None:
        for card in card_rows.open_cards_at(self._tx, self._channel, address):
            if card.status == "failed":
                outbox.forget_failures(self._tx, card.request_id, card.id)
                card_rows.change_card(self._tx, card.id, status="pending")
            cards.redraw(self._tx, card)

    def resend(self, sender: Sender, address: str, limit: int) -> int:
        tx, person, is_private = self._tx, self._person(sender), address == sender.account
        waiting = rows.waiting_for(tx, person)
        if not is_private:  # a shared chat must not see what was asked in private
            here = {card.request_id for card in card_rows.open_cards_at(tx, self._channel, address)}
            waiting |= rows.waiting_for(tx, ANYONE)
            waiting = {one: votes for one, votes in waiting.items() if one in here}
        held = {card.request_id: card for card in card_rows.held_at(tx, self._queue, address)}
        for request_id in sorted(waiting, key=lambda one: person in waiting[one])[:limit]:
            request = lifecycle.current(tx, request_id)
            if request_id in held:
                cards.redraw(tx, held[request_id], is_asked_for=True)
            elif request.decision is None:
                place, owner = (self._channel, self._queue, address), person if is_private else None
                cards.add_card(tx, request, *place, is_asked_for=True, person_id=owner)
        return len(waiting)

    def post(self, lane: str, payload: Any) -> None:
        lane = cards.lane_of(self._channel, lane)
        outbox.add(self._tx, SEND, self._queue, lane, payload, agent=outbox.ASKED_FOR)

    def offers_standing(self, view: CardView, person: str) -> bool:
        return giving.is_offered(self._tx, self._context, view.request, person)

    def grants(self, sender: Sender) -> list[tuple[Grant, list[CoveredCall]]]:
        tx, person = self._tx, self._person(sender)
        return [
            (grant, list(listing.covered_calls(tx, grant.id, person, limit=5).items))
            for grant in listing.grants(tx, person, is_active=True, limit=20).items
        ]

    def revoke(self, sender: Sender, grant_id: str) -> Grant:
        return ending.revoke(self._tx, grant_id, self._person(sender), channel=self._channel)

    def is_sending(self, address: str) -> bool:
        return outbox.has_due(self._tx, cards.lane_of(self._channel, address))

    def connect(self, token: str, sender: Sender) -> str:
        tx, channel, address = self._tx, self._channel, sender.account
        person = links.invite_owner(tx, token, channel, lock=True)
        directory.set_address(tx, self._context, person, channel, address)
        people.end_invite(tx, token, "used")
        audit.record(tx, "person_connected", person=person, channel=channel, address=address)
        return people.display_names(tx, [person]).get(person, person)

    def enrol(self, person: str, account: str, groups: Sequence[str]) -> None:
        self._tx.lock_directory()
        addresses = {self._channel: account}
        directory.add_person(self._tx, self._context, person, None, groups, addresses)

    def cancel(self, view: CardView, reason: str) -> None:
        lifecycle.cancel_if_open(self._tx, view.request.id, reason)
        runs.cancel_asker(self._tx, view.request.id)

    def accept(self, updates: Sequence[IncomingUpdate]) -> None:
        for update in updates:
            # Another service may number its updates separately in each chat.
            key = update.id if self._channel in BUILT_IN else f"{update.lane!r}:{update.id}"
            if kv.is_first_sighting(self._tx, f"seen:{self._queue}:{key}", _SEEN_SECONDS):
                lane = f"from:{self._queue}:{update.lane}"
                outbox.add(self._tx, RECEIVE, self._queue, lane, update.payload)

    def chat(self, sender: Sender, text: str, replied_to: str | None) -> str | None:
        return chat.receive(self._tx, self._context, self._channel, sender, text, replied_to)

    def talk_to(self, sender: Sender, agent: str) -> str | None:
        return chat.talk_to(self._tx, self._context, self._channel, sender, agent)

    def has_chat(self) -> bool:
        return chat.has_chat(self._tx)

    def is_welcome(self, sender: Sender) -> bool:
        return chat.is_welcome(self._tx, self._context, self._channel, sender)

    def recall(self, key: str) -> Any:
        return kv.get(self._tx, f"{self._channel}:{key}")

    def remember(self, key: str, value: Any, seconds: float | None = None) -> None:
        kv.put(self._tx, f"{self._channel}:{key}", value, seconds)

    def _person(self, sender: Sender) -> str:
        return directory.id_at(self._tx, self._channel, sender.account)

    def _vouched(self, view: CardView, sender: Sender) -> bool:
        return sender.in_room and self.takes_any_member(view)
