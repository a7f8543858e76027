"""What the code itself says about interesting inputs."""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain

from coderefine.judge.inputs import formats
from coderefine.source.target import Target

MAX_EACH, MAX_LENGTH, MAX_PATTERNS = 60, 80, 6
_SUBCLASSED = ("str", "int", "float")
_TYPES = {"int", "float", "str", "bytes", "list", "tuple", "set", "frozenset", "dict"}
# That a callback may raise of its own accord.
_FAULTS = {"KeyError", "IndexError", "LookupError", "ValueError", "OSError", "ZeroDivisionError"}
_FAULTS |= {"ArithmeticError", "EOFError", "NotImplementedError", "RuntimeError", "IOError"}
_FAULTS |= {x.__name__ for x in (*OSError.__subclasses__(), *ConnectionError.__subclasses__())}
_FAULTS &= vars(builtins).keys()
_LOCAL_TIME = ("fromtimestamp", "timestamp", "astimezone", "localtime", "mktime", "now", "today")
_LOG_LEVEL = ("isEnabledFor", "getEffectiveLevel")
_COMMON = ("-1", "0", "1", "2", "''")  # are tried whatever the code says
_FOLDED = (ast.Pow, ast.Mult, ast.LShift, ast.Add, ast.Sub)


@dataclass
class Constants:
    ints: list[int] = field(default_factory=list)
    floats: list[float] = field(default_factory=list)
    strings: list[str] = field(default_factory=list)
    mentions_nan: bool = False
    mentions_closeness: bool = False
    mentions_local_time: bool = False
    mentions_log_level: bool = False
    attributes: set[str] = field(default_factory=set)  # that the code reads; only these vary
    old_attributes: set[str] = field(default_factory=set)  # that the original reads
    commands: set[str] = field(default_factory=set)  # methods that are called for their effect
    libraries: set[str] = field(default_factory=set)  # imported, and with a format of their own
    patterns: list[str] = field(default_factory=list)  # regular expressions
    texts: list[str] = field(default_factory=list)  # worth trying whole: their matches, and leads
    caught: list[str] = field(default_factory=list)  # built-in errors that the code handles
    converted: set[str] = field(default_factory=set)  # types whose conversion or test changed
    # Types that are tested with isinstance, by parameter; under "", for any other value.
    tested: dict[str, set[str]] = field(default_factory=dict)

    @property
    def sizes(self) -> list[int]:
        return sorted(each for each in self.ints if 8 < each <= 2_000_000)

    def features(self, fields: Iterable[str]) -> Iterator[str]:
        """A text for each thing that may lead to other inputs, whose objects have such `fields`."""
        for name, value in vars(replace(self, attributes=self.attributes & {*fields})).items():
            if isinstance(value, dict):
                value = [(key, each) for key in value for each in value[key]]
            items = [value] * value if isinstance(value, bool) else value
            yield from (f"{name} {x}" for x in map(repr, items) if x not in _COMMON)


def constants_of(targets: Iterable[Target], loose: Iterable[ast.AST] = ()) -> Constants:
    """From these functions, the helpers and constants that they name, and `loose` statements."""
    found, roots = Constants(), list(loose)
    for target in targets:
        roots += reach(target)
        found.libraries.update(_libraries(target.file.tree))
        parameters = _parameters(target)
        for node in ast.walk(target.node):
            _note_isinstance(node, parameters, found)
    nodes = [node for root in roots for node in ast.walk(root)]
    prose = {id(each.value) for each in nodes if isinstance(each, ast.Expr)}
    values = [_value(node) for node in nodes if id(node) not in prose]
    found.ints = list(dict.fromkeys(x for x in values if type(x) is int))[:MAX_EACH]
    found.floats = list(dict.fromkeys(x for x in values if type(x) is float))[:MAX_EACH]
    strings = dict.fromkeys(x for x in values if type(x) is str and len(x) < MAX_LENGTH)
    found.strings = list(strings)[: 2 * MAX_EACH]
    found.attributes = {each.attr for each in nodes if isinstance(each, ast.Attribute)}
    found.mentions_local_time = not found.attributes.isdisjoint(_LOCAL_TIME)
    found.mentions_log_level = not found.attributes.isdisjoint(_LOG_LEVEL)
    words = {*strings, *found.attributes, *(x.id for x in nodes if isinstance(x, ast.Name))}
    found.mentions_nan = any(re.fullmatch(r"(is|-)?(nan|inf|finite|na)", word) for word in words)
    found.mentions_closeness = not words.isdisjoint(("isclose", "allclose"))
    found.patterns = list(dict.fromkeys(_patterns(nodes)))[:MAX_PATTERNS]
    handled = (x.type for x in nodes if isinstance(x, ast.ExceptHandler) and x.type)
    found.caught = sorted(_FAULTS.intersection(map(ast.unparse, chain(*map(_listed, handled)))))
    return found


@lru_cache(100)
def _libraries(module: ast.Module) -> frozenset[str]:
    nodes = [each for each in ast.walk(module) if isinstance(each, ast.Import | ast.ImportFrom)]
    named = (getattr(node, "module", None) or each.name for node in nodes for each in node.names)
    return frozenset(each.partition(".")[0] for each in named) & formats.LIBRARIES


def _patterns(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in (each for each in nodes if isinstance(each, ast.Call)):
        if re.match(r"(re|regex)\.|Regex$", ast.unparse(node.func)):
            yield from (x for x in map(_value, node.args[:1]) if isinstance(x, str))


def changed_conversions(old: Iterable[Target], new: Iterable[Target]) -> set[str]:
    """The built-in types that one version converts to, or tests for exactly, and not the other."""

    def uses(targets: Iterable[Target]) -> Iterator[tuple[str, str]]:
        for target in targets:
            nodes = list(ast.walk(target.node))
            for call in (each for each in nodes if isinstance(each, ast.Call)):
                if [type(each) for each in call.args] == [ast.Name]:
                    yield "converts", getattr(call.func, "id", "")
            # A type that is compared with, or listed, can only be part of an exact test.
            for node in (each for each in nodes if isinstance(each, ast.Compare)):
                sides = (x for side in (node.left, *node.comparators) for x in _listed(side))
                yield from (("tests", getattr(each, "id", "")) for each in sides)

    return {name for _, name in set(uses(old)) ^ set(uses(new)) if name in _SUBCLASSED}


def _listed(node: ast.expr) -> list[ast.expr]:
    return list(getattr(node, "elts", [node]))


def _parameters(target: Target) -> dict[str, str]:
    """Each parameter by its own name, and by any that it is simply copied to."""
    found = {each.arg: each.arg for each in ast.walk(target.node.args) if isinstance(each, ast.arg)}
    for node in ast.walk(target.node):
        if isinstance(node, ast.Assign):
            sides = (getattr(each, "elts", [each]) for each in (*node.targets[:1], node.value))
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
        subject, classes = node.args
        name = getattr(subject, "id", "")
        types = {getattr(each, "id", "") for each in ast.walk(classes)} & _TYPES
        found.tested.setdefault(parameters.get(name, ""), set()).update(types)
