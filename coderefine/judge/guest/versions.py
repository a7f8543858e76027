"""Installs a version of the target in this process, and finds the way to call it."""

from __future__ import annotations

import base64
import builtins
import contextlib
import gc
import inspect
import marshal
import os
import re
import sys
import types
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from typing import Any, cast

from . import encode, loader, plans, probes


def owner_of(module: Any, owners: list[str]) -> Any:
    for name in owners:
        module = vars(module)[name]
    return module


def member(owner: Any, name: str) -> Any:
    if isinstance(owner, type) and name.startswith("__") and not name.endswith("__"):
        name = f"_{owner.__name__.lstrip('_')}{name}"
    return vars(owner).get(name)


def _inside(value: Any) -> Iterator[Any]:
    """What a descriptor or decorator holds."""
    for name in ("__func__", "fget", "fset", "fdel", "func", "real_func", "__wrapped__"):
        with contextlib.suppress(Exception):
            inner = getattr(value, name)
            if callable(inner):
                yield inner
    for cell in value.__closure__ or () if isinstance(value, types.FunctionType) else ():
        with contextlib.suppress(ValueError):
            if callable(cell.cell_contents) and not isinstance(cell.cell_contents, type):
                yield cell.cell_contents


def layers(value: Any) -> list[Any]:
    found = [value]
    for each in found:
        if len(found) < 40:
            found += [inner for inner in _inside(each) if not any(inner is old for old in found)]
    return found


def _is_defined_at(value: Any, path: str, line: int) -> bool:
    if type(value) is not types.FunctionType:
        return False
    code = value.__code__
    return code.co_firstlineno == line and code.co_filename == loader.in_copy(path)


def undecorated(attribute: Any, path: str, line: int) -> Any:
    found = [each for each in layers(attribute) if _is_defined_at(each, path, line)]
    if not found:
        gc.unfreeze()
        found = [each for each in gc.get_objects() if _is_defined_at(each, path, line)]
    return found[0] if found else None


class Original:
    """The target as imported."""

    def __init__(self) -> None:
        setup = loader.setup
        *self.owners, self.name = setup["name"].split(".")
        self.function = undecorated(self._attribute(), setup["path"], setup["first_line"])
        if self.function is None:
            raise LookupError("importing its module does not define it")
        # A bare copy, since decorators may leave a false `__signature__` on the function.
        code = self.function.__code__
        bare = types.FunctionType(
            code, {}, None, self.function.__defaults__, self.function.__closure__
        )
        bare.__kwdefaults__ = self.function.__kwdefaults__
        self.parameters = list(inspect.signature(bare).parameters.values())
        attribute = self._attribute()
        self._accessor = next(
            (
                name
                for name in ("fget", "fset", "fdel", "func", "real_func", "__func__")
                if (not callable(attribute) or isinstance(attribute, staticmethod))
                and any(each is self.function for each in layers(getattr(attribute, name, None)))
            ),
            None,
        )

    @property
    def owner(self) -> Any:
        return owner_of(loader.module, self.owners)

    def _attribute(self) -> Any:
        return member(self.owner, self.name)

    @property
    def binding(self) -> str:
        """How it is called: function, method, class, static or property."""
        attribute = self._attribute()
        if not self.owners:
            return "function"
        if isinstance(attribute, (staticmethod, classmethod)):
            return type(attribute).__name__[: -len("method")]
        return "method" if callable(attribute) else "property"

    def entry(self, bare: bool) -> Any:
        """What to call now, with `self` given explicitly: through the decorators if possible."""
        attribute = self._attribute()
        if self._accessor:
            attribute = getattr(attribute, self._accessor, None)
        elif not callable(attribute):
            attribute = getattr(attribute, "func", None)
        return self.function if bare or not callable(attribute) else attribute


