"""Failures and delays that a test has asked for."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Generic, TypeVar

from .errors import BLOCKED, OTHER_POLLER, ApiError, too_many_requests

T = TypeVar("T")

USUAL_DESCRIPTIONS = {403: BLOCKED, 409: OTHER_POLLER}


@dataclass(frozen=True)
class Failure:
    status: int
    retry_after: int | None
    delivered: bool

    def __post_init__(self) -> None:
        if HTTPStatus(self.status) < HTTPStatus.BAD_REQUEST:
            raise ValueError(f"{self.status} is not an error status")
        if self.retry_after is not None and self.status != HTTPStatus.TOO_MANY_REQUESTS:
            raise ValueError("Only status 429 takes retry_after")

    def error(self) -> ApiError:
        if self.status == HTTPStatus.TOO_MANY_REQUESTS:
            return too_many_requests(1 if self.retry_after is None else self.retry_after)
        description = USUAL_DESCRIPTIONS.get(self.status, HTTPStatus(self.status).phrase)
        return ApiError(self.status, description)


@dataclass(eq=False)
class _Rule(Generic[T]):
    method: str
    chat_id: int | None
    remaining: int | None
    effect: T
    spared: int


class Schedule(Generic[T]):
    """Effects waiting for a matching call. The earliest match is used first."""

    def __init__(self) -> None:
        self._rules: list[_Rule[T]] = []

    def add(
        self, method: str, chat_id: int | None, times: int | None, effect: T, after: int = 0
    ) -> None:
        if times is not None and times < 1:
            raise ValueError("times must be at least 1, or None for every call")
        self._rules.append(_Rule(method, chat_id, times, effect, after))

    def take(self, method: str, chat_id: int) -> T | None:
        for rule in self._rules:
            if rule.method == method and rule.chat_id in (None, chat_id):
                if rule.spared > 0:
                    rule.spared -= 1
                    continue
                if rule.remaining is not None:
                    rule.remaining -= 1
                if rule.remaining == 0:
                    self._rules.remove(rule)
                return rule.effect
        return None

    def clear(self) -> None:
        self._rules.clear()
