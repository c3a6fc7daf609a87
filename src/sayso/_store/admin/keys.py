"""Queries on API keys and their webhook secrets. Of a key itself, only the hash is stored."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import ColumnElement, bindparam, select, update

from sayso._domain.admin import ApiKey, NewKey
from sayso._domain.errors import SaysoError
from sayso._store.db.database import Precondition, Prepared, Tx, from_row
from sayso._store.people import hashed
from sayso._store.tables import keys

_WITH_TOKEN = Prepared(
    select(*keys.c["id", "name", "role", "created_at", "revoked_at"]).where(
        keys.c.token_hash == bindparam("hash"), keys.c.revoked_at.is_(None)
    )
)
_IN_FORCE = Prepared(
    select(keys.c.id).where(
        keys.c.token_hash == bindparam("hash"),
        keys.c.revoked_at.is_(None),
        keys.c.name == bindparam("name"),
        keys.c.role == bindparam("role"),
    )
)


def add(tx: Tx, new: NewKey) -> None:
    secrets = [{"secret": new.webhook_secret, "until": None}]
    row = {"token_hash": hashed(new.token), "webhook_secrets": secrets, "created_at": tx.now}
    tx.execute(keys.insert(), vars(new.key) | row)


def with_token(tx: Tx, token: str) -> ApiKey | None:
    return next((from_row(ApiKey, row) for row in tx.rows(_WITH_TOKEN, hash=hashed(token))), None)


def in_force(token: str, key: ApiKey, refusal: Callable[[], SaysoError]) -> Precondition:
    """That the token is not revoked, and still has the name and the role of `key`."""
    values = {"hash": hashed(token), "name": key.name, "role": key.role}
    return Precondition(_IN_FORCE, values, refusal)


def every(tx: Tx) -> list[ApiKey]:
    rows = tx.execute(select(keys).order_by(keys.c.created_at, keys.c.id))
    return [from_row(ApiKey, row) for row in rows]


def revoke(tx: Tx, key_id: str) -> list[ApiKey]:
    return _revoke(tx, keys.c.id == key_id)


def revoke_approver(tx: Tx, person: str) -> list[ApiKey]:
    return _revoke(tx, (keys.c.role == "approver") & (keys.c.name == person))


def hand_over(tx: Tx, stand_in: str, person: str) -> None:
    tx.update(keys, (keys.c.role == "approver") & (keys.c.name == stand_in), name=person)


def successors(tx: Tx, key_id: str) -> list[str]:
    """The working keys with the same name and role."""
    old = keys.alias()
    same = (old.c.id == key_id) & (old.c.name == keys.c.name) & (old.c.role == keys.c.role)
    return tx.column(select(keys.c.id).where(same, keys.c.revoked_at.is_(None)))


def webhook_secrets(tx: Tx, key_id: str, *, lock: bool = False) -> list[dict[str, Any]]:
    """Those that are in force, newest first. A revoked key has none."""
    row = tx.first(keys, keys.c.id == key_id, keys.c.revoked_at.is_(None), lock=lock)
    stored = row.webhook_secrets if row else []
    return [one for one in stored if one["until"] is None or one["until"] > tx.now]


def set_webhook_secrets(tx: Tx, key_id: str, secrets: list[dict[str, Any]]) -> None:
    tx.update(keys, keys.c.id == key_id, webhook_secrets=secrets)


def _revoke(tx: Tx, which: ColumnElement[bool]) -> list[ApiKey]:
    statement = update(keys).where(which, keys.c.revoked_at.is_(None)).values(revoked_at=tx.now)
    return [from_row(ApiKey, row) for row in tx.execute(statement.returning(keys))]
