"""Finds the answer inside what a model wrote."""

import re

LONGEST = 200_000  # characters; a function of a thousand lines needs a quarter of that

_TAG = r"(?:think|thinking|thought|reasoning)"
_FENCE = re.compile(r"(?P<fence>`{3,}|~{3,})[ \t]*(?P<language>[\w+.-]*)[^`\n]{0,80}$")


def without_reasoning(text: str) -> str:
    """Reasoning holds drafts. Some servers strip its opening tag, so the closing one decides."""
    text = text[-LONGEST:].replace("\r\n", "\n")
    # In code that handles such tags they stand in quotes, and are not the model's own.
    text = re.split(rf"""</{_TAG}>(?!["'\\])""", text, flags=re.I)[-1]
    return "" if re.match(rf"\s*<{_TAG}>", text, re.I) else text


def split(text: str) -> tuple[str, list[str]]:
    """The prose, and the fenced blocks. The last block may lack its closing fence."""
    prose: list[str] = []
    blocks: list[list[str]] = []
    fence, margin = "", 0
    for line in without_reasoning(text).split("\n"):
        bare = line.strip()
        indent = len(line) - len(line.lstrip())
        if not fence:
            if opening := _FENCE.search(line[-200:].rstrip()):
                fence, margin = opening["fence"], indent
                blocks.append([])
            else:
                prose.append(line)
        # A fence that stands deeper than the block's own belongs to a docstring.
        elif bare.startswith(fence) and indent < margin + 4:
            reopened = re.fullmatch(r"py(thon)?3?", bare.lstrip(fence[0]))
            if reopened:
                blocks.append([])
            else:
                fence = ""
        elif bare.endswith(fence) and not bare.startswith(fence) and bare.count(fence) == 1:
            blocks[-1].append(line.rstrip().removesuffix(fence))
            fence = ""
        else:
            blocks[-1].append(line)
    return "\n".join(prose).strip(), ["\n".join(block) for block in blocks]
