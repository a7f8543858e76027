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
        return function(*args, **kwargs), dict(bound.arguments)
    return wrapper
"""
FIND_TESTS = "from m import find\ndef test_find():\n    assert find(1) == [1]\n"
LOG_TESTS = """\
from m import logged

def test_logged():
    double = logged(lambda n: 2 * n)
    assert double(2) == (4, {"n": 2})
"""

# name: (the tests, the original, a wrong patch, a right one)
CASES = {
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
