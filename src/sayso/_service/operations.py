"""What an operator reads and does across all agents."""

from sayso._store.database import Store


class Operations:
    def __init__(self, store: Store) -> None:
        self._store = store
