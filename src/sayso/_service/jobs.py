"""Doing one outbox job, and deciding what its failure means."""

import logging
import random
from collections.abc import Mapping

from sayso._domain import jsondata
from sayso._domain.errors import StorageError
from sayso._domain.mail import Note
from sayso._service import delivery, desk, post, timers
from sayso._service.desk import ChannelHost
from sayso._service.site import Site
from sayso._service.webhook_sender import WebhookSender
from sayso._store import copies, outbox
from sayso._store.database import Store, Tx
from sayso._store.outbox import Job
from sayso.channels._protocol import SendFailed, View

log = logging.getLogger("sayso")

_FIRST_DELAY, _LONGEST_DELAY = 0.5, 60.0
_NOTICE_ATTEMPTS = 10  # a question is retried for as long as it is open; a remark goes stale
_NOTE_ATTEMPTS = 60
_BUG_ATTEMPTS = 3


class Jobs:
    def __init__(
        self, store: Store, site: Site, hosts: Mapping[str, ChannelHost], webhooks: WebhookSender
    ) -> None:
        """`hosts` has a queue as its key."""
        self.channel_queues = list(hosts)
        self.webhook_queues = webhooks.queues
        self.queues = [outbox.TIMERS, *hosts, *webhooks.queues]
        self._webhooks = webhooks
        self._store = store
        self._site = site
        self._hosts = hosts

    def run(self, job: Job) -> float:
        """Returns the seconds for which the job's lane has to rest."""
        try:
            self._attempt(job)
        except SendFailed as failure:
            if failure.retry_after:
                return failure.retry_after
            if job.kind == post.NOTE:
                return self._fail_note(job, failure)
            stale = job.kind == desk.SEND and job.attempts >= _NOTICE_ATTEMPTS
            self._fail(job, str(failure), failure.permanent or stale)
        except StorageError:
            raise
        except Exception as error:
            log.exception("Could not handle outbox job %s (%s).", job.id, job.kind)
            self._fail(job, type(error).__name__, job.attempts >= _BUG_ATTEMPTS)
        return 0

    def _attempt(self, job: Job) -> None:
        if job.queue == outbox.TIMERS:
            self._store.write(lambda tx: timers.fire(tx, self._site, job))
            return
        if job.kind == outbox.WEBHOOK:
            self._webhooks.send(job)
            return
        host = self._hosts[job.queue]
        if job.kind == delivery.SHOW:
            self._show(job, host)
        elif job.kind == post.NOTE:
            self._notify(job, host)
        elif job.kind == desk.SEND:
            host.channel._send(job.payload, host)
            self._store.write(lambda tx: outbox.finish(tx, job))
        else:
            handle = host.channel._receive(job.payload, host)
            # The update goes in the same commit as its effects, so it has them once.
            self._store.write(lambda tx: handle(host.desk(tx)) if outbox.finish(tx, job) else None)

    def _show(self, job: Job, host: ChannelHost) -> None:
        view = self._store.read(lambda tx: _view(tx, job))
        is_moot = view is None or (view.copy.status != "sent" and not view.open)
        ref = None if view is None or is_moot else host.channel._show(view, host)

        def record(tx: Tx) -> None:
            outbox.finish(tx, job)
            if view is None or (copy := copies.get(tx, view.copy.id)) is None:
                return
            if is_moot and copy.status != "sent":
                copies.change(tx, copy.id, retired=True)
            elif not is_moot:
                delivery.mark_sent(tx, view.request, copy, host.channel._queue, ref)

        self._store.write(record)

    def _notify(self, job: Job, host: ChannelHost) -> None:
        """A part at a time, so that a rate limit in the middle of a long note repeats none."""
        note, part = jsondata.load(Note, job.payload["note"]), job.payload["part"]
        if host.channel._notify(note, part, host):
            self._store.write(
                lambda tx: outbox.revise(
                    tx, job, payload=job.payload | {"part": part + 1}, attempts=0
                )
            )
        else:
            self._store.write(lambda tx: outbox.finish(tx, job))

    def _fail_note(self, job: Job, failure: SendFailed) -> float:
        """Its lane rests instead of moving on, so that notes keep their order."""
        if job.payload["note"].get("is_typing"):
            self._store.write(lambda tx: outbox.finish(tx, job))
        elif failure.permanent or job.attempts >= _NOTE_ATTEMPTS:
            self._fail(job, str(failure), True)
        else:
            tried = {"attempts": job.attempts + 1, "error": str(failure)}
            self._store.write(lambda tx: outbox.revise(tx, job, **tried))
            return _delay(job)
        return 0

    def _fail(self, job: Job, reason: str, permanent: bool) -> None:
        if job.kind == outbox.WEBHOOK:
            self._webhooks.fail(job, SendFailed(reason, permanent=permanent))
            return
        delay = _delay(job)
        about = f" for request {job.request_id}" if job.request_id else ""
        if permanent or job.error != reason:
            log.warning(
                "%s%s: %s", "Gave up sending" if permanent else "Will retry sending", about, reason
            )

        def record(tx: Tx) -> None:
            view = _view(tx, job) if job.kind == delivery.SHOW else None
            if view is not None:
                delivery.mark_failed(tx, view.request, view.copy, reason, permanent)
            if permanent and (
                job.kind == desk.SEND or (view is not None and view.copy.status == "sent")
            ):
                outbox.finish(tx, job)
            else:
                outbox.postpone(
                    tx, job, None if permanent else delay * random.uniform(0.8, 1), reason
                )

        self._store.write(record)


def _delay(job: Job) -> float:
    return min(_FIRST_DELAY * 2.0 ** min(job.attempts, 10), _LONGEST_DELAY)


def _view(tx: Tx, job: Job) -> View | None:
    copy = copies.get(tx, job.payload)
    return None if copy is None else desk.view_of(tx, copy)
