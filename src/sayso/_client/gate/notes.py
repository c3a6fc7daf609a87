"""What a model is told about an approval: who gave it, an edit, and a comment."""

import json
from typing import Any

from sayso._domain.requests.decision import AUTO_APPROVE, Decision


def is_by_people(decision: Decision[Any] | None) -> bool:
    """Whether it is an approval that people gave, and not a rule."""
    return decision is not None and decision.approved and bool({*decision.by} - {AUTO_APPROVE})


def is_approved_unasked(decision: Decision[Any]) -> bool:
    """Whether a rule, the agent's own code or a standing approval has let the call through."""
    return decision.approved and (decision.standing is not None or not is_by_people(decision))


def is_worth_telling(decision: Decision[Any]) -> bool:
    """Whether people have edited the call, or added words to their approval of it."""
    return decision.edited or (is_by_people(decision) and bool(decision.comment))


def approval_note(decision: Decision[Any]) -> str:
    note = "A person approved this call."
    if decision.edited:
        args = json.dumps(decision.args, ensure_ascii=False)
        note = f"A person edited this call before approving it. It ran with: {args}"
    return f"{note} Their comment: {decision.comment}" if decision.comment else note
