"""Builds HTML so that text is escaped unless it was made here."""

import re
from html import escape

from coderefine.model.keys import redact
from coderefine.report.text import printable


class Html(str):
    """Markup that `tag` made."""


def tag(name: str, /, *children: str | None, **attributes: object) -> Html:
    """Empty children are left out. `class_` is class, and `aria_label` is aria-label."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(printable(str(value)))}"'
        for key, value in attributes.items()
        if value is not None
    )
    inner = "".join(
        child if isinstance(child, Html) else escape(printable(redact(child)), quote=False)
        for child in children
        if child
    )
    return Html(f"<{name}{pairs}>{inner}</{name}>")


def prose(name: str, words: str, **attributes: object) -> Html:
    """An element whose `code spans` are set as code."""
    parts = re.split(r"`([^`\n]+)`", words)
    return tag(name, *(tag("code", x) if n % 2 else x for n, x in enumerate(parts)), **attributes)
