"""An email that a person reads, and may reword, before it goes out.

Run it in a terminal: python examples/send_email.py
"""

from sayso import Sayso

human = Sayso()


@human.needs_approval(
    question=lambda args: f"Send this email to {args['to']}?",
    editable=["subject", "body"],
    on_refusal="message",
)
def send_email(to: str, subject: str, body: str) -> str:
    """Send an email."""
    return f"Sent {subject!r} to {to}"  # your mail client goes here


if __name__ == "__main__":
    print(send_email("ben@example.com", "Invoice", "Hello Ben,\n\nYour invoice is attached."))
