"""Subclasses that a change to their base may pass by, as when it inlines what they override."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from coderefine.source import names
from coderefine.source.modules import Modules
from coderefine.source.patch import Edit, functions_of
from coderefine.source.target import Target


class Heir(NamedTuple):
    path: str
    name: str
    base: str  # the class that changed
    overrides: tuple[str, ...]  # members that the change no longer asks the object for
    methods: tuple[Target, ...]  # its constructor, and those of them that are functions


def heirs(modules: Modules, edits: Iterable[Edit]) -> Iterator[Heir]:
    dropped: dict[str, set[str]] = {}
    for edit in edits:
        if edit.old and edit.new and len(edit.old.classes) == 1:
            (base,) = edit.old.classes
            gone = _asked_through(base, edit.old.node) - _asked_through(base, edit.new.node)
            dropped.setdefault(base.name, set()).update(gone)
    for name, members in dropped.items():
        for path, heir in _subclasses(modules, name) if members else ():
            if overrides := members & names.bound(*heir.body):
                own = (x for x in functions_of(modules.file(path)) if heir in x.classes)
                methods = tuple(x for x in own if x.node.name in {*overrides, "__init__"})
                yield Heir(path, heir.name, name, tuple(sorted(overrides)), methods)


def _asked_through(cls: ast.ClassDef, function: ast.AST) -> set[str]:
    """The members of its object that it uses, itself or through the class's other methods."""
    found, pending = set[str](), [function]
    for each in pending:
        nodes = (x for x in ast.walk(each) if isinstance(x, ast.Attribute))
        new = {x.attr for x in nodes if getattr(x.value, "id", "") in ("self", "cls")} - found
        found |= new
        pending += (x for x in cls.body if isinstance(x, names.Function) and x.name in new)
    return found


def _subclasses(modules: Modules, base: str) -> Iterator[tuple[str, ast.ClassDef]]:
    """At any remove, going by the names of their bases."""
    pending = [base]
    for name in pending:
        for file in modules.mentioning([name]):
            for cls in (x for x in file.tree.body if isinstance(x, ast.ClassDef)):
                named = (names.used(x) | names.attributes(x) for x in cls.bases)
                if any(name in each for each in named) and cls.name not in pending:
                    pending.append(cls.name)
                    yield file.path, cls
