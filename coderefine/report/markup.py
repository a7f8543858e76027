"""Puts other people's text into GitHub's Markdown, where it must stay text."""

import re

from coderefine.model.keys import redact
from coderefine.report.text import printable

MAX_TEXT = 2000

_CODE = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$!]")
_LIST = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+]))")
# GitHub finds mentions, references and addresses after it has read the Markdown, so no backslash
# stops them. A zero-width space does.
_LINKED = re.compile(r"@|#|:(?=//)|\bwww(?=\.)|\bGH(?=-\d)", re.IGNORECASE)


def text(words: str) -> str:
    """One line of prose. `Code spans` are the only markup that survives."""
    line = " ".join(printable(redact(words)).split())
    if len(line) > MAX_TEXT:
        line = line[:MAX_TEXT] + "…"
    parts = _CODE.split(line)
    parts[::2] = [_MARKUP.sub(r"\\\g<0>", _LINKED.sub("\\g<0>\u200b", x)) for x in parts[::2]]
    parts[1::2] = [f"`{code}`" for code in parts[1::2]]
    return _LIST.sub(r"\1\\", "".join(parts))


def block(language: str, code: str) -> str:
    """Fenced by more backticks than the code has in a row."""
    code = printable(redact(code)).removesuffix("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def cell(words: str) -> str:
    """Prose for a table, where a bar ends the cell even inside a code span."""
    return re.sub(r"(?<!\\)\|", r"\\|", text(words))
