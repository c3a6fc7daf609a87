"""Names for the events that waiters wake on, and for the things that can be leased."""

from sayso._domain.jsondata import fingerprint
from sayso._domain.threads import ThreadKey

OUTBOX = "outbox"
CALL = "call:"


def request(request_id: str) -> str:
    return f"request:{request_id}"


def terminal(agent: str) -> str:
    return f"terminal:{fingerprint(agent)}"


def runner(agent: str, name: str) -> str:
    return f"runner:{fingerprint([agent, name])}"


def thread(key: ThreadKey) -> str:
    """Also the name of the thread's lease."""
    return f"thread:{fingerprint([key.agent, key.runner, key.thread_id])}"


def call(call_id: str) -> str:
    """Also the name of the call's lease."""
    return CALL + call_id


def deferred(agent: str) -> str:
    return f"deferred:{fingerprint(agent)}"
