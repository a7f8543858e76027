"""What the rest of a file says about the names that a function uses. Works on `ast`, for speed."""

import ast
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

Def = ast.FunctionDef | ast.AsyncFunctionDef

# Calls that change nothing that they are given, one-shot iterators aside.
PURE_FUNCTIONS = frozenset(
    re.findall(
        r"\S+",
        """abs all any bool chr dict divmod enumerate float format frozenset int isinstance len list
        max min ord pow range repr reversed round set sorted str sum tuple zip Counter mean median
        stdev pstdev statistics.mean statistics.median statistics.stdev statistics.pstdev math.sqrt
        math.log math.exp math.fsum math.prod re.compile""",
    )
)
PURE_METHODS = frozenset(
    re.findall(
        r"\S+",
        """casefold copy count endswith find format get index isalpha isdigit items join keys lower
        lstrip replace rstrip split splitlines startswith strip title upper values""",
    )
)
# Methods that change their receiver only.
MUTATORS = frozenset(
    re.findall(
        r"\S+",
        "add append appendleft clear discard extend insert pop popleft remove reverse setdefault "
        "sort update",
    )
)
AGGREGATES = frozenset({"sum", "min", "max", "sorted"})
_LONG_LITERAL = 16  # items; a shorter constant is searched as quickly as a set

_KINDS = {
    word: kind
    for kind, words in {
        "list": "list List Sequence MutableSequence sorted split splitlines readlines findall",
        "tuple": "tuple Tuple",
        "str": "str join lower upper strip format",
        "dict": "dict Dict Mapping MutableMapping defaultdict Counter OrderedDict",
        "set": "set Set frozenset FrozenSet AbstractSet keys",
        "number": "int float bool len",
        "other": "deque bytes bytearray range Iterable Iterator iter map filter zip",
    }.items()
    for word in words.split()
}
_LITERALS: dict[type, str] = {
    ast.List: "list",
    ast.ListComp: "list",
    ast.Tuple: "tuple",
    ast.JoinedStr: "str",
    ast.Dict: "dict",
    ast.DictComp: "dict",
    ast.Set: "set",
    ast.SetComp: "set",
    ast.GeneratorExp: "other",
    str: "str",
    int: "number",
    float: "number",
    bytes: "other",
}


@dataclass(frozen=True)
class Surroundings:
    kinds: dict[str, str]  # by path: "list", "tuple", "str", "dict", "set", "number" or "other"
    helpers: dict[str, Def]  # by the text that calls them: "parse", "self.total"

    def only_reads(self, callee: str) -> bool:
        """Whether this helper plainly has no effect but its result."""
        helper = self.helpers.get(callee)
        return helper is not None and only_reads(helper)

    def costly(self, callee: str) -> bool:
        """Whether this helper's time grows with its data."""
        return any(
            isinstance(node, ast.For | ast.While | ast.comprehension)
            or (isinstance(node, ast.Call) and called(node) in AGGREGATES)
            for node in ast.walk(self.helpers[callee])
        )


def of(tree: ast.Module, owner: ast.ClassDef | None) -> Surroundings:
    """For a function of the module, or a method of `owner`."""
    try:
        return _of_class(owner, _of_module(tree)) if owner else _of_module(tree)
    except RecursionError:  # a constant with hundreds of terms
        return Surroundings({}, {})


@lru_cache(maxsize=1)
def _of_module(tree: ast.Module) -> Surroundings:
    helpers: dict[str, Def] = {n.name: n for n in tree.body if isinstance(n, ast.FunctionDef)}
    return Surroundings(_declared((n for n in tree.body if not _short(n)), {}), helpers)


def _of_class(node: ast.ClassDef, outer: Surroundings) -> Surroundings:
    methods = {f"self.{n.name}": n for n in node.body if isinstance(n, ast.FunctionDef)}
    fields = _declared((n for n in node.body if not _short(n)), {})
    kinds = {f"self.{name}": kind for name, kind in fields.items()}
    if "self.__init__" in methods:
        inside = of_function(methods["self.__init__"], outer).kinds
        kinds |= {name: kind for name, kind in inside.items() if name.startswith("self.")}
    return Surroundings(outer.kinds | kinds, outer.helpers | methods)


