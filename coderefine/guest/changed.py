"""What changed code names, or the functions that it names do: globals, words and constants."""

from __future__ import annotations

import ast
import contextlib
import enum
import inspect
import linecache
import re
import sys
import textwrap
import types
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from . import names, probes, project

_MAX_FOLLOWED = 200  # functions
_LONGEST = 40  # of a text that may be data, and not prose or a query
_PLAIN = (type(None), bool, int, float, str, bytes, tuple)  # unrelated names may hold the same one
_IN_QUERY = re.compile(r"'([^']+)'|[<>=]\s*(\d+(?:\.\d+)?)\b")


class Datum(NamedTuple):
    module: str
    name: str
    value: Any

    @property
    def is_public(self) -> bool:
        """A name that its module only imports is not, unless the module offers it."""
        module, (name, _, _) = sys.modules[self.module], self.name.partition(".")
        if any(each.startswith("_") for each in f"{self.module}.{self.name}".split(".")):
            return False
        if "__path__" in vars(module) or name in vars(module).get("__all__", ()):
            return True
        text = "".join(linecache.getlines(project.file_of(module)))
        return not re.search(rf"(?m)^\s*from \S+ import (\([^)]*|[^\n(#]*)\b{name}\b", text)


class Reach(NamedTuple):
    functions: list[types.FunctionType]
    data: list[Datum]
    enums: Sequence[type[enum.Enum]] = ()  # all of the project's


class Mentions(NamedTuple):
    words: frozenset[str]  # in lower case: names, attributes, and those within texts
    constants: list[Any]  # numbers and short texts, the nearest to the change first
    choices: list[list[Any]]  # of each enum, its names; and its values


def reach() -> Reach:
    by_name: dict[str, list[Datum]] = {}
    functions: list[types.FunctionType] = []
    for module in project.source_modules():
        is_changed = project.path_of(module) in project.setup.changed
        for name, value in _members(module):
            datum = Datum(module.__name__, name, value)
            by_name.setdefault(name.rpartition(".")[-1], []).append(datum)
            functions += filter(_is_changed, names.functions_in(value) if is_changed else ())
    every = (x.value for each in by_name.values() for x in each)
    enums = [x for x in every if issubclass(type(x), enum.EnumMeta) and project.is_project_class(x)]
    data: list[Datum] = []
    for function in functions:
        words = names.used_by(function) | _defaults_of(function)
        for datum in (x for word in sorted(words) for x in by_name.pop(word, ())):
            if len(functions) < _MAX_FOLLOWED:
                functions += names.functions_in(datum.value)
            data.append(datum)
    return Reach(functions, data, enums)


def mentions(reached: Reach, given: Iterable[Any]) -> Mentions:
    """`given` are values that it may be called with."""
    written = (x for each in reached.functions for x in _written_in(each))
    values = list(_scalars([*written, *(each.value for each in reached.data), *given]))
    words = {x for each in reached.functions for x in names.used_by(each)}
    words.update(x for each in values if type(each) is str for x in re.findall(r"\w+", each))
    constants = dict.fromkeys(x for each in values for x in _data_in(each))
    parts = ((each, part) for each in reached.enums for part in ("name", "value"))
    choices = [list(_scalars(getattr(x, part) for x in each)) for each, part in parts]
    return Mentions(frozenset(map(str.lower, words)), list(constants), choices)


def _members(module: types.ModuleType) -> Iterator[tuple[str, Any]]:
    for name, value in list(vars(module).items()):
        yield name, value
        if names.is_class(value) and value.__module__ == module.__name__:
            yield from ((f"{name}.{key}", each) for key, each in vars(value).items())


def _defaults_of(function: types.FunctionType) -> set[str]:
    """The names of the tables and objects that are its defaults, which its code does not spell."""
    defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    shared = {id(each) for each in defaults if type(each) not in _PLAIN}
    every = function.__globals__.items() if shared else ()
    return {name for name, value in every if id(value) in shared}


def _is_changed(function: types.FunctionType) -> bool:
    code = function.__code__
    return probes.entries.get((code.co_filename, code.co_firstlineno)) in probes.touching


def _written_in(function: types.FunctionType) -> Iterator[Any]:
    """From its source, since the compiled code also holds the numbers of our probes."""
    with contextlib.suppress(OSError, SyntaxError):
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function.__code__)))))
        prose = [each.value for each in nodes if isinstance(each, ast.Expr)]
        for node in nodes:
            if isinstance(node, ast.Constant) and node not in prose:
                yield node.value
            elif isinstance(node, ast.keyword):  # as in Django's `filter(price__gt=0)`
                yield (node.arg or "").replace("__", " ") + " "


def _scalars(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if type(value) in (int, float, str):
            yield value
        elif type(value) in (tuple, frozenset) and len(value) < _LONGEST:
            yield from sorted(_scalars(value), key=repr)


def _data_in(value: Any) -> Iterator[Any]:
    if type(value) is not str or (
        len(value) < _LONGEST and value.isprintable() and " " not in value
    ):
        yield value
        return
    for text, number in _IN_QUERY.findall(value):
        yield text or (float(number) if "." in number else int(number))
