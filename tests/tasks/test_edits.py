"""The benchmarks' edits and mutations, on small sources."""

import importlib
import sys

import pytest

from coderefine.source.files import SourceFile
from coderefine.source.modules import Modules
from coderefine.source.patch import functions_of
from tasks import missed
from tasks.edits import KINDS
from tasks.mutants import mutants
from tasks.releases import PACKAGES

SOURCE = '''\
import math
from os.path import basename as base

RATE = 2


def _scaled(size, by=3):
    """Prose."""
    real = size * by
    return real + RATE


def area(size):
    real = _scaled(size=size
                   + 1)  # stays
    later = lambda: dict(real=real.real)
    real += 1
    return later(), [real * each + math.floor(size / 2) for each in range(size)]


def label(path, parts=2):
    name = base(path)
    return name * math.ceil(parts / 2)
'''


def made(kind, source):
    files = {"edited/__init__.py": b"", "edited/m.py": source.encode()}
    modules = Modules(files, files.get)
    functions = functions_of(modules.file("edited/m.py"))
    return [files | x.make() for each in functions for x in KINDS[kind](each, modules)]


def answers(files, folder, monkeypatch):
    (folder / "edited").mkdir(parents=True)
    for path, data in files.items():
        (folder / path).write_bytes(data)
    monkeypatch.syspath_prepend(folder)
    try:
        module = importlib.import_module("edited.m")
        return module.area(3), module.label("a/b")
    finally:
        for name in [each for each in sys.modules if each.partition(".")[0] == "edited"]:
            del sys.modules[name]


@pytest.mark.parametrize(
    ("kind", "shown"),
    [
        ("rename", "later = lambda: dict(real=the_real.real)"),
        ("extract", "return _area_part(later, real, size)"),
        ("inline", "real = inner_real + RATE  # stays"),
        ("move", "from ._label_impl import label"),
    ],
)
def test_an_edit_changes_the_code_and_not_its_answers(kind, shown, tmp_path, monkeypatch):
    every = made(kind, SOURCE)
    assert any(shown in each["edited/m.py"].decode() for each in every)
    for number, files in enumerate(every):
        found = answers(files, tmp_path / str(number), monkeypatch)
        assert found == (({"real": 15}, [1, 16, 31]), "b")


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        ("rename", "def f():\n    x = 1\n    return locals()"),
        ("rename", "def f():\n    x = 1\n    return f'{x=}'"),
        ("rename", "def f():\n    x = 1\n    return lambda x: x"),
        ("rename", "def f():\n    global x\n    x = 1"),
        ("extract", "def f(a):\n    g = lambda: a + a * a + a\n    a = 2\n    return g"),
        ("extract", "def f(a):\n    if a:\n        b = 1\n    return a and b + b * b"),
        ("extract", "class C:\n    def f(self):\n        return self.__x + self.y * 2"),
        ("extract", "class C(B):\n    def f(self, a):\n        return super().f(a + a * 2)"),
        ("inline", "@cache\ndef _h(a):\n    return a\ndef f():\n    return _h(1)"),
        ("inline", "def _h():\n    return N\ndef f(N):\n    return _h()"),
        ("inline", "def _h(a=[]):\n    return a\ndef f():\n    return _h()"),
        (
            "inline",
            "def _h(a):\n    if a:\n        return 1\n    return 2\ndef f():\n    b = _h(1)",
        ),
        ("inline", "def _h():\n    return 1\ndef f():\n    return _h()\n_h = int"),
        ("move", "N = 1\ndef f():\n    return N"),
        ("move", "from edited import other\ndef f():\n    return other"),
        ("move", "import re\ndef f():\n    return re\nre = None"),
        ("move", "from os import *\ndef f():\n    return open"),
        ("move", "@staticmethod\ndef f():\n    return 1"),
        ("move", "def f():\n    return __name__"),
    ],
)
def test_no_edit_is_offered_that_could_do_harm(kind, source):
    assert made(kind, source + "\n") == []


def test_a_mutation_changes_one_place():
    file = SourceFile("m.py", "def f(a):\n    a += len('é') * 2  # stays\n    return a\n".encode())
    (function,) = functions_of(file)
    found = {x.mutation: x.applied(file).decode().split("\n")[1] for x in mutants(function.node)}
    assert found == {
        ("2:4-2:22", "operator"): "    a -= len('é') * 2  # stays",
        ("2:9-2:22", "operator"): "    a += (len('é') + 2)  # stays",
        ("2:21-2:22", "constant"): "    a += len('é') * (3)  # stays",
    }


def test_the_list_of_missed_mutations_is_of_the_releases_that_are_fetched():
    rows = missed.load()
    assert len(set(rows)) == missed.COUNT
    assert all(PACKAGES[each.package].version == each.version for each in rows)
