"""The unchanged functions, anywhere in the project, that a change of private code concerns."""

import ast
from collections.abc import Callable, Collection, Iterable, Iterator

from coderefine.source import names
from coderefine.source.modules import Modules, stem_of
from coderefine.source.patch import Edit, functions_of
from coderefine.source.surface import is_private
from coderefine.source.target import Target

_MAX_FOLLOWED = 40  # private functions, on the way to the public ones
_ITSELF = ("self", "cls")
_REFLECTION = ("vars", "__dict__", "setattr", "weakref", "ref", "WeakSet", "WeakKeyDictionary")


def public_callers(
    modules: Modules, function: Target, is_public: Callable[[Target], bool]
) -> Iterator[Target]:
    """Through any private ones. The nearest come first, and of those, the ones in its own file."""
    pending, seen = [function], {function.id}
    for callee in pending:
        for caller in (x for x in _callers(modules, callee) if x.id not in seen):
            seen.add(caller.id)
            if is_public(caller):
                yield caller
            elif len(pending) < _MAX_FOLLOWED:
                pending.append(caller)


def _callers(modules: Modules, function: Target) -> Iterator[Target]:
    name, home = function.node.name, function.file.path
    others = (x for x in modules.mentioning([name]) if x.path != home)
    for file in (function.file, *(x for x in others if _may_know(modules, x.path, home))):
        aliases = (x for x in ast.walk(file.tree) if isinstance(x, ast.alias) and x.name == name)
        words = {name, *map(names.alias_name, aliases)}
        for each in functions_of(file):
            if not words.isdisjoint(names.used(each.node) | names.attributes(each.node)):
                yield each


def _may_know(modules: Modules, path: str, home: str) -> bool:
    return stem_of(home).encode() in modules.read(path) and modules.may_reach(path, [home])


def is_recursive(function: Target) -> bool:
    inner = [function.node, *(x for x in function.node.body if isinstance(x, names.Function))]
    return any(each.name in names.used(*each.body) | names.attributes(each) for each in inner)


def relaid(edits: Iterable[Edit]) -> dict[str, set[str]]:
    """Each class whose objects now hold other attributes, with the private ones that they held."""
    was: dict[str, set[str]] = {}
    now: dict[str, set[str]] = {}
    held: dict[str, set[str]] = {}
    for edit in (each for each in edits if each.either.classes):
        *_, owner = edit.either.classes
        was.setdefault(owner.name, set()).update(stored(edit.old.node) if edit.old else ())
        now.setdefault(owner.name, set()).update(stored(edit.new.node) if edit.new else ())
        held.setdefault(owner.name, set()).update(stored(owner) if edit.old else ())
    return {x: set(filter(is_private, held[x])) for x in was if was[x] != now[x]}


def stored(node: ast.AST) -> set[str]:
    """The attributes of `self` that it assigns."""
    places = (x for x in ast.walk(node) if isinstance(x, ast.Attribute) and _is_own(x))
    return {each.attr for each in places if isinstance(each.ctx, ast.Store)}


def intruders(modules: Modules, attributes: Collection[str]) -> Iterator[Target]:
    """Functions that use one of these private attributes on another object than `self`."""
    for file in modules.mentioning(attributes):
        for function in functions_of(file):
            places = (x for x in ast.walk(function.node) if isinstance(x, ast.Attribute))
            if any(x.attr in attributes and not _is_own(x) for x in places):
                yield function


def reflecting(modules: Modules, home: str) -> Iterator[Target]:
    """Functions that may need more of an object from `home` than `__slots__` leave it."""
    files = list(modules.mentioning(["vars", "__dict__", "weakref", stem_of(home)]))
    near = {x.path for x in files if x.path == home or _may_know(modules, x.path, home)}
    for file in sorted(files, key=lambda each: each.path not in near):
        for function in functions_of(file):
            places = (x for x in ast.walk(function.node) if isinstance(x, ast.Attribute))
            sets = any(isinstance(x.ctx, ast.Store) and not _is_own(x) for x in places)
            words = names.used(function.node) | names.attributes(function.node)
            if not words.isdisjoint(_REFLECTION) or (sets and file.path in near):
                yield function


def _is_own(place: ast.Attribute) -> bool:
    return isinstance(place.value, ast.Name) and place.value.id in _ITSELF


def looks_up_names(function: Target) -> bool:
    """Whether it may reach a name that it does not spell."""
    for node in ast.walk(function.node):
        match node:
            case ast.Call(ast.Name("getattr"), [_, name, *_]):
                if not isinstance(name, ast.Constant):
                    return True
            case ast.Call(ast.Name("globals" | "vars")) | ast.Attribute(attr="__dict__"):
                return True
    return False
