"""Works out the steps that turn the imported original into another version, in place.

Both versions then run in forks of one process, on the very same objects, with no second import.
"""

from __future__ import annotations

import ast
import base64
import copy
import importlib.util
import marshal
import os
from collections.abc import Iterator
from types import CodeType
from typing import Any

from . import loader, probes, wire
from .loader import DEFS

REOPEN = "__coderefine_reopen__"
_IMPORTS = (ast.Import, ast.ImportFrom)


def plan(request: wire.Request, send: wire.Send) -> None:
    """Steps for `files` (path to new text); with none, for the original itself."""
    target = loader.setup["path"]
    marker = probes.Marker()
    steps: list[Any] = []
    rebound: set[str] = set()
    rewritten: set[str] = set()
    files = dict(request["files"])
    files[target] = files.pop(target, None)  # last, since it may use what the others change
    for path, text in files.items():
        if not os.path.exists(loader.in_copy(path)):
            steps.insert(0, ("module", path, text))
            continue
        old = importlib.util.decode_source(loader.source(path))
        try:
            change = _Change(path, old, old if text is None else text, marker)
            change.rebound, change.rewritten = rebound, rewritten
            steps += change.steps(request["line"] if path == target else 0)
        except SyntaxError as error:
            send({"syntax": f"{error.msg} (line {error.lineno})"})
            return
    send({"plan": base64.b64encode(marshal.dumps(steps)).decode(), "probes": marker.table})


def first_line(node: Any) -> int:
    return int(min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))))


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def bound_names(node: ast.AST) -> list[str]:
    if isinstance(node, (*DEFS, ast.ClassDef)):
        return [node.name]
    if isinstance(node, _IMPORTS):
        return [(each.asname or each.name).partition(".")[0] for each in node.names]
    if isinstance(node, ast.Name):
        return [node.id] if isinstance(node.ctx, ast.Store) else []
    if isinstance(node, (ast.comprehension, ast.Lambda)):
        return []
    return [name for child in ast.iter_child_nodes(node) for name in bound_names(child)]


def _header(node: Any) -> list[str]:
    """What is fixed when a def or class runs, and so cannot be changed by swapping code."""
    if isinstance(node, ast.ClassDef):
        parts = [*node.bases, *node.keywords]
    else:
        parts = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    return [ast.dump(part) for part in (*node.decorator_list, *parts)]


def _uses_class_cell(node: ast.AST) -> bool:
    return any(getattr(each, "id", "") in ("super", "__class__") for each in ast.walk(node))


