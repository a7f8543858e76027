"""Faults that show only after some other use, or when a function is called in another way."""

import pytest

N = "def f(n: int):\n    "
KEPT = "_K = {}\n"
RATE = """\
import contextlib
_rate = 2
@contextlib.contextmanager
def rate(new: int):
    global _rate
    _rate = new
    yield
"""
CHECKED = """\
import functools
def _checked(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        assert {} >= 0
        return function(*args, **kwargs)
    return wrapper
@_checked
def f(n: int = 0):
    return n
"""
MADE = "class A:\n    @classmethod\n    def made(cls):\n        return {}()\nclass B(A): ...\n"
STREAM = """\
from typing import Iterator
async def f(xs: Iterator[int]):
    for x in {}:
        yield x
"""
GUARDED = "import logging\nL = logging.getLogger('m')\n" + N

# name: (the original, the patch)
DIFFERENT = {
    "kept for a minute": (
        "T = {'a': 1, 'b': 2}\n" + N + "return n, [*T]",
        "import time\nT = {'a': 1, 'b': 2}\n"
        + KEPT
        + N
        + "return n, _K.setdefault(time.time() // 60, [*T])[:]",
    ),
    "one cache for two": (
        N + "return n\ndef g(n: int):\n    return -n",
        KEPT + N + "return _K.setdefault(n, n)\ndef g(n: int):\n    return _K.setdefault(n, -n)",
    ),
    "a writer that is entered": (
        RATE + N + "return n * _rate",
        RATE + KEPT + N + "return _K.setdefault(n, n * _rate)",
    ),
    "by position": (
        CHECKED.format("[*args, *kwargs.values(), 0][0]"),
        CHECKED.format("kwargs.get('n', 0)"),
    ),
    "a subclass's own": (MADE.format("cls"), MADE.format("A")),
    "an eager async generator": (STREAM.format("xs"), STREAM.format("list(xs)")),
    "with logging off": (
        GUARDED + "return n",
        GUARDED + "return n if L.isEnabledFor(logging.DEBUG) else abs(n)",
    ),
}


@pytest.mark.parametrize("name", DIFFERENT)
def test_it_is_found(judged, name):
    old, new = DIFFERENT[name]
    assert judged({"m.py": old}, {"m.py": new}).name == "differs"


def test_a_guard_on_the_log_level_is_kept(judged):
    old = GUARDED + "L.debug('%d', n)\n    return n"
    new = old.replace("L.debug", "if L.getEffectiveLevel() > 10:\n        return +n\n    L.debug")
    assert judged({"m.py": old}, {"m.py": new}).name == "same"


def test_a_module_that_neither_tree_finds_is_no_failed_import(judged):
    old = "import importlib\ndef f(n: bool):\n    yield n\n    importlib.import_module('no_such')"
    assert judged({"m.py": old}, {"m.py": old.replace("yield n", "yield bool(n)")}).name == "same"


@pytest.mark.full_effort
def test_a_cache_is_filled_past_its_size(judged):
    number = "_ALL.append(n)\n    return len(_ALL)\n"
    old = (
        "import functools\n_ALL = []\n@functools.cache\ndef _f(n):\n    "
        + number
        + N
        + "return _f(n)"
    )
    patch = {"m.py": old.replace("functools.cache", "functools.lru_cache(64)")}
    assert judged({"m.py": old}, patch).name == "differs"


def test_a_mock_is_made_to_fail(judged):
    test = "from unittest.mock import Mock\nfrom m import f\n"
    test += "def test():\n    done = [0]; f(Mock(), done)\n"
    module = "def f(store, done):\n    {}; {}\n"
    steps = "store.save()", "done.append(1)"
    files = {"m.py": module.format(*steps), "test_m.py": test}
    verdict = judged(files, {"m.py": module.format(*steps[::-1])})
    assert verdict.name == "differs" and "side_effect" in verdict.reproducer.source


def test_a_copy_must_keep_the_mode(judged):
    module = "import shutil\ndef f(folder):\n    shutil.copy(folder / 'a', folder / 'b')\n"
    test = "from m import f\ndef test(tmp_path):\n"
    test += "    (tmp_path / 'a').write_text('1')\n    f(tmp_path)\n"
    verdict = judged(
        {"m.py": module, "test_m.py": test}, {"m.py": module.replace("copy", "copyfile")}
    )
    assert verdict.name == "differs" and "mode" in verdict.counterexample.original


def test_a_fake_is_made_to_fail_midway(judged):
    test = "from m import f\nclass Sink:\n    def put(self, x): ...\n"
    test += "def test():\n    sink = Sink(); done = [0]; f(sink, [1, 2], done)\n"
    module = "def f(sink, xs, done):\n    for x in xs:\n        sink.put(x)\n{}\n"
    files = {"m.py": module.format("        done.append(x)"), "test_m.py": test}
    verdict = judged(files, {"m.py": module.format("    done.extend(xs)")})
    assert verdict.name == "differs" and "a fault" in verdict.reproducer.source