def of_function(node: Def, outer: Surroundings) -> Surroundings:
    nodes = list(ast.walk(node))
    local = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    local |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    kinds = {name: kind for name, kind in outer.kinds.items() if name not in local}
    for call in nodes:
        match call:
            case ast.Call(func=ast.Attribute(value=value, attr="append" | "extend" | "sort")):
                kinds.setdefault(ast.unparse(value), "list")
    return Surroundings(kinds | _declared(nodes, kinds), outer.helpers)


def kind_of(node: ast.expr, kinds: Mapping[str, str]) -> str | None:
    match node:
        case ast.Name() | ast.Attribute():
            return kinds.get(ast.unparse(node))
        case ast.Constant(value=value):
            return _LITERALS.get(type(value))
        case ast.Call(func=ast.Attribute(value=value, attr="copy")):
            return kind_of(value, kinds)
        case ast.Call():
            return _KINDS.get(called(node))
        case ast.Subscript(value=value, slice=ast.Slice()):
            return kind_of(value, kinds)
        case ast.BinOp(left=left, right=right, op=ast.Add() | ast.Mult()):
            sides = [kind_of(left, kinds), kind_of(right, kinds)]
            return next((kind for kind in sides if kind and kind != "number"), None)
    return _LITERALS.get(type(node))


def called(call: ast.Call) -> str:
    """The last word of what is called: `append` for `self.rows.append(row)`."""
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


@lru_cache(maxsize=256)
def only_reads(helper: Def) -> bool:
    nodes = [node for statement in helper.body for node in ast.walk(statement)]
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    for node in nodes:
        match node:
            case ast.Global() | ast.Nonlocal() | ast.Yield() | ast.YieldFrom() | ast.Await():
                return False
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store()):
                if ast.unparse(node.value) not in own:
                    return False
            case ast.Call(func=ast.Attribute(value=value, attr=name)) if name in MUTATORS:
                if ast.unparse(value) not in own:
                    return False
            case ast.Call(func=func):
                name = called(node)
                known = name in PURE_METHODS or name == helper.name or name.endswith("Error")
                if not known and ast.unparse(func) not in PURE_FUNCTIONS:
                    return False
    return any(isinstance(node, ast.Return) and node.value for node in nodes)


def _declared(nodes: Iterable[ast.AST], known: dict[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for node in nodes:
        for name, kind in _declarations(node, known, found):
            if kind:
                found[name] = kind if found.get(name, kind) == kind else "other"
    return found


def _declarations(
    node: ast.AST, known: dict[str, str], found: dict[str, str]
) -> Iterator[tuple[str, str | None]]:
    match node:
        case ast.arg(arg=name, annotation=ast.expr() as hint):
            yield name, _hinted(hint)
        case ast.AnnAssign(target=target, annotation=hint):
            yield ast.unparse(target), _hinted(hint)
        case ast.Assign(targets=targets, value=value):
            for whole in targets:
                pairs = [(whole, value)]
                if isinstance(whole, ast.Tuple) and isinstance(value, ast.Tuple):
                    pairs = list(zip(whole.elts, value.elts, strict=False))
                for one, its in pairs:
                    if isinstance(one, ast.Name | ast.Attribute):
                        yield ast.unparse(one), kind_of(its, ChainMap(found, known))


def _hinted(hint: ast.expr) -> str | None:
    words = re.findall(r"\w+", ast.unparse(hint))
    wrappers = ("typing", "t", "collections", "abc", "Optional", "Final", "ClassVar", "None")
    word = next((word for word in words if word not in wrappers), "Any")
    return None if word == "Any" else _KINDS.get(word, "other")


def _short(node: ast.stmt) -> bool:
    value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
    return isinstance(value, ast.List | ast.Tuple) and 0 < len(value.elts) < _LONG_LITERAL
