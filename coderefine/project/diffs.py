"""Applies a unified diff in memory, with Git doing the work in a scratch folder."""

import glob
import os
import tempfile
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.project.git import git, rev_parse
from coderefine.source import files

Contents = dict[str, bytes | None]


def applied(root: Path, diff: bytes) -> tuple[Contents, Contents]:
    """Each file that the diff names, before and after it."""
    if not diff.strip():
        return {}, {}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        git(scratch, "init", "-q", is_scratch=True)

        def apply(*flags: str) -> bytes:
            try:
                return git(
                    scratch,
                    "-c",
                    "core.autocrlf=false",
                    "apply",
                    "--whitespace=nowarn",
                    *flags,
                    stdin=diff,
                    is_scratch=True,
                )
            except CoderefineError as error:
                cause = str(error).removeprefix("`git -c` failed: ").rstrip(".")
                raise CoderefineError(
                    f"The diff does not apply to the working tree ({cause})."
                ) from None

        # Reversed, a renamed file is listed by its old name.
        rows = (apply("--numstat", "-z") + apply("--numstat", "-z", "-R")).split(b"\0")[:-1]
        named = sorted({os.fsdecode(row.split(b"\t", 2)[-1]) for row in rows})
        prefix = _prefix(root, named)
        named = [path for path in named if path.startswith(prefix)]
        before = {path: _read(root, path.removeprefix(prefix)) for path in named}
        for path, data in before.items():
            if data is not None:
                (scratch / path).parent.mkdir(parents=True, exist_ok=True)
                (scratch / path).write_bytes(data)
        apply(f"--include={glob.escape(prefix)}*")
        old = {path.removeprefix(prefix): data for path, data in before.items()}
        return old, {path.removeprefix(prefix): _read(scratch, path) for path in named}


def _prefix(root: Path, named: list[str]) -> str:
    """`git diff` names files from the repository's top, which may lie above the project."""
    try:
        prefix = rev_parse(root, "--show-prefix")
    except CoderefineError:
        return ""
    # The project may hold a package of its own folder's name, so the files that exist decide.
    inside = [path for path in named if path.startswith(prefix)]
    from_top = sum((root / path.removeprefix(prefix)).exists() for path in inside)
    from_root = sum((root / path).exists() for path in inside)
    return prefix if from_top > from_root or (from_top == from_root and inside == named) else ""


def _read(root: Path, path: str) -> bytes | None:
    file = root / path
    if (
        file.is_symlink()
        or not file.resolve().is_relative_to(root.resolve())
        or ".." in file.relative_to(root).parts
    ):
        raise CoderefineError(
            f"The diff changes {path}, which is a link or is outside the project."
        )
    return files.read(root, path).data if file.is_file() else None
