"""Turns live objects into recipes: plain data that says exactly what a caller could see.

A recipe is None, a bool, int, float or str, or a node `[tag, detail, children]`. A mutable object
met twice is wrapped in `label` the first time and is a `ref` after that, so sharing is kept.
"""

from __future__ import annotations

import collections
import enum
import functools
import io
import itertools
import re
import types
from collections.abc import Iterable
from typing import Any

from . import anatomy, arrays, loader, names, wire
from .stand_ins import Feed, Spy

MAX_NODES = 400_000
MAX_DEPTH = 60
MAX_DRAINED = 2_000
MAX_NESTED_ITERATORS = 3

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_SEQUENCES: dict[type, str] = {list: "list", tuple: "tuple", set: "set", frozenset: "frozenset"}
_AS_IS = {float, bool, type(None)}
_BASES = (object, list, dict, set, tuple, frozenset, str, int, float, bytes)
_VIEWS: tuple[type, ...] = (
    type({}.keys()),
    type({}.values()),
    type({}.items()),
    types.MappingProxyType,
)
_ITERABLES: Any = ([], (), range(0), "", "é", b"")
_COPYABLE_ITERATORS = {type(iter(each)) for each in _ITERABLES}
_BY_TEXT = {"Decimal", "Fraction", "UUID", "PosixPath", "PurePosixPath", "complex"}
_BY_TEXT_HOMES = {"decimal", "fractions", "uuid", "pathlib", "builtins"}
# These hold no data, or (a database's) are watched by other means.
_INERT = {"lock", "RLock", "ReferenceType", "weakref", "object", "Connection", "Cursor"}


class TooLarge(Exception):
    """Past MAX_NODES, or (for a recipe that must be rebuilt) past MAX_DEPTH."""


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("", text) if " at 0x" in text else text


