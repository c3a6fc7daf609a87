"""Small facts under a key, some of which run out."""

from typing import Any

from sqlalchemy import delete, select

from sayso._store.database import Tx
from sayso._store.tables import notes


def get(tx: Tx, key: str) -> Any:
    return tx.execute(select(notes.c.value).where(notes.c.key == key)).scalar()


def put(tx: Tx, key: str, value: Any) -> None:
    upsert = tx.insert(notes).values(key=key, value=value)
    tx.execute(upsert.on_conflict_do_update(index_elements=["key"], set_={"value": value}))


def is_first_sighting(tx: Tx, key: str, remember_for: float) -> bool:
    tx.execute(delete(notes).where(notes.c.expires_at <= tx.now))
    return tx.insert_new(notes, {"key": key, "expires_at": tx.now + remember_for})
