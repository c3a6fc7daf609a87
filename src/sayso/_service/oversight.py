"""What an admin may see and do in the web inbox."""

from collections import Counter

from sayso._domain.inbox import Viewer
from sayso._domain.overview import DeadDelivery, Page, Statistics, ThreadSummary
from sayso._domain.people import Invite, Profile
from sayso._domain.threads import STOPPED
from sayso._service.engine import Engine
from sayso._service.inbox import require_admin
from sayso._store import devices


class Oversight:
    def __init__(self, engine: Engine, viewer: Viewer) -> None:
        require_admin(viewer)
        self._engine, self._operations = engine, engine.operations

    def statistics(self) -> Statistics:
        return self._operations.statistics()

    def threads(self, are_stopped: bool, after: str | None = None) -> Page[ThreadSummary]:
        return self._operations.threads(STOPPED if are_stopped else ("waiting",), after)

    def retry_thread(self, thread_id: str, agent: str, runner: str) -> None:
        self._engine.retry_thread(self._operations.find_thread(thread_id, agent, runner).key, False)

    def cancel_thread(self, thread_id: str, agent: str, runner: str) -> None:
        self._engine.cancel_thread(self._operations.find_thread(thread_id, agent, runner).key)

    def dead_deliveries(self, after: str | None) -> Page[DeadDelivery]:
        return self._operations.dead_deliveries(after)

    def retry_delivery(self, delivery_id: str) -> None:
        self._operations.retry_deliveries([delivery_id])

    def people(self) -> list[tuple[Profile, int]]:
        """Each with the number of their signed-in devices."""
        counts = Counter(device.person for device in self._engine.store.read(devices.every))
        return [(profile, counts[profile.id]) for profile in self._operations.people()]

    def connect(self, person: str) -> Invite:
        return self._engine.connect(person)
