"""Describes what can be called: a changed function, or the public members of a class or module."""

from __future__ import annotations

import inspect
import types
from collections.abc import Iterator
from typing import Any

from ..wire import messages
from ..wire.messages import Describe, Failure, ListMembers, Member, Parameter
from . import forks, hints, names, project

_PROTOCOLS = ("__getitem__", "__setitem__", "__delitem__", "__contains__", "__call__")
_MAX_MENTIONS = 400
_SECONDS = 20  # of processor time, since reading hints runs the project's code


def describe(request: Describe, send: forks.Send) -> None:
    forks.limit_cpu(_SECONDS)
    module = project.modules[request.path]
    *owners, name = request.name.split(".")
    owner: Any = module
    for each in owners:
        owner = vars(owner).get(each, types.SimpleNamespace)
    is_mangled = owners and name.startswith("__") and not name.endswith("__")
    attribute = vars(owner).get(f"_{owner.__name__.lstrip('_')}{name}" if is_mangled else name)
    function = attribute is not None and names.undecorated(attribute, request.path, request.line)
    if not function:
        send(Failure("LookupError", "importing its module does not define it"))
        return
    send(_member(request.name, attribute, function, owner if owners else None, {}))


def list_members(request: ListMembers, send: forks.Send) -> None:
    forks.limit_cpu(_SECONDS)
    try:
        owner = names.look_up(request.owner)
    except Exception:
        return
    for member in _members_of(owner):
        send(member)


def _members_of(owner: Any) -> Iterator[Member]:
    is_class = isinstance(owner, type)
    found = (
        {x: inspect.getattr_static(owner, x, None) for x in dir(owner)} if is_class else vars(owner)
    )
    functions = {name: _functions(each, is_class=is_class) for name, each in found.items()}
    used = {x: set().union(*map(names.used_by, each)) for x, each in functions.items() if each}
    for name, each in functions.items():
        is_own = each and (is_class or all(x.__module__ == owner.__name__ for x in each))
        if is_own and _is_offered(name, found[name]):
            setter = getattr(found[name], "fset", None) if is_class else None
            for function in (inspect.unwrap(next(iter(each))), setter):
                if type(function) is types.FunctionType:
                    yield _member(name, found[name], function, owner if is_class else None, used)


def _is_offered(name: str, attribute: Any) -> bool:
    if name in messages.OPERATORS:
        return name == "__eq__" or bool(names.functions_in(attribute))
    return not name.startswith("_") or name in _PROTOCOLS


def _functions(attribute: Any, *, is_class: bool) -> list[types.FunctionType]:
    """With those that a class gets from an abstract base, such as a mapping's `pop`."""
    is_mixin = is_class and getattr(attribute, "__module__", "") == "collections.abc"
    return (
        [attribute]
        if is_mixin and type(attribute) is types.FunctionType
        else names.functions_in(attribute)
    )


def _binding(attribute: Any, function: Any, owner: Any) -> str:
    if owner is None or isinstance(attribute, staticmethod):
        return messages.FUNCTION
    if isinstance(attribute, classmethod):
        return messages.CLASS_METHOD
    if any(each is function for each in names.layers(getattr(attribute, "fset", None))):
        return messages.SETTER
    return messages.METHOD if callable(attribute) else messages.PROPERTY


def _member(name: str, attribute: Any, function: Any, owner: Any, used: dict[str, Any]) -> Member:
    binding, parameters = _binding(attribute, function, owner), names.parameters_of(function)
    hint = hints.of_call(function, parameters, owner, binding)
    kinds = [
        Parameter(x.name, int(x.kind), None if x.default is x.empty else "") for x in parameters
    ]
    is_async = inspect.iscoroutinefunction(function)
    return Member(name, binding, tuple(kinds), hint, is_async, tuple(_mentions(function, used)))


def _mentions(function: Any, used: dict[str, Any]) -> Iterator[str]:
    """A public member that it calls answers for itself, so only private ones are followed."""
    pending = sorted(names.used_by(function))
    for name in pending:
        if len(pending) < _MAX_MENTIONS and name.startswith("_"):
            pending += sorted(used.get(name, set()).difference(pending))
        yield name
