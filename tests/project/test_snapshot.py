"""What a workspace holds of the project and of the user's surroundings, and what it leaves."""

import os
import subprocess
import sys
import tempfile

import pytest

from coderefine.errors import CoderefineError
from coderefine.jobs.fingerprint import fingerprint
from coderefine.judge.trees.workspace import Workspace
from coderefine.options import Options
from coderefine.project.config import load_options
from coderefine.project.copy import Copy
from coderefine.project.scratch import scratch_folder
from coderefine.project.snapshot import Snapshot


def prints(workspace, code):
    done = workspace.run_python(["-c", code])
    assert done.status == 0, done.stderr
    return done.stdout.decode().strip()


def test_copies_and_their_repairs_come_from_the_snapshot(workdir, tmp_path):
    workdir.write({"a.py": "old", "pkg/b.py": "old", "run.sh": "old"})
    (workdir.root / "run.sh").chmod(0o755)
    (workdir.root / "alias").symlink_to("pkg")
    snapshot = Snapshot(workdir.root)
    workdir.write({"a.py": "new", "later.py": "new"})
    (workdir.root / "pkg/b.py").unlink()
    (workdir.root / "alias").unlink()

    copy = Copy(snapshot, tmp_path / "copy", {"added.py": b"given"})
    with copy.changed({"a.py": b"patched", "pkg/b.py": None, "added.py": None}):
        (copy.folder / "run.sh").chmod(0o600)
        (copy.folder / "alias").unlink()
        (copy.folder / "alias").symlink_to(".")
    texts = [(copy.folder / path).read_text() for path in ("a.py", "alias/b.py", "added.py")]
    assert texts == ["old", "old", "given"]
    assert (copy.folder / "run.sh").stat().st_mode & 0o777 == 0o755
    assert not (copy.folder / "later.py").exists()
    assert snapshot.read("alias/b.py") == b"old"


def test_two_workspaces_share_one_moment(cart):
    with Workspace(cart.root, Options()) as original:
        cart.write({"cart.py": "edited", "test_cart.py": "edited"})
        files = {"cart.py": b"patched"}
        with Workspace(cart.root, Options(), files=files, snapshot=original.snapshot) as patched:
            assert patched.read("cart.py").data == b"patched"
            assert patched.read("test_cart.py") == original.read("test_cart.py")


def test_only_committed_and_test_settings_files_are_copied(workdir):
    workdir.write({"committed.env": "", ".gitignore": ".env*"}).commit()
    workdir.write(dict.fromkeys([".env", ".env.test", ".env.production"], ""))
    assert sorted(Snapshot.of_project(workdir.root).closed) == [".env", ".env.production"]
    assert Snapshot.of_project(workdir.root, [".env"]).closed == [".env.production"]


def test_git_knows_the_commit_but_not_the_settings(cart):
    cart.commit().git("remote", "add", "origin", "https://user:token@example.invalid/x")
    script = "git rev-parse HEAD --abbrev-ref HEAD --show-toplevel; git log -1 --format=%s"
    with Workspace(cart.root, Options()) as workspace:
        said = prints(workspace, f"import os; os.system('{script}; git remote -v')")
        commit = cart.git("rev-parse", "HEAD").out.strip()
        assert said.splitlines() == [commit, "main", str(workspace.copy.folder), "work"]


@pytest.fixture
def shared(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/rows.csv").write_text("1,2")
    return tmp_path / "shared"


def test_a_linked_folder_is_read_only(workdir, shared):
    workdir.commit()
    (workdir.root / "data").symlink_to("../shared")
    with Workspace(workdir.root, Options()) as workspace:
        assert prints(workspace, "print(open('data/rows.csv').read())") == "1,2"
        assert workspace.run_python(["-c", "open('data/rows.csv', 'w')"]).status == 1
    assert (shared / "rows.csv").read_text() == "1,2"


def test_a_clones_link_opens_nothing_unless_the_user_says_so(workdir, shared):
    (workdir.root / "data").symlink_to(shared)
    workdir.commit()
    assert Snapshot.of_project(workdir.root).linked == [shared]
    workdir.git("remote", "add", "origin", "elsewhere")
    (workdir.root / "mine").symlink_to("data")
    with Workspace(workdir.root, Options()) as workspace:
        assert (workspace.snapshot.linked, workspace.snapshot.closed) == ([], ["data"])
        assert workspace.run_python(["-c", "open('data/rows.csv')"]).status == 1
    assert Snapshot.of_project(workdir.root, [str(shared)]).linked == [shared]


def test_a_monorepos_link_opens_only_what_is_committed(workdir):
    workdir.write({"app/a.py": "", "common/rows.csv": ""})
    (workdir.root / "app/data").symlink_to("../common")
    workdir.commit().git("remote", "add", "origin", "elsewhere")
    assert Snapshot.of_project(workdir.root / "app").linked == [workdir.root / "common"]
    workdir.write({"common/.env": "secret"})
    assert Snapshot.of_project(workdir.root / "app").linked == []


@pytest.mark.parametrize("goal", [".", "user", "user/.ssh", "user/.config/app", "missing"])
def test_not_even_the_users_link_opens_a_private_place(workdir, tmp_path, monkeypatch, goal):
    for folder in ("user/.ssh", "user/.config/app"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    (workdir.root / "data").symlink_to(tmp_path / goal)
    assert Snapshot.of_project(workdir.root).linked == []


def test_the_guest_gets_the_variables_that_are_named(workdir, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "a long secret")
    monkeypatch.setenv("SHOP_OTHER", "x")
    options = Options(env=("SHOP_KEY", "SHOP_URL=a=b", "SHOP_UNSET"))
    with Workspace(workdir.root, options) as workspace:
        code = "import os; print([x for x in sorted(os.environ.items()) if 'SHOP' in x[0]])"
        said = workspace.conceal(prints(workspace, code))
        assert said == "[('SHOP_KEY', '$SHOP_KEY'), ('SHOP_URL', 'a=b')]"
        assert {x for x in workspace.withheld if x.startswith("SHOP")} == {"SHOP_OTHER"}
    before = fingerprint(workdir.root, options)
    monkeypatch.setenv("SHOP_KEY", "another")
    assert fingerprint(workdir.root, options) != before


def test_a_repository_cannot_ask_for_the_users_variables_or_files(workdir, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", workdir.env["XDG_CONFIG_HOME"])
    workdir.write({"pyproject.toml": "[tool.coderefine]\nenv = ['KEY', 'A=1']\nreadable = ['..']"})
    events = []
    options = load_options(workdir.root, {}, events.append)
    assert (options.env, options.readable) == (("A=1",), ())
    assert "KEY" in events[0].note


@pytest.mark.parametrize(("item", "cause"), [("=secret", "NAME=VALUE"), ("HOME", "sets itself")])
def test_a_bad_variable_is_one_sentence(workdir, item, cause):
    with pytest.raises(CoderefineError, match=cause) as error:
        load_options(workdir.root, {"env": [item]})
    assert "secret" not in str(error.value)


HOLDER = """
from coderefine.project.scratch import scratch_folder
with scratch_folder() as folder:
    (folder / "locked/inner").mkdir(parents=True)
    (folder / "locked").chmod(0)
    print(folder, flush=True)
    input()
"""


def test_a_killed_runs_folder_is_cleared_but_not_a_live_ones(workdir, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(workdir.scratch))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER], env=workdir.env, **pipes) as holder:
        held = holder.stdout.readline().strip()
        with scratch_folder():
            assert os.path.exists(held)
        holder.kill()
    with scratch_folder():
        assert not os.path.exists(held)
    assert not os.listdir(workdir.scratch)
