"""Keeps keys out of everything that is shown or stored."""

import os
import re
from urllib.parse import urlsplit

_SECRET_NAME = re.compile(r"(API_?KEY|_TOKEN|_SECRET)$")
_SHORTEST = 8  # below this it is a stand-in, such as "ollama", and may well be a word in the code


def redact(text: str) -> str:
    """`text` without the value of any key in the environment."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value.strip()) >= _SHORTEST:
            text = text.replace(value.strip(), f"<{name}>")
    return text


def quote(text: str) -> str:
    """Another program's complaint, made fit to stand inside one of our sentences."""
    # Servers echo a wrong key with only its middle starred out.
    line = re.sub(r"\S*\*{4,}\S*|\bsk-[\w-]{8,}", "<key>", redact(text))
    line = " ".join("".join(c if c.isprintable() else " " for c in line).split())
    return line.rstrip(".") if len(line) <= 200 else line[:200] + "…"


def public_url(url: str) -> str:
    """`url` without a password or a query."""
    parts = urlsplit(url)
    return redact(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}")
