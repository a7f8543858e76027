"""Which functions an edit touched. Layout, comments, docstrings and hints do not count."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from types import UnionType

from coderefine.errors import CoderefineError
from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.names import Function, Import
from coderefine.source.target import Target, list_targets

# A module's name is spelt "name"; a member of any class is ".name", as it is reached by attribute.
_Parts = dict[str, list[tuple[object, ast.AST]]]


def changed_targets(old: SourceFile | None, new: SourceFile) -> list[Target]:
    """The targets of `new` that differ from `old`, or whose helpers or constants do."""
    targets, edited = list_targets(new), edited_targets(old, new)
    if old is None or edited == targets:  # as when `old` cannot be parsed
        return targets
    changed = changed_names(old, new)
    return [x for x in targets if x in edited or _reaches(x, changed)]


def edited_targets(old: SourceFile | None, new: SourceFile) -> list[Target]:
    """The targets of `new` whose own code differs from `old`."""
    try:
        before = {x.name: names.shape(x.node) for x in list_targets(old)} if old else {}
    except CoderefineError:
        before = {}
    return [x for x in list_targets(new) if before.get(x.name) != names.shape(x.node)]


def changed_names(old: SourceFile, new: SourceFile) -> set[str]:
    """The module's names and ".members" whose meaning changed, themselves or by what they use."""
    before, after = _parts(old), _parts(new)
    changed = {
        name
        for name in before.keys() | after.keys()
        if [key for key, _ in before[name]] != [key for key, _ in after[name]]
    }
    return _spread(new, changed)


def derived(file: SourceFile, changed: set[str]) -> set[str]:
    """`changed`, with the file's constants that are computed from those."""
    return _spread(file, changed, skipped=Function)


def users(file: SourceFile, module: str, changed: set[str]) -> list[Target]:
    """Its targets that use those names of another module, which is known by its last name."""
    return using(list_targets(file), taken(file, module, changed))


def taken(file: SourceFile, module: str, changed: set[str]) -> set[str]:
    """What it calls those names of another module, with its constants that are made from them."""
    seeds = {name for name in changed if name.startswith(".")}
    for node in (each for each in ast.walk(file.tree) if isinstance(each, Import)):
        is_from_it = (getattr(node, "module", "") or "").rpartition(".")[-1] == module
        for alias in node.names:
            if is_from_it and (alias.name == "*" or alias.name in changed):
                seeds |= changed if alias.name == "*" else {names.alias_name(alias)}
            if alias.name.rpartition(".")[-1] == module:
                seeds |= {f".{name}" for name in changed}
    return derived(file, seeds)


def using(functions: list[Target], used: set[str]) -> list[Target]:
    return [x for x in functions if _reaches(x, used) or used & names.bound(*_inner_imports(x))]


def _inner_imports(target: Target) -> list[ast.AST]:
    return [node for node in ast.walk(target.node) if isinstance(node, Import)]


def _spread(file: SourceFile, changed: set[str], skipped: UnionType | tuple[()] = ()) -> set[str]:
    """`changed`, with the file's names that depend on one of them, other than through `skipped`."""
    needs = _needs(file, skipped)
    while more := {name for name, used in needs.items() if used & changed} - changed:
        changed = changed | more
    return changed


@lru_cache(maxsize=256)
def _needs(file: SourceFile, skipped: UnionType | tuple[()]) -> dict[str, set[str]]:
    return {
        name: set().union(*(uses(node) for _, node in parts if not isinstance(node, skipped)))
        for name, parts in _parts(file).items()
    }


def _reaches(target: Target, changed: set[str]) -> bool:
    return bool(uses(target.node) & changed)


@lru_cache(maxsize=5000)
def uses(node: ast.AST) -> frozenset[str]:
    if isinstance(node, Function):  # not its hints
        defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        code = [*node.decorator_list, *defaults, *node.body]
        found = names.used(node) & names.used(*code)
    else:
        found = names.used(node)
    return frozenset(found | {f".{name}" for name in names.attributes(node)})


def _parts(file: SourceFile) -> _Parts:
    """For each name, the statements that give it its meaning, each with a comparable key."""
    parts: _Parts = defaultdict(list)
    for name, key, node in _scope(file.tree.body, ""):
        parts[name].append((key, node))
    return parts


def _scope(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, object, ast.AST]]:
    for node in body:
        if isinstance(node, Import):
            origin = (getattr(node, "level", 0), getattr(node, "module", None))
            for alias in node.names:
                yield prefix + names.alias_name(alias), (origin, alias.name), alias
        elif isinstance(node, ast.ClassDef):
            yield from _scope(node.body, ".")
            # Building or comparing an instance runs its fields and special methods.
            implicit = [
                x
                for x in names.without_docstring(node.body)
                if not isinstance(x, Function) or x.name.endswith("__")
            ]
            for part in [*names.class_heading(node), *implicit]:
                yield prefix + node.name, names.shape(part), part
        else:
            for name in names.affected(node):
                yield prefix + name, names.shape(node), node
