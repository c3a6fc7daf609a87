"""`people` and `connect`."""

import io
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from sayso._cli import options, output
from sayso._cli.backend import one_shot
from sayso._cli.options import Json
from sayso._domain.people import DEFAULT_GROUP, Invite, Profile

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
    json: Json = False,
) -> None:
    """Create a person, or add to one. What is not given stays as it is."""
    given = {"email": email, "telegram": telegram_id}
    addresses = {channel: address for channel, address in given.items() if address is not None}
    with one_shot() as engine:
        profile = engine.add_person(person, name, options.names(group, "--group"), addresses)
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
    """Print a link and a QR code that connect a person's phone."""
    with one_shot() as engine:
        invite = engine.connect(person)
        if json:
            output.as_json(invite)
            return
        output.say(f"Have {invite.person} open this link or scan the code, then press Start.\n")
        print_invite(invite)
        output.say(
            f"Whoever opens it first answers as {invite.person}. It is good until "
            f"{output.moment(invite.expires_at)}.\n"
            "It takes effect while an agent or `sayso serve` is running."
        )


def print_invite(invite: Invite) -> None:
    import segno

    if invite.telegram_url is None:
        return
    output.say(f"{invite.telegram_url}\n")
    drawing = io.StringIO()
    segno.make_qr(invite.telegram_url).terminal(drawing, compact=True, border=2)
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
        ("id", "name", "groups", "addresses"),
        (
            (
                profile.id,
                profile.name or "",
                ", ".join(profile.groups),
                ", ".join(" ".join(pair) for pair in sorted(profile.addresses.items())),
            )
            for profile in profiles
        ),
    )
