"""How long-running work tells its caller where it is."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    """Fields left as None are unchanged since the last event."""

    step: str | None = None
    target: str | None = None
    round: int | None = None
    tokens: int | None = None
    best: str | None = None
    note: str | None = None  # a line that stays on the screen
    done: int | None = None  # with `total`, a bar: targets, or bytes of a download
    total: int | None = None


Progress = Callable[[Event], None]


def silent(event: Event) -> None:
    """Progress for callers that want none."""
