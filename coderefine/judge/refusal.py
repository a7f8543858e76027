"""How any stage of the judge says no."""

from typing import Any


class Refusal(Exception):
    def __init__(self, verdict: str, reason: str, **details: Any) -> None:
        """`details` are further fields of the Verdict."""
        super().__init__(reason)
        self.verdict, self.reason, self.details = verdict, reason, details
