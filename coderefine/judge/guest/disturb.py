"""Edits a global that the original reads, as other code might between two calls."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import loader, names
from .ground import ground

_EDITS: dict[type, tuple[str, ...]] = {
    list: ("del {}[::2]", "{}.clear()", "{}.reverse()", "del {}[1::2]"),
    dict: (
        "{0}.pop(next(iter({0})))",
        "{}.clear()",
        "{0}.update(zip(list({0}), list({0}.values())[::-1]))",
        "{}.popitem()",
    ),
    set: ("{0}.difference_update(sorted({0}, key=repr)[::2])", "{}.clear()"),
}
_REBINDS: dict[type, str] = {
    int: "{0} = {0} + 1",
    float: "{0} = {0} * 2 + 1",
    bool: "{0} = not {0}",
    str: "{0} = {0} + 'x'",
    tuple: "{0} = {0}[1:]",
    frozenset: "{} = frozenset()",
}


def disturb(rebound: list[str], given: dict[str, Any], way: int) -> str | None:
    """Make edit number `way`, counting round. Returns the code that does the same."""
    samples = list(_scalars(list(given.values()), 3))[:3]
    choices = [
        (home, code, label[: -len(name)])
        for label, (home, name) in sorted(ground().watch.read.items(), key=lambda item: item[0])
        for code in _edits(name, home[name], name in rebound, samples, 2)
    ]
    original = ground().original
    used = ground().used
    for name, value in vars(original.owner).items() if original.owners else ():
        if name in used and not name.startswith("__"):
            edits = _edits(".".join([*original.owners, name]), value, False, samples, 1)
            choices += [(vars(loader.module), code, "") for code in edits]
    if not choices:
        return None
    home, code, module = choices[way % len(choices)]
    try:
        exec(code, home)
    except Exception:  # frozen
        return None
    return f"{code}  # in {module[:-1]}" if module else code


def _scalars(value: Any, depth: int) -> Iterator[Any]:
    if type(value) in (int, str):
        yield value
    elif depth and type(value) in (list, tuple, dict):
        for item in list(value.values() if type(value) is dict else value)[:3]:
            yield from _scalars(item, depth - 1)


def _edits(place: str, value: Any, rebinds: bool, samples: list[Any], depth: int) -> Iterator[str]:
    cls = type(value)
    # Reshuffling a private table could break a promise that the module makes to itself.
    private = place.rpartition(".")[2].startswith("_")
    if rebinds and cls in _REBINDS:
        yield _REBINDS[cls].format(place)
    if cls in _EDITS and 0 < len(value) < 5000:
        yield from (each.format(place) for each in _EDITS[cls][: 2 if private else None])
    if cls in (list, set) and (not private or not value):
        fitting = [each for each in samples if all(type(old) is type(each) for old in value)]
        yield from (f"{place}.{'append' if cls is list else 'add'}({each!r})" for each in fitting)
    if private or not depth:
        return
    if cls is dict:
        inner = [(f"{place}[{key!r}]", v) for key, v in value.items() if type(key) in (str, int)]
    elif cls is list:
        inner = [(f"{place}[0]", item) for item in value[:1] if type(item) in _EDITS]
    elif names.written_in_python(cls) and loader.is_project_class(cls):
        members = names.attributes(value).items()
        inner = [(f"{place}.{key}", item) for key, item in members if not key.startswith("_")]
    else:
        return
    for path, item in inner[:4]:
        yield from _edits(path, item, type(item) in (int, float, bool), samples, depth - 1)
