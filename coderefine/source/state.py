"""The private state that changed functions write, and the unchanged code that shares it."""

import ast
from collections.abc import Iterator, Sequence
from itertools import permutations

from coderefine.source import mentions, names
from coderefine.source.heirs import subclasses
from coderefine.source.modules import Modules
from coderefine.source.patch import Edit, FileChange, functions_of
from coderefine.source.surface import is_private
from coderefine.source.target import Target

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
    written = _attributes_written(method)
    if not written or len(method.classes) != 1:
        return
    (owner,) = method.classes
    home = method.file.path
    near = (
        x for x in mentions.intruders(modules, written) if modules.may_reach(x.file.path, [home])
    )
    heirs = (
        each
        for path, cls in subclasses(modules, owner.name)
        for each in functions_of(modules.file(path))
        if each.name.startswith(f"{cls.name}.")
    )
    for reader in (*near, *heirs):
        if not reader.id.startswith(f"{home}::{owner.name}."):
            yield from ((name, reader) for name in sorted(written & names.attributes(reader.node)))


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
            writers = {x.node.name for x in unchanged if _owner(x) == owner and _written(x) & read}
            written = set[str]().union(*(_written(x.new) for x in edits if x.new))
            for name in written - names.attributes(change.old.tree) - names.used(change.old.tree):
                found.setdefault(name, set()).update(writers)
    return found


def converted(change: FileChange) -> Iterator[str]:
    """Public attributes that become properties which take assignments, or the reverse."""
    for one, other in (
        permutations(change.sides) if "property" in change.old.text + change.new.text else ()
    ):
        methods = [each for each in functions_of(other) if each.classes]
        stored = {f"{_owner(x)}.{name}" for x in methods for name in mentions.stored(x.node)}
        stored -= {each.name for each in methods}
        for each in (x for x in functions_of(one) if x.name in stored):
            marks = map(ast.unparse, each.node.decorator_list)
            is_assignable = any(x.endswith(("cached_property", ".setter")) for x in marks)
            yield from [each.name] * (is_assignable and not is_private(each.node.name))


def _owner(function: Target) -> str:
    owner, _, _ = function.name.rpartition(".")
    return owner


def _written(function: Target) -> set[str]:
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
