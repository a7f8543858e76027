"""The real pre-commit, run by hand, gives the hook files that no commit has staged."""

import json
import shlex
import subprocess
import sys

import pytest

pytest.importorskip("pre_commit")
TARGET = "cart.py::dedupe"


def pre_commit(project, flags, *selection):
    entry = f"{shlex.quote(sys.executable)} -m coderefine hook {flags}"
    hook = {"id": "h", "name": "h", "entry": entry, "language": "system", "require_serial": True}
    config = project.scratch / "config.yaml"
    config.write_text(json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]}))
    command = [sys.executable, "-m", "pre_commit", "run", "-v", "-c", config, *selection]
    env = project.env | {"PRE_COMMIT_HOME": str(project.scratch / "store")}
    return subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)


def looked_at(project, *selection):
    """With no time at all, the hook names every function that it meant to check."""
    done = pre_commit(project, "--budget 0", *selection)
    assert done.returncode == 0, done.stdout
    return done.stdout.partition("ran out: ")[2].strip()


def test_each_way_of_choosing_files(cart):
    cart.commit().write({"cart.py": cart.SLOW + cart.SLOW.replace("dedupe", "added")})
    cart.git("add", "-A")
    both = f"{TARGET}, cart.py::added"
    assert looked_at(cart) == "cart.py::added"
    assert looked_at(cart, "--all-files") == both
    cart.commit().write({"untracked.py": cart.SLOW})
    assert looked_at(cart, "--from-ref", "HEAD~", "--to-ref", "HEAD") == "cart.py::added"
    assert looked_at(cart, "--files", "cart.py") == both
    assert looked_at(cart, "--files", "untracked.py") == "untracked.py::dedupe"


@pytest.mark.slow
def test_a_named_file_is_judged_and_rewritten_as_the_working_tree_has_it(cart):
    cart.write({"cart.py": cart.FAST}).commit().write({"cart.py": cart.SLOW})
    done = pre_commit(cart, "--budget 200 --apply", "--files", "cart.py")
    assert (done.returncode, "Rewrote cart.py" in done.stdout) == (1, True), done.stdout


@pytest.mark.parametrize("selection", ["--all-files", "--from-ref HEAD~ --to-ref HEAD"])
def test_a_slow_down_is_found_in_what_is_given(cart, selection):
    cart.write({"cart.py": cart.FAST}).commit().write({"cart.py": cart.SLOW})
    if "--from-ref" in selection:
        cart.commit()
    done = pre_commit(cart, "--budget 200 --regressions", *selection.split())
    assert (done.returncode, f"{TARGET}  slower than at" in done.stdout) == (1, True), done.stdout
