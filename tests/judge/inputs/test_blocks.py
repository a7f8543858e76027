"""A `with` block is nested in itself, though no test does so."""

import pytest

MODULE = """\
import contextlib

class Printer:
    def __init__(self):
        self._margin = 0

    def line(self, text: str) -> str:
        return " " * self._margin + text

    @contextlib.{prefix}contextmanager
    {kind} indented(self):
        before = self._margin
        self._margin += 2
        try:
            yield
        finally:
            self._margin = before
"""
TESTS = """\
import asyncio
from m import Printer

def test():
    printer = Printer()
    assert printer.line("a") == "a"
    {}
"""
SYNC = MODULE.format(prefix="", kind="def")
ASYNC = MODULE.format(prefix="async", kind="async def")
USED = "with printer.indented():\n        assert printer.line('a') == '  a'"


@pytest.mark.parametrize(
    ("module", "use"),
    [(SYNC, USED), (SYNC, ""), (ASYNC, "")],
    ids=["in a test", "in no test", "async"],
)
def test_one_slot_for_what_each_level_must_remember(judged, module, use):
    files = {"m.py": module, "test_m.py": TESTS.format(use)}
    verdict = judged(files, {"m.py": module.replace("before", "self._before")})
    assert verdict.name == "differs" and verdict.reproducer


def test_a_guard_against_nesting_is_reached(judged):
    guard = "if self._margin:\n            raise ValueError('nested')\n        before ="
    module = SYNC.replace("before =", guard)
    files = {"m.py": module, "test_m.py": TESTS.format(USED)}
    assert judged(files, {"m.py": module.replace("if self._margin", "if 0 < self._margin")}).kept


def test_another_tests_calls_are_made_across_the_end_of_a_block(judged):
    module = """\
import contextlib
class Store:
    def __init__(self):
        self._held = {}
    def put(self, key, value):
        self._held[key] = value
    def get(self, key):
        return self._held.get(key)
    @contextlib.contextmanager
    def trial(self):
        before = dict(self._held)
        yield
        self._held = before
"""
    tests = "from m import Store\ndef test_trial():\n    store = Store()\n"
    tests += "    with store.trial():\n        pass\n"
    tests += "def test_put():\n    store = Store()\n    with store.trial():\n        pass\n"
    tests += "    store.put('k', 1)\n    assert store.get('k') == 1\n"
    patched = module.replace("self._held = before", "self._held.update(before)")
    assert judged({"m.py": module, "test_m.py": tests}, {"m.py": patched}).name == "differs"
