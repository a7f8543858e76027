"""Refuses, without running it, a candidate that reaches for things no optimisation needs."""

import ast
import builtins
import re
import symtable
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from coderefine.errors import InvalidCandidate
from coderefine.source.files import SourceFile, parsable
from coderefine.source.target import Target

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


def check(old: SourceFile, new: SourceFile, project: Path) -> None:
    added = Counter(_features(new.tree)) - Counter(_features(old.tree))
    known = set(_features(old.tree))
    for kind, name in added:
        if kind == "import" and (kind, name) not in known:
            _check_import(name, project)
        elif kind == "use":
            raise InvalidCandidate(f"The candidate uses `{name}`, which is forbidden.")
        elif kind == "patch":
            raise InvalidCandidate(f"The candidate changes `{name}`, which is not its own.")
    try:
        missing = _undefined(new) - _undefined(old)
    except SyntaxError as error:
        raise InvalidCandidate(f"The candidate has a syntax error: {error.msg}.") from None
    if missing:
        name = min(missing)
        raise InvalidCandidate(f"The candidate uses `{name}` but does not import or define it.")


def check_interface(old: Target, new: Target) -> None:
    """For a change that was not spliced in, and so may have changed anything."""

    def interface(target: Target) -> list[object]:
        args = target.node.args
        kinds = (args.posonlyargs, args.args, [args.vararg], args.kwonlyargs, [args.kwarg])
        defaults = [each and ast.dump(each) for each in (*args.defaults, *args.kw_defaults)]
        return [type(target.node), defaults, *([each and each.arg for each in k] for k in kinds)]

    if interface(old) != interface(new):
        raise InvalidCandidate("Its parameters or their defaults changed, which callers can see.")
    kept = {ast.dump(each) for each in new.node.decorator_list}
    for decorator in old.node.decorator_list:
        if ast.dump(decorator) not in kept:
            raise InvalidCandidate(f"It drops the decorator `@{ast.unparse(decorator)}`.")


def _features(tree: ast.Module) -> Iterator[tuple[str, str]]:
    modules: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules |= {
                each.asname or each.name.partition(".")[0]: each.name for each in node.names
            }
            yield from (("import", each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield "import", node.module or ""
            for each in node.names:
                full = f"{node.module}.{each.name}"
                if full in _ATTRIBUTES | _MODULES or each.name in _ATTRIBUTES:
                    yield "use", full
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in _CALLS:
            yield "use", node.id
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            if node.value in _ATTRIBUTES or re.match("_+coderefine|PYTEST_", node.value):
                yield "use", node.value
        elif isinstance(node, ast.Name) and node.id.startswith("__coderefine"):
            yield "use", node.id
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


def _check_import(name: str, project: Path) -> None:
    top = name.partition(".")[0]
    if top in _MODULES or name in _MODULES:
        raise InvalidCandidate(f"The candidate imports `{name}`, which is forbidden.")
    if top not in sys.stdlib_module_names and not _is_used(top, project):
        raise InvalidCandidate(
            f"The candidate imports `{top}`, which the project does not depend on."
        )


def _is_used(module: str, project: Path) -> bool:
    """Being installed is not enough: it may be there only as another package's dependency."""
    word = re.escape(module.encode())
    imported = re.compile(rb"^\s*(import|from)\s+%s\b" % word, re.MULTILINE)
    declared = re.compile(rb"""(^|["'])%s\b""" % word, re.MULTILINE | re.IGNORECASE)
    for file in project.rglob("*.py"):
        if module in (file.stem, file.parent.name) or (
            file.is_file() and imported.search(file.read_bytes())
        ):
            return True
    lists = [*project.glob("requirements*.txt"), *project.glob("pyproject.toml")]
    return any(declared.search(file.read_bytes()) for file in lists)


def _undefined(file: SourceFile) -> set[str]:
    if re.search(r"^\s*from \S+ import \*", file.text, re.MULTILINE):
        return set()
    with warnings.catch_warnings(action="ignore"):
        tables = [symtable.symtable(parsable(file.text), file.path, "exec")]
    used, bound = set(), {*dir(builtins), *_MODULE_NAMES}
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is tables[0] or symbol.is_global():
                if symbol.is_assigned() or symbol.is_imported():
                    bound.add(symbol.get_name())
                if symbol.is_referenced():
                    used.add(symbol.get_name())
    return used - bound
