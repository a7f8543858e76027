"""Performance patches that maintainers shipped, laid out from the releases on either side."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from coderefine import CoderefineError
from coderefine.report.patch import patch
from tasks.case import environment
from tasks.graft import grafted
from tasks.releases import unpacked

LIST = Path(__file__).with_name("fresh.toml")
WORKLOAD = "workload.py"

# The package is not installed, so a script beside `src` would not find it.
_FIND_SRC = """\
import os
import sys

sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "src"))

"""


@dataclass(frozen=True)
class Shipped:
    """An entry of the list, whose opening comment explains the fields."""

    package: str
    old: str
    new: str
    take: list[str]
    tests: list[str]
    needs: list[str]
    label: str
    why: str
    workload: str
    witness: str = ""
    remove: Sequence[str] = ()

    @property
    def name(self) -> str:
        return f"{self.package}-{self.new}"


@dataclass(frozen=True)
class Laid:
    """The old release with the workload at its root, and the patch beside it."""

    shipped: Shipped
    root: Path
    python: str
    diff: Path
    files: dict[str, bytes]  # as the patch leaves them


def load() -> list[Shipped]:
    return [Shipped(**entry) for entry in tomllib.loads(LIST.read_text("utf-8"))["patch"]]


def script(source: str, root: Path) -> bytes:
    return ((_FIND_SRC if (root / "src").is_dir() else "") + source).encode()


def _taken(take: list[str], old: Path, new: Path) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for each in take:
        path, _, name = each.partition("::")
        # A release may have moved its package into `src`.
        later = (new / path if (new / path).exists() else new / "src" / path).read_bytes()
        so_far = files.get(path) or (old / path).read_bytes()
        files[path] = grafted(so_far, later, name) if name else later
    return files


def laid_out(shipped: Shipped, data: Path | None) -> Laid:
    if data is None:
        raise CoderefineError("Name a folder to download the packages into.")
    home = data.resolve() / "fresh" / shipped.name
    if not (home / "old" / "tree").exists():
        environment(home / "env", *shipped.needs)
    old = unpacked(shipped.package, shipped.old, home / "old")
    new = unpacked(shipped.package, shipped.new, home / "new")
    files, diff = _taken(shipped.take, old, new), home / "patch.diff"
    diff.write_bytes(patch({path: (old / path).read_bytes() for path in files}, files))
    for path in shipped.remove:
        (old / path).unlink(missing_ok=True)
    (old / WORKLOAD).write_bytes(script(shipped.workload, old))
    return Laid(shipped, old, str(home / "env" / "bin" / "python"), diff, files)
