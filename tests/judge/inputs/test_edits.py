"""What a caller does to its own data, after an object has been given it."""

import pytest

MODULE = """\
class Rate:
    def __init__(self, cents, cap=None):
        self.cents, self.cap = cents, cap
    def of(self, kilos):
        return self.cents * kilos

class Shop:
    def __init__(self, stock, rate):
        self._stock, self.rate = stock, rate
        KEPT
    def ask(self, name):
        return ANSWER
"""
TESTS = """\
from m import Rate, Shop
def test():
    shop, other = Shop({"tea": 1, "jam": 2}, Rate(3)), Rate(4, 9)
    shop.ask("rye")
"""
# name: (the original's answer, what the patch keeps, its answer)
STALE = {
    "a new key": (
        "name in self._stock",
        "self._has = set(stock)",
        "name in self._stock and name in self._has",
    ),
    "filled later": ("len(self._stock)", "self._any = bool(stock)", "len(self._stock) * self._any"),
    "moved to the end": (
        "list(self._stock)",
        "self._was = dict(stock)",
        "list(self._was if self._was == self._stock else self._stock)",
    ),
    "None no more": (
        "self.rate.cap",
        "self._no = rate.cap is None",
        "[self.rate.cap, None][self._no]",
    ),
    "another collaborator": ("self.rate.of(2)", "self._of = rate.of", "self._of(2)"),
}


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.slow] * (x != "a new key")) for x in STALE]
)
def test_what_was_kept_goes_stale(judged, name):
    old, kept, new = STALE[name]
    files = {"m.py": MODULE.replace("KEPT", "").replace("ANSWER", old), "test_m.py": TESTS}
    verdict = judged(files, {"m.py": MODULE.replace("KEPT", kept).replace("ANSWER", new)})
    assert verdict.name == "differs" and verdict.reproducer


def test_a_buffer_is_refilled(judged):
    module = "_LAST = [None, 0]\ndef f(data):\n    return sum(data)\n"
    memo = "if data is not _LAST[0]:\n        _LAST[:] = data, sum(data)\n    return _LAST[1]"
    files = {"m.py": module, "test_m.py": "from m import f\ndef test():\n    f(bytearray(b'ab'))\n"}
    assert judged(files, {"m.py": module.replace("return sum(data)", memo)}).name == "differs"
