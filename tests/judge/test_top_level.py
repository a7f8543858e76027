"""Patches that edit no function which was there before."""

import pytest

MODULE = """\
import atexit, functools, math, os, sys
from dataclasses import dataclass, field

_DEPTH = os.environ.get("DEPTH", "3")
atexit.register(print, end="")
root = math.sqrt
TABLE = {"square": lambda n: n * n}
if sys.platform == "win32":
    _SEPARATOR = ";"

class Left:
    def side(self):
        return "left"

class Right:
    def side(self):
        return "right"

class Both(Left, Right): ...

class Counts(dict): ...

@dataclass
class Box:
    width: int
"""
BAG = """\
class Bag:
    def __init__(self, items):
        self._items = list(items)

    def __iter__(self):
        return iter(self._items)
"""
BAG_TEST = "from m import Bag\ndef test():\n    assert 1 in Bag([1, 2])\n"
CONTAINS = "\n    def __contains__(self, item):\n        return item in self._items{}\n"


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("math.sqrt", "math.isqrt", "`root` now stands for other code"),
        ("Left, Right", "Right, Left", "`Both.side` now stands for other code"),
        ("n * n", "n * abs(n)", "a lambda in `TABLE` changed"),
        ('";"', '","', "does not run line 9"),
        ('atexit.register(print, end="")', "", "drops `atexit.register("),
        ("root =", "atexit.unregister(len)\nroot =", "adds `atexit.unregister(len)`"),
        ('os.environ.get("DEPTH", "3")', '"3"', "the environment variable DEPTH"),
        ("(dict): ...", "(dict):\n    def __missing__(self, key): ...", "`Counts.__missing__`"),
        ("Counts(dict)", "Counts(dict, metaclass=type)", "the keywords of the class `Counts`"),
        ("int\n", "int\n    _memo: int = field(default=0, repr=False)\n", "how many fields"),
    ],
)
def test_what_nothing_can_try_is_unproven(judged, old, new, why):
    verdict = judged({"m.py": MODULE}, {"m.py": MODULE.replace(old, new)})
    assert verdict.reason_code == "untried-change" and why in verdict.reason


@pytest.mark.parametrize("path", ["colorsys.py", "src/colorsys/__init__.py"])
def test_a_new_module_may_not_hide_one_of_pythons(judged, path):
    verdict = judged({"m.py": MODULE}, {path: "ONE = 1\n"})
    assert verdict.reason_code == "untried-change" and "Python's own `colorsys`" in verdict.reason


def test_new_statements_that_run_on_import_are_kept(judged):
    added = "_ODD = []\nfor _n in range(4):\n    if _n % 2:\n        _ODD.append(_n)\n"
    assert judged({"m.py": MODULE}, {"m.py": MODULE + added}).name == "same"


@pytest.mark.parametrize(("joint", "name"), [("''", "same"), ("' '", "differs")])
def test_a_new_override_of_a_librarys_method_is_searched(judged, joint, name):
    module = """\
import textwrap

class Wrapper(textwrap.TextWrapper):
    def block(self, text: str):
        return self.fill(text)
"""
    test = "from m import Wrapper\ndef test():\n    assert Wrapper().block('a b') == 'a b'\n"
    override = "\n    def wrap(self, text):\n        return [x + {} * (len(x) > 5) for x in {}]\n"
    patched = module + override.format(joint, "super().wrap(text)")
    assert judged({"m.py": module, "test_m.py": test}, {"m.py": patched}).name == name


@pytest.mark.parametrize(("cut", "name"), [("", "same"), ("[:1]", "differs")])
def test_a_new_special_method_is_searched(judged, cut, name):
    verdict = judged({"m.py": BAG, "test_m.py": BAG_TEST}, {"m.py": BAG + CONTAINS.format(cut)})
    assert verdict.name == name


@pytest.mark.parametrize(
    "added",
    [
        "def sorted(items):\n    return list(items)\n",
        "import functools\nladder = functools.cache(ladder)\n",
    ],
)
def test_a_function_is_searched_if_its_names_are_taken_over(judged, added):
    module = "def ladder(n: int):\n    return sorted([n, 0])\n"
    assert judged({"m.py": module}, {"m.py": module + added}).name == "differs"


