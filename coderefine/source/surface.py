"""What users of the project can call and see. It is always read from the original."""

import ast
from collections.abc import Callable
from functools import cache, lru_cache

from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.modules import Modules

_LITERAL = ast.Constant | ast.List | ast.Tuple | ast.Load
_MAX_REMOVES = 5  # modules through which a name is followed, as each passes it on


def is_private(name: str) -> bool:
    return name.startswith("_") and not (name.startswith("__") and name.endswith("__"))


@lru_cache(maxsize=256)
def listed(file: SourceFile) -> frozenset[str] | None:
    """Its `__all__`, or None if it has none that can be read."""
    if "__all__" not in file.text:
        return None
    functions = (x for x in ast.walk(file.tree) if isinstance(x, names.Function))
    if any("__all__" in names.affected(x) for y in functions for x in y.body):
        return None
    found: frozenset[str] | None = None
    for node in names.in_scope(file.tree.body):
        is_simple = isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr)
        if is_simple and "__all__" in names.affected(node):
            parts = _given(node)
            if not all(isinstance(x, _LITERAL) for x in parts):
                return None
            texts = {x.value for x in parts if isinstance(x, ast.Constant)}
            found = (found or frozenset()) | {each for each in texts if isinstance(each, str)}
    return found


def _given(statement: ast.stmt) -> list[ast.AST]:
    """Every node of what it assigns, or passes to a method such as `extend`."""
    value = getattr(statement, "value", None)
    given = (
        value.args if isinstance(statement, ast.Expr) and isinstance(value, ast.Call) else [value]
    )
    return [x for each in filter(None, given) for x in ast.walk(each)]


class Surface:
    def __init__(self, modules: Modules, is_hidden: Callable[[str], bool]) -> None:
        """`is_hidden` says of a path, or of PATH::NAME, whether the user has called it private."""
        self._modules, self.is_hidden = modules, is_hidden
        self._is_offered = cache(self._offers)

    def has(self, path: str, name: str) -> bool:
        """`name` is a name of that module, perhaps with members after it: "Cart.total"."""
        top, *members = name.split(".")
        if any(map(is_private, members)) or self._hides(path, name):
            return False
        return self._is_offered(path, top, 0)

    def has_module(self, path: str) -> bool:
        parts = path.removesuffix(".py").split("/")
        return not any(map(is_private, parts)) and not self.is_hidden(path)

    def _hides(self, path: str, name: str) -> bool:
        parts = name.split(".")
        prefixes = (".".join(parts[: end + 1]) for end in range(len(parts)))
        return any(self.is_hidden(f"{path}::{each}") for each in prefixes)

    def _offers(self, path: str, name: str, removes: int) -> bool:
        """Whether that module does, or a public one that takes the name from it."""
        if self._shows(self._modules.file(path), name):
            return True
        exported = listed(self._modules.file(path))
        by_star = not is_private(name) if exported is None else name in exported
        takers = self._modules.takers(path, name, by_star=by_star) if removes < _MAX_REMOVES else ()
        passing = ((x, y) for x, y in takers if passes_on(x, y) or is_only_imported(x, y))
        return any(self._is_offered(file.path, alias, removes + 1) for file, alias in passing)

    def _shows(self, file: SourceFile, name: str) -> bool:
        if is_private(name) or not self.has_module(file.path):
            return False
        exported = listed(file)
        if exported is not None:
            return name in exported
        if not is_only_imported(file, name) or file.path.endswith("__init__.py"):
            return True
        return any(True for _ in self._modules.takers(file.path, name))


def passes_on(file: SourceFile, name: str) -> bool:
    return file.path.endswith("__init__.py") or name in (listed(file) or ())


def is_only_imported(file: SourceFile, name: str) -> bool:
    binders = [
        node
        for node in names.in_scope(file.tree.body)
        if not hasattr(node, "body") or isinstance(node, names.Definition)
        if name in names.bound(node)
    ]
    return all(isinstance(node, names.Import) for node in binders)
