"""Making a conversation's message match its copy."""

from sayso._domain.people import slack_member
from sayso.channels._protocol import Host, View
from sayso.channels.slack import _blocks as blocks
from sayso.channels.slack._api import ApiError, WebApi
from sayso.channels.slack._cards import draw

_GONE = ("message_not_found", "cant_update_message")


def show(api: WebApi, host: Host, view: View) -> str:
    card, copy = draw(view), view.copy
    content: blocks.Json = blocks.summary(card.summary) | {"blocks": card.blocks}
    if copy.ref is not None:
        channel, _, ts = copy.ref.partition(":")
        try:
            api.call("chat.update", channel=channel, ts=ts, **content)
            return copy.ref
        except ApiError as error:
            # A message that cannot change still has its buttons, so the news goes in a new one.
            if error.code not in (*_GONE, "edit_window_closed"):
                raise
            if error.code in _GONE and not view.open:
                return copy.ref
    if card.attachment is not None and view.open and not copy.state.get("attached"):
        api.upload(_conversation(api, copy.address), f"{view.request.id}.txt", card.attachment)
        # Noted before the card is tried, or a rate limit would resend the file for ever.
        host.transact(lambda desk: desk.update(copy, {"attached": True}, redraw=False))
    return post(api, copy.address, content)


def post(api: WebApi, address: str, content: blocks.Json) -> str:
    sent = api.call(
        "chat.postMessage",
        channel=address,
        mrkdwn=False,
        unfurl_links=False,  # Slack would otherwise fetch the links that an agent wrote
        unfurl_media=False,
        **content,
    )
    return f"{sent['channel']}:{sent['ts']}"


def _conversation(api: WebApi, address: str) -> str:
    """A message can be addressed to a member, but a file only to a conversation."""
    if slack_member(address) is None:
        return address
    return str(api.call("conversations.open", users=address)["channel"]["id"])