class Encoder:
    """One view of a group of objects. With `live`, the result is meant to be rebuilt."""

    def __init__(self, known: dict[int, str], live: list[Any] | None = None) -> None:
        self.known = known  # objects that are given by name
        self.live = live  # collects the objects that cannot be rebuilt
        self.opaque: dict[int, tuple[str, int]] = {}  # what hides its state: type and depth
        self.drain = False  # whether iterators may be used up
        self.seen: dict[int, tuple[Any, list[Any]]] = {}
        self.used_names: set[str] = set()
        self.nodes = 0
        self._labels = self._draining = 0
        self._met: set[int] = set()
        self._deferred: list[tuple[Any, list[Any]]] = []

    def encode(self, value: Any, depth: int = 0) -> Any:
        cls = type(value)
        if cls is str:
            return value if self.live is not None else without_addresses(value)
        if cls is int:
            return value if value.bit_length() < 2000 else ["bigint", hex(value), []]
        if cls is float or cls is bool or value is None:
            return value
        if cls is bytes:
            return ["bytes", value.decode("latin-1"), []]
        key = id(value)
        if key in self.known:
            return self._named(self.known[key])
        if key in self.seen:
            return self._ref(self.seen[key][1])
        node: list[Any] = []
        self.seen[key] = (value, node)
        if depth > MAX_DEPTH:
            if self.live is not None:
                raise TooLarge
            self._deferred.append((value, node))
            return self._ref(node)
        described, mutable = self._describe(value, depth + 1)
        self._fill(node, described)
        if not mutable:
            del self.seen[key]
        return node

    def appendix(self) -> list[Any]:
        """The far ends of long chains, which `encode` left as refs to keep the nesting shallow."""
        for value, node in self._deferred:
            self._fill(node, self._describe(value, 0)[0])
        return [node for _, node in self._deferred]

    @staticmethod
    def _fill(node: list[Any], described: list[Any]) -> None:
        if node:
            node[2] = [described]
        else:
            node[:] = described

    def _ref(self, node: list[Any]) -> list[Any]:
        if not node or node[0] != "label":
            self._labels += 1
            node[:] = ["label", self._labels, [node[:]]]
        return ["ref", node[1], []]

    def _named(self, name: str) -> list[Any]:
        self.used_names.add(name)
        return ["name", name, []]

    def all(self, values: Iterable[Any], depth: int) -> list[Any]:
        items = list(values)
        self.nodes += len(items) + 1
        if self.nodes > MAX_NODES:
            raise TooLarge
        encode = self.encode
        return [item if type(item) in _AS_IS else encode(item, depth) for item in items]

    def _pairs(self, items: Iterable[tuple[Any, Any]], depth: int) -> list[Any]:
        return [["pair", None, self.all(pair, depth)] for pair in list(items)]

    def _describe(self, value: Any, depth: int) -> tuple[list[Any], bool]:
        """The node, and whether the object's identity matters."""
        cls: Any = type(value)
        if cls in _SEQUENCES:
            items = self.all(value, depth)
            if cls in (set, frozenset) and not any(_is_shared(item) for item in items):
                items.sort(key=wire.dumps)
            return [_SEQUENCES[cls], None, items], cls in (list, set)
        if cls is dict:
            return ["dict", None, self._pairs(value.items(), depth)], True
        if _ordinary_name(cls) and "__wrapped__" not in names.attributes(value):
            return self._instance(value, depth)
        if cls is Feed:
            return ["feed", value.taken, []], True
        if cls is Spy:
            return ["name", value.name, []], False
        if cls is bytearray:
            return ["bytearray", value.decode("latin-1"), []], True
        if cls is collections.deque:
            return ["deque", value.maxlen, self.all(value, depth)], True
        if cls in (collections.OrderedDict, collections.Counter):
            return ["dict", [cls.__name__], self._pairs(value.items(), depth)], True
        if cls is collections.defaultdict:
            factory = value.default_factory
            name = factory and (names.name_of(factory) or (self.live is None and "<callable>"))
            if name is not False:
                return ["dict", [cls.__name__, name], self._pairs(value.items(), depth)], True
        if cls is range:
            return ["range", None, self.all((value.start, value.stop, value.step), depth)], False
        name = names.name_of(value)
        if name:
            return self._named(name), False
        home = str(cls.__module__).partition(".")[0]
        if cls.__name__ in _BY_TEXT and home in _BY_TEXT_HOMES:
            return ["text", names.label(cls), [str(value)]], False
        if home == "datetime" and hasattr(value, "isoformat") and not getattr(value, "tzinfo", 0):
            return ["text", names.label(cls), [value.isoformat()]], False
        if home in ("numpy", "pandas"):
            found = arrays.describe(value, lambda items: self.all(items, depth), self.live is None)
            if found:
                return found, found[0] != "scalar"
        if home == "logging" and hasattr(value, "getEffectiveLevel"):
            return self._reduced(value, depth)
        if self.live is None:
            found = self._only_seen(value, depth)
            if found:
                return found, False
        elif cls in _COPYABLE_ITERATORS:
            make, args, *position = value.__reduce__()
            rest = itertools.islice(make(*args), position[0] if position else 0, None)
            return ["iter", None, self.all(itertools.islice(rest, MAX_NODES), depth)], True
        if issubclass(cls, (type, *names.ROUTINES, types.MethodType)) or home == "unittest":
            return self._unknown(value, depth), False
        return self._instance(value, depth)

    def _only_seen(self, value: Any, depth: int) -> list[Any] | None:
        """Things that can be compared, though not rebuilt."""
        cls = type(value)
        if cls in _VIEWS:
            items = value.items() if cls is types.MappingProxyType else value
            return ["seen", cls.__name__, self.all(items, depth)]
        if cls is re.Match:
            return ["seen", "match", self.all((value.span(), value[0], value.groups()), depth)]
        if cls is memoryview:
            return ["seen", "memoryview", self.all((value.format, value.tobytes()), depth)]
        if cls is property:
            return ["seen", "property", self.all((value.fget, value.fset, value.fdel), depth)]
        if cls in (classmethod, staticmethod):
            return ["seen", cls.__name__, self.all((value.__func__,), depth)]
        if cls is types.MethodType:
            return ["seen", "method", self.all((names.label(value), value.__self__), depth)]
        if cls is types.FunctionType and value.__code__ not in replaced_code:
            cells = [
                cell.cell_contents for cell in value.__closure__ or () if anatomy.is_filled(cell)
            ]
            return ["seen", names.label(value), self.all(cells, depth)]
        if issubclass(cls, (type, types.BuiltinFunctionType)):
            return ["seen", names.label(value), []]
        if cls.__module__ == "unittest.mock" and hasattr(cls, "mock_calls"):
            return ["seen", "mock", self.all(map(repr, value.mock_calls), depth)]
        if issubclass(cls, io.IOBase) and not hasattr(cls, "getvalue"):
            return ["seen", "file", self.all(anatomy.file_state(value), depth)]
        if self.drain and hasattr(cls, "__next__") and not hasattr(cls, "read"):
            if self._draining >= MAX_NESTED_ITERATORS:
                return self._unknown(value, depth)
            items = []
            try:
                items += itertools.islice(value, MAX_DRAINED)
            except Exception as error:
                items.append(type(error))
            self._draining += 1
            encoded = self.all(items, depth)
            self._draining -= 1
            return ["seen", "iterator", encoded]
        return None

    def _instance(self, value: Any, depth: int) -> tuple[list[Any], bool]:
        cls: Any = type(value)
        base, _, _, frozen = anatomy.layout(cls)
        name = _ordinary_name(cls) or names.name_of(cls)
        if self.live is not None and not name:
            return self._unknown(value, depth), False
        error = self.live is None and issubclass(cls, BaseException)
        if not error and (base not in _BASES or cls is object):
            return self._reduced(value, depth)
        children = []
        if error:
            children.append(["base", None, [self.encode(value.args, depth)]])
        elif base is not object:
            children.append(["base", None, [self.encode(anatomy.as_base(base, value), depth)]])
        state = anatomy.state_of(value)
        keys = sorted(state, key=str)
        values = self.all((state[key] for key in keys), depth)
        children += [["attr", str(key), [item]] for key, item in zip(keys, values)]
        self.used_names.add(name or "")
        return ["object", name or names.label(cls), children], not frozen

    def _reduced(self, value: Any, depth: int) -> tuple[list[Any], bool]:
        cls = type(value)
        try:
            if cls is object or (hasattr(cls, "__next__") and not hasattr(cls, "getvalue")):
                raise TypeError
            parts: Any = (
                (re.compile, (value.pattern, value.flags))
                if cls is re.Pattern
                else value.__reduce_ex__(2)
            )
            if isinstance(parts, str):
                return self._named(f"{getattr(value, '__module__', 'builtins')}:{parts}"), False
        except Exception:
            return self._unknown(value, depth), False
        make, args, state, items, pairs = (*parts, None, None, None)[:5]
        whole = (make, args, state, list(items or ()), list(pairs or ()))
        mutable = cls.__hash__ is None or cls.__hash__ is object.__hash__  # type: ignore[comparison-overlap]
        return ["reduced", names.label(cls), self.all(whole, depth)], mutable

    def _unknown(self, value: Any, depth: int) -> list[Any]:
        cls = type(value)
        if self.live is None:
            if cls.__name__ not in _INERT and id(value) not in self._met:
                self._met.add(id(value))
                self.opaque[id(value)] = (cls.__name__, depth)
            return ["opaque", cls.__name__, []]
        self.live.append(value)
        stateless = cls is types.FunctionType and not value.__closure__
        source = [anatomy.lambda_source(value.__code__)] if stateless else []
        return ["live", [len(self.live) - 1, cls.__name__, stateless], source]


# The code of the installed version. A closure made there has behaviour that no snapshot shows.
replaced_code: set[types.CodeType] = set()


@functools.cache
def _ordinary_name(cls: type) -> str | None:
    """The name of a class of the project that no special case fits, so none need be tried."""
    special = issubclass(cls, (type, enum.Enum, io.IOBase)) or hasattr(cls, "__next__")
    return None if special or not loader.is_project_class(cls) else names.name_of(cls)


def _is_shared(recipe: Any) -> bool:
    return isinstance(recipe, list) and (not recipe or recipe[0] in ("label", "ref"))
