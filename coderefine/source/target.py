"""Finds the functions and methods of a file."""

import ast
import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from coderefine.errors import CoderefineError
from coderefine.source import layout, names
from coderefine.source.files import SourceFile
from coderefine.source.names import Function


@dataclass(frozen=True)
class Target:
    file: SourceFile
    name: str  # "Cart.total"
    node: Function = field(compare=False, repr=False)
    classes: tuple[ast.ClassDef, ...] = field(compare=False, repr=False)  # outermost first

    @property
    def id(self) -> str:
        return f"{self.file.path}::{self.name}"

    @property
    def first_line(self) -> int:
        """Of its first decorator, as in `co_firstlineno`."""
        return names.first_line(self.node)

    @property
    def def_line(self) -> int:
        return self.node.lineno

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
    name = name.replace("::", ".")
    targets = {target.name: target for target in list_targets(file)}
    if name in targets:
        return targets[name]
    outer = name.rpartition(".")[0]
    if outer in targets:
        raise CoderefineError(
            f"A nested function cannot be called from outside; name {targets[outer].id} instead."
        )
    near = [known for known in targets if name in known.split(".")]
    near = near or difflib.get_close_matches(name, targets, n=1)
    if near:
        advice = f"did you mean {targets[near[0]].id}?"
    elif targets:
        advice = f"it has {', '.join(list(targets)[:8])}{', …' if len(targets) > 8 else ''}."
    else:
        advice = "it defines no functions."
    raise CoderefineError(f"{file.path} has no function `{name}`; {advice}")


def is_secondary(function: Function) -> bool:
    """Whether it only shares a target's name: an overload, or a property's setter or deleter."""
    marks = {getattr(x, "attr", None) or getattr(x, "id", None) for x in function.decorator_list}
    return bool(marks & {"overload", "setter", "deleter"})


def _walk(
    file: SourceFile, body: list[ast.stmt], classes: tuple[ast.ClassDef, ...]
) -> Iterator[Target]:
    for node in names.in_scope(body):
        if isinstance(node, ast.ClassDef):
            yield from _walk(file, node.body, (*classes, node))
        elif isinstance(node, Function) and not is_secondary(node):
            name = ".".join([*(outer.name for outer in classes), node.name])
            yield Target(file, name, node, classes)
