"""What a webhook says, and its secrets and signatures as Standard Webhooks defines them."""

import base64
import hmac
import os
import re
from collections.abc import Sequence

from pydantic import SecretStr

from sayso._domain import jsondata
from sayso._domain.errors import ConfigurationError
from sayso._domain.requests import json_form
from sayso._domain.requests.request import Request
from sayso._domain.runs import RunKey

Secrets = str | SecretStr | Sequence[str | SecretStr]

_PREFIX = "whsec_"
_MIN_BYTES = 24
HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")
_ADVICE = 'Make one with: echo "whsec_$(openssl rand -base64 32)"'


def body_of(request: Request, thread: RunKey | None, edited_at: str | None = None) -> bytes:
    decision = None if edited_at else json_form.request_data(request)["decision"]
    data = {
        "request_id": request.id,
        "agent": request.agent,
        "question": request.question,
        "action": request.action,
        "key": request.key,
        "metadata": request.metadata,
        "runner": thread and thread.runner,
        "thread_id": thread and thread.thread_id,
        "decision": decision,
    }
    kind, moment = (request.status, decision["decided_at"]) if decision else ("edited", edited_at)
    event = {"type": f"request.{kind}", "timestamp": moment, "data": data}
    return jsondata.encode(event).encode()


def new_secret() -> str:
    return _PREFIX + base64.b64encode(os.urandom(32)).decode()


def read_secrets(given: Secrets | None, what: str) -> list[str]:
    """Each secret in its standard spelling. `what` names the setting in an error."""
    texts = re.findall(r"[^\s,]+", _as_text(given, what))
    if not texts:
        raise ConfigurationError(f"{what} is not set, and webhooks are signed with it. {_ADVICE}")
    keys = [_key(text) for text in texts]
    if any(len(key) < _MIN_BYTES for key in keys):
        raise ConfigurationError(
            f"{what} must be {_PREFIX} and the base64 of at least {_MIN_BYTES} random bytes, with "
            f"commas between several. {_ADVICE}"
        )
    return [_PREFIX + base64.b64encode(key).decode() for key in dict.fromkeys(keys)]


def _as_text(given: object, what: str) -> str:
    if isinstance(given, SecretStr):
        return given.get_secret_value()
    if given is None or isinstance(given, str):
        return given or ""
    if isinstance(given, Sequence) and jsondata.is_collection(given):
        return ",".join(_as_text(one, what) for one in given)
    raise ConfigurationError(f"{what} must be text, not {type(given).__name__}.")


def _key(secret: str) -> bytes:
    """The secret's bytes, or none if it is not base64."""
    text = secret.removeprefix(_PREFIX).rstrip("=")
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        return b""


def signature(secret: str, event_id: str, timestamp: str, body: bytes) -> str:
    content = f"{event_id}.{timestamp}.".encode(errors="replace") + body
    return f"v1,{base64.b64encode(hmac.digest(_key(secret), content, 'sha256')).decode()}"


def sign(secrets: Sequence[str], event_id: str, now: float, body: bytes) -> dict[str, str]:
    """The headers for one attempt."""
    timestamp = str(int(now))
    signatures = " ".join(signature(secret, event_id, timestamp, body) for secret in secrets)
    return dict(zip(HEADERS, (event_id, timestamp, signatures), strict=True))
