"""Instances of classes: by type, public attributes, and what their public members answer."""

from __future__ import annotations

import collections
import functools
import inspect
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ...wire.values import ITSELF, Node, tag_of
from .. import errors, names, project
from . import iterators
from .kind import Kind, Speller, Unbuildable, per_class, short

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder

HISTORY, BASE = "<history>", "<base>"
UNNAMED = "<unnamed>"  # marks a `new` to be spelt without keywords, which its class may not take
# Of one class's objects in a view, so many are asked; and of the rest a sample, which thins out.
MAX_ASKED, SAMPLE_SPREAD = 40, 12
MAX_ASKING, MAX_ASKING_ALIKE = 5, 2  # answers within answers; and where a class comes again

_SCALAR_BASES = (str, int, float, bytes)
_FIXED_BASES = (tuple, frozenset, *_SCALAR_BASES)
_BASES = (object, list, dict, set, tuple, frozenset, collections.deque, *_SCALAR_BASES)
_SHOWING = ("len", "repr", "str")
_CONVERTING = ("bool", "reversed", "int", "float", "bytes")  # asked where the project defines them
_PLAIN_GETTER = (lambda self: self.field).__code__.co_code
IMMUTABLE_HOMES = {"datetime", "zoneinfo", "ipaddress", "time", "typing", "operator", "struct"}


class Layout(NamedTuple):
    base: type  # the nearest that is not written in Python
    slots: tuple[tuple[str, Any], ...]
    cached: frozenset[str]  # properties that keep their answer among the attributes
    questions: tuple[str, ...]
    getters: tuple[tuple[str, str], ...]  # properties that only hand out an attribute, and which
    is_frozen: bool
    hashed: frozenset[str] | None  # what its `__hash__` names, if it is hashed by its content
    is_private: bool
    is_always_asked: bool  # since the other tree's may answer from private state
    label: str


@per_class
def layout(cls: type) -> Layout:
    base = next(each for each in cls.__mro__ if not names.written_in_python(each))
    own = [each for each in reversed(cls.__mro__) if names.written_in_python(each)]
    members = {name: member for each in own for name, member in vars(each).items()}
    slots = [(x, y) for each in own for x, y in vars(each).items() if _is_slot(y)]
    cached = frozenset(name for name, member in members.items() if _is_cached(member))
    cached |= converted(cls)
    questions = _questions(cls, members, cached)
    hasher = members.get("__hash__") if "__eq__" in members else None
    read = names.used_by(hasher) if type(hasher) is types.FunctionType else ()
    is_changed = _path_of(cls) in project.setup.changed
    return Layout(
        base,
        tuple(slots),
        cached,
        tuple(questions),
        tuple((x, field) for x, field in _getters(members) if x not in cached),
        _is_frozen(cls, base),
        frozenset(read) if callable(hasher) else None,
        _is_private(cls),
        is_changed and any(not each.startswith(("repr(", "str(")) for each in questions),
        names.label(cls),
    )


def _questions(cls: type, members: Mapping[str, Any], cached: frozenset[str]) -> list[str]:
    properties = [
        *cached,
        *(x for x in members.keys() - cached if isinstance(members[x], property)),
    ]
    found = [f"{ITSELF}.{name}" for name in sorted(properties) if not name.startswith("_")]
    converting = (x for x in _CONVERTING if names.functions_in(members.get(f"__{x}__")))
    found += [f"{x}({ITSELF})" for x in (*_SHOWING, *converting) if f"__{x}__" in members]
    if "__iter__" in members:
        found.append(f"iter({ITSELF}.items())" if issubclass(cls, Mapping) else f"iter({ITSELF})")
    return found


def _is_frozen(cls: type, base: type) -> bool:
    return (
        getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
        or cls.__setattr__.__name__ == "_frozen_setattrs"  # as attrs makes it
        or base in _FIXED_BASES
        or project.package_of(cls) in IMMUTABLE_HOMES
    )


def converted(cls: type) -> set[str]:
    """Its attributes that one tree has as properties, and that both are therefore asked for."""
    owners = {f"{_path_of(x)}::{x.__qualname__}" for x in cls.__mro__ if project.setup.converted}
    split = (each.rpartition(".") for each in project.setup.converted)
    return {name for owner, _, name in split if owner in owners}


