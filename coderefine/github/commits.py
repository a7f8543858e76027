"""A change under review: its commits as folders, and the settings that it cannot choose."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.github.trees import export
from coderefine.jobs.change import Change, between
from coderefine.model.address import OPENAI_URL, base_url
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project import git
from coderefine.project.image import image_for
from coderefine.project.interpreter import find_interpreter
from coderefine.project.scratch import scratch_folder
from coderefine.sandbox import choose


@dataclass(frozen=True)
class Commits:
    prefix: str  # from the repository's top to the project's root: "" or "service/"
    head: Path
    base: Path  # the base branch today; the only one that is trusted
    change: Change  # from where the branch left the base
    touched: list[str]  # every changed path, links included
    start: str  # the commit at which the branch left the base
    head_commit: str

    def pyproject(self) -> bytes:
        file = self.base / "pyproject.toml"
        return file.read_bytes() if file.is_file() else b""


@contextmanager
def open_commits(root: Path, base: str, head: str, *, fetch_hint: str) -> Iterator[Commits]:
    prefix = git.rev_parse(root, "--show-prefix")
    try:
        start = git.git(root, "merge-base", base, head).decode().strip()
    except CoderefineError:
        raise CoderefineError(
            f"This clone lacks the history of {head[:7]} and {base[:7]}; {fetch_hint}."
        ) from None
    names = git.git(root, "diff", "--name-only", "--no-renames", "--relative", "-z", start, head)
    with scratch_folder() as scratch:
        head_folder, base_folder = scratch / "head", scratch / "base"
        export(root, head, head_folder)
        export(root, base, base_folder)
        touched = os.fsdecode(names).split("\0")[:-1]
        change = between(root, start, head)
        # Links and submodules: the judge must know of what it cannot compare.
        change.opaque = tuple(
            x for x in touched if x not in change.new or (head_folder / x).is_symlink()
        )
        yield Commits(prefix, head_folder, base_folder, change, touched, start, head)


def pin(options: Options, root: Path, commits: Commits, progress: Progress) -> Options:
    """Settle what would otherwise be found by looking at the change's own files."""
    prompts = Path(options.prompts or os.sep).resolve()
    if options.prompts and prompts.is_relative_to(root):
        options = replace(options, prompts=str(commits.base / prompts.relative_to(root)))
    options = replace(options, sandbox=choose(options.sandbox))
    if options.sandbox == "docker":
        return replace(options, image=image_for(commits.base, options, {}, progress))
    return replace(options, python=str(_interpreter(options.python, root, commits, progress)))


def _interpreter(named: str | None, root: Path, commits: Commits, progress: Progress) -> Path:
    """The sandbox may read an interpreter's environment, so the change must not supply one."""
    local = (name for name in (".venv", "venv") if (root / name / "bin/python").exists())
    if named := named or next(local, None):
        python = find_interpreter(root, named)
        home = python.parent.parent
        if not python.is_relative_to(root) or not any(
            (root / path).is_relative_to(home) or home.is_relative_to(root / path)
            for path in commits.touched
        ):
            return python
        progress(Event(note=f"Ignoring the interpreter {named}, which the change itself alters."))
    return find_interpreter(commits.base, None)


def without_secrets(options: Options, progress: Progress, *, from_fork: bool) -> Options:
    """Where a job is given no key, a hosted model gives way to the rules."""
    hosted = any(
        name and name != "none" and name.partition(":")[0] != "local"
        for name in (options.model, options.critic_model)
    )
    has_key = os.environ.get("OPENAI_API_KEY") or os.environ.get("AZURE_OPENAI_API_KEY")
    if not hosted or options.model_command or options.replay or has_key:
        return options
    # A server of one's own may need no key, but from these two the key has been withheld.
    withheld = from_fork or os.environ.get("GITHUB_ACTOR") == "dependabot[bot]"
    if not withheld and base_url(options) != OPENAI_URL:
        return options
    what = "is from a fork and has no key" if from_fork else "has no key for the model"
    progress(Event(note=f"This pull request {what}, so the rules are used."))
    return replace(options, model="none", critic_model=None, rules=True, record=None)
