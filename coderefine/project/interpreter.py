"""Finds the project's own Python, by looking at files: a cloned repository is never run here."""

import base64
import hashlib
import os
import re
import shutil
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

from coderefine.errors import CoderefineError

_FOLDERS = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")


def find_interpreter(root: Path, python: str | None) -> Path:
    """An absolute path whose links are not followed, as that would leave a virtual environment."""
    if python:
        return _named(root, python)
    found = (_inside(home) for home in _environments(root))
    return next(filter(None, found), None) or _fallback()


def _named(root: Path, python: str) -> Path:
    path = Path(os.path.abspath(root / os.path.expanduser(python)))
    if os.sep not in python and (on_path := shutil.which(python, path=_search_path())):
        return Path(os.path.abspath(on_path))
    found = _inside(path) if path.is_dir() else path
    if not found or not found.is_file() or not os.access(found, os.X_OK):
        raise CoderefineError(
            f"There is no Python at {python}; give --python an interpreter or its environment."
        )
    return found


def _inside(home: Path) -> Path | None:
    for name in ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe"):
        if os.path.isfile(home / name):
            return Path(os.path.abspath(home / name))
    return None


def _environments(root: Path) -> Iterator[Path]:
    """The project's own come before the active one, which may be only coderefine's."""
    if uv := os.environ.get("UV_PROJECT_ENVIRONMENT"):
        yield root / uv
    for folder in _up_to_repository(root):
        yield from (folder / name for name in _FOLDERS)
    yield from _poetry(root)
    yield from _conda(root)
    if (active := os.environ.get("VIRTUAL_ENV")) and not _is_hook_environment(Path(active)):
        yield Path(active)
    if os.environ.get("CONDA_DEFAULT_ENV") != "base" and os.environ.get("CONDA_PREFIX"):
        yield Path(os.environ["CONDA_PREFIX"])


def _up_to_repository(root: Path) -> Iterator[Path]:
    """A monorepo keeps one environment at its top, and a worktree may use the main checkout's."""
    folders = [root, *root.parents]
    top = next((i for i, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    yield from folders[: top + 1]
    link = re.match(r"gitdir: (.*)/\.git/worktrees/", _text(folders[top] / ".git"))
    if link:
        yield folders[top] / link[1] / root.relative_to(folders[top])


def _poetry(root: Path) -> Iterator[Path]:
    """Poetry names an environment after the project and a hash of its folder."""
    if not (root / "poetry.lock").exists():
        return
    caches = "Library/Caches" if sys.platform == "darwin" else ".cache"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / caches) / "pypoetry"
    cache = Path(os.environ.get("POETRY_CACHE_DIR") or cache)
    home = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or cache / "virtualenvs")
    digest = hashlib.sha256(os.path.normcase(os.path.realpath(root)).encode()).digest()
    mark = base64.urlsafe_b64encode(digest).decode()[:8]
    try:
        chosen = tomllib.loads(_text(home / "envs.toml"))
    except tomllib.TOMLDecodeError:
        chosen = {}
    for name, entry in chosen.items():
        if name.endswith(mark):
            yield home / f"{name}-py{entry.get('minor')}"
    yield from sorted(home.glob(f"*-{mark}-py*"), key=os.path.getmtime, reverse=True)


def _conda(root: Path) -> Iterator[Path]:
    text = _text(root / "environment.yml") or _text(root / "environment.yaml")
    if name := re.search(r"""^name:\s*["']?([\w.-]+)""", text, re.MULTILINE):
        known = _text(Path.home() / ".conda/environments.txt").splitlines()
        yield from (Path(line) for line in known if Path(line).name == name[1])
        if mamba := os.environ.get("MAMBA_ROOT_PREFIX"):
            yield Path(mamba, "envs", name[1])


def _fallback() -> Path:
    """Installed as a tool, a hook or an action, coderefine has an environment to itself."""
    prefix = Path(sys.prefix)
    marks = ("pipx_metadata.json", "uv-receipt.toml")
    is_tool = os.environ.get("CODEREFINE_ACTION") or any((prefix / x).exists() for x in marks)
    if is_tool or _is_hook_environment(prefix):
        for name in ("python", "python3"):
            if found := shutil.which(name, path=_search_path()):
                return Path(os.path.abspath(found))
    return Path(sys.executable)


def _search_path() -> str:
    """PATH without the environment that pre-commit puts first."""
    folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
    return os.pathsep.join(x for x in folders if x and not _is_hook_environment(Path(x).parent))


def _is_hook_environment(home: Path) -> bool:
    return home.name.startswith("py_env-")


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError:
        return ""
