"""A patch, which is what the judge takes, and what it changes in the project's code."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.names import Function, Import
from coderefine.source.target import Target

Reader = Callable[[str], bytes | None]
_DOC = "__doc__"
PLAIN_DECORATORS = ("property", "setter", "staticmethod", "classmethod", "abstractmethod")


@dataclass(frozen=True)
class Patch:
    files: Mapping[str, bytes | None]  # the new content of each file that changes; None deletes it
    target: str | None = None  # PATH::NAME, if it came from a candidate
    named: tuple[str, ...] = ()  # the targets of several candidates that it joins
    scenarios: tuple[str, ...] = ()  # scripts, as source, that may tell it from the original


class Edit(NamedTuple):
    """A function that was changed, added or removed."""

    old: Target | None
    new: Target | None

    @property
    def either(self) -> Target:
        target = self.old or self.new
        assert target
        return target

    @property
    def keeps_decorators(self) -> bool:
        """Whether it has some, and the same ones on both sides."""
        was, now = (list(map(names.shape, x.node.decorator_list)) if x else [] for x in self)
        return bool(was) and was == now


@dataclass(frozen=True)
class FileChange:
    """Layout, comments, unread docstrings and undecorated functions' hints are no changes."""

    old: SourceFile  # empty if the file is new
    new: SourceFile
    edits: list[Edit] = field(default_factory=list)
    # Statements outside any function that only one version has.
    removed: list[ast.AST] = field(default_factory=list)
    added: list[ast.AST] = field(default_factory=list)
    # What those redefine: "name" in the module, or ".name" in a class.
    redefined: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        is_edited = bool(self.edits or self.removed or self.added or self.redefined)
        return is_edited or any(is_reordered(x(self.old), x(self.new)) for x in (_tops, _by_name))

    @property
    def path(self) -> str:
        return self.old.path

    @property
    def sides(self) -> tuple[SourceFile, SourceFile]:
        return self.old, self.new

    @property
    def new_special_methods(self) -> list[Target]:
        """Of classes that were there before, those that are called though no code names them."""
        classes = {x.name for x in ast.walk(self.old.tree) if isinstance(x, ast.ClassDef)}
        added = (x.new for x in self.edits if x.new and not x.old and x.new.classes)
        return [x for x in added if x.classes[-1].name in classes and _is_called_unnamed(x)]


def is_reordered(old: Iterable[Hashable], new: Iterable[Hashable]) -> bool:
    """Of the things that both have."""
    was, now = dict.fromkeys(old), dict.fromkeys(new)
    return [x for x in was if x in now] != [x for x in now if x in was]


def _tops(file: SourceFile) -> Iterator[Hashable]:
    for node in file.tree.body:
        if not isinstance(node, Import) and not names.is_text(node):
            yield (
                node.name if isinstance(node, names.Definition) else names.shape(node, bodies=False)
            )


def _is_called_unnamed(method: Target) -> bool:
    """By Python itself, by a base class, or by a dispatch such as a visitor's on `visit_Name`."""
    name, owner = method.node.name, method.classes[-1]
    rest = (x for x in (*method.file.tree.body, *owner.body) if x not in (owner, method.node))
    if owner.bases and name not in names.attributes(*rest):
        return True
    prefix, underscore, _ = name.partition("_")
    others = names.bound(*owner.body) - {name}
    has_like = any(each.startswith(prefix + underscore) for each in others)
    dispatches = "getattr" in names.used(owner) or bool(owner.bases and has_like)
    return name.endswith("__") or (bool(prefix and underscore) and dispatches)


def functions_of(file: SourceFile) -> list[Target]:
    """Every def that is not inside another, with setters and the defs of each branch of an `if`."""
    return list(_functions(file, file.tree.body, ()))


def _functions(
    file: SourceFile, body: list[ast.stmt], classes: tuple[ast.ClassDef, ...]
) -> Iterator[Target]:
    for node in names.in_scope(body):
        if isinstance(node, ast.ClassDef):
            yield from _functions(file, node.body, (*classes, node))
        elif isinstance(node, Function) and not _is_overload(node):
            yield Target(file, ".".join([*(x.name for x in classes), node.name]), node, classes)


def _is_overload(node: Function) -> bool:
    return any(ast.unparse(each).endswith("overload") for each in node.decorator_list)


def change_of(path: str, old: bytes | None, new: bytes | None) -> FileChange:
    change = FileChange(SourceFile(path, old or b""), SourceFile(path, new or b""))
    before, after = (_by_name(each) for each in (change.old, change.new))
    for key in {**before, **after}:
        was, now = before.get(key), after.get(key)
        if not (was and now and _meaning(was.node) == _meaning(now.node)):
            change.edits.append(Edit(was, now))
    _compare_outside(change)
    if _DOC in change.old.text:
        reworded = {name for name, _ in _docstrings(change.old) - _docstrings(change.new)}
        read = {
            *re.findall(r"(\w+)\.__doc__", change.old.text),
            *names.used(change.old.tree) & {_DOC},
        }
        change.redefined.update(reworded & read)
    return change


