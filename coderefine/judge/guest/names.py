"""Names for objects that are found, not built: classes, functions, enum members, singletons."""

from __future__ import annotations

import enum
import importlib
import sys
import types
from typing import Any

from . import loader

MAIN = "<target>"  # the target's module, whatever name it was imported by
ROUTINES = (
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
)
_IMMUTABLE_TYPE, _HEAP_TYPE, _NO_INSTANCES = 1 << 8, 1 << 9, 1 << 7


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
    if home == MAIN:
        found = loader.module
    else:
        found = sys.modules.get(home) or importlib.import_module(home)
    for part in path.split(".") if path else ():
        found = getattr(found, part)
    return found


def _home(name: str) -> str:
    return MAIN if loader.module is not None and name == loader.module.__name__ else name


def label(value: Any) -> str:
    """What a class or function calls itself, whether or not it can be found by that name."""
    home = getattr(value, "__module__", None) or getattr(value, "__objclass__", type).__module__
    return f"{_home(home)}:{getattr(value, '__qualname__', '?')}"


def name_of(value: Any) -> str | None:
    """The name by which `look_up` finds this very object."""
    cls = type(value)
    if cls is types.ModuleType:
        return f"{_home(value.__name__)}:"
    if issubclass(cls, enum.Enum):
        name = f"{label(cls)}.{value.name}"
    elif issubclass(cls, (type, *ROUTINES)) or "__wrapped__" in attributes(value):
        name = label(value)
    else:
        return None
    try:
        known = name.startswith(MAIN) or name.partition(":")[0] in sys.modules
        return name if known and look_up(name) is value else None
    except Exception:
        return None


def singletons() -> dict[int, str]:
    """Module-level objects of the project, which code may compare by identity."""
    found: dict[int, str] = {}

    def visit(value: Any, name: str, depth: int) -> None:
        cls = type(value)
        if id(value) in found or len(found) > 20_000 or issubclass(cls, (type, enum.Enum)):
            return
        if cls is object or (written_in_python(cls) and cls.__module__ not in _BY_VALUE):
            found[id(value)] = name
            for key, inner in list(attributes(value).items()) if depth else ():
                if type(inner) is cls and isinstance(key, str) and not key.startswith("_"):
                    visit(inner, f"{name}.{key}", depth - 1)

    modules = [each for each in loader.project_modules() if not loader.is_test_module(each)]
    for each in sorted(modules, key=lambda each: (each is not loader.module, each.__name__)):
        if each.__name__ != "__main__" or each is loader.module:
            for key, value in list(vars(each).items()):
                if not key.startswith("__") and (not _is_variable(key) or type(value) is object):
                    visit(value, f"{_home(each.__name__)}:{key}", 4)
    return found


_BY_VALUE = ("collections", "fractions", "pathlib", "uuid", "pandas", "pandas.core.frame")


def _is_variable(name: str) -> bool:
    """A script's `cart = Cart()` exists only while the script runs, so it is copied instead."""
    running = loader.module is not None and loader.module.__name__ == "__main__"
    return running and name.islower()
