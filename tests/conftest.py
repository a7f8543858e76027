"""Throw-away projects, and the real command run in them."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests import less_effort

JUDGING = [("verify",), ("optimize",), ("review",)]

# Slow by so wide a margin that a noisy machine cannot change a verdict.
CART = """\
def dedupe(items: list[int]) -> list[int]:
    seen = []
    for item in items:
        if item not in seen:
            seen.append(item)
    return seen
"""
CART_TESTS = """\
from cart import dedupe


def test_dedupe():
    assert dedupe([1, 2, 1]) == [1, 2]
    assert len(dedupe(list(range(400)))) == 400
"""
FAST = """\
def dedupe(items):
    return list(dict.fromkeys(items))
"""


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def results(self):
        assert self.out, self.err
        return json.loads(self.out)["results"]

    @property
    def verdicts(self):
        return {result["target"]: result["verdict"] for result in self.results}


class Project:
    SLOW, FAST = CART, FAST
    is_hasty = True

    def __init__(self, root: Path, home: Path):
        self.root, self.scratch = root, home / "tmp"
        root.mkdir()
        self.scratch.mkdir(parents=True)
        foreign = ("GIT_", "OPENAI_", "CODEREFINE_", "PRE_COMMIT", "VIRTUAL_ENV", "CONDA_", "CI")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
        self.env |= {
            "XDG_CONFIG_HOME": str(home),
            "TMPDIR": str(self.scratch),
            "COLUMNS": "80",
            # Loading our own plug-ins would double the cost of each run of a project's tests.
            "CODEREFINE_ENV": "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1",
            "NO_COLOR": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_AUTHOR_NAME": "test",
            "GIT_AUTHOR_EMAIL": "test@example.com",
            "GIT_COMMITTER_NAME": "test",
            "GIT_COMMITTER_EMAIL": "test@example.com",
        }

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
            path.write_bytes(data)
        return self

    def read(self, name):
        return (self.root / name).read_text("utf-8")

    def start(self, *args, **more):
        program = (
            [less_effort.__file__]
            if self.is_hasty and args[:1] in JUDGING
            else ["-m", "coderefine"]
        )
        command = [sys.executable, "-P", *program, *map(str, args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(command, cwd=self.root, env=self.env, text=True, **pipes | more)

    def run(self, *args):
        process = self.start(*args)
        out, err = process.communicate(timeout=300)
        assert process.returncode != 3, err + "".join(
            log.read_text() for log in self.scratch.glob("coderefine-bug-*")
        )
        return Finished(process.returncode, out, err)

    def git(self, *args, check=True):
        done = subprocess.run(
            ["git", *args], cwd=self.root, env=self.env, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return Finished(done.returncode, done.stdout, done.stderr)

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--no-verify", "--allow-empty", "-m", "work")
        return self


@pytest.fixture(autouse=True)
def effort(monkeypatch, request):
    if request.node.get_closest_marker("full_effort"):
        monkeypatch.setattr(Project, "is_hasty", False)
    else:
        less_effort.lessen(monkeypatch.setattr)


@pytest.fixture
def workdir(tmp_path):
    """An empty project."""
    return Project(tmp_path / "a project", tmp_path / "home")


@pytest.fixture
def cart(workdir):
    """A project with one slow function and its test."""
    return workdir.write({"cart.py": CART, "test_cart.py": CART_TESTS})
