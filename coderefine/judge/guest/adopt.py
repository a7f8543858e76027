"""Checks that recorded calls can be rebuilt, and rewrites their objects as constructor calls.

An object varied through its constructor and methods is one that a caller could really have.
"""

from __future__ import annotations

import collections
import inspect
import itertools
from typing import Any

from . import names, sites, wire
from .build import Builder
from .encode import Encoder
from .files import Journal

MAX_OBJECTS = 3000
MAX_FED = 500
# A try may walk a whole web of objects, so a class that keeps failing is left alone.
MAX_FAILURES = 8
_credit: collections.Counter[str] = collections.Counter()


def adopt(request: wire.Request, send: wire.Send) -> None:
    journal = Journal()
    journal.active = True
    for item in request["inputs"]:
        wire.limit_cpu(5)
        call = item["call"]
        whole = Builder()
        try:
            whole.arguments(call)
        except Exception as error:
            send({"problem": f"{type(error).__name__}: {error}"[:200]})
            continue
        # Objects that share parts can be checked only among their neighbours; but where they
        # refer to each other, no order of constructor calls can make them.
        arguments = _Adopter(whole.labels).arguments(call)
        if whole.labels and _all_looks(arguments) != _all_looks(call[2]):
            arguments = _Adopter({}).arguments(call)
        arguments = [[tag, name, [_drained(value)]] for tag, name, (value,) in arguments]
        if item.get("history") and arguments:
            arguments[0][2] = [_by_history(arguments[0][2][0], item["history"])]
        journal.active = False
        journal.undo()
        journal.active = True
        send({"call": ["call", call[1], arguments]})


def _all_looks(arguments: list[Any]) -> str | None:
    return _looks(["tuple", None, [value for _, _, (value,) in arguments]])


def _looks(recipe: Any, labels: dict[int, Any] | None = None) -> str | None:
    try:
        builder = Builder()
        builder.labels.update(labels or {})
        made = builder.build(recipe)
        return wire.dumps(Encoder(builder.named).encode(made))
    except Exception:
        return None


def _by_history(recipe: Any, history: list[Any]) -> Any:
    if type(recipe) is not list:
        return recipe
    whole = recipe[2][0] if recipe[0] == "label" else recipe
    if whole[0] != "object":
        return recipe
    (_, _, arguments), *calls = history
    wanted = _looks(recipe)
    # Calls that only read are left out, so that scaling repeats the ones that fill the object.
    useful = {call[1] for call in calls}
    for method in sorted(useful):
        fewer = [call for call in calls if call[1] != method]
        if wanted and _looks(_made(whole[1], arguments, fewer)) == wanted:
            calls = fewer
    made = _made(whole[1], arguments, calls)
    if wanted is None or _looks(made) != wanted:
        return recipe
    return ["label", recipe[1], [made]] if recipe[0] == "label" else made


def _made(cls: str, arguments: list[Any], calls: list[Any]) -> Any:
    history = [["history", None, [["calls", None, calls]]]] if calls else []
    return ["new", cls, [*arguments, *history]]


class _Adopter:
    def __init__(self, labels: dict[int, Any]) -> None:
        self.tried = 0
        self._labels = labels

    def arguments(self, call: Any) -> list[Any]:
        return [self.rewritten(argument) for argument in call[2]]

    def rewritten(self, recipe: Any) -> Any:
        if type(recipe) is not list:
            return recipe
        tag, detail, children = recipe
        if tag == "live":
            return recipe
        recipe = [tag, detail, [self.rewritten(child) for child in children]]
        if tag == "object" and self.tried < MAX_OBJECTS and _credit[detail] > -MAX_FAILURES:
            self.tried += 1
            made = _by_constructor(recipe)
            wanted = made and _looks(recipe, self._labels)
            if wanted and _looks(made, self._labels) == wanted:
                _credit[detail] = min(_credit[detail] + 1, MAX_FAILURES)
                return made
            _credit[detail] -= 1
        return recipe


def _by_constructor(recipe: Any) -> Any:
    _, name, children = recipe
    cls = names.look_up(name)
    state = {key: value for kind, key, value in children if kind == "attr"}
    if hasattr(cls, "_fields") and children and children[0][0] == "base":
        state = {key: [value] for key, value in zip(cls._fields, children[0][2][0][2])}
    try:
        parameters = inspect.signature(cls).parameters
    except (TypeError, ValueError):
        return None
    found = [(key, state.get(key, state.get("_" + key))) for key in parameters]
    arguments = [["arg", key, value] for key, value in found if value is not None]
    if '["ref",' in wire.dumps(arguments):  # a shared object must still come before its refs
        arguments.sort(key=lambda each: each[1] if each[1] in state else f"_{each[1]}")
    return ["new", name, arguments]


def _drained(recipe: Any) -> Any:
    """A generator's items, which this fork can take without the test missing them."""
    if type(recipe) is not list or recipe[0] != "live":
        return recipe
    value = sites.live[recipe[1][0]]
    if type(value).__module__ not in ("builtins", "itertools") or not hasattr(value, "__next__"):
        return recipe
    live: list[Any] = []
    try:
        items = list(itertools.islice(value, MAX_FED))
        encoded = Encoder({}, live).all(items, 0)
    except Exception:
        return recipe
    return recipe if live or len(items) == MAX_FED else ["iter", None, encoded]