def _docstrings(file: SourceFile) -> set[tuple[str, str | None]]:
    nodes = (
        x for x in (file.tree, *file.tree.body) if isinstance(x, names.Definition | ast.Module)
    )
    return {(getattr(x, "name", _DOC), ast.get_docstring(x, clean=False)) for x in nodes}


def _meaning(node: Function) -> object:
    """A decorator may act on hints, as `singledispatch`'s `register` does."""
    is_plain = all(ast.unparse(each).endswith(PLAIN_DECORATORS) for each in node.decorator_list)
    returns = ast.unparse(node.returns) if node.returns else ""
    return names.shape(node), [] if is_plain else [*names.hints(node), returns]


def _by_name(file: SourceFile) -> dict[tuple[str, int], Target]:
    counts: Counter[str] = Counter()
    found = {}
    for function in functions_of(file):
        counts[function.name] += 1
        found[function.name, counts[function.name]] = function
    return found


class _Part(NamedTuple):
    key: object
    node: ast.AST
    names: frozenset[str]


def _differing(before: list[_Part], after: list[_Part]) -> tuple[list[_Part], list[_Part]]:
    """Those removed and those added. One that has moved in a way that matters is among both."""
    old_keys, new_keys = ([part.key for part in each] for each in (before, after))
    gone, come = Counter(old_keys) - Counter(new_keys), Counter(new_keys) - Counter(old_keys)
    removed = [part for part in before if part.key in gone]
    added = [part for part in after if part.key in come]
    if not removed and not added:  # the order matters too, though hardly that of imports
        pairs = zip(_without_imports(before), _without_imports(after), strict=True)
        moved = [old for old, new in pairs if old.key != new.key]
    else:
        moved = list(dict.fromkeys(_swapped(_without_imports(before), new_keys)))
    return [*removed, *moved], [*added, *moved]


def _compare_outside(change: FileChange) -> None:
    removed, added = _differing(*(list(_parts(each.tree.body, "")) for each in change.sides))
    change.removed.extend(part.node for part in removed)
    change.added.extend(part.node for part in added)
    used = names.used(change.old.tree)
    existing = {"*"} | names.bound(*change.old.tree.body) | used
    # A new function may take a built-in's name, or an import's.
    functions = {x.new.name for x in change.edits if x.new and not x.old and not x.new.classes}
    change.redefined.update(functions & used)
    for part in (*removed, *added):
        change.redefined.update(x for x in part.names if x.startswith(".") or x in existing)
        change.redefined.update(_filled_by(part.node, change.old) & existing)
        if isinstance(part.node, ast.Tuple) and "__subclasses__" in change.old.text:  # a heading
            change.redefined.add(".__subclasses__")


def _swapped(before: list[_Part], new_keys: list[object]) -> Iterator[_Part]:
    """Unchanged statements that changed places, though one sets or fills what the other uses."""
    places = {key: at for at, key in enumerate(new_keys)}
    counts = Counter(part.key for part in before)
    tops = (x for x in before if not any(name.startswith(".") for name in x.names))
    kept = [x for x in tops if x.key in places and counts[x.key] == 1]
    if is_reordered((each.key for each in kept), new_keys):
        uses = {each.key: each.names | names.used(each.node) for each in kept}
        for first, second in combinations(kept, 2):
            is_tied = first.names & uses[second.key] or second.names & uses[first.key]
            if is_tied and places[first.key] > places[second.key]:
                yield from (x for x in (first, second) if isinstance(x.node, ast.stmt))


def _filled_by(statement: ast.AST, file: SourceFile) -> set[str]:
    """The globals that it changes through the file's functions, as `register("a", 1)` may."""
    called = names.used(statement)
    found: set[str] = set()
    for node in (x for x in file.tree.body if isinstance(x, Function) and x.name in called):
        altered = set().union(*map(names.altered, node.body)) & names.used(node)
        found |= names.declared_global(node) | altered
    return found - names.bound(*(x for x in file.tree.body if isinstance(x, Import)))


def _without_imports(parts: list[_Part]) -> list[_Part]:
    return [part for part in parts if not isinstance(part.node, Import)]


def _parts(body: list[ast.stmt], owner: str) -> Iterator[_Part]:
    prefix = "." * bool(owner)
    for node in body:
        if isinstance(node, Import):
            origin = (owner, getattr(node, "level", 0), getattr(node, "module", None))
            for alias in node.names:
                bound = frozenset({prefix + names.alias_name(alias)})
                yield _Part((origin, alias.name, alias.asname), node, bound)
        elif isinstance(node, ast.ClassDef):
            heading = names.class_heading(node)
            key = (owner, node.name, *map(names.shape, heading))
            yield _Part(key, ast.Tuple(heading), frozenset({prefix + node.name}))  # type: ignore[arg-type]
            yield from _parts(node.body, f"{owner}.{node.name}")
        elif not isinstance(node, Function | ast.Pass) and not names.is_text(node):
            bound = frozenset(prefix + x for x in names.affected(node))
            # A library reads an inner class, such as `Meta`, for the class that holds it.
            outermost, *inner = owner.lstrip(".").split(".")
            bound |= {outermost} if inner else set()
            yield _Part((owner, names.shape(node, bodies=False)), node, bound)
