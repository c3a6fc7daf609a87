"""A deploy that runs by itself once two people have approved it.

Run it: python examples/deploy.py
It prints the commands that answer for both from another shell. Stop it before they have, and the
next run picks the same request up.
"""

from sayso import ApprovalExpired, ApprovalRejected, Pending, Sayso

human = Sayso()


@human.needs_approval(
    question=lambda args: f"Deploy {args['version']} to production?",
    to="release",
    quorum=2,
    defer=True,
    key=lambda args: f"deploy-{args['version']}",
)
def deploy(version: str) -> str:
    """Roll a version out."""
    return f"Deployed {version}"


if __name__ == "__main__":
    for person in ("ana", "ben"):
        human.add_person(person, groups="release")
    try:
        outcome = deploy("2.4")
        if isinstance(outcome, Pending):
            for person in ("ana", "ben"):
                print(f"sayso approve {outcome.id} --as {person}", flush=True)
            outcome = human.result(outcome)
        print(outcome)
    except (ApprovalRejected, ApprovalExpired) as refusal:
        print(refusal)
