"""What the person says to each question. No two answers are alike, so a misdelivered one shows."""

import re

# Tool calls, named after their payee. Any other question is answered with text.
EDITED, APPROVED, REJECTED = "q_edited", "q_approved", "q_rejected"
# Asked by a node that waits in place, so its thread is never parked.
IN_PLACE = "q_in_place"


def draft(question):
    """The model's own argument to a tool."""
    return f"draft-{question}"


def expected(question):
    """What the graph must get."""
    return draft(question) if question == APPROVED else f"answer-{question}"


def question_in(text):
    found = re.search(r"\bq_\w+", text)
    return found and found[0]


def answers_in(text):
    return sorted(set(re.findall(r"(?:answer|draft)-\w+", text)))


def decision(question):
    """The arguments to `decide`."""
    return {
        EDITED: {"answer": "approve", "args": {"memo": expected(question)}},
        APPROVED: {"answer": "approve"},
        REJECTED: {"answer": "reject", "comment": expected(question)},
    }.get(question, {"answer": "respond", "value": expected(question)})
