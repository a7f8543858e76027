import shlex
import subprocess
import sys

import pytest

TARGET = "cart.py::dedupe"


@pytest.fixture
def staged(cart):
    """The slow function is staged for the first commit."""
    cart.git("init", "-q", "-b", "main")
    cart.git("add", "-A")
    return cart


def install(project, flags):
    hook = project.root / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -m coderefine hook {flags}\n")
    hook.chmod(0o755)


def looked_at(project):
    """With no time at all, the hook names every function that it meant to check, and passes."""
    done = project.run("hook", "--budget", "0", "--check")
    assert done.status == 0, done
    return done.err.partition("ran out: ")[2].strip()


def test_a_partly_staged_file_is_judged_as_staged_and_never_rewritten(staged):
    unstaged = staged.SLOW + "\nraise SystemExit('half-written')\n"
    staged.write({"cart.py": unstaged})
    install(staged, "--budget 200 --apply")
    done = staged.git("commit", "-m", "first", check=False)
    assert done.status == 1
    assert f"{TARGET}  faster" in done.err
    assert "only the tests that reach" in done.err
    assert staged.read("cart.py") == unstaged

    done = staged.run("hook", "--budget", "200", "--check", "--json")
    assert (done.status, done.results[0]["cached"]) == (1, True)
    staged.write({"cart.py": staged.SLOW})
    assert staged.run("hook", "--budget", "200", "--apply").status == 1
    assert staged.read("cart.py") != staged.SLOW


def test_only_touched_functions_are_looked_at(staged):
    assert looked_at(staged) == TARGET
    staged.commit().git("mv", "cart.py", "größe ü.py")
    staged.git("rm", "test_cart.py")
    assert looked_at(staged) == ""
    staged.write({"größe ü.py": staged.SLOW.replace("= []", "= []  # so far")}).git("add", "-A")
    assert looked_at(staged) == ""
    staged.commit().write({"größe ü.py": staged.SLOW + staged.SLOW.replace("dedupe", "neu")})
    staged.git("add", "-A")
    assert looked_at(staged) == "größe ü.py::neu"


def test_a_merge_is_not_blamed_for_what_it_brings_in(staged):
    staged.commit().git("switch", "-c", "side")
    staged.write({"side.py": staged.SLOW}).commit().git("switch", "main")
    staged.write({"notes.txt": ""}).commit().git("merge", "--no-commit", "side")
    assert looked_at(staged) == ""
    staged.write({"side.py": staged.SLOW.replace("seen", "kept")}).git("add", "-A")
    assert looked_at(staged) == "side.py::dedupe"


def test_a_worktree_and_a_commit_of_all_changes(staged, tmp_path):
    staged.commit().git("worktree", "add", str(tmp_path / "tree"))
    install(staged, "--budget 0")
    (tmp_path / "tree/cart.py").write_text(staged.SLOW.replace("seen", "kept"))
    assert TARGET in staged.git("-C", str(tmp_path / "tree"), "commit", "-am", "edit").err


def test_what_cannot_be_judged_never_blocks(staged):
    staged.write({"cart.py": "import not_installed\n" + staged.SLOW, "b.py": "def f(:"})
    staged.git("add", "-A")
    done = staged.run("hook", "--check", "--budget", "200")
    assert done.status == 0
    assert "not_installed" in done.err


def test_the_budget_cuts_a_slow_test_short(staged):
    slow = "import cart, time\ndef test_it():\n    time.sleep(900)\n    cart.dedupe([])\n"
    staged.write({"test_cart.py": slow}).git("add", "-A")
    done = staged.run("hook", "--check", "--budget", "2")
    assert (done.status, done.err.split()[-1]) == (0, TARGET)
    assert not list(staged.scratch.iterdir())


def test_nothing_to_do_imports_nothing_heavy(staged):
    staged.commit().write({"cart.py": "LIMIT = 3\n" + staged.SLOW}).git("add", "-A")
    argv = [sys.executable, "-X", "importtime", "-m", "coderefine", "hook"]
    done = subprocess.run(argv, cwd=staged.root, env=staged.env, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert not imported & {"argparse", "coderefine.options", "coderefine.source"}
