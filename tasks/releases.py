"""Real packages from PyPI, each beside an environment in which its tests run."""

import subprocess
import sys
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from coderefine import CoderefineError
from tasks.case import environment

T = TypeVar("T")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    folder: str  # or its one module
    tests: str
    needs: tuple[str, ...] = ()
    settings: str = ""  # Django's


PACKAGES = {
    each.name: each
    for each in (
        Package("toolz", "1.0.0", "toolz", "toolz/tests"),
        Package("sqlparse", "0.5.3", "sqlparse", "tests"),
        Package("tabulate", "0.9.0", "tabulate", "test", ("wcwidth",)),
        Package("transforms3d", "0.4.2", "transforms3d", "transforms3d/tests", ("numpy", "scipy")),
        Package(
            "django-filter",
            "25.1",
            "django_filters",
            "tests",
            ("django<5.3", "djangorestframework", "pytest-django", "pytz"),
            "tests.settings",
        ),
        Package("boltons", "24.1.0", "boltons", "tests", ("pytest<9",)),
        Package("parse", "1.20.2", "parse.py", "tests"),
        Package("pathspec", "0.12.1", "pathspec", "tests"),
        Package("pyasn1", "0.6.1", "pyasn1", "tests"),
        Package("voluptuous", "0.15.2", "voluptuous", "voluptuous/tests/tests.py"),
    )
}
# Those whose tests start at once, as they must when each of many patches is tried on them.
QUICK = tuple(each for each in PACKAGES.values() if not each.settings)


@dataclass(frozen=True)
class Release:
    """A package's source distribution, unpacked."""

    package: Package
    home: Path  # for all that is kept about it
    root: Path

    @property
    def python(self) -> str:
        return str(self.home / "env" / "bin" / "python")

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes()


def unpacked(name: str, version: str, home: Path) -> Path:
    """The root of that release's source distribution, which is downloaded once."""
    if not (home / "tree").exists():
        pip = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check"]
        release = [f"{name}=={version}", "--no-binary", name]
        subprocess.run([*pip, "download", "--no-deps", "-d", home, *release], check=True)
        with tarfile.open(next(home.glob("*.tar.gz"))) as archive:
            archive.extractall(home / "tree", filter="data")
    return next((home / "tree").iterdir())


def fetched(package: Package, data: Path | None) -> Release:
    if data is None:
        raise CoderefineError("Name a folder to download the packages into.")
    home = data.resolve() / "packages" / package.name
    if not (home / "tree").exists():
        environment(home / "env", *package.needs)
    root = unpacked(package.name, package.version, home)
    if package.settings:
        (root / "pytest.ini").write_text(f"[pytest]\nDJANGO_SETTINGS_MODULE = {package.settings}\n")
    return Release(package, home, root)


def in_turn(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """One from each package in turn, so that the first so many are a fair sample."""
    return (each for turn in zip_longest(*groups) for each in turn if each is not None)
