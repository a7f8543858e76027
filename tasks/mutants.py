"""Small, seeded faults in a function, of the kinds that mutation testers make."""

import ast
import copy
from collections.abc import Callable, Iterator
from random import Random

_SWAPS: dict[type, type] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.FloorDiv,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
Edit = Callable[[], None]


def _edits(node: ast.AST) -> Iterator[Edit]:
    def setting(field: str, value: object) -> Edit:
        return lambda: setattr(node, field, value)

    if isinstance(node, ast.Compare) and type(node.ops[0]) in _SWAPS:
        yield setting("ops", [_SWAPS[type(node.ops[0])](), *node.ops[1:]])
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign) and type(node.op) in _SWAPS:
        yield setting("op", _SWAPS[type(node.op)]())
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        yield setting("value", not node.value if isinstance(node.value, bool) else node.value + 1)
    if isinstance(node, ast.If | ast.IfExp):
        yield setting("test", ast.BoolOp(ast.And(), [node.test, ast.Constant(False)]))


def mutants(code: str, seed: str) -> Iterator[tuple[str, str]]:
    """Each mutant's source and its changed line, in an order that the seed fixes."""
    tree = ast.parse(code)

    def edits_of(root: ast.Module) -> list[Edit]:
        body = getattr(root.body[0], "body", [])
        return [edit for each in body for node in ast.walk(each) for edit in _edits(node)]

    order = list(range(len(edits_of(tree))))
    Random(seed).shuffle(order)
    before = set(ast.unparse(tree).splitlines())
    for number in order:
        changed = copy.deepcopy(tree)
        edits_of(changed)[number]()
        text = ast.unparse(changed)
        yield text, next((line.strip() for line in text.splitlines() if line not in before), "")
