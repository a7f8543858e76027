"""The unchanged functions, anywhere in the project, that a change of private code concerns."""

import ast
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache

from coderefine.source import changes, names
from coderefine.source.files import SourceFile
from coderefine.source.modules import Modules, stem_of
from coderefine.source.patch import Edit, functions_of
from coderefine.source.surface import is_private
from coderefine.source.target import Target

_MAX_FOLLOWED = 40  # private functions, on the way to the public ones
_ITSELF = ("self", "cls")
_ALTERING = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Delete, ast.Expr)
_LOGGING = ("debug", "info", "warning", "error", "exception", "critical", "log")
_REFLECTION = ("vars", "__dict__", "setattr", "weakref", "ref", "WeakSet", "WeakKeyDictionary")


def public_callers(
    modules: Modules, function: Target, is_public: Callable[[Target], bool]
) -> Iterator[Target]:
    """Through any private ones. The nearest come first, and of those, the ones in its own file."""
    found: set[str] = set()
    for way in (_callers, _users):  # a function that merely may reach it must crowd out no caller
        pending, seen = [function], {function.id}
        for callee in pending:
            for caller in (x for x in way(modules, callee) if x.id not in seen):
                seen.add(caller.id)
                if not is_public(caller):
                    pending += [caller] * (len(pending) < _MAX_FOLLOWED)
                elif caller.id not in found:
                    found.add(caller.id)
                    yield caller


def _callers(modules: Modules, function: Target) -> Iterator[Target]:
    return naming(modules, function.file, {function.node.name})


def _users(modules: Modules, function: Target) -> Iterator[Target]:
    """Those that name it, and then those that name something which leads to it."""
    direct = list(_callers(modules, function))
    yield from direct
    handles = _handles(function, is_named=bool(direct))
    yield from (each for each, _ in _words(function.file) if each.name in handles)
    yield from naming(modules, function.file, handles)


def naming(modules: Modules, home: SourceFile, wanted: set[str]) -> Iterator[Target]:
    """The functions that use one of these names of that file."""
    others = (x for x in modules.mentioning(wanted) if x.path != home.path)
    for file in (home, *others) if wanted else ():
        aliases = {names.alias_name(x) for x in _imports(file) if x.name in wanted}
        is_near = file is home or (aliases and modules.may_reach(file.path, [home.path]))
        if is_near or _may_know(modules, file.path, home.path):
            yield from (x for x, words in _words(file) if not words.isdisjoint(wanted | aliases))


@lru_cache(maxsize=256)
def _imports(file: SourceFile) -> list[ast.alias]:
    return [each for each in ast.walk(file.tree) if isinstance(each, ast.alias)]


@lru_cache(maxsize=256)
def _words(file: SourceFile) -> list[tuple[Target, set[str]]]:
    return [(x, names.mentioned(x.node)) for x in functions_of(file)]


def _handles(function: Target, *, is_named: bool) -> set[str]:
    """A table that holds it, the function that it is registered with, or its class."""
    file, name = function.file, function.node.name
    found = {name} - {"_"}
    # Python or a library calls it, or whoever is handed one of these objects may.
    if function.classes and not (is_named and is_private(name)):
        found.update(each.name for each in function.classes[-1:])
    own = names.bound(*(x for x in file.tree.body if not isinstance(x, names.Import)))
    for decorator in function.node.decorator_list:
        roots = names.used(getattr(decorator, "func", decorator)) & own
        registrars = [each for each in functions_of(file) if each.name in roots]
        found |= roots if "." in ast.unparse(decorator).partition("(")[0] else set()
        found.update(*map(written_by, registrars))
    return {each.lstrip(".") for each in changes.derived(file, found)} - {name}


def written_by(function: Target) -> set[str]:
    """The globals of its module that it, or a function within it, binds or changes."""
    assigning = [x for x in function.file.tree.body if isinstance(x, ast.Assign | ast.AnnAssign)]
    loggers = names.bound(*(x for x in assigning if _method_called(x.value) == "getLogger"))
    altered = set[str]()
    for each in (x for x in ast.walk(function.node) if isinstance(x, _ALTERING)):
        is_logging = isinstance(each, ast.Expr) and _method_called(each.value) in _LOGGING
        altered |= names.altered(each) - (loggers if is_logging else set())
    altered &= names.used(function.node) & names.bound(*assigning)
    return names.declared_global(function.node) | altered


def _method_called(value: ast.expr | None) -> str:
    return getattr(value.func, "attr", "") if isinstance(value, ast.Call) else ""


def made_on_import(file: SourceFile, functions: Collection[Target]) -> set[str]:
    """The globals and ".members" that are made or filled by running one of these, at any remove."""
    by_name = {each.name: each for each in functions_of(file)}
    wanted, found = {each.name for each in functions}, set[str]()
    members = [x for cls in file.tree.body if isinstance(cls, ast.ClassDef) for x in cls.body]
    assigning = [each for each in members if isinstance(each, ast.Assign | ast.AnnAssign)]
    for statement in (*file.tree.body, *assigning) if wanted else ():
        is_definition = isinstance(statement, names.Definition)
        if is_definition:
            calls = getattr(statement, "decorator_list", [])
        elif "__name__" in names.used(getattr(statement, "test", ast.Pass())):
            continue
        else:
            calls = [x.func for x in ast.walk(statement) if isinstance(x, ast.Call)]
        run = sorted(names.used(*(getattr(each, "func", each) for each in calls)) & by_name.keys())
        for name in run:
            run += sorted(names.used(by_name[name].node).intersection(by_name).difference(run))
        if wanted.intersection(run):
            found.update(*(written_by(by_name[each]) for each in run))
            made = set() if is_definition else names.affected(statement)
            found.update("." * (statement in assigning) + name for name in made)
    return found


def makes_functions(function: Target) -> bool:
    return any(isinstance(x, names.Function) for y in function.node.body for x in ast.walk(y))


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
    places = (x for x in ast.walk(node) if isinstance(x, ast.Attribute) and is_own(x))
    return {each.attr for each in places if isinstance(each.ctx, ast.Store)}


def intruders(modules: Modules, attributes: Collection[str]) -> Iterator[Target]:
    """Functions that use one of these private attributes on another object than `self`."""
    for file in modules.mentioning(attributes):
        for function in functions_of(file):
            places = (x for x in ast.walk(function.node) if isinstance(x, ast.Attribute))
            if any(x.attr in attributes and not is_own(x) for x in places):
                yield function


def reflecting(modules: Modules, home: str) -> Iterator[Target]:
    """Functions that may need more of an object from `home` than `__slots__` leave it."""
    files = list(modules.mentioning(["vars", "__dict__", "weakref", stem_of(home)]))
    near = {x.path for x in files if x.path == home or _may_know(modules, x.path, home)}
    for file in sorted(files, key=lambda each: each.path not in near):
        for function in functions_of(file):
            places = (x for x in ast.walk(function.node) if isinstance(x, ast.Attribute))
            sets = any(isinstance(x.ctx, ast.Store) and not is_own(x) for x in places)
            words = names.mentioned(function.node)
            if not words.isdisjoint(_REFLECTION) or (sets and file.path in near):
                yield function


def is_own(place: ast.Attribute) -> bool:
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
