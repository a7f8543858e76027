"""A cheap look at a function with `ast`, so that libcst parses only those worth a rule's time.

A clue is the last word of a call (`count`), or one of the words in angle brackets below. It is
given again with `loop:` in front when it stands in a loop, and with `nested:` when in two.
"""

import ast
from collections.abc import Callable
from functools import cache

from coderefine.rules import surroundings
from coderefine.rules.surroundings import Def, Surroundings, called

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LOOPS = (ast.For, ast.While, ast.Lambda, *_COMPREHENSIONS)
_TELLING = (ast.Compare, ast.Assign, ast.AugAssign, ast.Delete)


def clues(function: Def, around: Surroundings) -> set[str]:
    kinds = cache(lambda: surroundings.of_function(function, around).kinds)
    found = set()
    stack: list[tuple[ast.AST, int]] = [(statement, 0) for statement in function.body]
    while stack:
        node, depth = stack.pop()
        words = ["<list>"] if isinstance(node, ast.ListComp) else []
        if isinstance(node, ast.Call):
            words = _of_call(node, function.name, around)
        elif depth and isinstance(node, _TELLING):
            words = _in_loop(node, lambda value: surroundings.kind_of(value, kinds()))
        for word in words:
            found.update([word, f"loop:{word}", f"nested:{word}"][: depth + 1])
        if isinstance(node, _LOOPS):
            depth += len(node.generators) if isinstance(node, _COMPREHENSIONS) else 1
        if not isinstance(node, ast.Name | ast.Constant):
            stack += [(child, depth) for child in ast.iter_child_nodes(node)]
    return found


def _of_call(call: ast.Call, own_name: str, around: Surroundings) -> list[str]:
    name = called(call)
    match call:
        case ast.Call(func=ast.Attribute(attr="pop" | "insert"), args=[ast.Constant(0), *_]):
            return ["<front>"]
        case ast.Call(func=ast.Name("sum"), args=[_, ast.List()]):
            return ["<flatten>"]
        case ast.Call(func=ast.Name("min" | "max"), args=[_, _, *_]):
            return []
        case ast.Call(func=ast.Attribute(value=ast.Name("self"))):
            callee = f"self.{name}"
        case _:
            callee = getattr(call.func, "id", "")
    if around.only_reads(callee):
        return [name, "<recursion>" if name == own_name else "<helper>"]
    return [name]


def _in_loop(node: ast.AST, kind: Callable[[ast.expr], str | None]) -> list[str]:
    match node:
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[container]):
            if isinstance(container, ast.Tuple | ast.List | ast.Constant):
                return []
            listed = isinstance(container, ast.Call) or kind(container) in ("list", "tuple")
            return ["<in>"] if listed else []
        case ast.Compare(ops=[ast.Eq() | ast.NotEq()], comparators=[other]):
            return [] if isinstance(other, ast.Constant) else ["<equal>"]
        case ast.Assign(value=ast.Constant(value=True | False)):
            return ["<flag>"]
        case ast.Assign(targets=[target], value=ast.Subscript(slice=ast.Slice(upper=None))):
            return ["<slice>"] if kind(target) == "list" else []
        case ast.Assign(targets=[target], value=ast.BinOp() | ast.Dict() | ast.List() as value):
            name = getattr(target, "id", None) or getattr(target, "attr", "")
            inner = (getattr(n, "id", None) or getattr(n, "attr", None) for n in ast.walk(value))
            grows = name in inner and {kind(target), kind(value)} - {None, "number", "other"}
            return ["<grow>"] if grows else []
        case ast.AugAssign(target=ast.Attribute() as target, op=ast.Add()):
            return ["<grow>"] if kind(target) == "str" else []
        case ast.Assign(value=ast.Call(func=ast.Attribute(value=ast.Name(id="np" | "pd")))):
            return ["<array>"]
        case ast.Delete(targets=[ast.Subscript(slice=ast.Constant(0))]):
            return ["<front>"]
    return []
