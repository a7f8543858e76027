"""Projects as they are: layouts, interpreters and suites."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import iniconfig
import pytest

from coderefine.errors import CoderefineError
from coderefine.project.copy import Copy
from coderefine.project.snapshot import LARGE_FILE

DOUBLE = "def f(n):\n    return n * 2\n"
WRONG, RIGHT = "def f(n):\n    return n * 3", "def f(n):\n    return n + n"
OTHER_PYTHONS = [
    pytest.param(path, marks=[pytest.mark.slow] * (minor != 9))
    for minor in (9, 10, 12, 13)
    for path in list(Path.home().glob(f".pyenv/versions/3.{minor}.*/bin/python"))[:1]
]


def suite(module):
    return f"from {module} import f\ndef test():\n    assert f(2) == 4\n"


def check(judge):
    assert judge.judge(WRONG).name == "tests-fail"
    verdict = judge.judge(RIGHT)
    assert (verdict.name, verdict.evidence.tests_reaching) == ("same", 1), verdict.reason


def bare_environment(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("src/shop/m.py", {"src/shop/__init__.py": "", "tests/test_m.py": suite("shop.m")}),
        ("space/part/m.py", {"tests/test_m.py": suite("space.part.m")}),
        ("shop/m.py", {"shop/__init__.py": "", "shop/tests/__init__.py": "",
                       "shop/tests/test_m.py": suite("..m")}),
        ("libs/a/a/m.py", {"libs/a/pyproject.toml": "", "libs/a/a/__init__.py": "",
                           "libs/a/tests/test_m.py": suite("a.m")}),
        ("my scripts/m.py", {"my scripts/test_m.py": suite("m")}),
    ],
)  # fmt: skip
def test_layouts(court, path, files):
    check(court(target=f"{path}::f", files={path: DOUBLE, **files}))


def test_a_project_that_pytest_itself_imports(court, workdir):
    shutil.copytree(Path(iniconfig.__file__).parent, workdir.root / "src" / "iniconfig")
    files = {"src/iniconfig/m.py": DOUBLE, "test_m.py": suite("iniconfig.m")}
    check(court(target="src/iniconfig/m.py::f", files=files))


def test_an_editable_install_does_not_hide_the_candidate(court, workdir):
    packages = bare_environment(workdir.root / ".venv")
    paths = [workdir.root / "odd" / "place", sysconfig.get_path("purelib")]
    (packages / "editable.pth").write_text("".join(f"{path}\n" for path in paths))
    files = {"odd/place/m.py": DOUBLE, "tests/test_m.py": suite("m")}
    check(court(target="odd/place/m.py::f", files=files, python=None))


def test_tests_that_stop_running_the_target_prove_nothing(court):
    tests = """\
import inspect, m
def test():
    assert "n * 2" not in inspect.getsource(m) or m.f(2) == 4
"""
    verdict = court(DOUBLE, tests).judge(RIGHT)
    assert verdict.name == "unproven" and "without running the candidate" in verdict.reason


@pytest.mark.parametrize(
    "python", OTHER_PYTHONS or [sys.executable], ids=lambda p: Path(p).parts[-3]
)
def test_other_interpreters_with_only_unittest(court, tmp_path, python):
    subprocess.run([python, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    module = """\
from __future__ import annotations
from dataclasses import dataclass
@dataclass
class Row:
    n: int | None
def f(rows: list[Row]):
    return [r for r in rows if [o.n for o in rows].count(r.n) == 1]
"""
    tests = """\
import unittest
from m import Row, f
class T(unittest.TestCase):
    def test(self):
        self.assertEqual(f([Row(1), Row(2)] + [Row(1)] * 20), [Row(2)])
"""
    candidate = """
    from collections import Counter
    def f(rows):
        counts = Counter(r.n for r in rows)
        return [r for r in rows if counts[r.n] == 1]
    """
    judge = court(module, tests, python=str(tmp_path / "env"), same=False)
    assert judge.judge(candidate.replace("== 1", "> 1")).name == "tests-fail"
    assert judge.judge(candidate.replace("== 1", "== 1 and r.n + 1")).name == "differs"
    verdict = judge.judge(candidate)
    assert verdict.name == "faster", verdict.reason


def test_tests_that_already_fail_flake_or_write_files_are_not_blamed(court, workdir):
    tests = """\
