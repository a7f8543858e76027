"""Where the project's root is, and which of its files hold code worth improving."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from coderefine.errors import CoderefineError

_ROOT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", ".git")
_FOREIGN = ("__pycache__", "node_modules", "site-packages", "htmlcov")
_TEST_FILES = ("test_*.py", "*_test.py", "tests.py", "conftest.py")
_SCAFFOLDING = ("setup.py", "noxfile.py", "build", "dist")


def find_root(paths: Sequence[str] = ()) -> Path:
    """The current folder, unless it is inside a package or the first path lies elsewhere."""
    here = Path.cwd().resolve()
    inside = here.name in ("src", "tests") or (here / "__init__.py").exists()
    root = _enclosing(here) if inside else here
    first = Path(paths[0].partition("::")[0]).expanduser().resolve() if paths else root
    if first.is_relative_to(root) or not os.path.exists(first):
        return root
    return _enclosing(first if first.is_dir() else first.parent)


def is_project(folder: Path) -> bool:
    """Whether it is marked as a project's root. A home folder is none, even if Git keeps it."""
    marked = any(os.path.exists(folder / mark) for mark in _ROOT_MARKS)
    return marked and not Path.home().resolve().is_relative_to(folder)


def _enclosing(start: Path) -> Path:
    folders = [start, *start.parents]
    for folder in folders:
        if folder != start and folder == Path.home():
            break
        if any(os.path.exists(folder / mark) for mark in _ROOT_MARKS):
            return folder
    return next((x for x in folders if not os.path.exists(x / "__init__.py")), start)


def relative(root: Path, path: str, base: Path | None = None, *, must_exist: bool = True) -> str:
    """A path that the user gave from `base`, as a posix path from the root."""
    full = Path(os.path.realpath((base or Path.cwd()) / os.path.expanduser(path)))
    if must_exist and not os.path.exists(full):
        raise CoderefineError(f"There is no {path}; {_suggest(root, path)}")
    if not full.is_relative_to(root):
        raise CoderefineError(f"{path} is outside the project at {root}; run from its own root.")
    return full.relative_to(root).as_posix()


def source_path(root: Path, path: str, base: Path | None = None) -> str:
    """As `relative`, for a Python file or a folder."""
    found = relative(root, path, base)
    if not (root / found).is_dir() and not (found.endswith(".py") and (root / found).is_file()):
        raise CoderefineError(f"{path} is not a Python module; name a .py file or a folder.")
    return found


def _suggest(root: Path, path: str) -> str:
    import difflib
    import itertools

    known = list(itertools.islice((x for x in walk(root) if x.endswith(".py")), 5000))
    for cut in (":", " "):
        file, _, name = path.partition(cut)
        if file in known and name:
            return f"write {file}::{name.strip()}."
    near = [x for x in known if Path(x).name == Path(path).name]
    near = near or difflib.get_close_matches(path, known, n=1)
    return f"did you mean {near[0]}?" if near else "give a path from the project's root."


def walk(root: Path, folder: str = ".") -> Iterator[str]:
    """Its files in a stable order, without hidden folders, environments and caches."""
    for parent, folders, files in os.walk(root / folder):
        folders[:] = sorted(x for x in folders if not is_foreign(parent, x))
        prefix = Path(parent).relative_to(root).as_posix()
        yield from (name if prefix == "." else f"{prefix}/{name}" for name in sorted(files))


def is_foreign(parent: str, name: str) -> bool:
    if name.startswith(".") or name in _FOREIGN or name.endswith(".egg-info"):
        return True
    return is_environment(f"{parent}/{name}")


def is_environment(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{mark}") for mark in ("pyvenv.cfg", "conda-meta"))


def is_source(path: str, exclude: Sequence[str] = ()) -> bool:
    """Whether it is a module of the project itself: no test, build output or excluded file."""
    *folders, name = parts = path.split("/")
    return (
        name.endswith(".py")
        and not any(fnmatchcase(name, pattern) for pattern in _TEST_FILES)
        and not {"tests", "test"} & set(folders)
        and parts[0] not in _SCAFFOLDING
        and not is_excluded(path, exclude)
    )


def is_excluded(name: str, patterns: Sequence[str]) -> bool:
    """`name` is a path or a target. A pattern may match it, a folder above it or its last part."""
    path, _, function = name.partition("::")
    parts = path.split("/")
    forms = [name, *parts, *("/".join(parts[:end]) for end in range(2, len(parts) + 1))]
    forms += [f"::{function}", f"{parts[-1]}::{function}"] if function else []
    return any(
        fnmatchcase(form, pattern.removeprefix("./").rstrip("/"))
        for pattern in patterns
        for form in forms
    )
