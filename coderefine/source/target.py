"""Finds the functions and methods of a file."""

import ast
import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from coderefine.errors import CoderefineError
from coderefine.source import layout, names
from coderefine.source.files import SourceFile
from coderefine.source.names import Function

_ACCESSORS = ("setter", "deleter")
_MAX_LISTED = 8  # of a file's functions, when none has the name that was asked for


@dataclass(frozen=True)
class Target:
    file: SourceFile
    name: str  # "Cart.total"
    node: Function = field(compare=False, repr=False)
    classes: tuple[ast.ClassDef, ...] = field(compare=False, repr=False)  # outermost first
    # For a nested function: the target that holds it, and that can be called.
    outer: "Target | None" = field(default=None, compare=False, repr=False)
    # It tells apart those of one name, such as a property's getter and setter.
    def_line: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "def_line", self.node.lineno)

    @property
    def id(self) -> str:
        return f"{self.file.path}::{self.name}"

    @property
    def judged(self) -> "Target":
        """What the judge calls: a nested function's holder, or a setter by its property's name."""
        if self.outer:
            return self.outer.judged
        return replace(self, name=".".join(x.name for x in (*self.classes, self.node)))

    @property
    def first_line(self) -> int:
        """Of its first decorator, as in `co_firstlineno`."""
        return names.first_line(self.node)

    @property
    def last_line(self) -> int:
        return names.last_line(self.node)

    @cached_property
    def code(self) -> str:
        """Dedented, with its decorators."""
        start = layout.start_line(self.file.lines, self.node)
        opening = self.node.body[0]
        docstring = range(opening.lineno - start, names.last_line(opening) - start + 1)
        lines = self.file.lines[start - 1 : self.last_line]
        moved = layout.reindent(lines, "", prose=docstring if names.is_text(opening) else ())
        return "".join(moved).removesuffix("\n") + "\n"


def list_targets(file: SourceFile) -> list[Target]:
    """In the file's order. Of two with one name the later counts, as it does for Python."""
    found = {target.name: target for target in _walk(file, file.tree.body, ())}
    return sorted(found.values(), key=lambda target: target.def_line)


def find_target(file: SourceFile, name: str) -> Target:
    name = name.replace("::", ".").replace(".<locals>.", ".")
    targets = {target.name: target for target in list_targets(file)}
    if name in targets:
        return targets[name]
    # These are targets only when named: a search of the file meets them as part of another.
    targets |= {x.name: x for x in _inner(file) if x.name not in targets}
    if name in targets:
        return targets[name]
    near = [known for known in targets if name in known.split(".")]
    near = near or difflib.get_close_matches(name, targets, n=1)
    if near:
        advice = f"did you mean {targets[near[0]].id}?"
    elif targets:
        more = ", …" if len(targets) > _MAX_LISTED else ""
        advice = f"it has {', '.join(list(targets)[:_MAX_LISTED])}{more}."
    else:
        advice = "it defines no functions."
    raise CoderefineError(f"{file.path} has no function `{name}`; {advice}")


def role_of(function: Function) -> str:
    """How it only shares another's name, if it does: as an overload, a setter or a deleter."""
    marks = {getattr(x, "attr", None) or getattr(x, "id", None) for x in function.decorator_list}
    return next((role for role in ("overload", *_ACCESSORS) if role in marks), "")


def _inner(file: SourceFile) -> Iterator[Target]:
    """`Class.name.setter`, `Class.name.deleter` and `outer.inner`, at any depth."""
    pending = list(_walk(file, file.tree.body, (), ("", *_ACCESSORS)))
    for target in pending:
        yield target
        pending += [
            replace(x, name=f"{target.name}.{x.name}", outer=target)
            for x in _walk(file, target.node.body, (), ("", *_ACCESSORS))
        ]


def _walk(
    file: SourceFile,
    body: list[ast.stmt],
    classes: tuple[ast.ClassDef, ...],
    roles: tuple[str, ...] = ("",),
) -> Iterator[Target]:
    for node in names.in_scope(body):
        if isinstance(node, ast.ClassDef):
            yield from _walk(file, node.body, (*classes, node), roles)
        elif isinstance(node, Function) and (role := role_of(node)) in roles:
            name = ".".join(filter(None, [*(outer.name for outer in classes), node.name, role]))
            yield Target(file, name, node, classes)
