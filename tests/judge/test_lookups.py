"""The world changes the files and folders that the original looked at, or looked for."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.full_effort

FINDER = """\
import os

_known = {}

def find(name, folders):
    for folder in folders:
        if os.path.exists(path := os.path.join(folder, name)):
            return path
"""
FINDER_TEST = """\
from m import find

def test(tmp_path):
    folders = [tmp_path / "mine", tmp_path / "theirs"]
    folders[1].mkdir()
    (folders[1] / "logo").write_text("x")
    assert find("logo", folders).endswith("theirs/logo")
    assert not find("", [])
"""


@pytest.mark.slow
def test_a_file_appears_where_it_was_looked_for_in_vain(judged, tmp_path):
    patched = FINDER.replace("return path", "_known[key] = path\n            return path").replace(
        "    for folder",
        "    if os.path.exists(_known.get(key := (name, *folders), '')):\n"
        "        return _known[key]\n    for folder",
    )
    verdict = judged({"m.py": FINDER, "test_m.py": FINDER_TEST}, {"m.py": patched})
    assert verdict.name == "differs"
    # What it returns is a path, which the reproducer must not take from the sandbox.
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "test_it.py").write_text(verdict.reproducer.source)
    for module, status in ((FINDER, 0), (patched, 1)):
        (elsewhere / "m.py").write_text(module)
        command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        assert subprocess.run(command, cwd=elsewhere, capture_output=True).returncode == status


def test_a_reproducer_puts_back_the_file_that_it_changes(judged, workdir):
    module = "def motto():\n    return open('motto.txt').read()\n"
    cached = "import functools\n@functools.cache\n" + module
    files = {"m.py": module, "motto.txt": "Be quick\n"}
    verdict = judged(files, {"m.py": cached}, call=["motto()"])
    workdir.write({"test_it.py": verdict.reproducer.source})
    command = [sys.executable, "-m", "pytest", "-q"]
    assert subprocess.run(command, cwd=workdir.root, env=workdir.env).returncode == 0
    assert workdir.read("motto.txt") == "Be quick\n"


LISTER = """\
import glob
import os

def sheets(folder):
    return sorted(map(os.path.basename, glob.glob(f"{glob.escape(str(folder))}/*.csv")))
"""
LISTER_TEST = """\
from m import sheets

def test(tmp_path):
    (tmp_path / "may.csv").write_text("1")
    assert sheets(tmp_path) == ["may.csv"]
"""


def test_a_hidden_file_appears_in_a_folder_that_was_listed(judged):
    head, _, _ = LISTER.partition("    return")
    patched = head + "    return sorted(x for x in os.listdir(folder) if x.endswith('.csv'))\n"
    verdict = judged({"m.py": LISTER, "test_m.py": LISTER_TEST}, {"m.py": patched})
    assert verdict.name == "differs" and "'.may.csv'" in str(verdict.counterexample)


def test_a_file_that_is_copied_becomes_executable(judged):
    module = "import shutil\n\ndef back_up(path):\n    shutil.copy(path, f'{path}.old')\n"
    test = """\
from m import back_up

def test(tmp_path):
    (tmp_path / "run").write_text("1")
    back_up(tmp_path / "run")
"""
    patched = module.replace("copy(", "copyfile(")
    verdict = judged({"m.py": module, "test_m.py": test}, {"m.py": patched})
    assert verdict.name == "differs" and "the mode of" in verdict.counterexample.original


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "sign"),
    [
        ("path.read_text('utf-8-sig')", "path.read_text('utf-8')", r"\xef\xbb\xbf"),
        ("path.read_text('utf-8')", "path.read_bytes().decode()", r"\r"),
    ],
    ids=["a BOM", "CRLF"],
)
def test_a_file_is_saved_in_another_way(judged, old, new, sign):
    module = f"def motto(path):\n    return {old}\n"
    test = """\
from m import motto

def test(tmp_path):
    (tmp_path / "motto").write_text("go\\n")
    assert motto(tmp_path / "motto") == "go\\n"
"""
    verdict = judged({"m.py": module, "test_m.py": test}, {"m.py": module.replace(old, new)})
    assert verdict.name == "differs" and sign in str(verdict.counterexample)


@pytest.mark.slow
def test_a_link_appears_in_a_folder_and_is_gone_again_for_the_next_input(judged):
    module = """\
import os

def sheets(folder):
    return sorted(each.name for each in os.scandir(folder) if each.is_file())
"""
    files = {"m.py": module, "test_m.py": LISTER_TEST}
    verdict = judged(files, {"m.py": module.replace("is_file()", "is_file(follow_symlinks=False)")})
    assert verdict.name == "differs" and "symlink_to" in str(verdict.counterexample)
    assert judged(files, {"m.py": module.replace("each", "entry")}).name == "same"


@pytest.mark.parametrize(
    ("start", "old", "new"),
    [
        ("_HOME = os.path.expanduser('~')", "os.path.expanduser('~')", "_HOME"),
        (
            "_LAST = ['']",
            "os.getenv('MODE')",
            "_LAST.append(os.getenv('MODE') or _LAST[-1]) or _LAST[-1]",
        ),
        ("import time", "time.localtime(len(word))[3]", "time.gmtime(len(word))[3]"),
        ("EXTRA: dict[str, int] = {}; _ALL = {**EXTRA}", "{**EXTRA}.get(word)", "_ALL.get(word)"),
        (
            "_MADE = []",
            "os.makedirs('out', exist_ok=True)",
            "None if _MADE else _MADE.append(os.makedirs('out', exist_ok=True))",
        ),
    ],
    ids=[
        "the home folder",
        "a variable is unset",
        "the zone",
        "an empty table is filled",
        "a folder goes",
    ],
)
def test_what_is_not_there_may_change_too(judged, start, old, new):
    module = f"import os\n{start}\ndef f(word: str):\n    return "
    patch = {"m.py": module + new}
    assert judged({"m.py": module + old}, patch, env=["MODE=on"], call=["f('a')"]).name == "differs"
