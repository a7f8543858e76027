"""Makes imports find the scratch copy, and tells the project's code from everything else."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.machinery
import os
import re
import shutil
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from ..wire.messages import Module, Setup

STEP = "<step>"  # the file name of a step's code

setup = Setup("", "", "", (), ())
modules: dict[str, ModuleType] = {}  # those that were asked for, by path
# The project's modules, by how many were loaded and the last: some effects ask after each step.
_own: dict[tuple[int, int], dict[str, ModuleType]] = {}


def in_copy(path: str) -> str:
    return os.path.normpath(os.path.join(setup.copy, path))


def relative(filename: str) -> str:
    return os.path.relpath(filename, setup.copy)


@functools.cache
def in_project(filename: str) -> bool:
    return bool(setup.copy) and filename.startswith(setup.copy + os.sep)


@functools.cache
def is_test_file(filename: str) -> bool:
    *folders, name = relative(filename).split(os.sep)
    named = name.startswith("test_") or name.endswith("_test.py")
    named = named or name in ("conftest.py", "tests.py") or bool({"tests", "test"} & set(folders))
    return named and in_project(filename) and relative(filename) not in setup.changed


def file_of(module: Any) -> str:
    return (vars(module).get("__file__") or "") if type(module) is ModuleType else ""


def path_of(module: Any) -> str:
    return relative(file_of(module))


def file_of_class(cls: type) -> str:
    return file_of(sys.modules.get(cls.__module__))


def is_test_class(cls: type) -> bool:
    file = file_of_class(cls)
    return bool(file) and is_test_file(file)


def is_project_module(value: Any) -> bool:
    return in_project(file_of(value))


def is_project_class(cls: type) -> bool:
    return in_project(file_of_class(cls))


def source_modules() -> list[ModuleType]:
    """The project's own that are loaded, without its tests."""
    loaded = len(sys.modules), id(next(reversed(sys.modules.values())))
    if loaded not in _own or any(sys.modules.get(x) is not y for x, y in _own[loaded].items()):
        _own.clear()
        _own[loaded] = {
            x: each for x, each in sys.modules.copy().items() if is_project_module(each)
        }
    found = {file_of(each): each for each in _own[loaded].values()}
    found.update({file_of(each): each for each in modules.values()})
    return [found[file] for file in sorted(found) if not is_test_file(file)]


def _redirected(path: str) -> str:
    """An editable install names the user's tree; the same place in the copy is meant."""
    if (path + os.sep).startswith(setup.root + os.sep):
        moved = setup.copy + path[len(setup.root) :]
        if os.path.exists(moved):
            return moved
    return path


def enter() -> None:
    os.chdir(setup.copy)
    front, back = ([in_copy(path) for path in each] for each in (setup.front, setup.back))
    moved = [_redirected(path) for path in sys.path]
    sys.path[:] = [*front, *moved, *back]
    os.environ["PYTHONPATH"] = os.pathsep.join([*front, *filter(in_project, moved)])
    for name, finder in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(finder, "MAPPING"):
            finder.MAPPING.update({key: _redirected(path) for key, path in finder.MAPPING.items()})
    _forget_namesakes(front)
    importlib.invalidate_caches()


def _forget_namesakes(folders: list[str]) -> None:
    """pytest's own imports (packaging, pluggy) must not hide a project of the same name."""
    ours = {name for folder in folders for name in _importable(folder)}
    ours -= set(getattr(sys, "stdlib_module_names", ()))
    if any(_package(name) in ours for name in sys.modules):
        for name in [x for x in sys.modules if _package(x) in {*ours, "pytest", "_pytest"}]:
            del sys.modules[name]


def _package(name: str) -> str:
    package, _, _ = name.partition(".")
    return package


def package_of(cls: type) -> str:
    return _package(str(cls.__module__))


def ancestry(cls: type) -> list[tuple[str, str]]:
    """Each class by its package and name, so that no library need be imported to know its own."""
    return [(package_of(each), each.__name__) for each in cls.__mro__]


def _importable(folder: str) -> Iterator[str]:
    for name in os.listdir(folder):
        if name.endswith(".py") and name != "__main__.py":
            yield name.removesuffix(".py")
        elif os.path.exists(os.path.join(folder, name, "__init__.py")):
            yield name


def empty_temporary_folder() -> str:
    """The same place in both trees, with nothing that an earlier run left."""
    shutil.rmtree(os.path.join(setup.scratch, "tmp", "input"), ignore_errors=True)
    return use_temporary_folder("input")


def use_temporary_folder(name: str) -> str:
    folder = os.path.join(setup.scratch, "tmp", name)
    os.makedirs(folder, exist_ok=True)
    os.environ["TMPDIR"] = folder
    if "tempfile" in sys.modules:
        vars(sys.modules["tempfile"])["tempdir"] = folder
    return folder


def set_up_django() -> None:
    """A Django project's modules import only once its settings are loaded."""
    if "DJANGO_SETTINGS_MODULE" not in os.environ:
        pattern = r"DJANGO_SETTINGS_MODULE['\"]?\s*[,=]\s*['\"]?([\w.]+)"
        for name in ("manage.py", "pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"):
            with contextlib.suppress(OSError), open(in_copy(name), errors="replace") as file:
                for settings in re.findall(pattern, file.read()):
                    os.environ.setdefault("DJANGO_SETTINGS_MODULE", settings)
    if "DJANGO_SETTINGS_MODULE" in os.environ:
        importlib.import_module("django").setup()


def _imported(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except Exception as error:
        if package_of(type(error)) != "django":
            raise
    set_up_django()
    return importlib.import_module(name)


def load(module: Module) -> ModuleType:
    """Import by the first name that leads to the module's own file."""
    wanted = os.path.realpath(in_copy(module.path))
    if not os.path.exists(wanted):  # a package has taken its place
        wanted = os.path.join(wanted.removesuffix(".py"), "__init__.py")
    errors: list[BaseException] = []
    for name in module.names:
        try:
            found = _imported(name)
        except (Exception, SystemExit) as error:
            errors.append(error)
        else:
            if os.path.realpath(file_of(found)) == wanted:
                return modules.setdefault(module.path, found)
    if errors:
        raise errors[0]
    # A script called `my-tool.py`, or one named like a module of the standard library.
    name = "_script_" + re.sub(r"\W", "_", module.path)
    found = modules[module.path] = sys.modules[name] = ModuleType(name)
    found.__file__ = wanted
    exec(importlib.machinery.SourceFileLoader(name, wanted).get_code(name) or "", vars(found))
    return found
