"""Notices, and undoes, changes to all that can be reached from some modules' globals."""

from __future__ import annotations

import collections
import contextvars
import enum
import gc
import io
import operator
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any, Callable, NamedTuple

from . import names, project

_CONTAINERS = (list, dict, set, collections.deque)
_SCALARS = frozenset({str, int, float, bool, bytes, type(None)})
# Their objects are followed. Other libraries' keep caches that say nothing of the project.
_FOLLOWED = {"collections", "queue", "types", "argparse", "configparser", "cachetools", "weakref"}
_GETTERS = {"ContextVar": ".get(None)", "Event": ".is_set()"}
_READERS = {
    "StringIO": "getvalue",
    "BytesIO": "getvalue",
    "Random": "getstate",
    "SimpleQueue": "qsize",
}
_MISSING = object()
_FRAME_CELLS = 1000  # of a larger one, so many are sampled
_GROUP = 100  # so that a change to one global does not cost a close look at every table


class Root(NamedTuple):
    """A global, or an attribute of a class."""

    module: str
    name: str
    getter: str = ""

    def value(self) -> Any:
        found: Any = sys.modules[self.module]
        for part in self.name.split("."):
            holders = found.__mro__ if names.is_class(found) else [found]
            spaces = (getattr(each, "__dict__", {}) for each in holders)
            found = next((each[part] for each in spaces if part in each), None)
        return eval(f"it{self.getter}", {"it": found}) if self.getter else found


class _Cell(NamedTuple):
    root: Root
    is_public: bool
    container: Any
    saved: Any  # a shallow copy
    is_namespace: bool  # whether its keys are names, each public or private by itself


class _Gauge(NamedTuple):
    """For state that can be read, though not put back."""

    root: Root
    is_public: bool
    read: Callable[[], Any]
    saved: Any
    is_file: bool


class _Slots(NamedTuple):
    """Of an object with `__slots__`, or a closure's cell: compared, though not put back."""

    root: Root
    is_public: bool
    holder: Any
    saved: list[Any]

    def has_changed(self) -> bool:
        held = gc.get_referents(self.holder)  # without the slots that are not set
        return len(held) != len(self.saved) or not all(map(_is_same, held, self.saved))


def _reader(value: Any) -> Callable[[], Any] | None:
    name, package = type(value).__name__, project.package_of(type(value))
    if type(value) is contextvars.ContextVar:
        return lambda: id(value.get(None))
    if name in ("bytearray", "array", "ndarray"):
        return lambda: hash(bytes(value) if name == "bytearray" else value.tobytes())
    if package == "itertools" and name == "count":
        return value.__repr__  # type: ignore[no-any-return]
    if package == "pandas" and name in ("DataFrame", "Series"):
        return lambda: _digest_of_frame(value)
    if _is_open_for_writing(value):
        return lambda: value.closed or value.tell()
    if name == "_local":
        return lambda: list(map(id, vars(value).values()))
    if name == "Event" and package in ("threading", "asyncio"):
        return getattr(value, "is_set", None)
    return getattr(value, _READERS[name], None) if name in _READERS else None


