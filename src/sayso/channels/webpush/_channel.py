"""The push channel: which message a copy calls for, and what the push service's reply means."""

import hashlib
import json
from dataclasses import asdict
from importlib.util import find_spec
from urllib.parse import urlsplit

from sayso._domain.destinations import Guard, parse_url
from sayso._domain.errors import ConfigurationError
from sayso._domain.mail import Note
from sayso._domain.push import PUSH, Target
from sayso.channels._protocol import Channel, Desk, Host, SendFailed, View
from sayso.channels._turns import Turns
from sayso.channels.webpush import _notices as notices

_LONGEST_TTL = 28 * 86400  # the most that Chrome's push service takes
_LONGEST_REST = 3600.0
_GONE = "The device no longer takes notifications."
_NO_CONTACT = "mailto:sayso@example.com"


class WebPush(Channel):
    """Sends notifications to the devices on which people turned them on in the web inbox.

    It has no settings: its keys are made once and kept in the database.
    """

    _name = PUSH

    def __init__(self) -> None:
        if not self._is_installed():
            raise ConfigurationError(
                "Web Push needs the server extra. In Sayso's checkout: pip install '.[server]'"
            )
        self._turns = Turns()

    def __repr__(self) -> str:
        return "WebPush()"

    @staticmethod
    def _is_installed() -> bool:
        return find_spec("cryptography") is not None

    def _show(self, view: View, host: Host) -> str | None:
        copy = view.copy
        target, is_due = host.look(
            lambda desk: (desk.push_target(copy.address), _is_due(view, desk))
        )
        if target is None:
            if copy.ref is None:
                raise SendFailed(_GONE, permanent=True)
        elif is_due and not _is_settled(view):
            self._push(view, host, target, notices.asking(view))
        elif is_due and target.subscription.replaces:
            self._push(view, host, target, notices.settled(view))
            host.transact(lambda desk: desk.update(copy, {"told": _stage(view)}, redraw=False))
        return copy.id

    def _notify(self, note: Note, part: int, host: Host) -> bool:
        """A device that is gone is no failure: the note is in the inbox."""
        device, notice = note.address, notices.telling(note)
        target = host.look(lambda desk: desk.push_target(device))
        if target is not None and not self._deliver(target, notice, _LONGEST_TTL):
            dead = target.subscription
            if not host.transact(lambda desk: desk.drop_subscription(device, dead, None)):
                raise SendFailed(_GONE)
        return False

    def _push(self, view: View, host: Host, target: Target, notice: notices.Notice) -> None:
        if not self._deliver(target, notice, _ttl(view)):
            copy, dead = view.copy, target.subscription
            is_dropped = host.transact(
                lambda desk: desk.drop_subscription(copy.address, dead, copy)
            )
            raise SendFailed(_GONE, permanent=is_dropped)

    def _deliver(self, target: Target, notice: notices.Notice, ttl: int) -> bool:
        """False if the subscription is dead."""
        from sayso.channels._outbound import post
        from sayso.channels.webpush import _crypto as crypto

        subscription = target.subscription
        place = parse_url(subscription.endpoint)
        origin = f"{'https' if place.is_tls else 'http'}://{place.authority}"
        headers = {
            "authorization": crypto.authorization(target.vapid_key, origin, _contact(target)),
            "content-encoding": "aes128gcm",
            "content-type": "application/octet-stream",
            "ttl": str(ttl),
            "urgency": "high" if notice.alerts else "normal",
            # The newest message about a request replaces one that the device has yet to fetch.
            "topic": hashlib.sha256((notice.request or notice.note).encode()).hexdigest()[:32],
        }
        message = json.dumps(asdict(notice), ensure_ascii=False).encode()
        body = crypto.encrypt(message, subscription.p256dh, subscription.auth)
        with self._turns.take():
            reply = post(place, Guard(subscription.allowed), headers, body)
        if reply.status in (404, 410):
            return False
        if not 200 <= reply.status < 300:
            is_passing = reply.status in (408, 429) or reply.status >= 500
            raise SendFailed(
                f"The push service {place.authority} answered {reply.status}.",
                permanent=not is_passing,
                retry_after=min(reply.retry_after, _LONGEST_REST) if is_passing else 0,
            )
        return True


def _is_settled(view: View) -> bool:
    return not view.open or view.copy.person_id in view.request.approved_by


def _stage(view: View) -> str:
    return "voted" if view.open else "closed"


def _is_due(view: View, desk: Desk) -> bool:
    """Each push shows something, so one is sent only when the person's part has changed."""
    copy = view.copy
    if copy.ref is None:
        return True
    if copy.role != "request" or not _is_settled(view) or copy.state.get("told") == _stage(view):
        return False
    if copy.retired:
        return view.owner_removed and not view.superseded
    if view.superseded and view.request.decision is None:  # the new revision's copy replaces it
        return False
    # A device has a copy for each revision, all under one tag. The last speaks for them all.
    sent = [one.id for one in desk.beside(view) if one.role == "request" and one.ref]
    return sent[-1:] == [copy.id]


def _ttl(view: View) -> int:
    """Seconds for which the service keeps it for a device that is offline: while it matters."""
    deadline = view.request.expires_at
    if deadline is None or not view.open:  # an ending has a notification to clear, however late
        return _LONGEST_TTL
    return min(max(int((deadline - view.now).total_seconds()), 1), _LONGEST_TTL)


def _contact(target: Target) -> str:
    """Apple refuses a token whose contact is at localhost."""
    url = urlsplit(target.inbox_url)
    is_public = url.scheme.lower() == "https" and "." in (url.hostname or "").removesuffix(".")
    return f"https://{parse_url(target.inbox_url).host}" if is_public else _NO_CONTACT
