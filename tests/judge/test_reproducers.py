"""A reproducer may join the project's suite, so it must put back what it replaced."""

import contextlib
import subprocess
import sys

import pytest

from coderefine.judge.explain.reproducers import _restoring

AFTERWARDS = """\
import logging, sys, time, warnings
import test_difference

def state():
    log = logging.root.level, list(logging.root.handlers)
    return sys.stdout, time.sleep, log, list(warnings.filters), sys.getprofile()

before = state()
test_difference.test_difference()
assert state() == before
"""
MODULE = """\
import logging, threading, time, warnings
_LOCK = threading.Lock()
def f(n: bool):
    {}
    return n
"""


@pytest.mark.parametrize(
    "effect",
    [
        "print(n)",
        "logging.getLogger('m').info('seen')",
        "warnings.warn('old')",
        "time.sleep(0.01)",
        "with _LOCK: pass",
    ],
)
def test_it_leaves_the_process_as_it_was(judged, workdir, effect):
    verdict = judged({"m.py": MODULE.format(effect)}, {"m.py": MODULE.format("pass")})
    workdir.write({verdict.reproducer.path: verdict.reproducer.source})
    subprocess.run([sys.executable, "-c", AFTERWARDS], cwd=workdir.root, check=True)


@pytest.mark.parametrize("has_namesake", [False, True])
def test_it_moves_back_only_a_folder_that_it_moved(tmp_path, monkeypatch, has_namesake):
    monkeypatch.chdir(tmp_path)
    for folder in ("out", *["out.moved"] * has_namesake):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "mine").write_text(folder)
    moving = "file.rename(file.with_name(file.name + '.moved'))"
    steps = ["import pathlib", "file = pathlib.Path('out')", moving, "file.mkdir()"]
    with contextlib.suppress(OSError):
        exec("\n".join(_restoring(steps)), {})
    left = {each.parent.name: each.read_text() for each in tmp_path.glob("*/mine")}
    assert left == {name: name for name in ("out", *["out.moved"] * has_namesake)}


def test_a_call_whose_order_follows_the_hash_seed_gets_a_test(judged):
    code = "def tags(n: int):\n    return [*{{'a', 'b', 'c', 'd'}}, {}]\n"
    verdict = judged({"m.py": code.format("n")}, {"m.py": code.format("n + 1")})
    assert verdict.name == "differs" and "PYTHONHASHSEED" in verdict.reproducer.source
