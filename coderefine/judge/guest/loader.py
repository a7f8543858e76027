"""Makes imports find the scratch copy, and finds the target once it is imported."""

from __future__ import annotations

import ast
import functools
import importlib
import importlib.machinery
import os
import re
import sys
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any, Union

Def = Union[ast.FunctionDef, ast.AsyncFunctionDef]
DEFS = (ast.FunctionDef, ast.AsyncFunctionDef)
ENTERED = "__coderefine_entered__"

# From the host: root, copy, scratch, front, back, and the target's path, name, line and modules.
setup: dict[str, Any] = {}
module: Any = None  # the target's, once known


def in_copy(path: str) -> str:
    return os.path.join(setup["copy"], path)


@functools.cache
def in_project(filename: str) -> bool:
    return filename.startswith(setup["copy"] + os.sep)


def source(path: str) -> bytes:
    with open(in_copy(path), "rb") as file:
        return file.read()


def _redirected(path: str) -> str:
    """An editable install names the user's tree; the same place in the copy is meant."""
    root = setup["root"]
    if (path + os.sep).startswith(root + os.sep):
        moved: str = setup["copy"] + path[len(root) :]
        if os.path.exists(moved):
            return moved
    return path


def enter_copy() -> None:
    os.chdir(setup["copy"])
    front = [os.path.normpath(in_copy(path)) for path in setup["front"]]
    back = [os.path.normpath(in_copy(path)) for path in setup["back"]]
    moved = [_redirected(path) for path in sys.path]
    sys.path[:] = [*front, *moved, *back]
    os.environ["PYTHONPATH"] = os.pathsep.join([*front, *filter(in_project, moved)])
    for name, finder in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(finder, "MAPPING"):
            finder.MAPPING.update({key: _redirected(path) for key, path in finder.MAPPING.items()})
    # pytest's own imports (packaging, pluggy) must not hide a project of the same name.
    ours = {name for folder in front for name in _importable(folder)}
    ours -= set(getattr(sys, "stdlib_module_names", ()))
    hidden = [name for name in sys.modules if name.partition(".")[0] in ours]
    if hidden:
        hidden += [name for name in sys.modules if name.partition(".")[0] in ("pytest", "_pytest")]
    for name in hidden:
        sys.modules.pop(name, None)
    importlib.invalidate_caches()


def _importable(folder: str) -> Iterator[str]:
    for name in os.listdir(folder):
        if name.endswith(".py") and name != "__main__.py":
            yield name[:-3]
        elif os.path.exists(os.path.join(folder, name, "__init__.py")):
            yield name


def find_def(tree: ast.AST, line: int) -> Def:
    return next(node for node in ast.walk(tree) if isinstance(node, DEFS) and node.lineno == line)


def body_start(node: Def) -> int:
    return 0 if ast.get_docstring(node) is None else 1


def announcing(line: int) -> CodeType:
    """The target's file, compiled so that the function on that line says when it is entered."""
    tree = ast.parse(source(setup["path"]), in_copy(setup["path"]))
    function = find_def(tree, line)
    call = ast.Expr(ast.Call(ast.Name(ENTERED, ast.Load()), [], []))
    function.body.insert(body_start(function), ast.copy_location(call, function.body[0]))
    ast.fix_missing_locations(call)
    return compile(tree, in_copy(setup["path"]), "exec", dont_inherit=True)


def hook_imports(line: int) -> None:
    """Serve the announcing code to whoever imports that file, by any name, past any bytecode."""
    loader: Any = importlib.machinery.SourceFileLoader
    get_code = loader.get_code
    wanted = os.path.realpath(in_copy(setup["path"]))

    def hooked(self: Any, name: str) -> Any:
        path = self.path
        if path.endswith(os.path.basename(wanted)) and os.path.realpath(path) == wanted:
            return announcing(line)
        return get_code(self, name)

    loader.get_code = hooked


def set_up_django() -> None:
    """A Django project's modules import only once its settings are loaded."""
    if "DJANGO_SETTINGS_MODULE" not in os.environ and os.path.exists(in_copy("manage.py")):
        named = re.search(rb"DJANGO_SETTINGS_MODULE['\"],\s*['\"]([\w.]+)", source("manage.py"))
        if named:
            os.environ["DJANGO_SETTINGS_MODULE"] = named[1].decode()
    if "DJANGO_SETTINGS_MODULE" in os.environ:
        importlib.import_module("django").setup()


def import_target(names: list[str]) -> ModuleType:
    """Import by the first name that leads to the target's own file."""
    wanted = os.path.realpath(in_copy(setup["path"]))
    errors: list[BaseException] = []
    for name in names:
        try:
            try:
                found = importlib.import_module(name)
            except Exception as error:
                if not type(error).__module__.startswith("django"):
                    raise
                set_up_django()
                found = importlib.import_module(name)
        except (Exception, SystemExit) as error:
            errors.append(error)
        else:
            if os.path.realpath(getattr(found, "__file__", None) or "") == wanted:
                return found
    if errors:
        raise errors[0]
    # A script called `my-tool.py`, or one named like a module of the standard library.
    found = sys.modules["_coderefine_script"] = ModuleType("_coderefine_script")
    found.__file__ = wanted
    exec(importlib.machinery.SourceFileLoader("_", wanted).get_code("_") or "", vars(found))
    return found


def project_modules() -> list[ModuleType]:
    found = [each for each in list(sys.modules.values()) if is_project_module(each)]
    return found if module is None or module in found else [module, *found]


def is_project_module(value: Any) -> bool:
    return type(value) is ModuleType and in_project(vars(value).get("__file__") or "")


def is_test_module(value: Any) -> bool:
    name = os.path.basename(getattr(value, "__file__", None) or "")
    looks_so = name.startswith("test") or name.endswith("_test.py") or name == "conftest.py"
    return looks_so and value is not module and is_project_module(value)


def is_project_class(cls: type) -> bool:
    return is_project_module(sys.modules.get(cls.__module__))
