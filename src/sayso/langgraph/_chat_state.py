"""The default way into and out of a graph whose state has `messages`."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolMessage,
    convert_to_messages,
)

from sayso._domain.errors import ConfigurationError
from sayso._domain.mail import Incoming

_NO_RESULT = "This call was cut short, and has no result. It may or may not have had its effect."


def _messages(state: Any) -> list[BaseMessage]:
    return convert_to_messages(state.get("messages") or []) if isinstance(state, Mapping) else []


def default_input(incoming: Incoming, state: Any) -> dict[str, Any]:
    letter, history = incoming.letter, _messages(state)
    lines = [f"Subject: {letter.subject}"] * bool(letter.subject)
    if letter.sender != incoming.partner or letter.kind == "question":
        what = "Question" if letter.kind == "question" else "Reply"
        lines.insert(0, f"{what} from the agent {letter.sender}:")
    content = "\n\n".join(filter(None, ["\n".join(lines), letter.body]))
    # A replayed message that is still the last one takes its own place.
    is_last = bool(history) and (history[-1].id or "").startswith(letter.id)
    message = HumanMessage(content, id=history[-1].id if is_last else incoming.turn)
    return {"messages": [*_missing_results(history), message]}


def _missing_results(history: list[BaseMessage]) -> list[ToolMessage]:
    """A turn that was given up can leave tool calls open, and providers refuse such a history."""
    answered = set()
    for message in reversed(history):
        if not isinstance(message, ToolMessage):
            calls = message.tool_calls if isinstance(message, AIMessage) else []
            return [
                ToolMessage(_NO_RESULT, tool_call_id=call["id"], status="error")
                for call in calls
                if call["id"] not in answered
            ]
        answered.add(message.tool_call_id)
    return []


def default_reply(state: Any, before: Any) -> str | None:
    """This turn's last AI message that has text and no tool calls."""
    if not isinstance(state, Mapping) or "messages" not in state:
        raise ConfigurationError(
            "The graph's state has no `messages`. Give Conversation to_reply=."
        )
    messages, earlier = _messages(state), _messages(before)
    if all(message.id for message in (*messages, *earlier)):
        old = {message.id for message in earlier}
        fresh = [message for message in messages if message.id not in old]
    elif messages[: len(earlier)] == earlier:
        fresh = messages[len(earlier) :]
    else:  # no ids, and the history was rewritten
        last_input = max((n for n, one in enumerate(messages) if one.type == "human"), default=-1)
        fresh = messages[last_input + 1 :]
    texts = [str(one.text) for one in fresh if isinstance(one, AIMessage) and not one.tool_calls]
    return next((text for text in reversed(texts) if text.strip()), None)
