"""Sorts a candidate's statements into the new function, what it needs, and what to drop."""

import ast
from dataclasses import dataclass

from coderefine.errors import InvalidCandidate
from coderefine.source import names
from coderefine.source.files import parse, split_lines, unix_newlines
from coderefine.source.names import Definition, Function, Import
from coderefine.source.target import Target, role_of

MAX_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class Candidate:
    lines: list[str]
    tree: ast.Module
    function: Function
    imports: list[Import]
    helpers: list[ast.stmt]  # new at module level: constants, functions, classes
    members: list[ast.stmt]  # new in the target's class


def read_candidate(target: Target, text: str) -> Candidate:
    lines, tree, body = _parse(text)
    body = _unwrapped(target, body)
    function, holders = _find(target, body)
    rest = [x for x in body if x not in (function, *holders) and not _is_demo(x)]
    if holders:
        members = _new_members(target, function, holders)
    else:
        bare = _bare_members(target, body, rest)
        rest = [x for x in rest if x not in bare]
        members = _fresh(bare, target.classes[-1].body) if bare else []
    _check_not_special(members)

    imports = [x for x in rest if isinstance(x, Import)]
    helpers = _fresh([x for x in rest if not isinstance(x, Import)], target.file.tree.body)
    helpers, members = _needed(target, function, helpers, members)
    return Candidate(lines, tree, function, imports, helpers, members)


def _new_members(target: Target, function: Function, holders: list[ast.ClassDef]) -> list[ast.stmt]:
    """Those of the innermost class, which alone may gain any."""
    members: list[ast.stmt] = []
    for depth, holder in enumerate(reversed(holders), 1):
        own = target.classes[-depth]
        fresh = _fresh([x for x in holder.body if x not in (function, *holders)], own.body)
        if depth == 1:
            members = fresh
        elif fresh:
            raise InvalidCandidate(f"It also changes the class `{own.name}`.")
    return members


def _bare_members(target: Target, body: list[ast.stmt], rest: list[ast.stmt]) -> list[ast.stmt]:
    """Beside a bare method, what is reached only through `self.` belongs to the class."""
    if not target.classes:
        return []
    through_self = names.attributes(*body) | names.bound(*target.classes[-1].body)
    through_self -= names.used(*body) | names.bound(*target.file.tree.body)
    return [x for x in rest if not isinstance(x, Import) and names.bound(x) & through_self]


def _check_not_special(members: list[ast.stmt]) -> None:
    for member in members:
        for name in names.bound(member):
            if name.startswith("__") and name.endswith("__"):
                raise InvalidCandidate(f"It adds `{name}`, which changes the whole class.")


def _parse(text: str) -> tuple[list[str], ast.Module, list[ast.stmt]]:
    if len(text) > MAX_CHARACTERS:
        raise InvalidCandidate(f"It is over the limit of {MAX_CHARACTERS:,} characters.")
    text = unix_newlines(text.removeprefix("\ufeff")).rstrip() + "\n"
    code = (x for x in split_lines(text) if x.strip() and not x.lstrip().startswith("#"))
    # Dedenting a method that was cut from its class would change its multi-line strings.
    indented = next(code, "").startswith((" ", "\t"))
    text = "if True:\n" * indented + text
    try:
        tree = parse(text)
    except SyntaxError as error:
        place = f" on line {error.lineno - indented}" if error.lineno else ""
        raise InvalidCandidate(f"It has a syntax error{place}: {error.msg}.") from None
    body = tree.body
    if indented and isinstance(body[0], ast.If):
        body = [*body[0].body, *body[1:]]
    return split_lines(text), tree, body


def _unwrapped(target: Target, body: list[ast.stmt]) -> list[ast.stmt]:
    """A nested function may come by itself, or inside an unchanged quotation of its holder."""
    if target.outer is None:
        return body
    try:
        body = _unwrapped(target.outer, body)
        holder, classes = _find(target.outer, body)
    except InvalidCandidate:
        return body
    wanted = next(iter(target.classes), target.node).name
    inner = [x for x in names.in_scope(holder.body) if getattr(x, "name", "") == wanted]
    others = [x for x in holder.body if not any(each in inner for each in ast.walk(x))]
    if _fresh(others, target.outer.node.body):
        raise InvalidCandidate(
            f"It also changes `{target.outer.name}`; make that the target, or leave it as it is."
        )
    return [*(x for x in body if x not in (holder, *classes)), *inner]


