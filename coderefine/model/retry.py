"""Waits out a failure that may be gone in a moment."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from time import sleep
from typing import TypeVar

from coderefine.model.protocol import ModelError, Request
from coderefine.progress import Event, Progress

T = TypeVar("T")

_PAUSES = (1, 2, 4, 8, 16, 32)  # seconds; just over the minute by which rate limits are counted
_PAUSES_IN_DOUBT = (1, 2)
_LONGEST_PAUSE = 120  # a server that asks for more is out of quota, not busy


class Passing(Exception):
    def __init__(
        self, cause: str, remedy: str, pause: float | None = None, *, in_doubt: bool = False
    ) -> None:
        """`in_doubt` if a wrong address is likelier than a bad moment, and not worth a minute."""
        super().__init__(cause)
        self.cause, self.remedy, self.pause, self.in_doubt = cause, remedy, pause, in_doubt


def patiently(attempt: Callable[[], T], request: Request, progress: Progress) -> T:
    """Raises ModelError once the failure has lasted too long to be called passing."""
    failures = 0
    while True:
        try:
            return attempt()
        except Passing as error:
            pauses, asked = _PAUSES_IN_DOUBT if error.in_doubt else _PAUSES, error.pause or 0
            if asked > _LONGEST_PAUSE:
                wait = f"and asks for a wait of {asked:,.0f} seconds"
                raise ModelError(f"{error.cause}, {wait}; {error.remedy}.") from None
            if failures >= len(pauses):
                raise ModelError(f"{error.cause}; {error.remedy}.") from None
            pause = max(asked, pauses[failures])
            progress(Event(note=f"{error.cause}; trying again in {pause:.0f} s."))
            sleep(request.seconds(pause))
            failures += 1


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response asks for, as a number or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if 0 <= (seconds := float(headers.get(name, "")) * unit) < math.inf:
                return seconds
    if until := _date(headers.get("retry-after", "")):
        # By the server's own clock, as ours may differ.
        now = _date(headers.get("date", "")) or datetime.now(UTC)
        return max((until - now).total_seconds(), 0)
    return None


def _date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)
