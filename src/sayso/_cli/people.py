"""`people` and `connect`."""

import io
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from sayso._cli import options, output
from sayso._cli.backend import one_shot
from sayso._cli.options import Json
from sayso._domain.people import DEFAULT_GROUP, OPERATOR, Profile
from sayso._domain.text import fold
from sayso._domain.urls import is_local

if TYPE_CHECKING:
    from sayso._client.backend import Backend

app = typer.Typer()

PersonId = Annotated[str, typer.Argument(metavar="PERSON", help="An id of your choice.")]

_WHITE_ON_BLACK, _RESET = "\x1b[97;40m", "\x1b[0m"


@app.callback(invoke_without_command=True)
def people(context: typer.Context, json: Json = False) -> None:
    """List, add and remove the people who can be asked."""
    if options.runs_by_itself(context):
        list_people(json)


@app.command("list")
def list_people(json: Json = False) -> None:
    """List everyone, with their groups and addresses."""
    with one_shot() as engine:
        found = engine.operations.people()
        if json:
            output.as_json(found)
        elif found:
            _table(found)
        else:
            output.say("No people yet. Add one with `sayso people add` or `sayso connect`.")


@app.command()
def add(
    person: PersonId,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="Shown to others.")] = None,
    email: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Their address.")] = None,
    group: Annotated[
        list[str] | None, typer.Option(metavar="GROUP", help="A group to join. Repeatable.")
    ] = None,
    telegram_id: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Their Telegram user id.")
    ] = None,
    slack_id: Annotated[
        str | None, typer.Option(metavar="MEMBER", help="Their Slack member id.")
    ] = None,
    admin: Annotated[
        bool | None,
        typer.Option("--admin/--no-admin", help="Give them the operator's view in the web inbox."),
    ] = None,
    json: Json = False,
) -> None:
    """Create a person, or add to one. What is not given stays as it is."""
    given = {"email": email, "telegram": telegram_id, "slack": slack_id}
    addresses = {channel: address for channel, address in given.items() if address is not None}
    with one_shot() as engine:
        profile = engine.add_person(person, name, options.names(group, "--group"), addresses, admin)
        if json:
            output.as_json(profile)
        else:
            _table([profile])


@app.command()
def remove(
    person: PersonId,
    group: Annotated[
        str | None, typer.Option(metavar="GROUP", help="Remove them from this group only.")
    ] = None,
) -> None:
    """Remove a person. Their open votes no longer count."""
    with one_shot() as engine:
        engine.remove_person(person, group)
        output.say(f"Removed {person.strip()}{f' from {group.strip()}' if group else ''}.")


def connect(person: PersonId, json: Json = False) -> None:
    """Print a link and a QR code that connect a person's phone.

    `sayso connect operator` prints a new sign-in link for the operator.
    """
    with one_shot() as engine:
        is_operator = fold(person) == OPERATOR
        invite = engine.connect_operator() if is_operator else engine.connect(person)
        if json:
            output.as_json(invite)
            return
        for place, url, button in (
            ("Telegram", invite.telegram_url, "Start"),
            ("the web inbox", invite.web_url, "Connect"),
        ):
            if url is not None:
                output.say(f"For {place}, open this link or scan the code, then press {button}.\n")
                print_link(url)
        output.say(
            f"Whoever uses a link first answers as {invite.person}. It is good until "
            f"{output.moment(invite.expires_at)}.\n"
            "The inbox needs `sayso serve` to be running."
            + (" For Telegram, a running agent will do." if invite.telegram_url else "")
        )
        if is_local(invite.web_url or ""):
            output.say("A phone cannot open that address: set SAYSO_PUBLIC_URL to one that it can.")


def print_link(url: str) -> None:
    import segno

    output.say(f"{url}\n")
    drawing = io.StringIO()
    segno.make_qr(url).terminal(drawing, compact=True, border=2)
    rows = drawing.getvalue().splitlines()
    if sys.stdout.isatty():  # on a light theme the code would come out as a negative
        rows = [f"{_WHITE_ON_BLACK}{row}{_RESET}" for row in rows]
    if (sys.stdout.encoding or "").lower().startswith("utf"):
        output.write("\n".join(rows) + "\n\n")


def connected_defaults(engine: "Backend") -> list[Profile]:
    """The members of the default group whom Telegram can reach."""
    everyone = engine.operations.people()
    return [one for one in everyone if DEFAULT_GROUP in one.groups and "telegram" in one.addresses]


def _table(profiles: Sequence[Profile]) -> None:
    output.table(
        ("id", "name", "groups", "addresses", "admin"),
        (
            (
                profile.id,
                profile.name or "",
                ", ".join(profile.groups),
                ", ".join(" ".join(pair) for pair in sorted(profile.addresses.items())),
                "yes" if profile.admin else "",
            )
            for profile in profiles
        ),
    )