def _find(target: Target, body: list[ast.stmt]) -> tuple[Function, list[ast.ClassDef]]:
    """The new function, and the classes that the candidate wraps it in."""
    for skipped in range(len(target.classes) + 1):
        scope, holders = body, []
        for outer in target.classes[skipped:]:
            holders += [x for x in scope if isinstance(x, ast.ClassDef) and x.name == outer.name]
            scope = holders[-1].body if holders else []
        if len(holders) != len(target.classes) - skipped:
            continue
        found = [x for x in scope if isinstance(x, Function) and x.name == target.node.name]
        found = [x for x in found if role_of(x) == role_of(target.node)]
        # A reply may quote the original beside the new version.
        changed = [x for x in found if names.shape(x) != names.shape(target.node)]
        if found:
            return (changed or found)[-1], holders
    others = ", ".join(f"`{x.name}`" for x in body if isinstance(x, Definition))
    raise InvalidCandidate(
        f"It does not define `{target.name}`" + (f", only {others}." if others else ".")
    )


def _is_demo(node: ast.stmt) -> bool:
    if names.is_main_guard(node):
        return True
    if isinstance(node, Definition):
        return False
    return isinstance(node, ast.Assert) or bool(names.used(node) & {"print", "pprint"})


def _fresh(offered: list[ast.stmt], scope: list[ast.stmt]) -> list[ast.stmt]:
    """Those that `scope` lacks. Refuses any that would replace something in it."""
    if not offered:
        return []
    existing = list(names.in_scope(scope))
    taken = names.bound(*scope)
    fresh = []
    for node in offered:
        if names.is_filler(node) or any(_repeats(node, old) for old in existing):
            continue
        if clash := sorted(names.bound(node) & taken):
            if isinstance(node, Definition):
                raise InvalidCandidate(
                    f"It also changes `{clash[0]}`; only the target may change, "
                    "so give a new helper a new name."
                )
            raise InvalidCandidate(f"It rebinds the existing name `{clash[0]}`; use a new name.")
        fresh.append(node)
    return fresh


def _repeats(new: ast.stmt, old: ast.stmt) -> bool:
    """Whether `new` only quotes `old`, perhaps with bodies or members left out."""
    if type(new) is not type(old) or getattr(new, "name", "") != getattr(old, "name", ""):
        return False
    if isinstance(new, Function) and all(map(names.is_filler, new.body)):
        return True
    if isinstance(new, ast.ClassDef) and isinstance(old, ast.ClassDef):
        return all(names.is_filler(x) or any(_repeats(x, y) for y in old.body) for x in new.body)
    if isinstance(new, ast.Assign | ast.AnnAssign) and getattr(new.value, "value", 0) is ...:
        return names.bound(new) == names.bound(old)
    return names.shape(new) == names.shape(old)


def _needed(
    target: Target, function: Function, helpers: list[ast.stmt], members: list[ast.stmt]
) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """Leave out unused definitions, and examples that call the target."""
    own = target.name.partition(".")[0]
    kept: list[ast.stmt] = [function]

    def gather() -> None:
        while True:
            wanted, reached = names.used(*kept), names.attributes(*kept)
            reached |= names.used(function, *(x for x in members if x in kept))
            more = [x for x in helpers if names.affected(x) & wanted - {own}]
            more += [x for x in members if names.affected(x) & reached]
            more = [x for x in more if x not in kept]
            if not more:
                return
            kept.extend(more)

    gather()
    # Any other statement is there for its effect, and the judge must see that effect.
    examples = {own}
    for node in helpers:
        plain = isinstance(node, ast.Assign | ast.AnnAssign) and not names.altered(node)
        marks_target = isinstance(node, ast.Assign) and own in names.altered(node)
        if node in kept:
            continue
        if names.used(node) & examples and not marks_target:
            examples |= names.bound(node)
        elif not plain and not isinstance(node, Definition):
            kept.append(node)
    gather()

    helpers = [x for x in helpers if x in kept]
    if helpers:
        theirs = names.bound(*target.file.tree.body) - (set() if target.classes else {own})
        if clash := sorted(theirs & set().union(*map(names.altered, helpers))):
            raise InvalidCandidate(f"It changes `{clash[0]}` when the module is imported.")
    return helpers, [x for x in members if x in kept]
