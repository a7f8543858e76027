"""Describes the target's parameters and their type hints as plain data.

A shape is a list of forms, or None where nothing is known. A form has the `tag` and `detail` of
the recipes that it allows, and the shape of their `item`s or of their `fields`.
"""

from __future__ import annotations

import ast
import collections
import collections.abc as abc
import contextlib
import dataclasses
import enum
import inspect
import os
import sys
import types
import typing
from typing import Any

from . import loader, names, wire
from .encode import Encoder
from .versions import Original

_SCALARS = {
    int: "int",
    float: "float",
    str: "str",
    bool: "bool",
    bytes: "bytes",
    type(None): "none",
}
_COLLECTIONS: dict[Any, tuple[str, ...]] = {
    list: ("list",),
    set: ("set",),
    frozenset: ("frozenset",),
    collections.deque: ("deque",),
    abc.MutableSequence: ("list",),
    abc.Sequence: ("list", "tuple"),
    abc.Reversible: ("list", "tuple"),
    abc.Collection: ("list", "tuple"),
    abc.Container: ("list", "tuple"),
    abc.MutableSet: ("set",),
    abc.Set: ("set", "frozenset"),
    abc.Iterable: ("list", "iter", "tuple"),
    abc.Iterator: ("iter",),
}
_MAPPINGS: dict[Any, Any] = {
    dict: None,
    abc.Mapping: None,
    abc.MutableMapping: None,
    collections.OrderedDict: ["OrderedDict"],
    collections.Counter: ["Counter"],
}
_TEXTS = {
    "decimal:Decimal",
    "fractions:Fraction",
    "datetime:date",
    "datetime:datetime",
    "uuid:UUID",
}
_EMPTY = inspect.Parameter.empty


def hints(request: wire.Request, send: wire.Send) -> None:
    wire.limit_cpu(20)
    try:
        original = Original()
    except LookupError as error:
        send({"problem": str(error)})
        return
    scope = _scope(loader.module, original.owner)
    written = {**_from_stub(scope), **_annotations(original.function)}
    form = _signature("call", None, original.parameters, written, scope, ())
    if original.parameters and original.binding in ("method", "property", "class"):
        own = names.name_of(original.owner)
        fixed: Any = [{"tag": "choice", "values": [["name", own, []]]}]
        me = fixed if original.binding == "class" else _of_class(original.owner, (), methods=True)
        form["fields"][original.parameters[0].name] = me
    kinds = [[each.name, int(each.kind)] for each in original.parameters]
    send({"form": form, "parameters": kinds, "binding": original.binding})


def _annotations(value: Any) -> dict[str, Any]:
    try:
        return dict(value.__annotations__)
    except Exception:
        return {}


def _scope(module: Any, owner: Any = None) -> dict[str, Any]:
    """The module's names, with those that it imports only for type checkers."""
    scope = {**vars(typing), **vars(module)}
    if loader.is_project_module(module) and "TYPE_CHECKING" in scope:
        with contextlib.suppress(Exception), open(module.__file__, "rb") as file:
            for node in ast.parse(file.read()).body:
                if isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test):
                    _run_each(node.body, scope)
    if isinstance(owner, type):
        scope.setdefault(owner.__name__, owner)
    return scope


def _run_each(statements: list[ast.stmt], scope: dict[str, Any]) -> None:
    for statement in statements:
        if isinstance(statement, (ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign)):
            with contextlib.suppress(Exception):
                exec(compile(ast.Module([statement], []), "<hints>", "exec"), scope)


