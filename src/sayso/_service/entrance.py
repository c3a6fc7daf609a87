"""Signing in to the web inbox, each step as a transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from sayso._domain.inbox import WEB, Viewer
from sayso._domain.people import OPERATOR, Invite
from sayso._service import signin
from sayso._service.engine import Engine
from sayso._store import devices, people
from sayso._store.database import Tx

_NOTE_USE_EVERY = timedelta(hours=1)  # so that reading a page is seldom a write


class Entrance:
    def __init__(self, engine: Engine) -> None:
        self._store, self._site = engine.store, engine.site

    def url(self) -> str:
        return self._store.read(self._site.inbox_url)

    def open_at(self, url: str) -> None:
        """Tell the processes that have no SAYSO_PUBLIC_URL where their links should lead."""
        self._store.write(lambda tx: self._site.announce_server(tx, url))

    def first_operator_invite(self) -> Invite | None:
        return self._store.write(
            lambda tx: signin.first_operator_invite(tx, self._site), directory=True
        )

    @contextmanager
    def operator_visit(self, url: str) -> Iterator[str]:
        """A link to a short-lived server. Its devices go with it, or they would count as reach."""
        site = replace(self._site, public_url=url)
        known = {device.id for device in self._store.read(lambda tx: devices.of(tx, OPERATOR))}
        link = self._store.write(lambda tx: signin.invite(tx, site, OPERATOR)).web_url or ""

        def end(tx: Tx) -> None:
            people.spend_invite(tx, link.rpartition("/")[2])
            for device in devices.of(tx, OPERATOR):
                if device.id not in known:
                    signin.sign_out(tx, OPERATOR, device.id)

        try:
            yield link
        finally:
            self._store.write(end, directory=True)

    def invited(self, token: str) -> Viewer:
        return self._store.read(lambda tx: signin.invited(tx, token))

    def sign_in(self, token: str, label: str, instead_of: Viewer | None) -> str:
        """A browser holds one session, so the one that it had must not stay on a device list."""
        secret = self._store.write(lambda tx: signin.sign_in(tx, self._site, token, label))
        if instead_of is not None:
            self.sign_out(instead_of, instead_of.device or "")
        return secret

    def sign_out(self, viewer: Viewer, device: str) -> None:
        def work(tx: Tx) -> None:
            signin.sign_out(tx, viewer.person, device)
            if device != viewer.device:  # a lost phone may have made itself a way back in
                people.drop_invites(tx, viewer.person, WEB)

        self._store.write(work, directory=True)

    def on_device(self, secret: str) -> Viewer | None:
        """Nothing is cached, so a device that is revoked anywhere is out at once."""
        found = self._store.read(lambda tx: signin.on_device(tx, secret))
        if found is None:
            return None
        viewer, idle = found
        if idle > _NOTE_USE_EVERY:
            self._store.write(lambda tx: devices.touch(tx, viewer.device or ""))
        return viewer

    def with_link(self, token: str) -> Viewer:
        return self._store.read(lambda tx: signin.with_link(tx, token))
