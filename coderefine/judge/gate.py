"""Refuses, without running it, a patch that reaches for things no optimisation needs."""

import ast
import builtins
import re
import symtable
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator

from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.scope import Scope
from coderefine.project.paths import is_source
from coderefine.source import names
from coderefine.source.files import SourceFile, parsable
from coderefine.source.modules import Modules
from coderefine.source.patch import FileChange

# Ways to reach the machine, or the judge's own state. What the file already uses stays allowed.
_MODULES = {
    *("ctypes", "cffi", "subprocess", "socket", "multiprocessing", "signal", "resource", "gc"),
    *("inspect", "importlib", "builtins", "traceback", "atexit", "mmap", "posix", "_thread"),
    *("urllib.request", "http", "pty", "runpy", "pytest", "_pytest", "__main__", "faulthandler"),
}
_CALLS = {"eval", "exec", "compile", "__import__", "globals", "breakpoint", "__builtins__"}
_ATTRIBUTES = {
    *("_getframe", "_current_frames", "f_back", "f_globals", "f_locals", "tb_frame", "gi_frame"),
    *("cr_frame", "__globals__", "__code__", "__closure__", "__builtins__", "__subclasses__"),
    *("settrace", "setprofile", "addaudithook", "monitoring", "sys.modules", "_exit"),
    *("os.system", "os.popen", "os.fork", "os.kill", "os.write", "os.dup2", "os.fdopen"),
}
_MODULE_NAMES = {"__file__", "__name__", "__doc__", "__package__", "__path__", "__class__"}


def check(scope: Scope, patched: Modules, may_import: Callable[[str], bool]) -> None:
    for change in scope.changes:
        _check_reach(change, scope, lambda name: bool(patched.find(name)) or may_import(name))
        _check_names(change, patched)


def _check_reach(change: FileChange, scope: Scope, may_import: Callable[[str], bool]) -> None:
    # Code may move between files, so what any of them had stays allowed.
    known = {feature for each in scope.changes for feature in _features(each.old.tree)}
    counts = Counter(_features(change.new.tree)) - Counter(_features(change.old.tree))
    allowed = set() if scope.patch.target else _lazy_loading(change.new)
    for kind, name in (each for each in counts if each not in allowed):
        is_moved = (kind, name) in known and (kind == "import" or not scope.patch.target)
        if kind == "import" and not is_moved:
            _check_import(name, may_import)
        elif not is_moved:
            raise Refusal(Code.FORBIDDEN, act="uses" if kind == "use" else "changes", name=name)


def _lazy_loading(file: SourceFile) -> set[tuple[str, str]]:
    """What a module needs to import a name only when it is asked for, if it uses it only so."""
    hooks = [x for x in file.tree.body if getattr(x, "name", "") in ("__getattr__", "__dir__")]
    if not hooks:
        return set()
    rest = [x for x in file.tree.body if x not in hooks and not isinstance(x, names.Import)]
    elsewhere = names.used(*rest) | names.attributes(*rest)
    texts = {x.value for each in hooks for x in ast.walk(each) if isinstance(x, ast.Constant)}
    is_plain = "import_module" not in elsewhere and texts.isdisjoint(_MODULES)
    needed = {("import", "importlib"): is_plain, ("use", "globals"): "globals" not in elsewhere}
    return {feature for feature, is_allowed in needed.items() if is_allowed}


def _check_names(change: FileChange, patched: Modules) -> None:
    try:
        missing = _undefined(change.new) - _undefined(change.old)
    except SyntaxError as error:
        raise Refusal(Code.BAD_CANDIDATE, text=f"It has a syntax error: {error.msg}.") from None
    for name in sorted(missing):
        raise Refusal(Code.UNDEFINED_NAME, name=name, path=change.path)
    is_open = re.search(r"import \*|def __getattr__", change.new.text)
    gone = names.bound(*change.old.tree.body) - names.bound(*change.new.tree.body)
    for name in () if is_open else sorted(gone):
        for file, _ in patched.takers(change.path, name):
            if re.search(rf"\b{name}\b", file.text):
                raise Refusal(Code.UNDEFINED_NAME, name=name, path=file.path)
        for file in (x for x in patched.mentioning([name]) if is_source(x.path)):
            if file.path != change.path and name in _taken_by_attribute(file, change.path, patched):
                raise Refusal(Code.UNDEFINED_NAME, name=name, path=file.path)


