"""What the code itself says about interesting inputs."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from coderefine.source.target import Target

MAX_EACH = 60
_TYPES = {"int", "float", "str", "bytes", "list", "tuple", "set", "frozenset", "dict"}
_FOLDED = (ast.Pow, ast.Mult, ast.LShift, ast.Add, ast.Sub)


@dataclass
class Constants:
    ints: list[int] = field(default_factory=list)
    floats: list[float] = field(default_factory=list)
    strings: list[str] = field(default_factory=list)
    mentions_nan: bool = False
    # Types that are tested with isinstance, by parameter; under "", for any other value.
    tested: dict[str, set[str]] = field(default_factory=dict)

    @property
    def sizes(self) -> list[int]:
        return sorted(each for each in self.ints if 8 < each <= 2_000_000)


def constants_of(targets: Iterable[Target]) -> Constants:
    """From these versions of a target, and the helpers and constants that they name."""
    found = Constants()
    values: dict[tuple[type, object], None] = {}
    for target in targets:
        parameters = _parameters(target)
        for root in reach(target):
            prose = {id(each.value) for each in ast.walk(root) if isinstance(each, ast.Expr)}
            for node in ast.walk(root):
                value = _value(node)
                if value is not None and id(node) not in prose:
                    values[type(value), value] = None
                word = getattr(node, "attr", None) or getattr(node, "id", None) or value
                if isinstance(word, str) and re.fullmatch(r"(is|-)?(nan|inf|finite|na)", word):
                    found.mentions_nan = True
                if root is target.node:
                    _note_isinstance(node, parameters, found)
    found.ints = [v for _, v in values if type(v) is int][:MAX_EACH]
    found.floats = [v for _, v in values if type(v) is float][:MAX_EACH]
    found.strings = [v for _, v in values if type(v) is str and len(v) < 80][: 2 * MAX_EACH]
    return found


def _parameters(target: Target) -> dict[str, str]:
    """Each parameter by its own name, and by any that it is simply copied to."""
    found = {each.arg: each.arg for each in ast.walk(target.node.args) if isinstance(each, ast.arg)}
    for node in ast.walk(target.node):
        if isinstance(node, ast.Assign):
            sides = (getattr(each, "elts", [each]) for each in (node.targets[0], node.value))
            for copy, source in zip(*sides, strict=False):
                if isinstance(copy, ast.Name) and getattr(source, "id", "") in found:
                    found.setdefault(copy.id, found[source.id])
    return found


def reach(target: Target) -> list[ast.AST]:
    """The target, and the statements of its file that define what it uses."""
    definitions: dict[str, list[ast.AST]] = {}
    for node in (*target.file.tree.body, *(each for cls in target.classes for each in cls.body)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            definitions.setdefault(node.name, []).append(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for name in node.targets if isinstance(node, ast.Assign) else [node.target]:
                definitions.setdefault(getattr(name, "id", ""), []).append(node)
    roots: list[ast.AST] = [target.node]
    for root in roots:
        for each in ast.walk(root):
            word = getattr(each, "id", None) or getattr(each, "attr", None)
            if isinstance(word, str) and len(roots) < 40:
                roots += [found for found in definitions.pop(word, ()) if found is not target.node]
    return roots


def _value(node: ast.AST) -> object:
    if isinstance(node, ast.Constant):
        if isinstance(node.value, bytes):
            return node.value.decode("latin-1")
        too_long = isinstance(node.value, int) and node.value.bit_length() > 400
        return None if too_long or isinstance(node.value, bool) else node.value
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        inner = _value(node.operand)
        return -inner if isinstance(inner, int | float) else None
    if isinstance(node, ast.BinOp) and isinstance(node.op, _FOLDED):
        left, right = _value(node.left), _value(node.right)
        if type(left) is int and type(right) is int:
            with suppress(ValueError):
                return _folded(node.op, left, right)
    return None


def _folded(operator: ast.operator, left: int, right: int) -> int:
    if isinstance(operator, ast.Pow | ast.LShift):
        if not 0 <= right * max(left.bit_length(), 1) <= 400:
            raise ValueError
        return int(left**right) if isinstance(operator, ast.Pow) else left << right
    if isinstance(operator, ast.Mult):
        return left * right
    return left + right if isinstance(operator, ast.Add) else left - right


def _note_isinstance(node: ast.AST, parameters: dict[str, str], found: Constants) -> None:
    if (
        isinstance(node, ast.Call)
        and getattr(node.func, "id", "") == "isinstance"
        and len(node.args) == 2
    ):
        name = getattr(node.args[0], "id", "")
        types = {getattr(each, "id", "") for each in ast.walk(node.args[1])} & _TYPES
        found.tested.setdefault(parameters.get(name, ""), set()).update(types)
