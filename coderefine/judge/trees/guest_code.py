"""Puts the guest's code where the project's interpreter will find it, with bytecode, since
compiling it would take longer than all the rest of its start."""

import functools
import os
import py_compile
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path

PACKAGE = "_coderefine_guest"  # a name that no project's module has
_HOME = Path(__file__).resolve().parents[2]
FOLDERS = [_HOME / "guest", _HOME / "wire"]
_UNCHECKED = (1).to_bytes(4, "little")  # the flags of such bytecode; see PEP 552


def may_link(python: Path) -> bool:
    """Another version needs a copy, in which it can keep bytecode of its own."""
    return python.resolve() == Path(sys.executable).resolve() and not sys.pycache_prefix


def place(folder: Path, *, is_linked: bool) -> None:
    """Writes what is missing there, or was tampered with."""
    package = folder / PACKAGE
    contents = {"__init__.py": b""} if is_linked else _contents()
    wanted = {f"{package}/{name}": data for name, data in contents.items()}
    links = {f"{package}/{each.name}": str(each) for each in FOLDERS if is_linked}
    for file in list(_files_in(str(folder))) if folder.exists() else ():
        is_ours = file.is_file(follow_symlinks=False) and file.path in wanted
        if is_ours and Path(file).read_bytes() == wanted[file.path]:
            del wanted[file.path]
        elif file.is_symlink() and os.readlink(file) == links.get(file.path):
            del links[file.path]  # a guest may be importing through it
        else:
            os.unlink(file)
    for parent in set(map(os.path.dirname, wanted)):
        os.makedirs(parent, exist_ok=True)
    for path, data in wanted.items():
        with open(path, "wb") as stream:
            stream.write(data)
    _compiled()  # a guest cannot write bytecode through a link
    for path, target in links.items():
        shutil.rmtree(path, ignore_errors=True)
        os.symlink(target, path)


@functools.cache
def _compiled() -> dict[str, str]:
    """The path of each source's bytecode, which is made if it can be."""
    files = (x for each in FOLDERS for x in _files_in(str(each)) if x.name.endswith(".py"))
    found = {}
    for source in list(files):
        found[source.path] = cached = cache_from_source(source.path)
        if not os.path.exists(cached) or os.stat(cached).st_mtime < source.stat().st_mtime:
            with suppress(OSError):
                py_compile.compile(source.path, doraise=True)
    return found


@functools.cache
def _contents() -> dict[str, bytes]:
    found = {"__init__.py": b""}
    for source, cached in _compiled().items():
        name = Path(source).relative_to(_HOME)
        found[name.as_posix()] = Path(source).read_bytes()
        with suppress(OSError):
            # Marked as not to be checked against its source, whose time stamp is new.
            data = Path(cached).read_bytes()
            found[f"{name.parent}/__pycache__/{Path(cached).name}"] = (
                data[:4] + _UNCHECKED + data[8:]
            )
    return found


def _files_in(folder: str) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            yield from _files_in(entry.path) if entry.is_dir(follow_symlinks=False) else [entry]
