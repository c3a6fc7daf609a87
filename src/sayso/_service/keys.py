"""Making and revoking API keys."""

import base64
import secrets
from typing import Any

from sayso._domain.errors import ConfigurationError, NotFound
from sayso._domain.keys import ApiKey, NewKey, Role
from sayso._domain.people import check_name
from sayso._domain.submission import random_id
from sayso._domain.text import fold, listed
from sayso._domain.words import read_word
from sayso._service import directory
from sayso._store import audit, keys
from sayso._store.database import Tx


def new_webhook_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def create(tx: Tx, name: str, role: str) -> NewKey:
    wanted: Any = read_word(role, Role, "A key's role")
    if wanted == "approver":
        owner = directory.person_named(tx, name)
    else:
        owner = directory.claim(tx, fold(check_name(name, "The key's name")), "agent")
    key = ApiKey(id=f"key_{random_id(10)}", name=owner, role=wanted, created_at=tx.moment)
    new = NewKey(key, f"sayso_{secrets.token_urlsafe(32)}", new_webhook_secret())
    keys.add(tx, key, new.token, new.webhook_secret)
    audit.record(tx, "key_created", key=key.id, name=key.name, role=key.role)
    return new


def find(tx: Tx, id_or_name: str) -> ApiKey:
    """A name will do if it has only one key that works."""
    wanted, known = fold(id_or_name), keys.every(tx)
    found = [key for key in known if key.id == wanted] or [
        key for key in known if fold(key.name) == wanted and key.revoked_at is None
    ]
    if not found:  # what was typed may be the key itself, so it is not repeated
        raise NotFound("There is no such key. `sayso keys` lists their ids and names.")
    if len(found) > 1:
        raise ConfigurationError(f"Pick one by its id: {listed([key.id for key in found], 'or')}.")
    return found[0]


def revoke(tx: Tx, id_or_name: str) -> ApiKey:
    key = find(tx, id_or_name)
    for revoked in keys.revoke(tx, key.id):
        audit.record(tx, "key_revoked", key=key.id, name=key.name)
        return revoked
    return key
