"""A `.git` for the scratch copy that knows the branch and the last commit, and nothing else.

Tests ask Git for the project's root and its version. The real `.git` stays out, since its settings
can hold tokens and its history deleted secrets.
"""

import os
import zlib
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.project.git import git

_SHA256_DIGITS = 64
_SHA256_CONFIG = b"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"


def git_stub(root: Path) -> dict[str, bytes]:
    """Its files by path; none outside a repository."""
    if not any(os.path.exists(folder / ".git") for folder in (root, *root.parents)):
        return {}
    try:
        branch = git(root, "branch", "--show-current").strip()
        heading, _, body = git(root, "cat-file", "--batch", stdin=b"HEAD\n").partition(b"\n")
    except CoderefineError:
        return {}
    commit, kind, *_ = heading.split()
    files = {
        "HEAD": b"ref: refs/heads/%s\n" % branch if branch else commit + b"\n",
        # Git knows a repository by these two folders.
        "objects/.keep": b"",
        "refs/.keep": b"",
    }
    if kind == b"commit":  # a new repository has none
        name, body = commit.decode(), body.removesuffix(b"\n")
        files[f"objects/{name[:2]}/{name[2:]}"] = zlib.compress(b"commit %d\0" % len(body) + body)
        files["shallow"] = commit + b"\n"
        if branch:
            files[f"refs/heads/{os.fsdecode(branch)}"] = commit + b"\n"
        if len(commit) == _SHA256_DIGITS:
            files["config"] = _SHA256_CONFIG
    return {f".git/{path}": data for path, data in files.items()}
