"""The Python API: what the commands do, without the printing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.jobs.verify import read_candidate_file, verify_candidate
from coderefine.progress import Progress, silent
from coderefine.project import write
from coderefine.project.config import load_options
from coderefine.project.paths import find_root, relative
from coderefine.report.result import Result
from coderefine.sandbox import SandboxError
from coderefine.source.files import read_argument

__all__ = ["Result", "optimize", "verify", "verify_patch"]

StrPath = str | os.PathLike[str]


def optimize(
    *targets: StrPath,
    root: StrPath | None = None,
    apply: bool = False,
    progress: Progress = silent,
    **options: object,
) -> list[Result]:
    """Make functions faster. Each target is `PATH::NAME`, a file or a folder.

    Paths start from `root`, by default the current folder. `options` are the settings of the
    command, such as `model="none"`. Raises CoderefineError for a mistake that the caller can fix.
    """
    from coderefine.jobs.project import optimize_project

    names = [os.fspath(target) for target in targets]
    if not names and not options.get("workload"):
        raise CoderefineError("Name a function, a file or a folder to optimise.")
    names = names or ["."]
    project, base = _places(root, names)
    settings = load_options(project, options, progress)
    with _sandbox_errors_as_ours():
        outcome = optimize_project(project, names, settings, progress, base=base)
    if failure := outcome.model_failure():
        raise CoderefineError(failure)
    if apply:
        write.apply(project, outcome.before, outcome.after)
    return outcome.results


def verify(
    target: str,
    candidate: StrPath,
    *,
    root: StrPath | None = None,
    apply: bool = False,
    progress: Progress = silent,
    **options: object,
) -> Result:
    """Judge a replacement for `PATH::NAME`. The candidate is its code, or a `.py` file's path.

    The other arguments are those of `optimize`.
    """
    project, base = _places(root, [target])
    if not isinstance(candidate, str) or (candidate.endswith(".py") and "\n" not in candidate):
        candidate = read_candidate_file(str(base / candidate))
    settings = load_options(project, options, progress)
    with _sandbox_errors_as_ours():
        outcome = verify_candidate(project, target, candidate, settings, progress, base=base)
    if apply:
        write.apply(project, outcome.before, outcome.after)
    return outcome.results[0]


def verify_patch(
    *paths: StrPath,
    base: str | None = None,
    diff: StrPath | bytes | None = None,
    root: StrPath | None = None,
    progress: Progress = silent,
    **options: object,
) -> Result | None:
    """Judge the working tree against the commit `base` (by default HEAD), or else a unified
    `diff`, given as its text or its file's path. `paths` narrow the patch. A `model` or
    `model_command` that is given here adds scenarios.

    Returns the result for the whole, or None if nothing that runs has changed.
    """
    from coderefine.jobs.base import Proposal, names_model, verify_change

    if base is not None and diff is not None:
        raise CoderefineError("Give `base` or `diff`, not both.")
    names = [os.fspath(path) for path in paths]
    project, start = _places(root, names)
    if isinstance(diff, str) and "\n" in diff:
        diff = diff.encode()
    elif diff is not None and not isinstance(diff, bytes):
        diff = read_argument(str(start / diff))
    names = [relative(project, each, start, must_exist=False) for each in names]
    proposal = Proposal.of(project, base, diff, names)
    settings = load_options(project, options, progress, pyproject=proposal.pyproject)
    with _sandbox_errors_as_ours():
        asks = names_model(options)
        return verify_change(project, proposal.change, settings, progress, ask_model=asks).patch


@contextmanager
def _sandbox_errors_as_ours() -> Iterator[None]:
    try:
        yield
    except SandboxError as error:
        raise CoderefineError(str(error)) from None


def _places(root: StrPath | None, names: list[str]) -> tuple[Path, Path]:
    """The project's root, and the folder that paths start from."""
    if root is None:
        return find_root(names), Path.cwd()
    if not os.path.isdir(root):
        raise CoderefineError(f"There is no folder {root}; give `root` the project's folder.")
    return Path(root).resolve(), Path(root).resolve()