import os, pathlib
from m import f
def test_good():
    pathlib.Path("written.txt").write_text("x")
    assert f(2) == 4
def test_broken():
    assert f(2) == 5
def test_every_other_time():
    mark = pathlib.Path.home() / "mark"
    mark.unlink() if mark.exists() else mark.touch()
    assert f(1) and mark.exists()
def test_kills_the_interpreter():
    os._exit(1)
"""
    files = {
        "pytest.ini": "[pytest]\naddopts = -x -n 2\n",
        "test_unimportable.py": "import nothing",
    }
    verdict = court(DOUBLE, tests, files=files, allow=("missing-tests",)).judge(RIGHT)
    assert verdict.name == "same", verdict.reason
    assert "test_m.py::test_broken" in [each.test for each in verdict.evidence.left_out]
    assert not (workdir.root / "written.txt").exists()


def test_confirming_runs_tests_that_rounds_leave_out(court):
    files = {f"test_other_{n}.py": "def test(): pass" for n in range(30)}
    files["test_far.py"] = "import m\ndef test():\n    assert vars(m)[chr(102)](9) == 18"
    judge = court(DOUBLE, suite("m"), files=files, assume=("n < 5",))
    verdict = judge.judge("def f(n):\n    return min(n, 5) * 2")
    assert (verdict.name, verdict.evidence.tests) == ("same", 1)
    assert judge.confirm(verdict).failed_tests[0].name == "test_far.py::test"


def test_a_workload_decides_and_may_be_the_script_that_holds_the_target(court):
    script = """\
import sys
class Job:
    def __init__(self, ids):
        self.ids = ids
def f(job):
    return [i for i in job.ids if sum(1 for j in job.ids if j == i) > 1]
if __name__ == "__main__":
    for _ in range(2):
        f(Job([n % 150 for n in range(int(sys.argv[1]))]))
"""
    candidate = """
    from collections import Counter
    def f(job):
        counts = Counter(job.ids)
        return [i for i in job.ids if counts[i] > 1]
    """
    verdict = court(script, workload="m.py 200", same=False).judge(candidate)
    assert verdict.name == "faster", verdict.reason
    assert [each.workload for each in verdict.classes] == ["2 calls of the workload"]


def test_emitted_tests_pass_and_catch_a_change(court, workdir):
    module = """\
class Line:
    def __init__(self, text: str):
        self.text = text
def f(words: list[str], width: int):
    if width < 0:
        raise ValueError("too narrow")
    words.reverse()
    return [Line(word[:width]) for word in words]
"""
    workdir.write({"test_pinned.py": court(module).emit_tests()})

    def passes(source):
        workdir.write({"m.py": source})
        command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        return subprocess.run(command, cwd=workdir.root, capture_output=True).returncode == 0

    assert passes(module)
    assert not passes(module.replace("too narrow", "narrow"))
    assert not passes(module.replace("word[:width]", "word + '!'"))


def test_a_module_that_fails_to_import_is_the_users_to_fix(court):
    with pytest.raises(CoderefineError, match=r"m\.py fails to import.*No module named 'absent'"):
        court("import absent\n" + DOUBLE).baseline()


def test_the_copy_links_large_data_and_leaves_out_secrets(workdir, tmp_path):
    names = [".env", ".git/config", "_version.py", "env/pyvenv.cfg"]
    workdir.write(dict.fromkeys(names, "x") | {"big.bin": bytes(LARGE_FILE + 1)})
    copy = Copy(workdir.root, tmp_path / "copy", {})
    assert sorted(os.listdir(copy.folder)) == ["_version.py", "big.bin"]
    assert copy.linked == [workdir.root / "big.bin"]
    with copy.changed({"big.bin": b"small", "_version.py": None, "new/a.py": b""}):
        assert sorted(os.listdir(copy.folder)) == ["big.bin", "new"]
    assert sorted(os.listdir(copy.folder)) == ["_version.py", "big.bin"]
    assert (copy.folder / "big.bin").stat().st_size == LARGE_FILE + 1
