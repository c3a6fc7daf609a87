"""A refund whose amount the approver may change, within limits.

Run it in a terminal: python examples/refund.py
Run it again, and the key returns the first outcome instead of paying twice.
"""

from decimal import Decimal
from typing import Annotated

from pydantic import Field

from sayso import ApprovalExpired, ApprovalRejected, Sayso

human = Sayso()


@human.needs_approval(
    question=lambda args: f"Refund order {args['order']}?",
    editable=["amount"],
    fields={"Policy": "Full refunds within 30 days"},
    key=lambda args: f"refund-{args['order']}",
)
def refund(order: str, amount: Annotated[Decimal, Field(title="Euros", gt=0, le=500)]) -> str:
    """Pay money back to a customer."""
    print("Calling the bank")
    return f"Refunded {amount:.2f} euros on {order}"


if __name__ == "__main__":
    try:
        print(refund("A-17", Decimal("120.00")))
    except (ApprovalRejected, ApprovalExpired) as refusal:
        print(refusal)
