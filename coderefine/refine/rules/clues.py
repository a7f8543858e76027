"""A cheap look at a function with `ast`, so that libcst parses only those worth a rule's time.

A clue is the last word of a call (`count`), or one of the words below. It is given again with
`loop:` in front when it stands in a loop, and with `nested:` when in two.
"""

import ast

from coderefine.refine.rules.surroundings import Def, Surroundings, called

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LOOPS = (ast.For, ast.While, ast.Lambda, *_COMPREHENSIONS)
_TELLING = (ast.Call, ast.Compare, ast.Assign, ast.AugAssign, ast.Delete)


def clues(function: Def, around: Surroundings) -> set[str]:
    found = set()
    stack: list[tuple[ast.AST, int]] = [(statement, 0) for statement in function.body]
    while stack:
        node, depth = stack.pop()
        for word in _words(node, function.name, around) if isinstance(node, _TELLING) else ():
            found.update([word, f"loop:{word}", f"nested:{word}"][: depth + 1])
        if isinstance(node, ast.ListComp):
            found.add("<list>")
        if isinstance(node, _LOOPS):
            depth += len(node.generators) if isinstance(node, _COMPREHENSIONS) else 1
        stack.extend((child, depth) for child in ast.iter_child_nodes(node))
    return found


def _words(node: ast.AST, own_name: str, around: Surroundings) -> list[str]:
    match node:
        case ast.Call(func=func):
            name = called(node)
            on_self = getattr(getattr(func, "value", None), "id", None) == "self"
            callee = f"self.{name}" if on_self else getattr(func, "id", "")
            if not around.only_reads(callee):
                return [name]
            return [name, "<recursion>" if name == own_name else "<helper>"]
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[container]):
            return [] if isinstance(container, ast.Tuple | ast.Constant | ast.Set) else ["<in>"]
        case ast.Compare(ops=[ast.Eq() | ast.NotEq()]):
            return ["<equal>"]
        case ast.Assign(value=ast.Constant(value=True | False)):
            return ["<flag>"]
        case ast.Assign(value=ast.Subscript(slice=ast.Slice())):
            return ["<slice>"]
        case ast.Assign(targets=[target], value=ast.BinOp() | ast.Dict() | ast.List() as value):
            name = getattr(target, "id", None) or getattr(target, "attr", "")
            inner = (getattr(n, "id", None) or getattr(n, "attr", None) for n in ast.walk(value))
            return ["<grow>"] if name in inner else []
        case ast.AugAssign(target=ast.Attribute(attr=name), op=ast.Add()):
            return ["<grow>"] if around.kinds.get(f"self.{name}") == "str" else []
        case ast.Assign(value=ast.Call(func=ast.Attribute(value=ast.Name(id="np" | "pd")))):
            return ["<array>"]
        case ast.Delete():
            return ["<del>"]
    return []
