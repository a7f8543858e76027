"""The mail that Django's tests keep in an outbox instead of sending."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from .effect import Change, Effect

_FIELDS = (
    *("subject", "body", "from_email", "to", "cc", "bcc", "reply_to"),
    *("attachments", "alternatives", "extra_headers"),
)
_PLACE = (
    "from django.core import mail; "
    f"in_outbox = [[getattr(x, y, None) for y in {_FIELDS}] for x in mail.outbox]; in_outbox"
)


def _outbox() -> list[Any]:
    return getattr(sys.modules.get("django.core.mail"), "outbox", [])


class Mail(Effect):
    kind, aspect, verb = "mail", "the mail that it sends", "leaves the outbox as"

    def start(self, *, thorough: bool) -> None:
        self._before = self._told = list(_outbox())

    def changes(self) -> Iterable[Change]:
        was, self._told = self._told, list(_outbox())
        sent = ([getattr(each, name, None) for name in _FIELDS] for each in self._told)
        return [Change("", list(sent), _PLACE)] if was != self._told else ()

    def undo(self) -> bool:
        _outbox()[:] = self._before
        return True
