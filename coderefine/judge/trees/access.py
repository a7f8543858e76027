"""What the guest may read beside the scratch copy, and where it looks for the project's modules."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from coderefine.wire.messages import Module

_INSTALLATION = ("bin", "lib", "lib64", "share", "include", "ssl", "pyvenv.cfg", "Python")
_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg")


def readable(python: Path, root: Path) -> list[Path]:
    """The interpreter and its packages, found from files alone."""
    prefixes = {python.parent.parent, python.resolve().parent.parent}
    settings = python.parent.parent / "pyvenv.cfg"
    text = settings.read_text("utf-8", "replace") if settings.is_file() else ""
    if home := re.search(r"^home\s*=\s*(.+)$", text, re.MULTILINE):
        prefixes.add(Path(home[1].strip()).parent)
    # A prefix such as ~/.local holds much else, so only an installation's own folders count.
    prefixes = {each for each in prefixes if any(each.glob("lib*/py*"))}
    paths = [prefix / name for prefix in prefixes for name in _INSTALLATION]
    paths = [path for path in paths if path.parent.name != ".local" or path.name == "lib"]
    if not text:
        paths += user_base().glob("lib/python*/site-packages")
    for packages in python.parent.parent.glob("lib/python*/site-packages"):
        paths += (each for each in _editable(packages) if not _overlaps(each, root))
    return [path for path in paths if path.exists() and not root.is_relative_to(path)]


def user_base() -> Path:
    return Path(os.environ.get("PYTHONUSERBASE") or Path.home() / ".local")


def _overlaps(path: Path, root: Path) -> bool:
    return path.resolve().is_relative_to(root) or root.is_relative_to(path.resolve())


def _editable(packages: Path) -> Iterator[Path]:
    """Other projects that are installed in place, as in a monorepo."""
    for file in packages.glob("*.pth"):
        lines = file.read_text("utf-8", "replace").splitlines()
        yield from (Path(line) for line in lines if line.startswith("/"))
    for file in packages.glob("__editable__*finder.py"):
        mapping = re.search(r"^MAPPING.*$", file.read_text("utf-8", "replace"), re.MULTILINE)
        for path in re.findall(r"'(/[^']*)'", mapping[0] if mapping else ""):
            yield from (Path(path), Path(path + ".py"))


class Imports(NamedTuple):
    front: tuple[str, ...]  # folders to put before the interpreter's own
    back: str  # a loose folder goes last, lest its `types.py` hide Python's
    module: Module


def imports_for(copy: Path, path: str) -> Imports:
    file = PurePosixPath(path)
    top = file.parent
    while top.name and (copy / top / "__init__.py").exists():
        top = top.parent
    folders = [*file.parents[:-1], PurePosixPath("src"), PurePosixPath(".")]  # innermost first
    front = [each for each in dict.fromkeys(folders) if _is_source_root(copy, each)]
    roots = [*(root for root in front if file.is_relative_to(root)), top] if path else []
    names = [".".join(file.relative_to(root).with_suffix("").parts) for root in roots]
    names = [name.removesuffix(".__init__") for name in names]
    usable = (name for name in dict.fromkeys(names) if name.replace(".", "_").isidentifier())
    return Imports(tuple(map(str, front)), str(top), Module(path, tuple(usable)))


def _is_source_root(copy: Path, folder: PurePosixPath) -> bool:
    if not folder.name:
        return True
    if not (copy / folder).is_dir() or (copy / folder / "__init__.py").exists():
        return False
    marked = any((copy / folder / mark).exists() for mark in _PROJECT_MARKS)
    return marked or folder.name in ("src", "lib", "python")
