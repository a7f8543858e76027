"""Subclasses on which a patch may act otherwise, as when it inlines what they override."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from coderefine.source import mentions, names
from coderefine.source.modules import Modules
from coderefine.source.names import Function
from coderefine.source.patch import Edit, FileChange, functions_of
from coderefine.source.target import Target

_EMPTY = re.compile(r"None|\{\}|\[\]|[\w.]+\(\)|[\w.]*defaultdict\(.*\)")
_MAX_ANCESTORS = 6
_OWN_CLASS = ("cls", "type(self)", "self.__class__")


class Class(NamedTuple):
    path: str
    node: ast.ClassDef


class Heir(NamedTuple):
    path: str
    name: str
    base: str  # the class whose methods are to be called on it
    overrides: tuple[str, ...]  # members of its own that the patch does not reckon with
    methods: tuple[Target, ...]  # its constructor, and those of them that are functions


def heirs(modules: Modules, changes: Sequence[FileChange]) -> Iterator[Heir]:
    edits = [edit for change in changes for edit in change.edits]
    yield from _passed_by(modules, edits)
    yield from _not_initialised(modules, edits)
    yield from _no_longer_their_own(modules, edits)
    for change in changes:
        yield from _with_new_constants(modules, change)
        yield from _sharing_state(modules, change)


def _edited_methods(edits: Sequence[Edit]) -> Iterator[tuple[ast.ClassDef, Function, Function]]:
    """Each that both sides have, in a class that lies in no other: that class, old and new."""
    for old, new in edits:
        if old and new and len(old.classes) == 1:
            (base,) = old.classes
            yield base, old.node, new.node


def _heir(
    modules: Modules, path: str, cls: ast.ClassDef, base: str, overrides: Collection[str]
) -> Heir:
    own = (x for x in functions_of(modules.file(path)) if x.name.startswith(f"{cls.name}."))
    methods = tuple(x for x in own if x.node.name in {*overrides, "__init__"})
    return Heir(path, cls.name, base, tuple(sorted(overrides)), methods)


def _not_initialised(modules: Modules, edits: Sequence[Edit]) -> Iterator[Heir]:
    """Its constructor does not call its base's, which now sets more."""
    for base, old, new in _edited_methods(edits):
        if old.name == "__init__" and mentions.stored(new) - mentions.stored(old):
            for path, cls in subclasses(modules, base.name):
                own = [x for x in cls.body if getattr(x, "name", "") == "__init__"]
                if own and "__init__" not in names.attributes(*own):
                    yield _heir(modules, path, cls, base.name, ["__init__"])


def _no_longer_their_own(modules: Modules, edits: Sequence[Edit]) -> Iterator[Heir]:
    """A method asks less often which class it is called on, and may name its own instead."""

    def asks(function: ast.AST) -> int:
        nodes = (
            x for x in ast.walk(function) if isinstance(x, ast.Name | ast.Call | ast.Attribute)
        )
        return sum(ast.unparse(each) in _OWN_CLASS for each in nodes)

    for base, old, new in _edited_methods(edits):
        if base.name in names.used(new) and asks(new) < asks(old):
            yield from (_heir(modules, *x, base.name, ()) for x in subclasses(modules, base.name))


def _with_new_constants(modules: Modules, change: FileChange) -> Iterator[Heir]:
    """What it inherits may read them."""
    for cls in (x for x in change.old.tree.body if isinstance(x, ast.ClassDef)):
        if any(each in change.removed for each in cls.body):
            yield from (_heir(modules, change.path, cls, x, ()) for x in _ancestors(modules, cls))


def _ancestors(modules: Modules, cls: ast.ClassDef) -> list[str]:
    """The project's own that have methods, the nearest first, going by their names."""
    pending = {cls.name: cls}
    for at in range(_MAX_ANCESTORS):
        for each in list(pending.values())[at : at + 1]:
            bases = names.mentioned(*each.bases)
            nodes = (x for file in modules.mentioning(bases) for x in file.tree.body)
            pending |= {x.name: x for x in nodes if isinstance(x, ast.ClassDef) and x.name in bases}
    has_methods = (x for x in pending.values() if any(isinstance(y, Function) for y in x.body))
    return [each.name for each in has_methods if each is not cls]


def _sharing_state(modules: Modules, change: FileChange) -> Iterator[Heir]:
    """A method now keeps something outside its object, where a subclass would find it."""
    stores = names.bound(*(x for x in change.added if _begins_empty(x)))
    owners = {
        base.name
        for base, old, new in _edited_methods(change.edits)
        if stores & names.mentioned(new) or _set_on_class(new) - _set_on_class(old)
    }
    for base in sorted(owners):
        yield from (_heir(modules, *each, base, ()) for each in subclasses(modules, base))


def _begins_empty(node: ast.AST) -> bool:
    match node:
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
            return bool(_EMPTY.fullmatch(ast.unparse(value)))
    return False


def _set_on_class(function: ast.AST) -> set[str]:
    places = (x for x in ast.walk(function) if isinstance(x, ast.Attribute))
    stored = (x for x in places if isinstance(x.ctx, ast.Store))
    return {x.attr for x in stored if ast.unparse(x.value) in _OWN_CLASS}


def _passed_by(modules: Modules, edits: Sequence[Edit]) -> Iterator[Heir]:
    dropped: dict[str, set[str]] = {}
    for base, old, new in _edited_methods(edits):
        gone = _asked_through(base, old) - _asked_through(base, new)
        dropped.setdefault(base.name, set()).update(gone)
    for name, members in dropped.items():
        for path, heir in subclasses(modules, name) if members else ():
            if overrides := members & names.bound(*heir.body):
                yield _heir(modules, path, heir, name, overrides)


def _asked_through(cls: ast.ClassDef, function: ast.AST) -> set[str]:
    """The members of its object that it uses, itself or through the class's other methods."""
    found, pending = set[str](), [function]
    for each in pending:
        nodes = (x for x in ast.walk(each) if isinstance(x, ast.Attribute))
        new = {x.attr for x in nodes if getattr(x.value, "id", "") in ("self", "cls")} - found
        found |= new
        pending += (x for x in cls.body if isinstance(x, Function) and x.name in new)
    return found


def subclasses(modules: Modules, base: str) -> Iterator[Class]:
    """At any remove, going by the names of their bases."""
    pending = [base]
    for name in pending:
        for file in modules.mentioning([name]):
            for cls in (x for x in file.tree.body if isinstance(x, ast.ClassDef)):
                if name in names.mentioned(*cls.bases) and cls.name not in pending:
                    pending.append(cls.name)
                    yield Class(file.path, cls)
