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