def _digest_of_frame(frame: Any) -> object:
    rows = frame.iloc[:: frame.size // _FRAME_CELLS + 1]
    return frame.shape, repr([each.tolist() for each in (*rows.axes, rows.to_numpy())])


def _is_open_for_writing(value: Any) -> bool:
    is_file = type(value) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    if not is_file or value.closed or value in (sys.__stdout__, sys.__stderr__):
        return False
    return bool(value.writable() and value.seekable())


def _copy(container: Any) -> Any:
    if isinstance(container, collections.OrderedDict):  # whose order is not that of its dict
        return dict(collections.OrderedDict.items(container))
    return dict(dict.items(container)) if isinstance(container, dict) else list(container)


def _is_same(one: Any, other: Any) -> bool:
    is_plain = type(one) is type(other) and type(one) in _SCALARS
    return one is other or (is_plain and repr(one) == repr(other))


def _changed_keys(cell: _Cell) -> list[Any]:
    now, saved = cell.container, cell.saved
    keys = [*saved, *(key for key in dict.keys(now) if key not in saved)]
    return [x for x in keys if not _is_same(dict.get(now, x, _MISSING), saved.get(x, _MISSING))]


def _has_changed(cell: _Cell) -> bool:
    now = _copy(cell.container)
    if len(now) != len(cell.saved):
        return True
    if isinstance(cell.container, set):
        return not cell.container.issuperset(cell.saved)
    if isinstance(now, dict):
        return not all(map(_is_same, (*now, *now.values()), (*cell.saved, *cell.saved.values())))
    return not all(map(operator.is_, now, cell.saved)) and not all(map(_is_same, now, cell.saved))


class _Group:
    """Containers, of which one quick look tells that none has changed."""

    def __init__(self, cells: list[_Cell], others: Iterable[Any] = ()) -> None:
        self.cells, self._containers = cells, [*(cell.container for cell in cells), *others]
        self.remember()

    def remember(self) -> None:
        self._held = gc.get_referents(*self._containers)

    def is_quiet(self) -> bool:
        now = gc.get_referents(*self._containers)
        return len(now) == len(self._held) and all(map(operator.is_, now, self._held))


class Watch:
    def __init__(self, modules: Iterable[types.ModuleType]) -> None:
        self.known: dict[int, str] = {}  # what a caller could tell from a copy, by name
        self._cells: list[_Cell] = []
        self._gauges: list[_Gauge] = []
        self._caches: list[tuple[Root, Any, Any]] = []
        self._classes: dict[int, type] = {}
        self._slotted: list[_Slots] = []
        self._seen: dict[int, Any] = {}
        # Public paths are followed first, since one is enough to make a thing public.
        self._pending: dict[bool, list[tuple[Root, Any]]] = {True: [], False: []}
        for module in modules:
            self._add_namespace(Root(module.__name__, ""), vars(module), is_public=True)
        for is_public, pending in self._pending.items():
            for root, value in pending:
                self._add(root, value, is_public=is_public)
        starts = range(0, len(self._cells), _GROUP)
        self._groups = [_Group(self._cells[at : at + _GROUP]) for at in starts]
        self._groups += [_Group([], (x.holder for x in self._slotted))] * bool(self._slotted)

    def _add_namespace(self, root: Root, namespace: dict[str, Any], *, is_public: bool) -> None:
        self._seen[id(namespace)] = namespace
        self._cells.append(_Cell(root, is_public, namespace, dict(namespace), True))
        for key, value in namespace.items():
            if type(value) not in _SCALARS and not str(key).startswith("__"):
                inner, is_shown = self._within(root, namespace, key, is_public=is_public)
                self._pending[is_shown].append((inner, value))
                if is_shown and not root.name and issubclass(type(value), _CONTAINERS):
                    self.known.setdefault(id(value), f"{root.module}:{key}")

    def _within(
        self, root: Root, namespace: Any, key: Any, *, is_public: bool
    ) -> tuple[Root, bool]:
        is_top = not root.name or id(namespace) in self._classes
        name = f"{root.name}.{key}".lstrip(".") if is_top else root.name
        return Root(root.module, name), is_public and not str(key).startswith("_")

    def _add(self, root: Root, value: Any, *, is_public: bool) -> None:
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value
        cls, pending = type(value), self._pending[is_public]
        if issubclass(cls, (*_CONTAINERS, tuple, frozenset)):
            self._add_container(root, value, is_public=is_public)
        if issubclass(cls, type):
            self._add_class(root, value, is_public=is_public)
        elif cls.__name__ == "_lru_cache_wrapper":
            self._caches.append((root, value, value.cache_info()))
        elif cls is types.FunctionType:
            self._add_function(root, value)
        elif cls in (staticmethod, classmethod):
            pending.append((root, value.__func__))
        elif cls is types.CellType or (read := _reader(value)) is None:
            self._add_instance(root, value, is_public=is_public)
        else:
            is_whole = cls.__name__ in _GETTERS and root.value() is value  # and no part of it
            getter = _GETTERS[cls.__name__] if is_whole else ""
            root, is_file = root._replace(getter=getter), _is_open_for_writing(value)
            self._gauges.append(_Gauge(root, is_public, read, read(), is_file))

    def _add_container(self, root: Root, value: Any, *, is_public: bool) -> None:
        saved = _copy(value)
        if isinstance(value, _CONTAINERS):
            self._cells.append(_Cell(root, is_public, value, saved, False))
        items = list(saved.values()) if isinstance(saved, dict) else saved
        if not _SCALARS.issuperset(map(type, items)):
            self._pending[is_public] += [(root, x) for x in items if type(x) not in _SCALARS]

    def _add_class(self, root: Root, cls: type, *, is_public: bool) -> None:
        if project.is_project_class(cls) and not issubclass(cls, enum.Enum):
            (namespace,) = gc.get_referents(cls.__dict__)
            self._classes[id(namespace)] = cls
            if "<" not in cls.__qualname__:
                is_shown = not names.has_private_part(cls.__qualname__)
                root = Root(cls.__module__, cls.__qualname__)
                self._add_namespace(root, namespace, is_public=is_shown)
                for base in cls.__mro__ if is_shown else ():
                    self._add_private_base(root, base)

    def _add_private_base(self, heir: Root, base: type) -> None:
        """What it holds is on the surface, by the name of a public subclass."""
        is_private = names.is_private(base.__name__) and project.is_project_class(base)
        if is_private and id(base) not in self._seen:
            (namespace,) = gc.get_referents(base.__dict__)
            self._seen[id(base)] = self._classes[id(namespace)] = base
            self._add_namespace(heir, namespace, is_public=True)

    def _add_function(self, root: Root, function: types.FunctionType) -> None:
        """A decorator's memo, or a default that is a list."""
        if project.in_project(function.__code__.co_filename):
            held = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
            held += function.__closure__ or ()
            self._pending[False] += [(root, each) for each in held if type(each) not in _SCALARS]
            if function.__dict__:
                self._add_namespace(root, function.__dict__, is_public=False)

    def _add_instance(self, root: Root, value: Any, *, is_public: bool) -> None:
        cls = type(value)
        is_followed = project.is_project_class(cls) or project.package_of(cls) in _FOLLOWED
        is_followed = is_followed or cls is types.CellType
        if not is_followed or issubclass(cls, (enum.Enum, types.ModuleType)):
            return
        if names.attributes(value) or (hasattr(cls, "__dict__") and "__dict__" in dir(cls)):
            self._add_namespace(root, names.attributes(value), is_public=is_public)
        if cls is types.CellType or getattr(cls, "__slots__", None):
            held = gc.get_referents(value)
            self._slotted.append(_Slots(root, is_public, value, held))
            self._pending[is_public] += [(root, x) for x in held if not names.is_class(x)]

    @property
    def classes(self) -> Iterable[type]:
        return self._classes.values()

    def is_current(self) -> bool:
        """Whether a new one would be just the same."""
        return not self._stirred() and not self.changed()

    def _stirred(self) -> list[_Group]:
        return [each for each in self._groups if not each.is_quiet()]

    def changed(self) -> list[tuple[Root, bool]]:
        """Each root that has changed, and whether a user of the surface could see that."""
        found = [(x.root, x.is_public) for x in self._gauges if x.read() != x.saved]
        found += [(root, False) for root, x, saved in self._caches if x.cache_info() != saved]
        if stirred := self._stirred():
            found += self._changed_cells(cell for each in stirred for cell in each.cells)
        return sorted(set(found))

    def files_written(self) -> list[Root]:
        return [x.root for x in self._gauges if x.is_file and x.read() != x.saved]

    def _changed_cells(self, cells: Iterable[_Cell]) -> Iterator[tuple[Root, bool]]:
        for cell in cells:
            if not cell.is_namespace:
                yield from [(cell.root, cell.is_public)] * _has_changed(cell)
                continue
            for key in _changed_keys(cell) if _has_changed(cell) else ():
                is_import = type(cell.container.get(key)) is types.ModuleType
                if not str(key).startswith("__") and not is_import:
                    yield self._within(cell.root, cell.container, key, is_public=cell.is_public)
        yield from ((x.root, x.is_public) for x in self._slotted if x.has_changed())

    def restore(self) -> bool:
        """Returns whether everything is as it was."""
        for at, (root, cache, saved) in enumerate(self._caches):
            if cache.cache_info() != saved:
                cache.cache_clear()
                self._caches[at] = (root, cache, cache.cache_info())
        if stirred := self._stirred():
            for cell in (x for each in stirred for x in each.cells if _has_changed(x)):
                self._refill(cell)
            if any(each.has_changed() for each in self._slotted):
                return False
            for each in stirred:
                each.remember()
        return all(gauge.read() == gauge.saved for gauge in self._gauges)

    def _refill(self, cell: _Cell) -> None:
        container, cls = cell.container, self._classes.get(id(cell.container))
        if not cell.is_namespace:
            base: Any = next(x for x in type(container).__mro__ if not names.written_in_python(x))
            base.clear(container)
            (getattr(base, "extend", None) or base.update)(container, cell.saved)
            return
        put: Any = type.__setattr__ if cls else dict.__setitem__
        remove: Any = type.__delattr__ if cls else dict.__delitem__
        for key in _changed_keys(cell):
            if key in cell.saved:
                put(cls or container, key, cell.saved[key])
            elif type(container[key]) is not types.ModuleType:
                remove(cls or container, key)
