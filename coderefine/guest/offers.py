"""What an imported module offers its users: names, signatures, traits and data."""

from __future__ import annotations

import contextlib
import enum
import inspect
import types
from collections.abc import Iterable, Iterator
from typing import Any

from ..wire.messages import Global, Offer, Parameter, Trait
from . import masks, names, project, traits
from .encoder import Encoder, TooLarge
from .values.objects import converted

_MAX_GLOBAL_NODES = 3000  # of one value in a module that the patch does not change
_MAX_CHANGED_NODES = 100 * _MAX_GLOBAL_NODES
_PLUMBING = {*dir(object), "__module__", "__dict__", "__weakref__", "__slots__", "__annotations__"}


def _is_data(value: Any) -> bool:
    is_code = hasattr(type(value), "__get__") or "__wrapped__" in names.attributes(value)
    is_typing = project.package_of(type(value)) in ("typing", "typing_extensions", "__future__")
    return not (
        is_code or is_typing or issubclass(type(value), (type, types.ModuleType, *names.ROUTINES))
    )


def _members(module: types.ModuleType) -> Iterator[tuple[str, Any]]:
    for name, value in list(vars(module).items()):
        if (
            not name.startswith("__")
            or name in vars(module).get("__all__", ())
            or name == "__version__"
        ):
            yield name, value
        if names.is_class(value) and project.is_project_class(value) and name[:2] != "__":
            yield from _members_of(name, value)


def _members_of(name: str, cls: type) -> Iterator[tuple[str, Any]]:
    # An Enum leaves its methods out of its `dir`.
    methods = (key for each in cls.__mro__ for key in vars(each) if not key.startswith("_"))
    for key in sorted({*dir(cls), *(methods if issubclass(cls, enum.Enum) else ())}):
        owner = _owner(cls, key)
        if project.is_project_class(owner) and (key not in _PLUMBING or _is_def(owner, key)):
            value = vars(owner)[key]
            yield f"{name}.{key}", value
            if names.is_class(value) and value.__qualname__ == f"{cls.__qualname__}.{key}":
                yield from _members_of(f"{name}.{key}", value)


def _owner(cls: type, key: str) -> type:
    return next((each for each in cls.__mro__ if key in vars(each)), object)


def _is_def(owner: type, key: str) -> bool:
    return bool(names.functions_in(vars(owner)[key]))


def offers_of(module: types.ModuleType) -> Iterator[Offer]:
    for name, value in _members(module):
        if names.has_private_part(name) and "." in name:
            continue
        is_callable = not _is_data(value) and not issubclass(type(value), types.ModuleType)
        home = str(getattr(value, "__module__", "")) if is_callable else ""
        function = getattr(value, "__func__", value)
        bases = tuple(map(names.label, value.__mro__[1:])) if names.is_class(value) else ()
        is_async, definition = inspect.iscoroutinefunction(function), _definition(value)
        yield Offer(name, home, _parameters(function), is_async, bases, definition)
        if "." not in name and is_callable and names.functions_in(value):
            # What a decorator gave it, such as `cache_clear`.
            given = (key for key in dir(value) if not key.startswith("_"))
            yield from (Offer(f"{name}.{key}", "", None) for key in given)
    for name, value in vars(module).items():
        if names.is_class(value) and project.is_project_class(value):
            # What it inherits from a library still answers, once its own version is gone; and so
            # does what its objects hold.
            inherited = [x for x in dir(value) if not project.is_project_class(_owner(value, x))]
            for key in (*inherited, *sorted(converted(value))):
                yield Offer(f"{name}.{key}", "", None)


def _definition(value: Any) -> tuple[str, ...]:
    if names.is_class(value):
        return (names.label(value),)
    is_code = issubclass(type(value), names.ROUTINES) or (
        not _is_data(value) and names.functions_in(value)
    )
    layers = names.layers(value) if is_code else ()
    return tuple(names.label(x if isinstance(x, names.ROUTINES) else type(x)) for x in layers)


def traits_of(module: types.ModuleType, eager: set[str]) -> Iterator[Trait]:
    """`eager` are the names that it had before its `__getattr__` was asked for any."""
    home = module.__name__
    exported = vars(module).get("__all__")
    for name, value in _members(module):
        if names.has_private_part(name):
            continue
        if "." not in name:
            words = f"whether `from {home} import *` gives {name}"
            expression = f"{name!r} in getattr({home}, '__all__', vars({home}))"
            is_given = name in (eager if exported is None else exported)
            yield Trait(name, words, expression, _view(is_given), _view(True))
        if names.is_class(value) and project.is_project_class(value):
            for words, asked, may_become, is_proof in traits.questions_about(value):
                with contextlib.suppress(Exception):  # a metaclass may answer as it likes
                    view = _view(eval(asked.format("cls"), {"cls": value}))
                    lenient = None if may_become is None else _view(may_become)
                    expression = asked.format(f"{home}.{name}")
                    yield Trait(name, words.format(name), expression, view, lenient, is_proof)


def _parameters(function: Any) -> tuple[Parameter, ...] | None:
    try:
        found = list(_as_wrapped(function))
    except Exception:
        return None
    return tuple(Parameter(x.name, int(x.kind), _default_of(x)) for x in found)


def _as_wrapped(function: Any) -> Iterable[inspect.Parameter]:
    """Its parameters, less the ways of giving them that the project's wrapper does not pass on."""
    declared = inspect.signature(function).parameters.values()
    is_ours = type(function) is types.FunctionType and function in names.functions_in(function)
    if not is_ours or "__wrapped__" not in vars(function):
        return declared
    own = names.parameters_of(function)
    if any(each.kind == each.VAR_KEYWORD for each in own):
        return declared
    if not any(each.kind == each.VAR_POSITIONAL for each in own):
        return own
    named = {each.name for each in own if each.kind != each.VAR_POSITIONAL}
    return [
        x if x.name in named or x.kind == x.VAR_POSITIONAL else x.replace(kind=x.POSITIONAL_ONLY)
        for x in declared
        if x.kind <= x.VAR_POSITIONAL or x.name in named
    ]


def _default_of(parameter: inspect.Parameter) -> str | None:
    return None if parameter.default is parameter.empty else _view(parameter.default)


def _view(value: Any, limit: int = _MAX_GLOBAL_NODES) -> str:
    try:
        return masks.text_of(Encoder({}, limit=limit).whole(value))
    except TooLarge:
        return masks.text_of(
            f"{type(value).__name__} of {len(value) if hasattr(value, '__len__') else ''}"
        )
    except Exception as error:
        return masks.text_of(type(error).__name__)


def public_globals() -> Iterator[Global]:
    for module in project.source_modules():
        path = project.path_of(module)
        is_changed = path in project.setup.changed
        for name, value in _members(module) if is_changed else vars(module).items():
            # An unchanged module's data changes only by being filled, or by what it is made from.
            if not any(part.startswith("_") for part in name.split(".")) and _is_data(value):
                view = _view(value, _MAX_CHANGED_NODES if is_changed else _MAX_GLOBAL_NODES)
                yield Global(path, module.__name__, name, view)
