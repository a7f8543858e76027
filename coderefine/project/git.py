"""Reads other versions of the project from Git. Paths are from the project's root."""

import os
import subprocess
from collections.abc import Sequence

from coderefine.errors import CoderefineError

Folder = str | os.PathLike[str]
Pair = tuple[str | None, str | None]  # a file's old and new path; None where it has none
_REPOSITORY = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
)


def git(root: Folder, *args: str, stdin: bytes = b"", is_scratch: bool = False) -> bytes:
    """A scratch folder gets none of the variables by which Git tells a hook of its repository."""
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *args]
    env = {k: v for k, v in os.environ.items() if not (is_scratch and k in _REPOSITORY)}
    try:
        done = subprocess.run(
            command, cwd=root, env=env, input=stdin, capture_output=True, check=False
        )
    except FileNotFoundError:
        raise CoderefineError("This needs Git, which is not on PATH; install it.") from None
    if done.returncode:
        cause = os.fsdecode(done.stderr).strip().partition("\n")[0].removeprefix("fatal: ")
        if "not a git repository" in cause.lower() or "--no-index" in os.fsdecode(done.stderr):
            raise CoderefineError(f"{root} is not in a Git repository; run from one.")
        raise CoderefineError(f"`git {args[0]}` failed: {cause.rstrip('.')}.")
    return done.stdout


def rev_parse(root: Folder, *flags: str) -> str:
    """For the flags that print one path, such as `--show-prefix`."""
    return os.fsdecode(git(root, "rev-parse", *flags)).removesuffix("\n")


def commit_of(root: Folder, ref: str) -> str:
    git(root, "rev-parse", "--git-dir")
    try:
        found = git(root, "rev-parse", "--verify", "--end-of-options", ref + "^{commit}")
    except CoderefineError:
        raise CoderefineError(
            f"Git has no commit `{ref}`; name a branch, tag or commit, and fetch it first."
        ) from None
    return found.decode().strip()


def merge_base(root: Folder, ref: str, head: str = "HEAD") -> str:
    """The commit at which `head` left `ref`, so that later work on `ref` counts as no change."""
    heads = [commit_of(root, head)]
    if head == "HEAD" and is_merging(root):  # the working tree already holds the other side
        heads.append("MERGE_HEAD")
    other = commit_of(root, ref)
    try:
        return git(root, "merge-base", other, *heads).decode().strip()
    except CoderefineError:
        raise CoderefineError(
            f"`{ref}` and `{head}` share no commit in this clone; if it is shallow, run "
            "`git fetch --unshallow`."
        ) from None


def is_merging(root: Folder) -> bool:
    return os.path.exists(os.path.join(root, rev_parse(root, "--git-path", "MERGE_HEAD")))


def differences(root: Folder, *versions: str) -> list[Pair]:
    """Each regular file that `git diff` lists."""
    listing = git(root, "diff", "--raw", "-z", "-M", "--relative", "--no-ext-diff", *versions, "--")
    fields = iter(os.fsdecode(listing).split("\0")[:-1])
    pairs = []
    for summary in fields:
        old_mode, new_mode, *_, status = summary.lstrip(":").split()
        old = next(fields)
        new = next(fields) if status[0] in "RC" else old
        pair = (old if old_mode[:3] == "100" else None, new if new_mode[:3] == "100" else None)
        if any(pair) and status != "U":
            pairs.append(pair)
    return pairs


def paths_in(pairs: Sequence[Pair]) -> list[str]:
    return sorted({path for pair in pairs for path in pair if path})


def renames_in(pairs: Sequence[Pair]) -> dict[str, str]:
    """The old path, by the new."""
    return {now: was for was, now in pairs if was and now and was != now}


def changed_links(root: Folder, commit: str) -> list[str]:
    """Symbolic links and submodules that differ from the commit's."""
    flags = ("--raw", "-z", "--no-renames", "--relative", "--ignore-submodules=untracked")
    fields = os.fsdecode(git(root, "diff", *flags, commit, "--")).split("\0")[:-1]
    entries = zip(fields[::2], fields[1::2], strict=True)
    return [path for modes, path in entries if {"120000", "160000"} & set(modes[1:].split()[:2])]


def untracked(root: Folder) -> list[str]:
    listing = git(root, "ls-files", "-z", "--others", "--exclude-standard")
    return [path for path in os.fsdecode(listing).split("\0") if path and path[-1] != "/"]


def ignored(root: Folder) -> list[str]:
    """Ignored files, and ignored folders with a final slash. Empty outside a repository."""
    try:
        flags = ("--others", "--ignored", "--exclude-standard", "--directory")
        listing = git(root, "ls-files", "-z", *flags)
    except CoderefineError:
        return []
    return [path for path in os.fsdecode(listing).split("\0") if path not in ("", "./")]


def as_staged(root: Folder) -> dict[str, bytes | None]:
    """The staged content of each file that has unstaged edits."""
    return contents(root, ":0", paths_in(differences(root)))


def contents(root: Folder, version: str, paths: Sequence[str]) -> dict[str, bytes | None]:
    """Each file as a commit has it, or as it is staged if `version` is ":0"; None if absent."""
    if not paths:
        return {}
    wanted = [path for path in paths if "\n" not in path]
    request = b"".join(os.fsencode(f"{version}:./{path}\n") for path in wanted)
    answer, position = git(root, "cat-file", "--batch", stdin=request), 0
    found: dict[str, bytes | None] = dict.fromkeys(paths)
    for path in wanted:
        end = answer.index(b"\n", position)
        *_, kind, size = answer[position:end].split()
        position = end + 1
        if size.isdigit():
            found[path] = answer[position : position + int(size)] if kind == b"blob" else None
            position += int(size) + 1
    return found