def _getters(members: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """A changed one is none of these, in either tree: it has a probe in it."""
    for name, member in sorted(members.items()):
        code = getattr(member.fget, "__code__", None) if type(member) is property else None
        if code and code.co_code == _PLAIN_GETTER and not name.startswith("_"):
            yield from ((name, field) for field in code.co_names)


def _is_slot(member: Any) -> bool:
    return type(member) is types.MemberDescriptorType


def _is_cached(member: Any) -> bool:
    name = type(member).__name__.lower().replace("_", "")
    return name.endswith(("cachedproperty", "lazyproperty", "reify"))


def _is_private(cls: type) -> bool:
    """Whether the user has called it so. Its name alone is not enough once a caller holds it."""
    path = _path_of(cls)
    return path is not None and f"{path}::{cls.__qualname__}" in project.setup.private


def _path_of(cls: type) -> str | None:
    file = project.file_of_class(cls)
    return project.relative(file) if file else None


@per_class
def _traits(cls: Any) -> dict[str, Any]:
    """What its class tells. The rest of a public one's are compared when its module is imported."""
    found: dict[str, Any] = {}
    if issubclass(cls, tuple) and type(getattr(cls, "_fields", None)) is tuple:
        found[f"' '.join({ITSELF}._fields)"] = " ".join(map(str, cls._fields))
    if names.is_private(cls.__name__) and project.is_project_class(cls):
        found[f"(type({ITSELF}).__eq__ is object.__eq__)"] = cls.__eq__ is object.__eq__
    return found


def _held_by_error(error: BaseException, encoder: Encoder) -> dict[str, Any]:
    """What a built-in error keeps outside its `__dict__`."""
    is_raised = error is encoder.raised
    is_told = is_raised and errors.is_all_in_message(error)
    held: dict[str, Any] = {} if is_told else {"args": error.args}
    if isinstance(error, OSError):
        held.update(filename=error.filename, filename2=error.filename2)
    if error.__cause__ and not is_raised:
        held[f"type({ITSELF}.__cause__)"] = type(error.__cause__)
    if "__notes__" in names.attributes(error):
        held[f"{ITSELF}.__notes__"] = names.attributes(error)["__notes__"]
    return held


@functools.lru_cache(maxsize=1000)  # a class's objects mostly have the same ones
def _in_order(attributes: tuple[Any, ...]) -> list[str]:
    """Empty if any is not a plain name."""
    return sorted(attributes) if all(type(each) is str for each in attributes) else []


def state_of(value: Any) -> dict[str, Any]:
    shape = layout(type(value))
    own = names.attributes(value)
    if not (shape.slots or shape.cached) and (order := _in_order(tuple(own))):
        return {name: own[name] for name in order}
    state = dict(zip(map(str, own), own.values()))
    for name, slot in shape.slots:
        try:
            state[name] = slot.__get__(value)
        except AttributeError:
            continue
    for name in shape.cached:
        state.pop(name, None)
    return dict(sorted(state.items()))


def _as_base(base: Any, value: Any) -> Any:
    """The built-in content of a subclass, past whatever it overrides."""
    if issubclass(base, dict):
        return dict(base.items(value))
    if base in _SCALAR_BASES:
        (plain,) = base.__getnewargs__(value)
        return plain
    return base(base.__iter__(value))


def ask(value: Any, questions: Iterable[str], node: Node, encoder: Encoder) -> None:
    """Adds the answers to the node, once no step is left for the asking to disturb."""
    encoder.is_unfinished = True
    deepest = MAX_ASKING_ALIKE if type(value) in encoder.asking else MAX_ASKING
    if not encoder.items or len(encoder.asking) >= deepest:
        return
    encoder.askable[type(value)] = number = encoder.askable.get(type(value), 0) + 1
    stride = (1 << (number // SAMPLE_SPREAD).bit_length()) + 1  # odd, as rows seldom are
    if number <= MAX_ASKED or not number % stride:
        for question in questions:
            asked = (eval(_compiled(question), {"it": value}) for _ in range(1))
            answer, *_ = iterators.ask(encoder, asked, type(value))
            node.names, node.children = [*node.names, question], [*node.children, answer]


@functools.cache
def _compiled(question: str) -> types.CodeType:
    code: types.CodeType = compile(question.replace(ITSELF, "it"), project.STEP, "eval")
    return code


class Instances(Kind):
    """An `object` is given by its attributes, and by BASE if it extends a built-in type."""

    tags = ("object",)

    def handles(self, cls: type) -> bool:
        if cls is types.SimpleNamespace or issubclass(cls, BaseException):
            return True
        base = layout(cls).base
        return names.written_in_python(cls) and (base in _BASES or issubclass(base, dict))

    def is_mutable(self, value: Any) -> bool:
        shape = layout(type(value))
        if shape.is_frozen or shape.hashed is None:
            return not shape.is_frozen
        # What it is hashed by may not change; but a row that is hashed by its id has more.
        public = {name for name in state_of(value) if not name.startswith("_")}
        return bool(public & shape.hashed and public - shape.hashed)

    def encode(self, value: Any, encoder: Encoder) -> Node:
        cls: Any = type(value)
        shape, state = layout(cls), state_of(value)
        if isinstance(value, BaseException):
            encoder.only_seen()
            state = {**_held_by_error(value, encoder), **state}
        elif shape.base not in (object, types.SimpleNamespace):
            state = {BASE: _as_base(shape.base, value), **state}
        if encoder.is_recipe and not _can_be_found(cls, shape):
            raise Unbuildable
        if encoder.shows_private:
            return encoder.fields("object", shape.label, state)
        state.update(_traits(cls))
        private = {x: state.pop(x) for x in list(state) if shape.is_private or x.startswith("_")}
        if encoder.is_mid_step and not shape.is_private:  # when no code of its own may run
            state.update({x: private[field] for x, field in shape.getters if field in private})
        node = encoder.fields("object", shape.label, state)
        if private:
            encoder.hide(node.detail, private)
        may_surprise = private or shape.cached or shape.is_always_asked
        if may_surprise and shape.questions and not shape.is_private:
            ask(value, shape.questions, node, encoder)
        return node

    def build(self, node: Node, builder: Builder) -> Any:
        cls, fields = names.look_up(node.detail), node.fields
        base: Any = layout(cls).base
        is_fixed = base in _FIXED_BASES
        made = base.__new__(cls, builder.build(fields.pop(BASE))) if is_fixed else base.__new__(cls)
        builder.remember(node, made)
        for name, recipe in fields.items():
            value = builder.build(recipe)
            if tag_of(recipe) == "name" and type(value) is types.FunctionType:
                # Its own wiring is no caller's callback.
                value = vars(value).get("__noted__", value)
            if name == BASE:
                (getattr(base, "extend", None) or base.update)(made, value)
            elif _is_slot(inspect.getattr_static(cls, name, None)):
                object.__setattr__(made, name, value)
            else:
                names.attributes(made)[name] = value
        return made

    def identity(self, node: Node) -> Any:
        # A class may move, and a private one may be renamed.
        name = short(node.detail)
        return "_" if names.has_private_part(name) else name

    def part(self, node: Node, at: int, speller: Speller) -> str:
        if node.names[at] == BASE:
            base = tag_of(node.children[at])
            # Past the class's own methods, which may answer otherwise.
            return f"dict(dict.items({ITSELF}))" if base == "dict" else f"{base}({ITSELF})"
        return super().part(node, at, speller)

    def spell(self, node: Node, speller: Speller) -> str:
        cls, fields = speller.name(node.detail), node.fields
        base = [speller.spell(fields.pop(BASE))] if BASE in fields else []
        if speller.is_brief:
            plain = {name: each for name, each in fields.items() if ITSELF not in name}
            shown = fields.get(f"repr({ITSELF})")
            is_told = isinstance(shown, str) and not plain
            return str(shown) if is_told else f"{cls}({arguments(plain, speller, base)})"
        # Past its own constructor, as in `build`.
        builtin = tag_of(node.fields[BASE]) if base else "object"
        builtin = speller.name("collections:deque") if builtin == "deque" else builtin
        fill = {"list": "extend", "collections.deque": "extend", "dict": "update", "set": "update"}
        given = ", ".join([cls, *base * (builtin not in fill)])
        made = speller.variable("made", f"{builtin}.__new__({given})", node.label)
        for content in base * (builtin in fill):
            speller.statement(f"{builtin}.{fill[builtin]}({made}, {content})")
        for name, value in fields.items():
            speller.statement(f"object.__setattr__({made}, {name!r}, {speller.spell(value)})")
        return made


def _can_be_found(cls: type, shape: Layout) -> bool:
    is_plain = shape.base in _BASES or cls is types.SimpleNamespace
    return is_plain and bool(names.name_of(cls)) and not project.is_test_class(cls)


def arguments(fields: Mapping[str, Any], speller: Speller, first: Iterable[str] = ()) -> str:
    named = (f"{name}={speller.spell(value)}" for name, value in fields.items())
    return ", ".join([*first, *named])
