"""Notices and undoes changes to the project's global state."""

from __future__ import annotations

import collections
import operator
import types
from collections.abc import Iterator
from typing import Any

from . import loader, names, plans, versions

MAX_CONTAINERS = 400
MAX_ITEMS = 40_000
_CONTAINERS = (list, dict, set, collections.deque, bytearray)


def _content(container: Any) -> list[Any]:
    if isinstance(container, dict):
        return [*dict.keys(container), *dict.values(container)]
    return list(container)


def refill(container: Any, content: list[Any]) -> None:
    container.clear()
    if isinstance(container, dict):
        half = len(content) // 2
        for key, value in zip(content[:half], content[half:]):
            container[key] = value
    else:
        (container.update if isinstance(container, set) else container.extend)(content)


def _is_same(container: Any, saved: list[Any]) -> bool:
    now = _content(container)
    if len(now) != len(saved):
        return False
    if isinstance(container, set):
        return container.issuperset(saved)
    return all(map(operator.is_, now, saved))


def globals_read(*functions: Any) -> dict[str, tuple[Any, str]]:
    """The globals that these functions, and the project's functions that they name, may read."""
    found: dict[str, tuple[Any, str]] = {}
    queue = [layer for function in functions for layer in versions.layers(function)]
    done: set[Any] = set()
    for function in queue:
        if type(function) is not types.FunctionType or function in done or len(done) > 150:
            continue
        done.add(function)
        if not loader.in_project(function.__code__.co_filename):
            continue
        used = [name for code in plans.codes_in(function.__code__) for name in code.co_names]
        homes = [function.__globals__]
        homes += [vars(v) for v in map(homes[0].get, used) if loader.is_project_module(v)]
        owner = versions.owner_of(loader.module, loader.setup["name"].split(".")[:-1])
        for name in used:
            if isinstance(owner, type) and name in vars(owner):
                queue += versions.layers(vars(owner)[name])
            for home in homes:
                if name in home and not name.startswith("__"):
                    mine = home is vars(loader.module)
                    found[name if mine else f"{home['__name__']}.{name}"] = (home, name)
                    if callable(home[name]) and not isinstance(home[name], type):
                        queue += versions.layers(home[name])
    return found


class Watch:
    def __init__(self, existing: set[str], *functions: Any) -> None:
        """Watch the module's `existing` names, and whatever else the functions can reach."""
        namespace = vars(loader.module)
        self.read = globals_read(*functions)
        places = {k: v for k, v in self.read.items() if v[0] is not namespace or k in existing}
        for name in sorted(existing & namespace.keys()):
            if not name.startswith(("__", "@")):
                places.setdefault(name, (namespace, name))
        self._bindings = [(label, home, name, home[name]) for label, (home, name) in places.items()]
        self._saved: list[tuple[str | None, Any, list[Any]]] = []
        self._classes: list[tuple[str, type, dict[str, Any]]] = []
        self._ids: set[int] = set()
        self._items = 0
        self.known: dict[int, str] = {}
        for label, _, _, value in self._bindings:
            self._add(label, value, 4)
        for label, _, _, value in sorted(self._bindings, key=operator.itemgetter(0), reverse=True):
            if isinstance(value, _CONTAINERS):
                self.known[id(value)] = f"global:{label}"
        for function in functions:
            for layer in versions.layers(function):
                self._add_hidden(layer)

    def _add_hidden(self, layer: Any) -> None:
        """A decorator's memo is reset between calls but is no effect; a default's is both."""
        if type(layer) is types.FunctionType and loader.in_project(layer.__code__.co_filename):
            for value in (*(layer.__defaults__ or ()), *(layer.__kwdefaults__ or {}).values()):
                self._add("a default argument", value, 2)
            self._add(None, layer.__dict__, 2)
            for cell in layer.__closure__ or ():
                try:
                    self._add(None, cell.cell_contents, 2)
                except ValueError:
                    continue

    def _add(self, label: str | None, value: Any, depth: int) -> None:
        if id(value) in self._ids or len(self._saved) >= MAX_CONTAINERS or not depth:
            return
        cls = type(value)
        inner: list[Any] = []
        if issubclass(cls, _CONTAINERS):
            if self._items + len(value) > MAX_ITEMS:
                return
            self._items += len(value)
            inner = _content(value)
            self._saved.append((label, value, inner))
        elif cls is tuple:
            inner = list(value)
        elif issubclass(cls, type):
            if label and value.__module__ == loader.module.__name__:
                self._classes.append((label, value, dict(vars(value))))
                inner = [item for key, item in vars(value).items() if not key.startswith("__")]
        elif cls is types.SimpleNamespace or loader.is_project_class(cls):
            inner = [names.attributes(value)]
        self._ids.add(id(value))
        for item in inner[-200:]:
            if type(item) not in (str, int, float):
                self._add(label, item, depth - 1)

    def changes(self, content_only: bool = False) -> Iterator[tuple[str, Any]]:
        """Each changed global's name, and its new content."""
        for label, home, name, value in () if content_only else self._bindings:
            if home.get(name, self) is not value:
                yield label, home.get(name)
        for name_or_none, container, saved in self._saved:
            if name_or_none and not _is_same(container, saved):
                yield name_or_none, container.copy()
        for label, cls, members in () if content_only else self._classes:
            for key, value in vars(cls).items():
                if members.get(key, self) is not value and not key.startswith("__"):
                    yield f"{label}.{key}", value

    def is_untouched(self) -> bool:
        same = (_is_same(container, saved) for _, container, saved in self._saved)
        return len(self._saved) < MAX_CONTAINERS and all(same) and not any(self.changes())

    def restore(self) -> None:
        for _, home, name, value in self._bindings:
            home[name] = value
        for _, container, saved in self._saved:
            if not _is_same(container, saved):
                refill(container, saved)
        for _, cls, members in self._classes:
            for key, value in list(vars(cls).items()):
                if key in members and members[key] is not value:
                    setattr(cls, key, members[key])
                elif key not in members and not key.startswith("__"):
                    delattr(cls, key)
