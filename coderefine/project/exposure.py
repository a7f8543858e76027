"""Which of the user's files sandboxed code may read: the rule for secrets, and the one for links.

What the code reads can reach a report, a prompt or a pull request. And a cloned repository chooses
where its links lead, so a link alone is no permission.
"""

import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.project.git import git, rev_parse

_SECRET = re.compile(
    r"\.env(rc|\..*)?|.*\.env|\.(git-credentials|netrc|pypirc|npmrc|ssh|aws|gnupg|docker|kube)"
    r"|\.?secrets?(\.(toml|ya?ml|json))?|id_(rsa|ed25519|ecdsa)|gha-creds-.*"
)
_FOR_TESTS = re.compile(
    r"\.env\.(tests?|testing|example|sample|template|dist)|\.?(tests?|testing|example|sample)\.env"
)
_NEVER_DATA = ("/proc", "/sys", "/dev", "/etc", "/run", "/private/etc")
_SETTINGS_FOLDERS = (".git", ".hg", ".svn", ".config")


def has_secret_name(name: str) -> bool:
    return bool(_SECRET.fullmatch(name)) and not _FOR_TESTS.fullmatch(name)


def is_secret(path: Path, readable: Sequence[Path]) -> bool:
    """Whether to keep a file or folder of the project out of the sandbox."""
    if not has_secret_name(path.name) or path in readable or os.path.exists(path / "__init__.py"):
        return False
    # Whoever has the repository has a committed file already.
    top = _repository(path)
    return not (top and os.path.isfile(path) and _listed(top, path, "--cached"))


def may_follow(link: Path, goal: Path, root: Path, readable: Sequence[Path]) -> bool:
    """Whether a link in the project at `root` opens `goal`, a real path outside it."""
    if not (os.path.isdir(goal) or os.path.isfile(goal)) or _holds_too_much(goal, root):
        return False
    if any(goal.is_relative_to(path) for path in readable):
        return True
    if _looks_private(goal, root):
        return False
    top = _repository(link)
    if top is None:
        return not any((up / mark).exists() for up in link.parents for mark in (".hg", ".svn"))
    if _listed(top, link, "--others") or not _is_clone(top):
        return True  # the user made it
    return (  # a monorepo's link to more of itself
        goal.is_relative_to(top)
        and _listed(top, goal, "--cached") is True
        and _listed(top, goal, "--others", "--exclude=__pycache__") is False
    )


def _holds_too_much(goal: Path, root: Path) -> bool:
    places = (root, Path(os.path.expanduser("~")), Path(tempfile.gettempdir()))
    return any(place.resolve().is_relative_to(goal) for place in places)


def _looks_private(goal: Path, root: Path) -> bool:
    names = goal.relative_to(os.path.commonpath([goal, root])).parts
    return any(map(goal.is_relative_to, _NEVER_DATA)) or any(
        has_secret_name(name) or name in _SETTINGS_FOLDERS for name in names
    )


def _repository(path: Path) -> Path | None:
    """Found by `.git`, which nobody can commit. Git would also believe a committed bare one."""
    return next((folder for folder in path.parents if os.path.exists(folder / ".git")), None)


def _listed(top: Path, path: Path, *flags: str) -> bool | None:
    """None if Git cannot say."""
    try:
        return bool(git(top, "ls-files", *flags, "--", f":(literal){path.relative_to(top)}"))
    except CoderefineError:
        return None


def _is_clone(top: Path) -> bool:
    try:
        fetched = rev_parse(top, "--git-path", "FETCH_HEAD")
        return bool(git(top, "remote")) or (top / fetched).exists()
    except CoderefineError:
        return True
