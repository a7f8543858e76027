"""Checks that recorded calls can be rebuilt, and rewrites their objects as constructor calls.

An object varied through its constructor and methods is one that a caller could really have.
"""

from __future__ import annotations

import collections
import inspect
from typing import Any

from ..wire.messages import Adopt, Recorded
from ..wire.values import REF, Node, Value, nodes_in, record
from . import forks, masks, names
from .builder import Builder
from .effects.effect import notes
from .effects.kinds import FILES
from .encoder import Encoder
from .values.kind import Unbuildable
from .values.objects import BASE, HISTORY

MAX_OBJECTS = 3000
CALL_SECONDS = 5  # of processor time
# A try may walk a whole web of objects, so a class that keeps failing is left alone.
MAX_FAILURES = 8
_credit: collections.Counter[str] = collections.Counter()
# Characters of objects that all tries may look at. Past that, objects stay as they were copied.
BUDGET, BUDGET_PER_CHARACTER = 1_000_000, 4
_room = 0


def adopt(request: Adopt, send: forks.Send) -> None:
    global _room
    _room = BUDGET + BUDGET_PER_CHARACTER * len(masks.text_of(request.calls))
    for call in request.calls:
        forks.limit_cpu(CALL_SECONDS)
        notes.is_active = True
        try:
            arguments = _adopted(call, may_copy=request.may_copy)
        except Unbuildable:
            arguments = None
        notes.is_active = False
        FILES.undo()
        send(Recorded(call.function, arguments, None))


def _adopted(call: Recorded, *, may_copy: bool) -> Node:
    whole, given = Builder(), call.arguments
    assert given
    # A history replaces an object whole, but its own arguments stay as they were copied.
    starts = call.history.children[:1] if call.history else ()
    is_strict = not may_copy and all(map(_objects_in, starts))
    if is_strict and any(map(_is_hopeless, _objects_in(given))):
        raise Unbuildable
    try:
        whole.variables(given)
    except Exception:
        raise Unbuildable from None
    # Objects that share parts can be checked only among their neighbours; but where they refer to
    # each other, no order of constructor calls can make them.
    arguments: Node = _Adopter(whole.labelled, is_strict).rewritten(given)
    is_rewritten = any(each.tag == "new" for each in nodes_in(arguments))
    if whole.labelled and is_rewritten and _looks(_as_tuple(arguments)) != _looks(_as_tuple(given)):
        arguments = _Adopter({}, is_strict).rewritten(given)
    if call.history and arguments.children and not is_strict:
        me, *rest = arguments.children
        return arguments.with_children([_by_history(me, call.history), *rest])
    return arguments


def _objects_in(recipe: Value) -> list[Node]:
    return [each for each in nodes_in(recipe) if each.tag == "object"]


def _is_hopeless(recipe: Node) -> bool:
    return _credit[recipe.detail] <= -MAX_FAILURES or _room < 0


def _as_tuple(arguments: Node) -> Node:
    return Node("tuple", None, arguments.children)


def _looks(recipe: Value, labelled: dict[int, Any] | None = None) -> str | None:
    global _room
    _room -= 100 + len(masks.text_of(recipe))
    try:
        builder = Builder()
        builder.labelled.update(labelled or {})
        made = builder.build(recipe)
        text = masks.text_of(Encoder(builder.named, recipe=True).whole(made))
    except Exception:
        return None
    _room -= len(text)
    return text


def _by_history(recipe: Value, history: Node) -> Value:
    if type(recipe) is not Node or recipe.tag != "object" or _room < 0:
        return recipe
    start, *calls = history.children
    wanted = _looks(recipe)

    def made(calls: list[Node]) -> Node:
        fields = {**start.fields, **({HISTORY: Node("calls", None, calls)} if calls else {})}
        return record("new", recipe.detail, fields, recipe.label)

    # Calls that only read are left out, so that scaling repeats the ones that fill the object.
    for method in sorted({call.detail for call in calls}):
        fewer = [call for call in calls if call.detail != method]
        if wanted and _looks(made(fewer)) == wanted:
            calls = fewer
    return made(calls) if wanted and _looks(made(calls)) == wanted else recipe


class _Adopter:
    def __init__(self, labelled: dict[int, Any], is_strict: bool) -> None:
        """If it is strict, it gives up at the first object that it cannot rewrite."""
        self._tried, self._labelled, self._is_strict = 0, labelled, is_strict

    def rewritten(self, recipe: Value) -> Value:
        if type(recipe) is not Node:
            return recipe
        recipe = recipe.with_children([self.rewritten(child) for child in recipe.children])
        if recipe.tag != "object" or self._tried >= MAX_OBJECTS or _is_hopeless(recipe):
            return recipe
        self._tried += 1
        made = _by_constructor(recipe)
        wanted = made and _looks(recipe, self._labelled)
        is_right = bool(wanted) and _looks(made, self._labelled) == wanted
        _credit[recipe.detail] = min(_credit[recipe.detail] + (1 if is_right else -1), MAX_FAILURES)
        if self._is_strict and not is_right:
            raise Unbuildable
        return made if is_right else recipe


def _by_constructor(recipe: Node) -> Node | None:
    cls, state = names.look_up(recipe.detail), recipe.fields
    if hasattr(cls, "_fields") and BASE in state:
        state = dict(zip(cls._fields, state[BASE].children))
    try:
        parameters = inspect.signature(cls).parameters
    except (TypeError, ValueError):
        return None
    keys = {name: name if name in state else f"_{name}" for name in parameters}
    order = [name for name in parameters if keys[name] in state]
    if any(node.tag == REF for node in nodes_in(recipe)):
        order.sort(key=keys.__getitem__)  # a shared object must still come before its refs
    return record("new", recipe.detail, {name: state[keys[name]] for name in order}, recipe.label)