def _from_stub(scope: dict[str, Any]) -> dict[str, Any]:
    path = loader.setup["path"] + "i"
    if not os.path.exists(loader.in_copy(path)):
        return {}
    try:
        node: Any = ast.parse(loader.source(path))
        _run_each(node.body, scope)
        for name in loader.setup["name"].split("."):
            (node,) = (each for each in node.body if getattr(each, "name", "") == name)
    except (SyntaxError, ValueError):  # unreadable, missing or overloaded
        return {}
    every = [each for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    return {each.arg: ast.unparse(each.annotation) for each in every if each.annotation}


def _signature(
    tag: str, detail: Any, parameters: Any, written: dict[str, Any], scope: Any, within: Any
) -> dict[str, Any]:
    form: dict[str, Any] = {"tag": tag, "detail": detail, "fields": {}, "required": [], "seen": {}}
    for each in parameters:
        shape = _shape(written.get(each.name, _EMPTY), scope, within)
        if each.kind == each.VAR_POSITIONAL:
            shape = [{"tag": "tuple", "item": shape}]
        elif each.kind == each.VAR_KEYWORD:
            shape = None
        elif each.default is _EMPTY:
            form["required"].append(each.name)
        elif shape is None and type(each.default) in _SCALARS:
            form["seen"][each.name] = Encoder({}).encode(each.default)
        form["fields"][each.name] = shape
    return form


def _evaluated(text: str, scope: Any) -> Any:
    try:
        return eval(text, scope)
    except Exception:
        pass
    # `int | None` under Python 3.9, or one unknown name inside a known container.
    try:
        node = ast.parse(text, mode="eval").body
        if isinstance(node, ast.BinOp):
            return typing.Union[ast.unparse(node.left), ast.unparse(node.right)]
        if isinstance(node, ast.Subscript):
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            inner = tuple(ast.unparse(part) for part in parts)
            return eval(ast.unparse(node.value), scope)[inner if len(inner) > 1 else inner[0]]
    except Exception:
        pass
    return _EMPTY


def _shape(hint: Any, scope: Any, within: Any) -> Any:
    if len(within) > 8:
        return None
    if isinstance(hint, (str, typing.ForwardRef)):
        text = hint if isinstance(hint, str) else hint.__forward_arg__
        return _shape(_evaluated(text, scope), scope, (*within, text))
    origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)

    def inner(at: int) -> Any:
        return _shape(args[at], scope, within) if len(args) > at else None

    if hint is None or hint is Any or hint is object:
        return [{"tag": "none" if hint is None else "any"}]
    if origin is typing.Union or origin is getattr(types, "UnionType", typing.Union):
        return [form for at in range(len(args)) for form in inner(at) or [{"tag": "loose"}]]
    if origin is typing.Literal:
        return [{"tag": "choice", "values": Encoder({}).all(args, 0)}]
    if origin in (typing.Annotated, typing.Final) or type(hint) is dataclasses.InitVar:
        return inner(0) if args else _shape(getattr(hint, "type", _EMPTY), scope, within)
    if isinstance(hint, typing.TypeVar):
        limits = hint.__constraints__ or ([hint.__bound__] if hint.__bound__ else [])
        found = [form for limit in limits for form in _shape(limit, scope, within) or ()]
        return found or [{"tag": "loose", "guess": True}]
    for alias in ("__supertype__", "__value__"):
        if not isinstance(hint, type) and hasattr(hint, alias):
            return _shape(getattr(hint, alias), scope, (*within, alias))
    if not isinstance(origin, type) or origin is _EMPTY:
        return None
    if origin in _SCALARS:
        return [{"tag": _SCALARS[origin]}]
    if origin in _COLLECTIONS:
        return [{"tag": tag, "item": inner(0)} for tag in _COLLECTIONS[origin]]
    if origin in _MAPPINGS:
        value = [{"tag": "int"}] if origin is collections.Counter else inner(1)
        pair = {"tag": "pair", "fields": {"0": inner(0), "1": value}}
        return [{"tag": "dict", "detail": _MAPPINGS[origin], "item": [pair]}]
    if origin is tuple:
        if not args or args[-1] in (Ellipsis, "..."):
            return [{"tag": "tuple", "item": inner(0)}]
        return [{"tag": "tuple", "fields": {str(at): inner(at) for at in range(len(args))}}]
    if origin.__name__ == "Callable":
        return [{"tag": "callback", "item": inner(len(args) - 1) if args else None}]
    if origin is abc.Hashable:
        return [{"tag": "int"}, {"tag": "str"}]
    if names.label(origin) == "numpy:ndarray":
        return [{"tag": "loose", "array": "int64" if "int" in str(args[1:]) else "float64"}]
    return _of_class(origin, within)


def _of_class(cls: Any, within: Any, methods: bool = False) -> Any:
    name = names.name_of(cls)
    if name in _TEXTS:
        return [{"tag": "text", "detail": name}]
    if name == "datetime:timedelta":
        fields = {"days": [{"tag": "int"}], "seconds": [{"tag": "int"}]}
        return [{"tag": "new", "detail": name, "fields": fields}]
    if issubclass(cls, enum.Enum):
        return [{"tag": "choice", "values": Encoder({}).all(cls, 0)}]
    home = sys.modules.get(cls.__module__)
    if not name or not loader.is_project_module(home) or within.count(cls) > 1:
        return None
    scope, within = _scope(home, cls), (*within, cls)
    written: dict[str, Any] = {}
    for each in reversed(cls.__mro__):
        written.update(_annotations(each))
    if issubclass(cls, dict) and hasattr(cls, "__required_keys__"):
        row = {key: _shape(hint, scope, within) for key, hint in written.items()}
        return [{"tag": "dict", "fields": row, "required": sorted(cls.__required_keys__)}]
    if inspect.isabstract(cls) or getattr(cls, "_is_protocol", False):
        return None
    try:
        parameters = inspect.signature(cls).parameters.values()
    except (TypeError, ValueError):
        return None
    if not dataclasses.is_dataclass(cls):
        written.update({p.name: p.annotation for p in parameters if p.annotation is not _EMPTY})
    form = _signature("new", name, parameters, written, scope, within)
    fillers = _fillers(cls, scope, within) if methods else []
    if fillers:
        form["fields"]["<history>"] = [{"tag": "calls", "item": fillers}]
    return [form]


def _fillers(cls: type, scope: Any, within: Any) -> list[Any]:
    """Public methods that take something and return nothing: the way to give the object content."""
    found = []
    for name, method in vars(cls).items():
        written = _annotations(method)
        if type(method) is types.FunctionType and written.get("return", 0) in (None, "None"):
            parameters = list(inspect.signature(method).parameters.values())[1:]
            is_target = name == loader.setup["name"].rpartition(".")[2]
            if parameters and not name.startswith("_") and not is_target:
                found.append(_signature("method", name, parameters, written, scope, within))
    return found
