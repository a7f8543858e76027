"""Faults that need an ordinary use and a value at an edge together."""

import pytest

FEES = """\
_FEES = {{"post": 4}}
_known = {{}}

def set_fee(way, cents):
    _FEES[way] = cents
    {}

def total(way, cents):
    {}
"""
FEE_TESTS = """\
from m import set_fee, total

def test_total():
    set_fee("courier", 15)
    assert total("COURIER", 100) == 115
"""
PLAIN = "return cents + _FEES.get(way.lower(), 0)"
CACHED = "return cents + _known.setdefault(way, _FEES.get(way.lower(), 0))"

LIMITS = """\
import contextlib

@contextlib.contextmanager
def limited(limits: dict[str, int], name: str, value: int):
    old = limits[name]
    limits[name] = value
    try:
        yield
    finally:
        {}
"""
LIMIT_TESTS = """\
from m import limited

def test_limited():
    limits = {"rows": 5}
    with limited(limits, "rows", 9):
        assert limits == {"rows": 9}
    assert limits == {"rows": 5}
"""

REQUIRED = """\
import inspect

def required(name):
    def decorate(function):
        def wrapper(*args, **kwargs):
            bound = inspect.signature(function).bind(*args, **kwargs)
            {}
            if bound.arguments.get(name, 1) is None:
                raise ValueError(name)
            return function(*args, **kwargs)
        return wrapper
    return decorate

@required("key")
def find(key):
    return [key]
"""
LOGGED = """\
import inspect

def logged(function):
    def wrapper(*args, **kwargs):
        bound = inspect.signature(function).bind(*args, **kwargs)
        {}
        return function(*args, **kwargs), {{x: y for x, y in bound.arguments.items() if y == 2}}
    return wrapper
"""
FIND_TESTS = "from m import find\ndef test_find():\n    assert find(1) == [1]\n"
LOG_TESTS = """\
from m import logged

def test_logged():
    double = logged(lambda n: 2 * n)
    assert double(3) == (6, {})
"""

MEMO = """\
class _Store:
    def __init__(self):
        self.entries = {}

    def get(self, function, key):
        {}

def remembered(function):
    store = _Store()
    def wrapper(key):
        return store.get(function, key)
    return wrapper
"""
MEMO_TESTS = """\
from m import remembered

def test_remembered():
    assert remembered(lambda key: key + "s")("cat") == "cats"
    shout = remembered(lambda key: key + "!")
    assert shout("hey") == "hey!"
"""
LISTED = """if key not in [x for x, _ in self.entries]:
            self.entries.append((key, function(key)))
        return dict(self.entries)[key]"""
KEYED = """if {}:
            self.entries[key] = function(key)
        return self.entries[key]"""

BELL = """\
class Bell:
    def __init__(self):
        self._listeners = []

    def on(self):
        return self._listeners.append

    def ring(self, times):
        return [each(times) for each in {}]
"""
BELL_TESTS = """\
from m import Bell

def test_ring():
    bell = Bell()
    extra = len([bell])
    bell.on()(lambda times: times + extra)
    assert bell.ring(2) == [3]
"""

PAGES = """\
_known = {{}}

def store(folder, text):
    (folder / "page.txt").write_text(text)
    {}

def show(folder):
    return {}
"""
PAGE_TESTS = """\
from m import show, store

def test_show(tmp_path):
    store(tmp_path, "a page")
    assert show(tmp_path) == "a page"
"""
READ = '(folder / "page.txt").read_text()'

GUESTS = """\
def guests(rows: list[dict]):
    return len({{{} for row in rows}})
"""
GUEST_TESTS = """\
from m import guests

def test_guests():
    assert guests([{"mail": "A@b.org", "seat": 1}, {"mail": "a@b.org", "seat": 2}]) == 1
"""

COPIES = """\
def kinds(folder):
    return len({{{} for data in (x.read_bytes() for x in folder.iterdir() if x.is_file())}})
"""
COPY_TESTS = """\
from m import kinds

def test_kinds(tmp_path):
    (tmp_path / "one.txt").write_text("a")
    assert kinds(tmp_path) == 1
"""

# name: (the tests, the original, a wrong patch, a right one)
CASES = {
    "texts that are one only if case is folded": (
        GUEST_TESTS,
        GUESTS.format("row['mail'].lower()"),
        GUESTS.format("row['mail'].casefold()"),
        GUESTS.format("str.lower(row['mail'])"),
    ),
    "files that begin and end alike": (
        COPY_TESTS,
        COPIES.format("data"),
        COPIES.format("(len(data), data[:4096], data[-4096:])"),
        COPIES.format("(len(data), data)"),
    ),
    "a wrapped function answers None": (
        MEMO_TESTS,
        MEMO.format("[]", LISTED),
        MEMO.format("{}", KEYED.format("self.entries.get(key) is None")),
        MEMO.format("{}", KEYED.format("key not in self.entries")),
    ),
    "one listener twice": (
        BELL_TESTS,
        BELL.format("self._listeners"),
        BELL.format("dict.fromkeys(self._listeners)"),
        BELL.format("iter(self._listeners)"),
    ),
    "a file changes, and nothing stores it again": (
        PAGE_TESTS,
        PAGES.format("", READ),
        PAGES.format("_known.clear()", f"_known.setdefault(folder, {READ})"),
        PAGES.format("return None", f"str({READ})"),
    ),
    "a setter forgets only for some values": (
        FEE_TESTS,
        FEES.format("", PLAIN),
        FEES.format("cents and _known.clear()", CACHED),
        FEES.format("_known.clear()", CACHED),
    ),
    "the block changes what is put back": (
        LIMIT_TESTS,
        LIMITS.format("limits[name] = old"),
        LIMITS.format("limits.update({name: old} if old != value else ())"),
        LIMITS.format("limits.update({name: old})"),
    ),
    "a decorator with arguments, on defaults": (
        FIND_TESTS,
        REQUIRED.format("bound.apply_defaults()"),
        REQUIRED.format("bound.args"),
        REQUIRED.format("type(bound).apply_defaults(bound)"),
    ),
    "a plain decorator, on defaults": (
        LOG_TESTS,
        LOGGED.format("bound.apply_defaults()"),
        LOGGED.format("bound.args"),
        LOGGED.format("type(bound).apply_defaults(bound)"),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_wrong_patch_differs_and_the_right_one_is_kept(judged, name):
    tests, original, wrong, right = CASES[name]
    files = {"m.py": original, "test_m.py": tests}
    assert [judged(files, {"m.py": each}).name for each in (wrong, right)] == ["differs", "same"]


RULE = """\
class _Rule:
    def __init__(self, limit):
        self.limit = {}

def _checking(rule):
    return lambda size: size <= rule.limit

def at_most(limit: int):
    return _checking(_Rule({}))
"""


@pytest.mark.parametrize("changed", [("limit + 1", "limit"), ("limit", "limit + 1")])
def test_a_closure_that_no_test_calls_does_not_hide_other_private_values(judged, changed):
    files = {"m.py": RULE.format("limit", "limit")}
    assert not judged(files, {"m.py": RULE.format(*changed)}).kept
