"""What ``setWebhook`` registered, and posting to it."""

import json
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

TIMEOUT_SECONDS = 60


@dataclass
class Webhook:
    url: str = ""
    secret: str = ""
    last_error: dict[str, Any] = field(default_factory=dict)

    def post(self, update: Any, port: int) -> int:
        headers = {"Content-Type": "application/json"}
        if self.secret:
            headers["X-Telegram-Bot-Api-Secret-Token"] = self.secret
        try:
            with closing(HTTPConnection("127.0.0.1", port, TIMEOUT_SECONDS)) as connection:
                connection.request("POST", urlsplit(self.url).path, json.dumps(update), headers)
                return connection.getresponse().status
        except (OSError, HTTPException):
            return 0

    def note_failure(self, status: int, now: float) -> None:
        reason = f"Wrong response from the webhook: {status}" if status else "Connection refused"
        self.last_error = {"last_error_date": int(now), "last_error_message": reason}
