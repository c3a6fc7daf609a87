"""Access that a rule grants when it is short and read-only, and a person otherwise.

Run it in a terminal: python examples/grant_access.py
Then `sayso audit` shows who, or what, approved each grant.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from sayso import Sayso

human = Sayso()


def is_harmless(args: dict[str, Any]) -> bool:
    return args["role"] == "read" and args["hours"] <= 8


@human.needs_approval(auto_approve=is_harmless, editable=["role", "hours"], on_refusal="message")
def grant_access(
    user: str, role: Literal["read", "write", "admin"], hours: Annotated[int, Field(ge=1, le=72)]
) -> str:
    """Give someone access to production for a while."""
    return f"{user} has {role} access for {hours} hours"


if __name__ == "__main__":
    print(grant_access("cy", "read", 4))
    print(grant_access("cy", "admin", 48))
