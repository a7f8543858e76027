"""Diffs that coderefine reads and writes."""

import pytest

from coderefine.jobs.base import Proposal
from coderefine.jobs.change import since
from coderefine.project import diffs
from coderefine.project.outputs import PATCH
from coderefine.report.patch import patch


def test_a_hooks_variables_do_not_lead_git_to_the_users_repository(workdir, monkeypatch):
    workdir.write({"a.py": "x = 1\n"}).commit()
    workdir.git("worktree", "add", "-q", "../other")
    monkeypatch.setenv("GIT_DIR", str(workdir.root / ".git" / "worktrees" / "other"))
    diff = patch({"a.py": b"x = 1\n"}, {"a.py": b"x = 2\n"})
    _, after = diffs.applied(workdir.root.parent / "other", diff)
    assert after == {"a.py": b"x = 2\n"}
    assert workdir.git("config", "core.bare").out == "false\n"


@pytest.mark.parametrize("more", [{}, {"z.py": b"x = 1\n"}])
def test_empty_files_come_and_go(workdir, more):
    workdir.write({"old/__init__.py": b""})
    after = {"new one/__init__.py": b"", "old/__init__.py": None, **more}
    diff = patch({"old/__init__.py": b""}, after)
    _, applied = diffs.applied(workdir.root, diff)
    assert applied == after and PATCH.opens(diff)


def test_a_diff_of_a_monorepo_may_touch_other_projects(workdir):
    workdir.write({"svc/svc/a.py": "x = 1\n", "README.md": "one\n"}).commit()
    workdir.write({"svc/svc/a.py": "x = 2\n", "README.md": "two\n"})
    whole = workdir.git("diff").out
    own = workdir.git("-C", "svc", "diff", "--relative").out
    workdir.git("checkout", ".")
    for diff in (whole, own):
        _, after = diffs.applied(workdir.root / "svc", diff.encode())
        assert after == {"svc/a.py": b"x = 2\n"}


def test_a_path_may_name_a_file_that_the_patch_deletes(workdir):
    workdir.write({"a.py": "def f(): ...\n"}).commit().git("rm", "-q", "a.py")
    assert Proposal.of(workdir.root, None, None, ["a.py"]).change.new == {"a.py": None}
    assert "is gone" in workdir.run("verify", "a.py").out


def test_a_changed_secret_is_neither_read_nor_overlooked(workdir):
    workdir.write({".env": "A=1", ".env.test": "A=1"}).commit()
    workdir.write({".env": "A=2", ".env.test": "A=2", "secrets.toml": "key = 1"})
    change = since(workdir.root, "HEAD")
    assert (list(change.new), change.opaque) == ([".env.test"], (".env",))