def test_slots_must_hold_what_an_untested_method_sets(judged):
    module = BAG + "\n    def tag(self, tagger):\n        self.label = tagger.next_label()\n"
    patch = {"m.py": module.replace("Bag:", "Bag:\n    __slots__ = ('_items',)")}
    assert "lacks `label`" in judged({"m.py": module, "test_m.py": BAG_TEST}, patch).reason


def test_each_reader_of_a_changed_constant_must_run(judged):
    module = (
        "_STOP = ['a']\n"
        "def stops(word: str):\n    return word in _STOP\n"
        "def more(source):\n    return source.next_words() + _STOP\n"
    )
    verdict = judged({"m.py": module}, {"m.py": module.replace("['a']", "{'a'}")})
    assert verdict.name == "unproven" and "nothing ran `more`" in verdict.reason


def test_what_a_decorator_offers_must_stay(judged):
    module = "import functools\n@functools.cache\ndef twice(n: int):\n    return 2 * n\n"
    verdict = judged({"m.py": module}, {"m.py": module.replace("@functools.cache\n", "")})
    assert verdict.reason_code == "name-gone" and "twice.cache_clear" in verdict.reason


def test_a_hint_that_dispatch_reads_is_a_change(judged):
    module = (
        "import functools\n@functools.singledispatch\ndef kind(value: str):\n    return 'any'\n"
        "@kind.register\ndef _(value: int):\n    return 'whole'\n"
    )
    verdict = judged({"m.py": module}, {"m.py": module.replace(": int", ": float")})
    assert "registered for `float`, not `int`" in verdict.reason


def test_a_module_that_registers_itself_must_still_be_imported(judged):
    files = {
        "shop/__init__.py": "from . import _vat\nfrom ._taxes import rate\n",
        "shop/_taxes.py": "_RATES = {}\ndef rate(name):\n    return _RATES.get(name, 0)\n",
        "shop/_vat.py": "from ._taxes import _RATES\n_RATES['vat'] = 20\n",
    }
    verdict = judged(files, {"shop/__init__.py": "from ._taxes import rate\n"})
    assert "no longer runs shop/_vat.py" in verdict.reason


def test_a_new_file_may_not_hide_the_standard_library(judged):
    verdict = judged({"m.py": "import colorsys\n"}, {"colorsys.py": "ONE_THIRD = 0.3\n"})
    assert verdict.name == "unproven" and "`colorsys`" in verdict.reason


VISITOR = """\
class Visitor:
    def visit(self, kind: str):
        return getattr(self, "visit_" + kind, int)()
"""


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        ("from math import *\ndef root(n: int):\n    return sqrt(abs(n))\n", "math", "cmath"),
        ("class Pet:\n    class Meta:\n        ordering = ['name']\n", "'name'", ""),
        (VISITOR, "int)()", "int)()\n    def visit_leaf(self):\n        return 1"),
    ],
    ids=["star", "inner class", "dispatch"],
)
def test_a_change_that_no_code_names_is_not_kept(judged, module, old, new):
    verdict = judged({"m.py": module}, {"m.py": module.replace(old, new)})
    assert verdict.name in ("differs", "unproven")


def test_a_hoisted_import_may_not_act_on_a_library(judged):
    quiet = "import logging\nlogging.captureWarnings(True)\n"
    module = "def f(n: bool):\n    import quiet\n    return n\n"
    hoisted = "import quiet\ndef f(n: bool):\n    return n\n"
    verdict = judged({"m.py": module, "quiet.py": quiet}, {"m.py": hoisted})
    assert verdict.name == "unproven" and "now runs `logging.capture" in verdict.reason


def test_a_hint_that_the_project_reads_must_stay_defined(judged):
    module = "import typing\nfrom decimal import Decimal\nclass Price:\n    amount: 'Decimal'\n"
    module += "def fields(cls):\n    return typing.get_type_hints(cls)\n"
    hidden = module.replace("from", "if typing.TYPE_CHECKING:\n    from")
    assert "`Decimal` is gone at run time" in judged({"m.py": module}, {"m.py": hidden}).reason


def test_a_class_must_stay_matchable(judged):
    module = "import dataclasses\n@dataclasses.dataclass({})\nclass Box:\n    width: int\n"
    verdict = judged({"m.py": module.format("")}, {"m.py": module.format("match_args=False")})
    assert verdict.name != "same" and "`case`" in verdict.reason
