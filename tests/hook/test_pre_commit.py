"""The real pre-commit installs both hooks from this repository, and Git runs them."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytest.importorskip("pre_commit")
REPOSITORY = Path(__file__).parents[2]
SHIPPED = ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml")


def publish(project, folder):
    """The working tree as a commit, so that the test sees edits that are not committed yet."""
    for name in ("coderefine", "sandbox"):
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(REPOSITORY / name, folder / name, ignore=caches)
    for name in SHIPPED:
        shutil.copy(REPOSITORY / name, folder)
    for command in (["init"], ["add", "-A"], ["commit", "-m", "release"]):
        project.git("-C", str(folder), *command)
    return project.git("-C", str(folder), "rev-parse", "HEAD").out.strip()


@pytest.mark.slow
def test_both_hooks_through_git_commit(cart, tmp_path):
    config = f"""\
        repos:
          - repo: {tmp_path / "hooks"}
            rev: {publish(cart, tmp_path / "hooks")}
            hooks:
              - {{id: coderefine, args: [--budget, "200"]}}
              - {{id: coderefine-regressions, args: [--budget, "200"]}}
        """
    # Only the project's interpreter, found on PATH behind the hook's own, has this module.
    python = tmp_path / "env/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (own,) = tmp_path.glob("env/lib/*/site-packages")
    (own / "only_here.py").write_text("")
    (own / "for_pytest.pth").write_text(sysconfig.get_path("purelib"))
    slow = "import only_here\n\n\n" + cart.SLOW
    cart.write({".pre-commit-config.yaml": config, "cart.py": slow}).git("init", "-q")
    cart.env["PATH"] = f"{python.parent}{os.pathsep}{cart.env['PATH']}"
    cart.env["PRE_COMMIT_HOME"] = str(tmp_path / "store")

    # Installing the dependencies again would take a minute, so the hook borrows ours.
    install = [sys.executable, "-m", "pre_commit", "install", "--install-hooks"]
    subprocess.run(install, cwd=cart.root, env=cart.env | {"PIP_NO_DEPS": "1"}, check=True)
    (packages,) = tmp_path.glob("store/repo*/py_env-*/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    cart.git("add", "-A")
    cart.write({"cart.py": slow + "\n\n# not staged\n"})
    said = cart.git("commit", "-m", "first").err
    assert "cart.py::dedupe  faster" in said
    assert cart.read("cart.py").endswith("# not staged\n")

    cart.write({"cart.py": slow})
    cart.git(*said.partition("To apply: git ")[2].splitlines()[0].split())
    assert cart.read("cart.py") != slow
    cart.commit().write({"cart.py": slow})
    cart.env["SKIP"] = "coderefine"
    done = cart.git("commit", "-am", "slower", check=False)
    assert done.status == 1
    assert "cart.py::dedupe  slower than at HEAD" in done.err
