"""Changes to the globals of any of the project's modules, however they are reached."""

from __future__ import annotations

import contextlib
import enum
import re
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

from ...wire.digests import digest
from ...wire.observation import Hidden
from .. import changed, names, project, tables
from ..watch import Watch
from .effect import Change, Effect, notes

# A project with more than this in its globals has all of them watched only on some inputs.
SMALL_PROJECT = 4000

_MAX_KEYS, _LONGEST_KEY = 12, 80

_EDITS: dict[type, tuple[str, ...]] = {
    list: ("del {}[::2]", "{}.clear()", "{}.reverse()", "del {}[1::2]"),
    dict: (
        "{0}.pop(next(iter({0})))",
        "{}.clear()",
        "{0}.update(zip(list({0}), list({0}.values())[::-1]))",
        "{}.popitem()",
    ),
    set: ("{0}.difference_update(sorted({0}, key=repr)[::2])", "{}.clear()"),
}
_REBINDS: dict[type, str] = {
    int: "{0} = {0} + 1",
    float: "{0} = {0} * 2 + 1",
    bool: "{0} = not {0}",
    str: "{0} = {0} + 'x'",
    tuple: "{0} = {0}[1:]",
    frozenset: "{} = frozenset()",
}


class Globals(Effect):
    kind, aspect, verb = "global", "the global `{name}`", "leaves it as"

    def __init__(self) -> None:
        self._modules, self.is_all_watched = 0, False
        self._made: dict[bool, Watch] = {}  # by whether it covers the whole project
        self._read: changed.Reach | None = None

    def prepare(self) -> Iterable[type]:
        """In a server, once for all its forks. Returns the classes that were newly met."""
        if self._modules == len(sys.modules):
            return ()
        self.open()
        self.start(thorough=True)
        self._read = changed.reach()
        return self.watch_now.classes

    def open(self) -> None:
        if self._modules != len(sys.modules):
            self._modules, self._made, self._read = len(sys.modules), {}, None
            size = sum(len(vars(each)) for each in project.source_modules())
            self.is_all_watched = size < SMALL_PROJECT // 4
        self._checked: set[bool] = set()
        self.start(thorough=False)

    def start(self, *, thorough: bool) -> None:
        is_whole = thorough or self.is_all_watched
        if is_whole not in self._checked:  # a test's set-up may have changed something since
            self._checked.add(is_whole)
            if is_whole not in self._made or not self._made[is_whole].is_current():
                self._made[is_whole] = Watch(_modules(is_whole=is_whole))
        self.watch_now = self._made[is_whole]

    def changes(self) -> Iterable[Change]:
        for root in self.watch_now.files_written():
            notes.unwatched(f"what is written to `{root.name}`, a file that was open already")
        for root, is_public in self.watch_now.changed():
            if is_public:
                place = f"import {root.module}; {root.module}.{root.name}{root.getter}"
                yield Change(f"{root.module}:{root.name}", root.value(), place)

    def hidden(self) -> Iterable[Hidden]:
        from ..encoder import MAX_HIDDEN_NODES, Encoder  # which imports this package

        for root, is_public in self.watch_now.changed():
            if not is_public:
                text = Encoder({}, limit=MAX_HIDDEN_NODES).private_text(root.value())
                yield Hidden(f"{root.module}:", root.name, digest(text))

    def edits(self) -> Iterable[str]:
        samples = list(_scalars(list(notes.variables().values()), 3))[:3]
        data = (x for x in reversed(self._reach().data) if not _is_code(x.value) and x.is_public)
        for module, name, value in reversed({id(each.value): each for each in data}.values()):
            may_rebind = name.rpartition(".")[-1] in project.setup.rebound
            for edit in _edits(f"{module}.{name}", value, samples, 2, may_rebind=may_rebind):
                yield f"import {module}; {edit}"
            if type(value) is dict and not value:  # only a hint tells what it is meant to hold
                hint = vars(sys.modules[module]).get("__annotations__", {}).get(name)
                for item in re.findall(r"\[str, (int|float|bool|str)\]$", str(hint)):
                    rows = f"dict.fromkeys({_new_keys([''], samples)}, {item}(2))"
                    yield f"import {module}; {module}.{name}.update({rows})"

    def entries(self) -> list[Any]:
        return tables.entries({id(x.value): x.value for x in self._reach().data}.values())

    def mentions(self) -> changed.Mentions:
        return changed.mentions(self._reach(), notes.variables().values())

    def _reach(self) -> changed.Reach:
        return self._read or changed.reach()

    def undo(self) -> bool:
        return self.watch_now.restore()


def _modules(*, is_whole: bool) -> list[types.ModuleType]:
    every, paths = project.source_modules(), project.setup.changed
    return [x for x in every if is_whole or project.path_of(x) in paths]


def _is_code(value: Any) -> bool:
    return issubclass(type(value), (type, types.ModuleType, types.FunctionType))


def _scalars(value: Any, depth: int) -> Iterator[Any]:
    if type(value) in (int, str):
        yield value
    elif depth and type(value) in (list, tuple, dict):
        for item in list(value.values() if type(value) is dict else value)[:3]:
            yield from _scalars(item, depth - 1)


def _edits(
    place: str, value: Any, samples: list[Any], depth: int, *, may_rebind: bool
) -> Iterator[str]:
    cls = type(value)
    if may_rebind and cls in _REBINDS:
        yield _REBINDS[cls].format(place)
    if cls in _EDITS and value:
        yield from (each.format(place) for each in _EDITS[cls])
    if cls in (list, set):
        fitting = [each for each in samples if all(type(old) is type(each) for old in value)]
        yield from (f"{place}.{'append' if cls is list else 'add'}({each!r})" for each in fitting)
    if cls in (dict, set) and (keys := _new_keys(value, samples)):
        rows = f"dict.fromkeys({keys}, next(iter({place}.values())))" if cls is dict else keys
        yield f"{place}.update({rows})"
    for path, item in _parts(place, value)[:4] if depth else ():
        yield from _edits(path, item, samples, depth - 1, may_rebind=type(item) in _REBINDS)


def _new_keys(table: Any, samples: list[Any]) -> list[Any]:
    """What the input may be looked up by, of the kind that the table holds."""
    texts = " ".join(each[:200] for each in samples if type(each) is str)
    words = re.findall(r"\w+", f"{texts} {texts.lower()}")
    kinds = set(map(type, table))
    found = dict.fromkeys(x for x in (*samples, *words) if {type(x)} == kinds and x not in table)
    return [each for each in found if len(str(each)) < _LONGEST_KEY][:_MAX_KEYS]


def _parts(place: str, value: Any) -> list[tuple[str, Any]]:
    cls = type(value)
    if cls is dict:
        return [(f"{place}[{key!r}]", x) for key, x in value.items() if type(key) in (str, int)]
    if cls is list:
        return [(f"{place}[0]", item) for item in value[:1] if type(item) in _EDITS]
    with contextlib.suppress(Exception):
        if project.is_project_class(cls) and not isinstance(value, enum.Enum):
            members = names.attributes(value).items()
            return [(f"{place}.{key}", item) for key, item in members if not key.startswith("_")]
    return []
