"""Turns type hints into plain data. Where nothing is known, there is None."""

from __future__ import annotations

import ast
import collections
import collections.abc as abc
import contextlib
import dataclasses
import enum
import functools
import inspect
import itertools
import operator
import os
import sys
import types
import typing
from typing import Any, Optional

from ..wire import messages
from ..wire.messages import Field, Hint
from ..wire.values import SCALAR_TAGS, Node, record
from . import names, project
from .encoder import Encoder
from .values.callbacks import ASYNC
from .values.objects import HISTORY

Hints = Optional[tuple[Hint, ...]]

_SCALARS: dict[Any, str] = {**SCALAR_TAGS, bytes: "bytes", bytearray: "bytearray"}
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
    **dict.fromkeys((dict, abc.Mapping, abc.MutableMapping)),
    collections.OrderedDict: "OrderedDict",
    collections.Counter: "Counter",
}
_TEXTS = {
    "decimal:Decimal",
    "fractions:Fraction",
    "datetime:date",
    "datetime:datetime",
    "datetime:time",
    *(f"ipaddress:IPv{x}{kind}" for x in (4, 6) for kind in ("Address", "Network")),
    "pathlib:PurePosixPath",
    "uuid:UUID",
}
_WITHOUT_PARTS = (*_SCALARS.values(), "text")
_EMPTY = inspect.Parameter.empty
_MAX_DEPTH, _MAX_HEIRS, _MAX_CLASSES = 8, 3, 500
_RANGES = (range(3), range(9, 1, -2))
_INT, _STR = (Hint("int"),), (Hint("str"),)


def of_call(function: Any, parameters: list[inspect.Parameter], owner: Any, binding: str) -> Hint:
    scope = _scope(sys.modules.get(function.__module__), owner)
    written = {**_from_stub(function, scope), **_annotations(function)}

    def read(nesting: int, room: abc.Iterable[int]) -> Hint:
        reader = _Reader(scope, (), function.__name__, nesting, iter(room))
        fields = reader.fields(parameters, written)
        if fields and binding != messages.FUNCTION:
            me, *rest = fields
            is_class = binding == messages.CLASS_METHOD
            hints = _choice([owner]) if is_class else reader.of_class(owner, with_history=True)
            fields = (me._replace(hints=hints), *rest)
        return Hint("call", None, None, fields)

    # Classes that hold one another, as a syntax tree's do, multiply at each level.
    for nesting in (_MAX_DEPTH, 2):
        with contextlib.suppress(_TooMany):
            return read(nesting, range(_MAX_CLASSES))
    return read(1, itertools.count())


class _TooMany(Exception):
    """The hints hold more objects than are worth describing."""


def _choice(values: Any) -> Hints:
    return (Hint("choice", values=Node("list", None, Encoder({}).all(values))),)


def _flags(cls: Any, name: str) -> Hints:
    """Combinations stand near the front, since only the first few choices are sure to be tried."""
    members = list(cls)
    first, *rest = Encoder({}).all(members)
    combined = {functools.reduce(operator.or_, x).value for x in (members[:2], members)}
    made = [record("new", name, {"value": each}) for each in sorted(combined)]
    return (Hint("choice", values=Node("list", None, [first, *made, *rest])),)


def _collections(origin: type, item: Hints) -> Hints:
    tags = _COLLECTIONS[origin]
    if origin in (abc.Collection, abc.Container) and item in (_INT, _STR):
        tags += ("set",)
    ranges = _choice(_RANGES) if origin is abc.Sequence and item == _INT else None
    return (*(Hint(tag, item=item) for tag in tags), *(ranges or ()))


def _defaulting(origin: type, value: Any) -> list[str]:
    """Any mapping may be one that answers for a key which it lacks."""
    maker = typing.get_origin(value) or value
    is_made = origin in (abc.Mapping, abc.MutableMapping) and maker in (int, float, str, list, set)
    return [f"defaultdict builtins:{maker.__name__}"] if is_made else []


def _is_exact(hints: Hints) -> bool:
    """Whether nothing is left for real calls to show."""

    def is_exact(hint: Hint) -> bool:
        if hint.fields is not None:
            return all(_is_exact(each.hints) for each in hint.fields)
        if hint.values is not None:
            return bool(hint.values.children)
        return hint.tag in _WITHOUT_PARTS or _is_exact(hint.item)

    return hints is not None and all(map(is_exact, hints))


def _is_public_source(cls: type) -> bool:
    is_public = project.is_project_class(cls) and not names.is_private(cls.__name__)
    return is_public and not project.is_test_class(cls)


