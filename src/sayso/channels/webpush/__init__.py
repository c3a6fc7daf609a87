"""Web Push: notifications on the devices that are signed in to the inbox."""

from sayso.channels.webpush._channel import WebPush

__all__ = ["WebPush"]
