"""The private state that changed functions write, and the unchanged code that shares it."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cache

from coderefine.source import mentions, names
from coderefine.source.heirs import subclasses
from coderefine.source.modules import Modules
from coderefine.source.patch import Edit, FileChange, functions_of
from coderefine.source.surface import is_private
from coderefine.source.target import Target

_ASSIGNABLE = re.compile(r"(cached|lazy)_?property|reify|\.setter")
_MUTATORS = (
    *("append", "extend", "insert", "add", "update", "setdefault", "sort", "reverse", "rotate"),
    *("pop", "remove", "discard", "clear"),
)


def outside_readers(modules: Modules, edits: Sequence[Edit]) -> dict[str, list[Target]]:
    """By the state's name, those that are no members of the class or module which holds it."""
    found: dict[str, dict[Target, None]] = {}
    edited = {each.either.id for each in edits}
    for old in (each.old for each in edits if each.old):
        for name, reader in (*_of_attributes(modules, old), *_of_globals(modules, old)):
            if reader.id not in edited and reader.node.name != "__init__":
                found.setdefault(name, {})[reader] = None
    return {name: list(readers) for name, readers in found.items()}


def _of_attributes(modules: Modules, method: Target) -> Iterator[tuple[str, Target]]:
    changed = _attributes_written(method)
    if not changed or len(method.classes) != 1:
        return
    (owner,) = method.classes
    home = method.file.path
    knows_it = cache(lambda path: modules.may_reach(path, [home]))
    near = (each for each in mentions.intruders(modules, changed) if knows_it(each.file.path))
    heirs = (
        each
        for path, cls in subclasses(modules, owner.name)
        for each in functions_of(modules.file(path))
        if each.name.startswith(f"{cls.name}.")
    )
    # Another class may have an attribute of that name.
    strangers = (
        x for x in near if changed.isdisjoint(y for z in x.classes for y in mentions.stored(z))
    )
    for reader in (*strangers, *heirs):
        if not reader.id.startswith(f"{home}::{owner.name}."):
            yield from ((name, reader) for name in sorted(changed & names.attributes(reader.node)))


def _of_globals(modules: Modules, function: Target) -> Iterator[tuple[str, Target]]:
    for name in sorted(filter(is_private, mentions.written_by(function))):
        users = mentions.naming(modules, function.file, {name})
        yield from ((name, x) for x in users if x.classes or x.file.path != function.file.path)


def idle_writers(changes: Sequence[FileChange]) -> dict[str, set[str]]:
    """For each new piece of state, the unchanged functions that write what it may be made from."""
    found: dict[str, set[str]] = {}
    for change in changes:
        edited = {edit.either.name for edit in change.edits}
        unchanged = [x for x in functions_of(change.old) if x.name not in edited]
        for owner in {_owner(edit.either) for edit in change.edits}:
            edits = [edit for edit in change.edits if _owner(edit.either) == owner]
            old = [x.old.node for x in edits if x.old and x.old.node.name != "__init__"]
            read = names.attributes(*old) if owner else names.used(*old)
            writers = {x.node.name for x in unchanged if _owner(x) == owner and written(x) & read}
            new = set[str]().union(*(written(x.new) for x in edits if x.new))
            for name in new - names.attributes(change.old.tree) - names.used(change.old.tree):
                found.setdefault(name, set()).update(writers)
    return found


def converted(change: FileChange) -> Iterator[str]:
    """Public attributes that become properties, or the reverse, and take assignments as before."""
    moved = (x.either for x in change.edits if not (x.old and x.new) and x.either.classes)
    for each in (x for x in moved if x.node.decorator_list and not is_private(x.node.name)):
        other = change.new if each.file is change.old else change.old
        methods = [x for x in functions_of(other) if _owner(x) == _owner(each)]
        marks = " ".join(map(ast.unparse, each.node.decorator_list))
        is_frozen = "frozen=True" in " ".join(map(ast.unparse, each.classes[-1].decorator_list))
        is_alike = _ASSIGNABLE.search(marks) or (is_frozen and "property" in marks)
        if is_alike and any(each.node.name in _set_by(x) for x in methods):
            yield from [each.id] * all(x.name != each.name for x in methods)


def _set_by(method: Target) -> set[str]:
    """Also in the way that a frozen class has to."""
    forced = re.findall(r"__setattr__\(self, '(\w+)'", ast.unparse(method.node))
    return mentions.stored(method.node).union(forced)


def _owner(function: Target) -> str:
    owner, _, _ = function.name.rpartition(".")
    return owner


def written(function: Target) -> set[str]:
    return _attributes_written(function) if function.classes else mentions.written_by(function)


def _attributes_written(method: Target) -> set[str]:
    """The private ones of `self` that it sets, or seems to change in place."""
    places: list[ast.expr] = []
    for node in ast.walk(method.node):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            places.append(node)
        elif isinstance(node, ast.Call):
            is_mutator = getattr(node.func, "attr", "").startswith(_MUTATORS)
            # As `heappush` and `insort` do, whose result nobody wants.
            is_helper = ast.unparse(node.func).rpartition(".")[-1].startswith(("heap", "insort"))
            places += [node.func] * is_mutator + node.args[:1] * is_helper
    nodes = (x for each in places for x in ast.walk(each) if isinstance(x, ast.Attribute))
    return {x.attr for x in nodes if mentions.is_own(x) and is_private(x.attr)}