class _Change:
    def __init__(self, path: str, old: str, new: str, marker: probes.Marker) -> None:
        self.path, self.marker = path, marker
        self.old_tree = ast.parse(old)
        self.new_tree = self.old_tree if new == old else ast.parse(new)
        self.old_lines, self.new_lines = old.split("\n"), new.split("\n")
        # Compiled with each step, since imports change the code that is generated for it.
        self.imports = [node for node in self.new_tree.body if isinstance(node, _IMPORTS)]
        self.rebound: set[str] = set()  # names that a step binds anew
        self.rewritten: set[str] = set()  # helpers whose code a step swaps

    def steps(self, target_line: int) -> list[Any]:
        return list(self._block(self.old_tree.body, self.new_tree.body, [], target_line))

    def _text(self, lines: list[str], node: Any) -> str:
        return "\n".join(lines[first_line(node) - 1 : node.end_lineno])

    def _block(
        self, old: list[Any], new: list[Any], owners: list[str], target_line: int
    ) -> Iterator[Any]:
        unchanged = {self._text(self.old_lines, node) for node in old}
        for node in new:
            holds_target = node.lineno <= target_line <= node.end_lineno
            same = self._text(self.new_lines, node) in unchanged
            if same and not holds_target and not self._is_derived(node):
                continue
            twin = _twin(node, old, new)
            if isinstance(node, DEFS) and twin and not self._is_derived(node):
                self.rewritten.update(() if holds_target else [node.name])
                yield self._swap(node, twin, owners)
            elif isinstance(node, ast.ClassDef) and twin and _same_fields(node, twin):
                yield from self._block(twin.body, node.body, [*owners, node.name], target_line)
            elif holds_target and not isinstance(node, (*DEFS, ast.ClassDef)):
                # A def under `if` or `try`: only the branch that holds it matters.
                before = [each for outer in old for each in _unnested(outer)]
                yield from self._block(before, list(_unnested(node)), owners, target_line)
            elif not _is_noise(node):
                yield self._execute(node, owners)

    def _is_derived(self, node: Any) -> bool:
        """Whether it was computed from a name that an earlier step binds anew."""
        if not self.rebound and not self.rewritten:
            return False
        parts: list[Any]
        if isinstance(node, DEFS):
            parts = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        else:
            parts = [node] if isinstance(node, (ast.Assign, ast.AnnAssign)) else []
        nodes = [each for part in parts for each in ast.walk(part)]
        read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        called = {getattr(each.func, "id", "") for each in nodes if isinstance(each, ast.Call)}
        return bool(read & self.rebound or called & self.rewritten)

    def _compiled(self, node: Any, owners: list[str], prelude: list[Any]) -> list[CodeType]:
        """The statement as it is, and with probes."""
        made = []
        for each in (node, self.marker.marked(copy.deepcopy(node), self.path)):
            for owner in reversed(owners):
                shell: Any = ast.parse(f"class {owner}(metaclass={REOPEN}): pass").body[0]
                shell.body = [each]
                each = shell
            tree = ast.fix_missing_locations(ast.Module([*prelude, each], []))
            made.append(compile(tree, loader.in_copy(self.path), "exec", dont_inherit=True))
        return made

    def _swap(self, node: Any, twin: Any, owners: list[str]) -> Any:
        line = first_line(node)
        codes = [
            next(c for c in codes_in(code) if c.co_name == node.name and c.co_firstlineno == line)
            for code in self._compiled(node, owners, self.imports)
        ]
        return ("swap", self.path, [*owners, node.name], first_line(twin), codes)

    def _execute(self, node: Any, owners: list[str]) -> Any:
        future = [each for each in self.imports if getattr(each, "module", "") == "__future__"]
        bound = [] if owners else bound_names(node)
        # An import that only gains a name changes none of the others.
        before = [
            n for n in self.old_tree.body if not all(isinstance(x, _IMPORTS) for x in (n, node))
        ]
        old = {name for each in before for name in bound_names(each)}
        kind = "free import" if _imports_standard_library(node) else "run"
        self.rebound.update(old.intersection(bound))
        return (kind, self.path, owners, bound, self._compiled(node, owners, future))


def _twin(node: Any, old: list[Any], new: list[Any]) -> Any:
    """The old def or class that this one continues, if its code alone can be swapped."""
    if not isinstance(node, (*DEFS, ast.ClassDef)):
        return None

    def namesakes(block: list[Any]) -> list[Any]:
        return [each for each in block if type(each) is type(node) and each.name == node.name]

    before, after = namesakes(old), namesakes(new)
    if len(before) != len(after):
        return None
    twin = before[after.index(node)]
    if _header(twin) != _header(node):
        return None
    is_class = isinstance(node, ast.ClassDef)
    return twin if is_class or _uses_class_cell(twin) == _uses_class_cell(node) else None


def _same_fields(node: ast.ClassDef, twin: ast.ClassDef) -> bool:
    """Fields of dataclasses and enums take effect only when the class is made."""

    def fields(each: ast.ClassDef) -> set[str]:
        kinds = (ast.Assign, ast.AnnAssign)
        return {ast.dump(member) for member in each.body if isinstance(member, kinds)}

    plain = not node.decorator_list and not node.bases
    return fields(twin) <= fields(node) if plain else fields(twin) == fields(node)


def _unnested(node: Any) -> Iterator[Any]:
    if isinstance(node, (*DEFS, ast.ClassDef)):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _unnested(child)


def _imports_standard_library(node: Any) -> bool:
    if not isinstance(node, _IMPORTS) or vars(node).get("level"):
        return False
    name = getattr(node, "module", None) or node.names[0].name
    spec = importlib.util.find_spec(name.partition(".")[0])
    return spec is not None and "-packages" not in (spec.origin or "")


def _is_noise(node: Any) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return getattr(node, "module", "") == "__future__"
