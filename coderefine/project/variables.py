"""The `env` setting: which environment variables the project's code is given."""

import os
import re
from collections.abc import Iterable

from coderefine.errors import CoderefineError

_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_OURS = ("HOME", "TMPDIR", "PYTHONHASHSEED")
_ALWAYS = ("TZ", "DJANGO_SETTINGS_MODULE", "LD_LIBRARY_PATH")
# Shorter values, such as `1` and `test`, are no secrets, and occur in any text by chance.
_SHORTEST_SECRET = 8


def check(env: Iterable[str]) -> None:
    """No message repeats an item, which may be a secret with its name left off."""
    for item in env:
        name = item.partition("=")[0]
        if not _NAME.fullmatch(name) or "\0" in item:
            raise CoderefineError("--env takes NAME or NAME=VALUE, one variable each time.")
        if name in _OURS:
            raise CoderefineError(f"--env cannot set {name}, which the sandbox sets itself.")


def named(env: Iterable[str]) -> dict[str, str]:
    """The variables that the setting names. One with no value has the user's, if there is one."""
    values = {}
    for item in env:
        name, has_value, value = item.partition("=")
        if has_value:
            values[name] = value
        elif name in os.environ:
            values[name] = os.environ[name]
    return values


def given(env: Iterable[str]) -> dict[str, str]:
    """Those, and the few that are passed on unasked."""
    return named([*_ALWAYS, *env])


def conceal(text: str, env: Iterable[str]) -> str:
    """The text with `$NAME` in place of each value."""
    for name, value in sorted(named(env).items(), key=lambda item: -len(item[1])):
        if len(value) >= _SHORTEST_SECRET:
            for spelling in (value, repr(value)[1:-1]):
                text = text.replace(spelling, f"${name}")
    return text