class Version:
    def __init__(self, request: dict[str, Any], original: Original) -> None:
        self.original = original
        self.reached: set[int] = set()
        self.bare = bool(request.get("bare"))
        self._probed = int(bool(request.get("probed")))
        self._steps = marshal.loads(base64.b64decode(request["plan"]))
        self._modules = {
            os.path.relpath(each.__file__ or "", loader.setup["copy"]): each
            for each in (loader.project_modules() if len(self._steps) > 1 else ())
        }
        self._modules[loader.setup["path"]] = loader.module
        self._functions: dict[int, Any] = {}
        self._before: dict[str, Any] = dict(vars(loader.module))
        runs = [step for step in self._steps if step[0] in ("run", "free import")]
        self.bound = {name for step in runs for name in step[3]}
        self.only_swaps = len(self._steps) == 1 and not runs
        self._adds_members = any(step[2] for step in runs)
        self._caches = _caches(self.original.owner)
        setattr(builtins, probes.REACHED, self.reached.add)

    def run_imports(self) -> None:
        """Import from the standard library ahead of `install`, whose cost is measured."""
        for kind, path, *details in self._steps:
            if kind == "free import" and path in self._modules and not details[0]:
                exec(details[2][0], vars(self._modules[path]))

    def install(self) -> None:
        """Run the version's definitions. Doing so again forgets whatever they had cached."""
        namespace = vars(loader.module)
        # Its own names are only rebound: removing one would undo Python's warm-up for it alone.
        for name in namespace.keys() - self._before.keys() - self.bound:
            del namespace[name]
        for number, (kind, path, *details) in enumerate(self._steps):
            if kind == "module":
                _add_module(path, details[0])
            elif path in self._modules:
                code = details[2][self._probed]
                encode.replaced_code.update(list(plans.codes_in(code))[1:])
                if kind == "swap":
                    self._swap(number, path, details[0], details[1], code)
                else:
                    self._run(self._modules[path], details[0], details[1], code)
        for cache in self._caches:
            cache.cache_clear()

    def _swap(self, number: int, path: str, name: list[str], line: int, code: Any) -> None:
        if number not in self._functions:
            attribute = member(owner_of(self._modules[path], name[:-1]), name[-1])
            self._functions[number] = undecorated(attribute, path, line)
        if self._functions[number] is not None:
            self._functions[number].__code__ = code

    def _run(self, module: Any, owners: list[str], bound: list[str], code: Any) -> None:
        namespace = vars(module)
        before = {name: namespace[name] for name in bound if name in namespace}
        setattr(builtins, plans.REOPEN, _reopener(module, owners))
        exec(code, namespace)
        # Other modules may hold the old object through `from … import`.
        for name, old in before.items():
            for other in self._modules.values() if namespace.get(name, old) is not old else ():
                if vars(other).get(name, self) is old:
                    vars(other)[name] = namespace[name]

    def entry(self) -> Any:
        return self.original.entry(self.bare)

    def may_hide_state(self) -> bool:
        """Whether it has anything that could remember a call without a Watch noticing."""
        values = [vars(loader.module).get(name) for name in self.bound]
        used = any(cache.cache_info().currsize for cache in self._caches)
        return used or self._adds_members or not all(map(_is_transparent, values))


def _is_transparent(value: Any) -> bool:
    if type(value) is types.FunctionType:
        return not value.__closure__
    if isinstance(value, type):
        return not loader.is_project_class(value)
    if type(value) in (tuple, list, dict):
        inner = list(value.values() if type(value) is dict else value)
        return len(inner) < 5000 and all(type(each) in _PLAIN for each in inner)
    return type(value) in (*_PLAIN, set, types.ModuleType, types.BuiltinFunctionType, re.Pattern)


_PLAIN = (int, float, bool, str, bytes, frozenset, type(None))


def _caches(owner: Any) -> list[Any]:
    values = [*vars(loader.module).values(), *vars(owner).values()]
    wrappers = [getattr(v, "__func__", v) if type(v) is staticmethod else v for v in values]
    return [each for each in wrappers if type(each).__name__ == "_lru_cache_wrapper"]


def _reopener(module: Any, owners: list[str]) -> type:
    """A metaclass under which `class C: …` adds its members to the existing class C."""

    def existing(name: str) -> Any:
        return owner_of(module, owners[: owners.index(name) + 1])

    class Reopen(type):
        @classmethod
        def __prepare__(cls, name: str, bases: Any, /, **_: Any) -> Any:
            return dict(vars(existing(name)))

        def __new__(cls, name: str, bases: Any, namespace: dict[str, Any]) -> Any:
            real = existing(name)
            if "__classcell__" in namespace:
                namespace["__classcell__"].cell_contents = real
            for key, value in namespace.items():
                if key not in _CLASS_PLUMBING and vars(real).get(key, real) is not value:
                    setattr(real, key, value)
                    if hasattr(type(value), "__set_name__"):
                        value.__set_name__(real, key)
            return real

    return Reopen


_CLASS_PLUMBING = {"__classcell__", "__classdictcell__", "__module__", "__qualname__", "__doc__"}


def _add_module(path: str, text: str) -> None:
    """Make a file that exists only in the new version importable."""
    filename = loader.in_copy(path)

    class Finder:
        def find_spec(self, name: str, folders: Any, target: Any = None) -> Any:
            stem = name.rpartition(".")[2]
            for folder in folders or sys.path:
                for tail in (stem + ".py", os.path.join(stem, "__init__.py")):
                    if os.path.join(folder, tail) == filename:
                        spec = ModuleSpec(name, cast(Any, self), origin=filename)
                        if tail.endswith("__init__.py"):
                            spec.submodule_search_locations = [os.path.dirname(filename)]
                        return spec
            return None

        def create_module(self, spec: Any) -> None:
            return None

        def exec_module(self, module: Any) -> None:
            module.__file__ = filename
            exec(compile(text, filename, "exec", dont_inherit=True), vars(module))

    if filename not in _added:
        _added.add(filename)
        sys.meta_path.insert(0, Finder())


_added: set[str] = set()
