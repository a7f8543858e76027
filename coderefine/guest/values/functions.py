"""Classes, functions, modules and enum members: what is found by name, where it can be."""

from __future__ import annotations

import ast
import builtins
import contextlib
import enum
import functools
import linecache
import re
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...wire import observation
from ...wire.values import ITSELF, Node
from .. import names, probes, project
from ..effects.callbacks import noted
from .kind import Kind, Speller, short

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder

_NAMED = (type, enum.Enum, types.ModuleType, *names.ROUTINES)
_HOLDERS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    property: ("fget", "fset", "fdel"),
    classmethod: ("__func__",),
    staticmethod: ("__func__",),
    functools.partial: ("func", "args", "keywords"),
}
_LONGEST_LAMBDA = 200


class Functions(Kind):
    tags = ("name", "function")

    def handles(self, cls: type) -> bool:
        is_wrapper = cls.__name__ in ("_lru_cache_wrapper", "_Builtin", "method-wrapper")
        return issubclass(cls, _NAMED) or cls in _HOLDERS or is_wrapper

    def is_mutable(self, value: Any) -> bool:
        return False

    def encode(self, value: Any, encoder: Encoder) -> Node:
        cls = type(value)
        value = names.attributes(value).get("__noted__", value)
        if name := names.name_of(value):
            return Node("name", name)
        if encoder.is_recipe and cls is types.FunctionType and (text := _lambda_source(value)):
            return Node("lambda", text)
        encoder.only_seen()
        if cls in _HOLDERS:
            return encoder.fields("function", None, {x: getattr(value, x) for x in _HOLDERS[cls]})
        if issubclass(cls, enum.Enum):  # flags, combined
            return encoder.fields("function", names.label(cls), {"value": value.value})
        return self._unnamed(value, encoder)

    def _unnamed(self, value: Any, encoder: Encoder) -> Node:
        code = value.__code__ if type(value) is types.FunctionType else None
        if code and (entry := _entry_if_changed(code)) is not None:
            encoder.blind(observation.CLOSURE, code.co_name, entry)
            return Node("function", code.co_argcount)
        state = {"__self__": getattr(value, "__self__", None)} if not code else {}
        for name, cell in zip(code.co_freevars, value.__closure__ or ()) if code else ():
            with contextlib.suppress(ValueError):
                state[name] = cell.cell_contents
        if code and not project.in_project(code.co_filename):
            return Node("function", names.label(value))
        methods = [x for each in state.values() for x in _changed_methods(type(each))]
        if code and methods:
            encoder.blind(observation.CLOSURE, code.co_name, min(methods))
            return Node("function", code.co_argcount)
        # Unchanged code does the same, if all that it closes over is the same.
        defaults = {x: getattr(value, x) for x in ("__defaults__", "__kwdefaults__") if code}
        state.update({name: each for name, each in defaults.items() if each})
        cells = {f"{ITSELF}.{name}": each for name, each in state.items()}
        return encoder.fields("function", names.label(value), cells)

    def build(self, node: Node, builder: Builder) -> Any:
        found = names.look_up(node.detail)
        if builder.is_watched and type(found) in names.ROUTINES:
            return noted(found)
        if names.name_of(found) is None:
            builder.named[id(found)] = node.detail
        return found

    def identity(self, node: Node) -> Any:
        # A name that moved is still the same to its users; a closure's arity is only a hint.
        return short(node.detail) if isinstance(node.detail, str) else None

    def spell(self, node: Node, speller: Speller) -> str:
        return speller.name(node.detail) if node.tag == "name" else super().spell(node, speller)


def _entry_if_changed(code: types.CodeType) -> int | None:
    entry = probes.entries.get((code.co_filename, code.co_firstlineno))
    return entry if entry in probes.touching else None


def _changed_methods(cls: type) -> Iterator[int]:
    """The probes at their entries, if the class is private. A closure that holds one of its objects
    is then as good as changed: how that is laid out says nothing, and only calls do."""
    for name, each in vars(cls).items() if names.is_private(cls.__name__) else ():
        if type(each) is types.FunctionType and not name.startswith("__"):
            entry = _entry_if_changed(each.__code__)
            yield from [] if entry is None else [entry]


def _lambda_source(function: types.FunctionType) -> str | None:
    """Its text, if that is on one line and would mean the same anywhere."""
    code = function.__code__
    if code.co_name != "<lambda>" or function.__closure__ or function.__defaults__:
        return None
    line = linecache.getline(code.co_filename, code.co_firstlineno)
    for start in re.finditer(r"\blambda\b", line):
        text = _longest_lambda(line[start.start() :][:_LONGEST_LAMBDA])
        made = eval(text, {}).__code__ if text else None
        if made and _gist(made) == _gist(code):
            return text
    return None


def _gist(code: types.CodeType) -> object:
    constants = [_gist(x) if isinstance(x, types.CodeType) else repr(x) for x in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, constants


def _longest_lambda(text: str) -> str | None:
    for end in range(len(text), 0, -1):
        with contextlib.suppress(SyntaxError):
            node = ast.parse(text[:end], mode="eval").body
            if isinstance(node, ast.Lambda):
                parts = list(ast.walk(node))
                used = {each.id for each in parts if isinstance(each, ast.Name)}
                own = {each.arg for each in parts if isinstance(each, ast.arg)}
                is_closed = used <= {*own, *dir(builtins)} and not node.args.defaults
                return ast.unparse(node) if is_closed and not node.args.kw_defaults else None
    return None