def _annotations(value: Any) -> dict[str, Any]:
    try:
        return dict(value.__annotations__)
    except Exception:
        return {}


def _scope(module: Any, owner: Any = None) -> dict[str, Any]:
    """The module's names, with those that it imports only for type checkers."""
    scope = {**vars(typing), **names.attributes(module)}
    if project.is_project_module(module) and "TYPE_CHECKING" in vars(module):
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


def _from_stub(function: Any, scope: dict[str, Any]) -> dict[str, Any]:
    path = function.__code__.co_filename + "i"
    if not os.path.exists(path):
        return {}
    try:
        with open(path, "rb") as file:
            node: Any = ast.parse(file.read())
        _run_each(node.body, scope)
        for name in function.__qualname__.split("."):
            (node,) = (each for each in node.body if getattr(each, "name", "") == name)
    except (SyntaxError, ValueError):  # unreadable, missing or overloaded
        return {}
    every = [each for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    return {each.arg: ast.unparse(each.annotation) for each in every if each.annotation}


def _evaluated(text: str, scope: Any) -> Any:
    with contextlib.suppress(Exception):
        return eval(text, scope)
    # `int | None` under Python 3.9, or one unknown name inside a known container.
    with contextlib.suppress(Exception):
        node = ast.parse(text, mode="eval").body
        if isinstance(node, ast.BinOp):
            return typing.Union[ast.unparse(node.left), ast.unparse(node.right)]
        if isinstance(node, ast.Subscript):
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            first, *rest = map(ast.unparse, parts)
            return eval(ast.unparse(node.value), scope)[(first, *rest) if rest else first]
    return _EMPTY


class _Reader(typing.NamedTuple):
    scope: dict[str, Any]
    within: tuple[Any, ...]
    subject: str  # the function that is being described
    nesting: int  # how deep objects may stand in one another
    room: abc.Iterator[int]  # an item for each class that may still be described

    def inside(self, what: Any) -> _Reader:
        return self._replace(within=(*self.within, what))

    def fields(self, parameters: Any, written: dict[str, Any]) -> tuple[Field, ...]:
        return tuple(
            self._field(each, self.read(written.get(each.name, _EMPTY))) for each in parameters
        )

    @staticmethod
    def _field(parameter: inspect.Parameter, hints: Hints) -> Field:
        if parameter.kind == parameter.VAR_POSITIONAL:
            return Field(parameter.name, (Hint("tuple", item=hints),), required=False)
        if parameter.kind == parameter.VAR_KEYWORD:
            return Field(parameter.name, None, required=False)
        is_example = hints is None and type(parameter.default) in _SCALARS
        default = Node("list", None, Encoder({}).all([parameter.default])) if is_example else None
        return Field(parameter.name, hints, parameter.default is _EMPTY, default)

    def read(self, hint: Any) -> Hints:
        if len(self.within) > _MAX_DEPTH:
            return None
        if isinstance(hint, (str, typing.ForwardRef)):
            text = hint if isinstance(hint, str) else hint.__forward_arg__
            return self.inside(text).read(_evaluated(text, self.scope))
        if hint is None or hint is Any or hint is object:
            return (Hint("none" if hint is None else "any"),)
        for alias in ("__supertype__", "__value__"):
            if not isinstance(hint, type) and hasattr(hint, alias):
                return self.inside(alias).read(getattr(hint, alias))
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if isinstance(origin, type) and origin not in (_EMPTY, getattr(types, "UnionType", None)):
            is_wrapper = origin is getattr(typing, "Annotated", None)
            return self.read(next(iter(args))) if is_wrapper else self._of_type(origin, args)
        return self._of_construct(hint, origin, args)

    def _of_construct(self, hint: Any, origin: Any, args: tuple[Any, ...]) -> Hints:
        if origin in (typing.Union, getattr(types, "UnionType", typing.Union)):
            return tuple(form for each in args for form in self.read(each) or [Hint("loose")])
        if origin is typing.Literal:
            return _choice(args)
        if origin in (typing.Annotated, typing.Final) or type(hint) is dataclasses.InitVar:
            return self.read(next(iter(args), getattr(hint, "type", _EMPTY)))
        if isinstance(hint, typing.TypeVar):
            limits = hint.__constraints__ or ([hint.__bound__] if hint.__bound__ else [])
            found = tuple(form for limit in limits for form in self.read(limit) or ())
            return found or (Hint("loose", "int"),)  # any one type will do
        return None

    def _of_type(self, origin: type, args: tuple[Any, ...]) -> Hints:
        first, second, *_ = (*args, _EMPTY, _EMPTY)
        if origin in _SCALARS:
            return (Hint(_SCALARS[origin]),)
        if origin in _COLLECTIONS:
            return _collections(origin, self.read(first))
        if origin in _MAPPINGS:
            value = _INT if origin is collections.Counter else self.read(second)
            pair = Hint("pair", fields=(Field("0", self.read(first)), Field("1", value)))
            kinds = [_MAPPINGS[origin], *_defaulting(origin, second)]
            return tuple(Hint("dict", kind, item=(pair,)) for kind in kinds)
        if origin is tuple:
            if not args or str(second) in ("Ellipsis", "..."):
                return (Hint("tuple", item=self.read(first)),)
            fields = tuple(Field(str(at), self.read(each)) for at, each in enumerate(args))
            return (Hint("tuple", fields=fields),)
        if origin.__name__ == "Callable":
            return self._of_callback(second)
        if origin is abc.Hashable:
            return (*_INT, *_STR, Hint("none"))
        if names.label(origin) == "numpy:ndarray":
            return (Hint("loose", "int64" if "int" in str(second) else "float64"),)
        return self._of_family(origin)

    def _of_family(self, cls: type) -> Hints:
        """With the project's subclasses; but not within an object, where they would multiply."""
        is_outermost = not any(isinstance(each, type) for each in self.within)
        is_own = is_outermost and project.is_project_class(cls)
        every: list[type] = type.__subclasses__(cls) if is_own else []
        heirs = sorted(filter(_is_public_source, every), key=names.label)[:_MAX_HEIRS]
        known = [hints for hints in map(self.of_class, heirs) if _is_exact(hints)]
        return tuple(x for hints in (self.of_class(cls), *known) for x in hints or ()) or None

    def _of_callback(self, answer: Any) -> Hints:
        if typing.get_origin(answer) in (abc.Awaitable, abc.Coroutine):
            *_, answer = _EMPTY, *typing.get_args(answer)
            return (Hint("callback", ASYNC, item=self.read(answer)),)
        return (Hint("callback", item=self.read(answer)),)

    def of_class(self, cls: Any, *, with_history: bool = False) -> Hints:
        name, home = names.name_of(cls), sys.modules.get(cls.__module__)
        if name in _TEXTS:
            return (Hint("text", name),)
        if name == "datetime:timedelta":
            return (Hint("new", name, fields=(Field("days", _INT), Field("seconds", _INT))),)
        if issubclass(cls, enum.Enum):
            may_combine = issubclass(cls, enum.Flag) and len(cls) > 1
            return _flags(cls, name) if name and may_combine else _choice(cls)
        if not name or not project.is_project_module(home) or self.within.count(cls) > 1:
            return None
        if sum(isinstance(each, type) for each in self.within) >= self.nesting:
            return None
        if next(self.room, None) is None:
            raise _TooMany
        inner = self.inside(cls)._replace(scope=_scope(home, cls))
        return inner._of_project_class(cls, name, with_history=with_history)

    def _of_project_class(self, cls: Any, name: str, *, with_history: bool) -> Hints:
        written: dict[str, Any] = {}
        for each in reversed(cls.__mro__):
            written.update(_annotations(each))
        if issubclass(cls, dict) and hasattr(cls, "__required_keys__"):
            row = [Field(x, self.read(y), x in cls.__required_keys__) for x, y in written.items()]
            return (Hint("dict", fields=tuple(row)),)
        if inspect.isabstract(cls) or getattr(cls, "_is_protocol", False):
            return None
        try:
            parameters = inspect.signature(cls).parameters.values()
        except (TypeError, ValueError):
            return None
        if not dataclasses.is_dataclass(cls):
            written.update({x.name: x.annotation for x in parameters if x.annotation is not _EMPTY})
        fields = self.fields(parameters, written)
        fillers = self._fillers(cls) if with_history else ()
        history = [Field(HISTORY, (Hint("calls", item=fillers),), required=False)] * bool(fillers)
        return (Hint("new", name, fields=(*fields, *history)),)

    def _fillers(self, cls: type) -> tuple[Hint, ...]:
        """Public methods that take something and return nothing: the way to fill the object."""
        found = []
        for name, method in vars(cls).items():
            written = _annotations(method)
            if type(method) is types.FunctionType and written.get("return", 0) in (None, "None"):
                parameters = list(inspect.signature(method).parameters.values())[1:]
                if parameters and not name.startswith("_") and name != self.subject:
                    found.append(Hint("method", name, fields=self.fields(parameters, written)))
        return tuple(found)
