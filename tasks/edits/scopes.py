"""What an edit must know of a function's names."""

import ast
import re
from collections.abc import Iterator

from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.target import Target

LAZY = (ast.Lambda, ast.GeneratorExp)  # they read their variables later
PAUSES = (ast.Yield, ast.YieldFrom, ast.Await)
_ODD_SCOPING = (ast.Global, ast.Nonlocal, ast.NamedExpr, ast.Match, ast.ClassDef)
_READING_NAMES = {"locals", "vars", "dir", "eval", "exec", "globals"}
_READING_FRAMES = re.compile(r"_getframe|currentframe|f_back|stacklevel|inspect\.stack")


def holds(node: ast.AST, *kinds: type) -> bool:
    return any(isinstance(each, kinds) for each in ast.walk(node))


def is_plain(function: Target) -> bool:
    """Whether its variables are found by the usual rules alone, and nothing reads their names."""
    node = function.node
    top, *_ = *function.classes, node
    texts = (x for each in ast.walk(node) if isinstance(each, ast.JoinedStr) for x in each.values)
    return (
        top in function.file.tree.body
        and not holds(node, *_ODD_SCOPING)
        and not _READING_NAMES & {x.id for x in ast.walk(node) if isinstance(x, ast.Name)}
        and not _READING_FRAMES.search(function.code)
        # f"{total=}" prints the name.
        and not any(
            isinstance(x, ast.Constant) and str(x.value).rstrip()[-1:] == "=" for x in texts
        )
    )


def counts_frames(file: SourceFile) -> bool:
    """Whether one call more or fewer on the stack might show."""
    return bool(_READING_FRAMES.search(file.text))


def needs_its_class(node: ast.AST) -> bool:
    """Whether it would mean something else on the other side of a class's boundary."""
    words = {x.id for x in ast.walk(node) if isinstance(x, ast.Name)} | names.attributes(node)
    is_mangled = any(each.startswith("__") and not each.endswith("__") for each in words)
    return is_mangled or bool({"super", "__class__"} & names.used(node))


def parameters(function: names.Function) -> set[str]:
    return {each.arg for each in names.parameters(function)}


def variables(function: names.Function) -> set[str]:
    return parameters(function) | names.bound(*function.body) | caught(function)


def caught(function: names.Function) -> set[str]:
    return {x.name for x in ast.walk(function) if isinstance(x, ast.ExceptHandler) and x.name}


def binders(file: SourceFile, name: str) -> list[ast.stmt]:
    """The statements that give a global its value. A star import may give it to any."""
    found: list[ast.stmt] = [x for x in file.tree.body if names.bound(x) & {name, "*"}]
    return found + [x for x in ast.walk(file.tree) if isinstance(x, ast.Global) and name in x.names]


def statements(function: Target) -> Iterator[ast.stmt]:
    """Its own that have their lines to themselves."""
    lines = function.file.lines
    for node in names.in_scope(function.node.body):
        is_first = not lines[node.lineno - 1][: node.col_offset].strip()
        if is_first and ";" not in lines[names.last_line(node) - 1]:
            yield node


def fresh(stem: str, text: str) -> str:
    """A name that the text does not hold."""
    options = (f"{stem}{number or ''}" for number in range(len(text) + 1))
    return next(each for each in options if not re.search(rf"\b{each}\b", text))
