"""Where `--emit-tests` writes, and the checks that it replaces nothing of the user's."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.project import outputs
from coderefine.project.write import write

BY_PROJECT = "."  # the flag with no value: beside the project's tests


def check_place(place: str) -> None:
    if place.endswith(".py"):
        outputs.check_replaceable(outputs.TESTS, Path(place))
    elif "::" in place or Path(place).is_file():
        raise CoderefineError(f"--emit-tests takes a .py file or a folder, not {place}.")


def check_pinning(root: Path, place: str | None, targets: Collection[str]) -> None:
    """The files are named after the targets, so call this as soon as those are chosen."""
    if not place:
        return
    for target in targets:
        path = _file(root, place, target, several=len(targets) > 1)
        outputs.check_replaceable(outputs.TESTS, path)


def check_reproducer(root: Path, place: str | None) -> None:
    """Inside the project its name depends on the verdict, and avoids the files beside its test."""
    if place and place != BY_PROJECT and not Path(place).resolve().is_relative_to(root):
        from coderefine.judge.explain.files import TEST

        outputs.check_replaceable(outputs.TESTS, _file(root, place, f"{TEST}.py", several=False))


def write_tests(root: Path, place: str, tests: Mapping[str, str]) -> Iterator[Path]:
    """Yields each file as it is written. A long run gives the user time to take its name."""
    for target, text in tests.items():
        path = _file(root, place, target, several=len(tests) > 1)
        outputs.check_replaceable(outputs.TESTS, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path, text.encode())
        yield path


def _file(root: Path, place: str, target: str, *, several: bool) -> Path:
    path, _, name = target.rpartition("::")
    if not path:  # a reproducer, which names its own file
        if place.endswith(".py"):
            return Path(place)
        if place == BY_PROJECT:
            return Path(os.path.relpath(root / name))
        return Path(place, Path(name).name)
    words = re.sub(r"\W+", "_", f"{path.removeprefix('src/').removesuffix('.py')}_{name}").lower()
    if place.endswith(".py"):
        return Path(f"{place.removesuffix('.py')}_{words}.py" if several else place)
    if place == BY_PROJECT:
        place = os.path.relpath(root / "tests" if (root / "tests").is_dir() else root)
    return Path(place, f"test_pinned_{words}.py")