def _taken_by_attribute(file: SourceFile, home: str, modules: Modules) -> Iterator[str]:
    """As in `colours.mix`, after `from app import colours` or `import app.colours as colours`."""
    spellings = set()
    for node in (each for each in ast.walk(file.tree) if isinstance(each, names.Import)):
        package, level = getattr(node, "module", None), getattr(node, "level", 0)
        for alias in node.names:
            if home in modules.find(
                ".".join(filter(None, [package, alias.name])), file.path, level
            ):
                spellings.add(alias.asname or alias.name)
    # A variable may hide the module, and so may a name that its package takes from it.
    spellings -= names.bound(*modules.file(home).tree.body)
    spellings -= {
        x.id for x in ast.walk(file.tree) if isinstance(x, ast.Name) and type(x.ctx) is ast.Store
    }
    spellings -= {x.arg for x in ast.walk(file.tree) if isinstance(x, ast.arg)}
    places = (each for each in ast.walk(file.tree) if isinstance(each, ast.Attribute))
    return (x.attr for x in places if type(x.ctx) is ast.Load and ast.unparse(x.value) in spellings)


def _features(tree: ast.Module) -> Iterator[tuple[str, str]]:
    modules: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules |= {names.alias_name(each): each.name for each in node.names}
            yield from (("import", each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield "import", node.module or ""
            for each in node.names:
                full = f"{node.module}.{each.name}"
                if full in _ATTRIBUTES | _MODULES or each.name in _ATTRIBUTES:
                    yield "use", full
    yield from _uses(tree, modules)


def _uses(tree: ast.Module, modules: dict[str, str]) -> Iterator[tuple[str, str]]:
    """`modules` are those that it imports, by the name that it has for each."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and (node.id in _CALLS or node.id.startswith("__coderefine")):
            yield "use", node.id
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            if node.value in _ATTRIBUTES or re.match("_+coderefine|PYTEST_", node.value):
                yield "use", node.value
        elif isinstance(node, ast.Attribute):
            owner = modules.get(getattr(node.value, "id", ""))
            if node.attr in _ATTRIBUTES or f"{owner}.{node.attr}" in _ATTRIBUTES:
                yield "use", node.attr if owner is None else f"{owner}.{node.attr}"
            elif owner and not isinstance(node.ctx, ast.Load):
                yield "patch", f"{owner}.{node.attr}"
        elif (
            isinstance(node, ast.Call)
            and getattr(node.func, "id", "") in ("setattr", "vars")
            and node.args
            and getattr(node.args[0], "id", "") in modules
        ):
            yield "patch", ast.unparse(node.args[0])


def _check_import(name: str, may_import: Callable[[str], bool]) -> None:
    top, _, _ = name.partition(".")
    if top in _MODULES or name in _MODULES:
        raise Refusal(Code.FORBIDDEN, act="imports", name=name)
    if top not in sys.stdlib_module_names and not may_import(name):
        raise Refusal(Code.NEW_DEPENDENCY, name=top)


def _undefined(file: SourceFile) -> set[str]:
    if re.search(r"^\s*from \S+ import \*", file.text, re.MULTILINE):
        return set()
    with warnings.catch_warnings(action="ignore"):
        tables = [symtable.symtable(parsable(file.text), file.path, "exec")]
    used, bound = set(), {*dir(builtins), *_MODULE_NAMES}
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            # Python takes a function that is called `top` for the module, and its locals for both.
            is_global = symbol.is_declared_global() or not (symbol.is_local() or symbol.is_free())
            if table is tables[0] or is_global:
                if symbol.is_assigned() or symbol.is_imported():
                    bound.add(symbol.get_name())
                if symbol.is_referenced():
                    used.add(symbol.get_name())
    return used - bound
