"""Email: sent over SMTP, and answered on the page that it links to."""

from sayso.channels.email._channel import Email

__all__ = ["Email"]
