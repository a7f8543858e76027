import base64
import hashlib
import sys
from pathlib import Path

import pytest

from coderefine.errors import CoderefineError
from coderefine.project.interpreter import find_interpreter
from coderefine.project.paths import find_root, is_excluded
from coderefine.project.write import apply
from coderefine.report.patch import patch


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)


def environment(home):
    (home / "bin").mkdir(parents=True)
    (home / "bin/python").symlink_to(sys.executable)
    return home / "bin/python"


def test_the_projects_environment_comes_before_the_active_one(workdir, tmp_path, monkeypatch):
    active = environment(tmp_path / "active")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert find_interpreter(workdir.root, None) == active
    own = environment(workdir.root / ".venv")
    assert find_interpreter(workdir.root, None) == own
    assert find_interpreter(workdir.root, str(tmp_path / "active")) == active


def test_a_monorepo_and_a_worktree_use_the_top_environment(workdir, tmp_path):
    workdir.write({"libs/a/m.py": ""}).commit().git("worktree", "add", str(tmp_path / "tree"))
    top = environment(workdir.root / ".venv")
    assert find_interpreter(workdir.root / "libs/a", None) == top
    assert find_interpreter(tmp_path / "tree", None) == top


def test_poetry(workdir, tmp_path, monkeypatch):
    monkeypatch.setenv("POETRY_VIRTUALENVS_PATH", str(tmp_path / "envs"))
    mark = base64.urlsafe_b64encode(hashlib.sha256(bytes(workdir.root)).digest()).decode()[:8]
    environment(tmp_path / "envs/shop-otherdir-py3.11")
    python = environment(tmp_path / f"envs/shop-{mark}-py3.11")
    assert find_interpreter(workdir.write({"poetry.lock": ""}).root, None) == python


def test_conda(workdir, tmp_path):
    python = environment(tmp_path / "envs/shop")
    workdir.write({"environment.yml": "name: shop\n"})
    workdir.write({"../.conda/environments.txt": f"{tmp_path}\n{tmp_path}/envs/shop\n"})
    assert find_interpreter(workdir.root, None) == python


def test_the_environment_of_pre_commit_is_not_the_projects(workdir, tmp_path, monkeypatch):
    hook, users = environment(tmp_path / "py_env-python3"), environment(tmp_path / "users")
    monkeypatch.setattr(sys, "prefix", str(hook.parent.parent))
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PATH", f"{hook.parent}:{users.parent}")
    assert find_interpreter(workdir.root, None) == users


def test_the_root_is_found_from_inside_a_package_or_from_outside(workdir, tmp_path, monkeypatch):
    workdir.write({"pyproject.toml": "", "shop/__init__.py": "", "../other/x": ""})
    monkeypatch.chdir(workdir.root / "shop")
    assert find_root() == workdir.root
    monkeypatch.chdir(tmp_path / "other")
    assert find_root([f"{workdir.root}/shop/__init__.py::f"]) == workdir.root


@pytest.mark.parametrize("pattern", ["shop", "./shop/old/", "old", "*/a.py", "a.py::f*", "::fn"])
def test_exclusions(pattern):
    assert is_excluded("shop/old/a.py::fn", [pattern])
    assert not is_excluded("shopping/older/b.py::other", [pattern])


def test_apply_keeps_the_mode_and_writes_through_links(tmp_path):
    real = tmp_path / "real.py"
    real.write_bytes(b"old")
    real.chmod(0o751)
    (tmp_path / "link.py").symlink_to(real)
    apply(tmp_path, {"link.py": b"old"}, {"link.py": b"new"})
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"new", 0o751)
    assert sorted(x.name for x in tmp_path.iterdir()) == ["link.py", "real.py"]


def test_apply_writes_nothing_if_any_file_has_changed(workdir):
    workdir.write({"a.py": "old", "b.py": "edited"})
    with pytest.raises(CoderefineError, match=r"b\.py changed"):
        apply(workdir.root, {"a.py": b"old", "b.py": b"old"}, {"a.py": b"new", "b.py": b"new"})
    assert (workdir.read("a.py"), workdir.read("b.py")) == ("old", "edited")


def test_git_takes_a_patch_of_any_file_in_a_subfolder(workdir):
    before = {"a b/é.py": b"\xef\xbb\xbfa\r\nb\r\n", "c.py": b"\xe9\n\x0c\nb", "d.py": b"a\rb\r"}
    after = {path: data.replace(b"b", b"new") for path, data in before.items()}
    workdir.write({f"sub/{path}": data for path, data in before.items()}).commit()
    workdir.write({"sub/p.patch": patch(before, after)}).git("-C", "sub", "apply", "p.patch")
    assert {x: Path(workdir.root, "sub", x).read_bytes() for x in after} == after
