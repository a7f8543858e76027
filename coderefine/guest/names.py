"""Names for objects that are found, not built: classes, functions, enum members, singletons."""

from __future__ import annotations

import contextlib
import enum
import gc
import importlib
import inspect
import os
import sys
import types
from collections.abc import Iterator
from typing import Any

from . import project

ROUTINES = (
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
)
_IMMUTABLE_TYPE, _HEAP_TYPE, _NO_INSTANCES = 1 << 8, 1 << 9, 1 << 7
_BY_VALUE = ("collections", "fractions", "pathlib", "uuid", "pandas")
_MAX_SINGLETONS, _MAX_LAYERS = 20_000, 40


def is_private(name: str) -> bool:
    return name.startswith("_") and not (name.startswith("__") and name.endswith("__"))


def has_private_part(dotted: str) -> bool:
    return any(map(is_private, dotted.split(".")))


def is_class(value: Any) -> bool:
    """`isinstance` would ask a lazy proxy, such as Django's settings, to load its object."""
    return issubclass(type(value), type)


def written_in_python(cls: type) -> bool:
    flags = cls.__flags__
    if not flags & _HEAP_TYPE or flags & (_IMMUTABLE_TYPE | _NO_INSTANCES):
        return False
    return not isinstance(vars(cls).get("__new__"), types.BuiltinFunctionType)


def attributes(value: Any) -> dict[str, Any]:
    """An object's own `__dict__`, without waking any `__getattr__`."""
    try:
        found = object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return {}
    return found if isinstance(found, dict) else {}


def look_up(name: str) -> Any:
    home, _, path = name.partition(":")
    found = sys.modules.get(home) or importlib.import_module(home)
    for part in path.split(".") if path else ():
        found = getattr(found, part)
    return found


def module_name(name: str) -> str:
    """A script that runs as `__main__` goes by the name that would import it."""
    file = project.file_of(sys.modules["__main__"]) if name == "__main__" else ""
    return os.path.basename(file).removesuffix(".py") if file else name


def label(value: Any) -> str:
    """What a class or function calls itself, whether or not it can be found by that name."""
    home = getattr(value, "__module__", None) or getattr(value, "__objclass__", type).__module__
    return f"{module_name(str(home))}:{getattr(value, '__qualname__', '?')}"


def name_of(value: Any) -> str | None:
    """The name by which `look_up` finds this very object."""
    cls = type(value)
    if cls is types.ModuleType:
        return f"{value.__name__}:"
    is_member = issubclass(cls, enum.Enum)
    if not (is_member or issubclass(cls, (type, *ROUTINES)) or "__wrapped__" in attributes(value)):
        return None
    try:
        name = f"{label(cls)}.{value.name}" if is_member else label(value)
        home, _, path = name.partition(":")
        real = "__main__" if home == module_name("__main__") else home
        return name if real in sys.modules and look_up(f"{real}:{path}") is value else None
    except Exception:
        return None


def singletons() -> dict[int, str]:
    """Module-level objects of the project, which code may compare by identity."""
    found: dict[int, str] = {}

    def visit(value: Any, name: str, depth: int) -> None:
        cls = type(value)
        if id(value) in found or len(found) > _MAX_SINGLETONS or issubclass(cls, (type, enum.Enum)):
            return
        if cls is object or (written_in_python(cls) and project.package_of(cls) not in _BY_VALUE):
            found[id(value)] = name
            for key, inner in list(attributes(value).items()) if depth else ():
                if type(inner) is cls and isinstance(key, str) and not key.startswith("_"):
                    visit(inner, f"{name}.{key}", depth - 1)

    for module in project.source_modules():
        for key, value in list(vars(module).items()):
            # A script's `cart = Cart()` exists only while the script runs, so it is copied.
            is_variable = module.__name__ == "__main__" and key.islower()
            if not key.startswith("__") and (not is_variable or type(value) is object):
                visit(value, f"{module_name(module.__name__)}:{key}", 4)
    return found


def _inside(value: Any) -> Iterator[Any]:
    """What a descriptor or decorator holds."""
    for name in ("__func__", "fget", "fset", "fdel", "func", "real_func", "__wrapped__"):
        with contextlib.suppress(Exception):
            inner = getattr(value, name)
            if callable(inner):
                yield inner
    for cell in value.__closure__ or () if type(value) is types.FunctionType else ():
        with contextlib.suppress(ValueError):
            if callable(cell.cell_contents) and not is_class(cell.cell_contents):
                yield cell.cell_contents


def layers(value: Any) -> list[Any]:
    """It, and all that it wraps."""
    found = [value]
    for each in found:
        if len(found) < _MAX_LAYERS:
            found += [inner for inner in _inside(each) if not any(inner is old for old in found)]
    return found


def functions_in(value: Any) -> list[types.FunctionType]:
    """The project's functions among its layers."""
    is_wrapper = callable(value) or hasattr(type(value), "__get__")
    if is_class(value) or not is_wrapper or project.package_of(type(value)) == "unittest":
        return []
    found = (each for each in layers(value) if type(each) is types.FunctionType)
    return [each for each in found if project.in_project(each.__code__.co_filename)]


def undecorated(value: Any, path: str, line: int) -> types.FunctionType | None:
    """The function that starts at that place, however well its decorators hide it."""

    def starts_there(each: Any) -> bool:
        code = each.__code__ if type(each) is types.FunctionType else None
        return bool(code and code.co_firstlineno == line and code.co_filename == filename)

    filename = project.in_copy(path)
    found = next(filter(starts_there, layers(value)), None)
    if found is None:
        gc.unfreeze()
    return found or next(filter(starts_there, gc.get_objects()), None)


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


def used_by(function: types.FunctionType) -> set[str]:
    """The globals and attributes that its code names."""
    return {name for code in codes_in(function.__code__) for name in code.co_names}


def parameters_of(function: Any) -> list[inspect.Parameter]:
    """From a bare copy, since decorators may leave a false `__signature__` on the function."""
    if function is None:
        return []
    bare = types.FunctionType(
        function.__code__, {}, None, function.__defaults__, function.__closure__
    )
    bare.__kwdefaults__ = function.__kwdefaults__
    return list(inspect.signature(bare).parameters.values())
