"""Changes in how functions and classes are defined, which running them need not show."""

import ast
from collections.abc import Iterator

from coderefine.source import names
from coderefine.source.patch import PLAIN_DECORATORS, FileChange, functions_of, is_reordered

_ONLY_WRAPPING = (*PLAIN_DECORATORS, "deleter", "cache", "contextmanager")


def untried(change: FileChange) -> Iterator[str]:
    """Each in words."""
    yield from _missing_slots(change)
    yield from _dispatch(change)
    yield from _captured_keywords(change)
    yield from _registration_order(change)
    yield from _class_keywords(change)


def _captured_keywords(change: FileChange) -> Iterator[str]:
    """As `len=len` does, which is there only to save a lookup."""
    for old, new in change.edits:
        if old and new and (rest := old.node.args.kwarg):
            given, known = new.node.args, {each.arg for each in names.parameters(old.node)}
            defaults = [*given.defaults, *filter(None, given.kw_defaults)]
            bound = names.used(*defaults) | names.attributes(*defaults)
            added = {each.arg for each in (*given.args, *given.kwonlyargs)} - known
            for name in sorted(x for x in added & bound if not x.startswith("_")):
                yield f"`{new.name}` now takes `{name}`, which went to `**{rest.arg}`"


def _registration_order(change: FileChange) -> Iterator[str]:
    """A decorator may keep a list of what it is given."""
    was, now = (
        [x.name for x in functions_of(each) if _may_register(x.node)]
        for each in (change.old, change.new)
    )
    if is_reordered(was, now):
        yield "decorated functions are defined in another order"


def _may_register(function: names.Function) -> bool:
    return not all(each.endswith(_ONLY_WRAPPING) for each in names.marks(function))


def _dispatch(change: FileChange) -> Iterator[str]:
    for old, new in change.edits:
        decorators = map(ast.unparse, new.node.decorator_list if new else ())
        if old and new and any(each.endswith(".register") for each in decorators):
            was, now = (next(filter(None, names.hints(x.node)), "") for x in (old, new))
            if was != now:
                yield f"`{new.name}` is now registered for `{now}`, not `{was}`"


def _class_keywords(change: FileChange) -> Iterator[str]:
    """A base class or a metaclass makes of them what it likes."""
    was, now = (
        {x.name: list(map(ast.unparse, x.keywords)) for x in classes_in(each.tree)}
        for each in (change.old, change.new)
    )
    for name in sorted(was.keys() & now.keys()):
        if was[name] != now[name]:
            yield f"the keywords of the class `{name}` changed"


def classes_in(node: ast.AST) -> list[ast.ClassDef]:
    return [each for each in ast.walk(node) if isinstance(each, ast.ClassDef)]


def _missing_slots(change: FileChange) -> Iterator[str]:
    """The method that sets it may be one that no input can call."""
    for cls in classes_in(change.new.tree):
        slots = [x for x in cls.body if x in change.added and "__slots__" in names.bound(x)]
        texts = (x for each in slots for x in ast.walk(each) if isinstance(x, ast.Constant))
        allowed = {each.value for each in texts} | names.bound(*cls.body)
        if not slots or cls.bases or "__dict__" in allowed or names.used(*slots):
            continue
        methods = (each for each in cls.body if isinstance(each, names.Function))
        for node in (x for each in methods for x in ast.walk(each)):
            match node:
                case ast.Attribute(ast.Name("self"), name, ast.Store()) if name not in allowed:
                    yield f"`{cls.name}.__slots__` lacks `{name}`, which line {node.lineno} sets"
