"""An answer in a chat that comes after its copy has closed."""

from collections.abc import Callable

from sayso.channels._protocol import Desk, View


def explain(desk: Desk, view: View, closed_reason: Callable[[View], str]) -> str:
    """What to tell the person. `closed_reason` is `View.why_closed`, cut to fit the channel."""
    latest = desk.view(view.copy.id) or view
    if latest.copy.error is not None:  # it missed its update, and may be reachable now
        desk.update(latest.copy, {})
    late = "Already decided. " if latest.request.decision is not None else ""
    return late + closed_reason(latest)
