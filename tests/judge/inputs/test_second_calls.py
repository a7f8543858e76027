"""Uses that no test makes: calls beside and within one another, and a decorator's users."""

import pytest

TALLY = """\
from collections.abc import Awaitable, Callable
class Tally:
    async def total(self, keys: list[int], ask: Callable[[int], Awaitable[int]]) -> int:
        found = 0
        for key in keys:
            answer = await ask(key)
            found += answer
        return found
"""
LABELS = """\
from collections.abc import Callable
_PARTS = []
def labels(items: list[int], name: Callable[[int], str]) -> str:
    parts = []
    for item in items:
        parts.append(name(item))
    return " ".join(parts)
"""
TOTALS = """\
def _totals():
    total = 0
    while True:
        total += (yield total) or 0
def totals(start: bool):
    yield from _totals()
"""
ONCE = """\
def once():
    def decorate(function):
        known = {}
        def wrapper(*args, **kwargs):
            key = args, frozenset(kwargs.items())
            if key not in known:
                known[key] = function(*args, **kwargs)
            return known[key]
        return wrapper
    return decorate
"""
ONCE_TEST = """\
from m import once
def test():
    f = once()(lambda *args, **kwargs: len(args) + sum(map(ord, kwargs)))
    assert f(3) == f(3) == 1
"""
WRAPPED = """\
class _Wrapped(list):
    pass
def wrapped(items: list[int]) -> list[int]:
    return _Wrapped([0, *items])
"""
INNER = "    def decorate(function):\n        known = {}\n"
HOISTED = "    known = {}\n    def decorate(function):\n"
# name: (the module, its test, text in it, what a wrong patch puts there)
WRONG = {
    "two tasks": (TALLY, None, "found", "self._found"),
    "a visitor that visits": (LABELS, None, "parts = []", "parts = _PARTS; parts.clear()"),
    "a sent value": (TOTALS, None, "yield from _totals()", "for each in _totals(): yield each"),
    "two functions": (
        ONCE,
        ONCE_TEST,
        "    def decorate(function):\n        known = {}\n",
        HOISTED,
    ),
    "keywords": (ONCE, ONCE_TEST, "kwargs.items()", "kwargs.values()"),
    "its own result": (WRAPPED, None, "_Wrapped([0,", "_Wrapped([int(hasattr(items, '__dict__')),"),
}


@pytest.mark.parametrize("name", WRONG)
def test_it_is_tried(judged, name):
    module, test, old, new = WRONG[name]
    verdict = judged({"m.py": module, "test_m.py": test}, {"m.py": module.replace(old, new)})
    assert (verdict.name, verdict.waivers, bool(verdict.reproducer)) == ("differs", (), True)


def test_an_iterator_may_replace_a_generator_that_ignores_what_it_is_sent(judged):
    module = "def f(xs: list[int]):\n    return (str(each) for each in xs[:3])\n"
    patched = "def f(xs: list[int]):\n    return map(str, xs[:3])\n"
    test = "from m import f\ndef test():\n    assert list(f([1])) == ['1']\n"
    assert judged({"m.py": module, "test_m.py": test}, {"m.py": patched}).name == "same"


def test_a_waiver_covers_what_a_spared_callback_would_have_called(judged):
    module = """\
from collections.abc import Callable
class Scale:
    def unit(self) -> int:
        return 2
    def doubled(self, ask: Callable[[], int]) -> int:
        return ask() + ask()
"""
    test = "from m import Scale\ndef test():\n    assert Scale().doubled(lambda: 2) == 4\n"
    files, patched = {"m.py": module, "test_m.py": test}, module.replace("ask() +", "2 *")
    assert judged(files, {"m.py": patched}, allow=("fewer-callback-calls",)).name == "same"
