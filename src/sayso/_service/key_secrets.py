"""Replacing the secret that signs an API key's webhooks."""

from sayso._domain.errors import ConfigurationError
from sayso._domain.limits import MAX_SECONDS
from sayso._service import keys
from sayso._store import audit, webhooks
from sayso._store.database import Tx


def rotate(tx: Tx, id_or_name: str, overlap: float) -> str:
    if not 0 <= overlap <= MAX_SECONDS:
        raise ConfigurationError("The overlap must be zero or more, and under 100 years.")
    key = keys.find(tx, id_or_name)
    current = webhooks.key_secrets(tx, key.id, lock=True)
    if not current:
        raise ConfigurationError(f"The key {key.id} is revoked, so it signs nothing.")
    secret, until = keys.new_webhook_secret(), tx.now + overlap
    older = [one | {"until": min(one["until"] or until, until)} for one in current if overlap]
    webhooks.set_key_secrets(tx, key.id, [{"secret": secret, "until": None}, *older])
    audit.record(tx, "key_secret_rotated", key=key.id, name=key.name, overlap=overlap)
    return secret
