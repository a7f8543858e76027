"""Patches that are right in what they edit, and break unchanged code that relied on it."""

import pytest

TALLY = """\
class Tally:
    def __init__(self, items: list[int]):
        self._items = list(items)

    def total(self):
        return sum(self._items)
"""
SUMMED = TALLY.replace("list(items)\n", "list(items)\n        self._total = sum(items)\n").replace(
    "return sum(self._items)", "return self._total"
)
LAZY = TALLY.replace("list(items)\n", "list(items)\n        self._total = None\n").replace(
    "return sum(self._items)",
    "if self._total is None:\n            self._total = sum(self._items)\n"
    "        return self._total",
)
TALLY_TEST = "from tally import Tally\ndef test():\n    assert Tally([1, 2]).total() == 3\n"
WRITER = """\
from tally import Tally

def with_one_more(tally: Tally, item: int):
    tally._items.append(item)
    return tally.total()
"""
UNINITIALISED = """\
from tally import Tally

class Empty(Tally):
    def __init__(self):
        self._items = []
"""
PICKLED = """
    def __getstate__(self):
        return {"_items": self._items}
"""
COMPARED = """
    def __eq__(self, other):
        return isinstance(other, Tally) and vars(self) == vars(other)
"""


@pytest.mark.parametrize(
    ("patched", "more", "elsewhere", "sign"),
    [
        (SUMMED, "", WRITER, "with_one_more"),
        (SUMMED, "", UNINITIALISED, "Empty"),
        (SUMMED, PICKLED, None, "copied"),
        (LAZY, COMPARED, None, "=="),
    ],
    ids=["a writer in another file", "a subclass", "pickling", "equality"],
)
def test_new_private_state_must_suit_all_who_handle_the_old(judged, patched, more, elsewhere, sign):
    files = {"tally.py": TALLY + more, "test_tally.py": TALLY_TEST, "other.py": elsewhere}
    verdict = judged(files, {"tally.py": patched + more})
    assert verdict.name == "differs" and sign in str(verdict.counterexample)


def test_a_private_function_is_judged_by_its_callers_in_other_files(judged):
    module = "def _size(n):\n    return abs(n)\n\ndef area(n: int):\n    return _size(n) ** 2\n"
    other = "import m\n\ndef width(n: int):\n    return m._size(n)\n"
    verdict = judged({"m.py": module, "other.py": other}, {"m.py": module.replace("abs(n)", "+n")})
    assert verdict.name == "differs" and "width" in str(verdict.counterexample)


def test_a_scan_finds_the_first_of_two_rows_that_only_another_module_spells(judged):
    rows = [(f"code{at}", f"name{at * 7919}") for at in range(150)]
    rows.insert(90, ("spare", "name316760"))
    module = """\
from _rows import _ROWS

def code_of(name: str):
    return next((code for code, known in _ROWS if known == name), None)
"""
    patched = """\
from _rows import _ROWS

_CODES = {name: code for code, name in _ROWS}

def code_of(name: str):
    return _CODES.get(name)
"""
    test = "from m import code_of\ndef test():\n    assert code_of('name0') == 'code0'\n"
    files = {"m.py": module, "_rows.py": f"_ROWS = {rows}\n", "test_m.py": test}
    verdict = judged(files, {"m.py": patched})
    assert verdict.name == "differs" and "name316760" in str(verdict.counterexample)


FORM = """\
class Form:
    FIELDS = ("name",)

    @classmethod
    def heading(cls):
        return ", ".join(sorted(cls.FIELDS))
"""
REMEMBERED = """\
class Form:
    FIELDS = ("name",)
    _heading = None

    @classmethod
    def heading(cls):
        if {}:
            cls._heading = ", ".join(sorted(cls.FIELDS))
        return cls._heading
"""
ORDER = "from form import Form\n\nclass Order(Form):\n    FIELDS = ('item', 'count')\n"


@pytest.mark.parametrize(
    ("is_missing", "expected"),
    [("cls._heading is None", "differs"), ("vars(cls).get('_heading') is None", "same")],
)
def test_a_subclass_must_not_inherit_its_bases_cache(judged, is_missing, expected):
    files = {"form.py": FORM, "order.py": ORDER}
    assert judged(files, {"form.py": REMEMBERED.format(is_missing)}).name == expected


UNSPELT = """\
import logging

_log = logging.getLogger("m")
_LIMIT_SMALL = 10

class Base:
    _step = 1

    def after(self, n: int):
        return n + self._step

class Double(Base):
    _step = 2

def limit(size: str = "SMALL"):
    return globals()["_LIMIT_" + size]

def warn():
    "Usage: warn"
    _log.warning("look out")

def usage():
    return warn.__doc__

def kinds():
    return [each.__name__ for each in Base.__subclasses__()]
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("_step = 2", "_step = 3"),
        ("= 10", "= 11"),
        ("Usage: warn", "Use: warn"),
        ("def limit", "class _Spare(Base): ...\n\ndef limit"),
        ('getLogger("m")\n', 'getLogger("m")\n_log.disabled = True\n'),
    ],
    ids=["a subclass's constant", "a computed name", "a docstring", "a new subclass", "a logger"],
)
def test_a_change_is_followed_to_readers_that_do_not_spell_it(judged, old, new):
    assert judged({"m.py": UNSPELT}, {"m.py": UNSPELT.replace(old, new)}).name == "differs"


def test_a_private_class_whose_objects_are_handed_out_must_compare_as_before(judged):
    module = """\
from dataclasses import dataclass

@dataclass
class _Point:
    x: int

def point(x: int):
    return _Point(x)
"""
    patched = module.replace("@dataclass\n", "@dataclass(eq=False)\n")
    assert judged({"m.py": module}, {"m.py": patched}).name == "differs"


TILL = """\
class Till:
    step = 1

    def price(self, cents):
        return cents // self.step * self.step

    def total(self, prices: list[int]):
        return sum(self.price(each) for each in prices)
"""

CLUB = """\
from till import Till

class ClubTill(Till):
    def __init__(self, off):
        self.off = off

    def price(self, cents):
        return cents - self.off * (cents > 4000)
"""

CLUB_TEST = "from club import ClubTill\ndef test():\n    assert ClubTill(5).price(9) == 9\n"


@pytest.mark.parametrize(
    ("club", "test", "code"),
    [
        (CLUB, CLUB_TEST, "differs"),
        (CLUB, None, "unsettled-lead"),
        ("from till import Till\nclass CashTill(Till):\n    step = 5\n", None, "differs"),
        ("from till import Till\nclass NamedTill(Till):\n    name = 'A'\n", None, "same"),
    ],
    ids=["a method", "a class that nothing builds", "an attribute", "nothing that was used"],
)
def test_an_inlined_member_may_be_one_that_a_subclass_overrides(judged, club, test, code):
    tests = "from till import Till\ndef test():\n    assert Till().total([3, 4]) == 7\n"
    files = {"till.py": TILL, "test_till.py": tests, "club.py": club, "test_club.py": test}
    assert judged(files, {"till.py": TILL.replace("self.price(each)", "each")}).reason_code == code


def test_a_namesake_that_varies_by_itself_and_never_meets_the_patch_refuses_nothing(judged):
    module = """\
class _Codec:
    def decode(self, n):
        return n + n

def read(n: int):
    return _Codec().decode(n)
"""
    other = """\
import m

def stamp(raw: bytes):
    return hash(raw.decode("latin-1") + "x")
"""
    patched = {"m.py": module.replace("n + n", "n * 2")}
    assert judged({"m.py": module, "other.py": other}, patched).name == "same"


@pytest.mark.parametrize(
    "constructor",
    [
        "def __init__(self, size: int, /):\n        self.size = size",
        "def __new__(cls, size: int):\n        return object.__new__(cls)\n\n"
        "    def __init__(self, given):\n        self.size = given",
    ],
    ids=["positional only", "two sets of names"],
)
def test_a_reproducer_can_make_an_object_whose_class_takes_no_keywords(judged, constructor):
    module = (
        f"class Box:\n    {constructor}\n\n    def half(self):\n        return self.size // 2\n"
    )
    verdict = judged(
        {"m.py": module}, {"m.py": module.replace("self.size // 2", "int(self.size / 2)")}
    )
    assert verdict.name == "differs" and verdict.reproducer


@pytest.mark.parametrize(
    "use", ["vars(point)", "weakref.ref(point)() is point", "point.note = 1"], ids=str
)
def test_new_slots_must_suit_code_elsewhere_that_looks_past_them(judged, use):
    module = "class Point:\n    def __init__(self, x):\n        self.x = x\n"
    other = f"""\
import weakref
from m import Point

def describe(x: int, is_long: bool = False):
    point = Point(x)
    if is_long:
        {use}
    return point.x
"""
    patched = module.replace("Point:\n", "Point:\n    __slots__ = ('x',)\n\n")
    verdict = judged({"m.py": module, "other.py": other}, {"m.py": patched})
    assert verdict.name == "differs" and "describe" in str(verdict.counterexample)


def test_what_is_made_from_a_public_table_on_import_misses_a_later_entry(judged):
    module = """\
UNITS = {"kg": "kilogram", "m": "metre"}

def spelt(text):
    return [UNITS[each] if each in list(UNITS) else each for each in text.lower().split()]
"""
    patched = module.replace("list(UNITS)", "_KNOWN") + "\n_KNOWN = frozenset(UNITS)\n"
    test = "from m import spelt\ndef test():\n    assert spelt('Two KG') == ['two', 'kilogram']\n"
    verdict = judged({"m.py": module, "test_m.py": test}, {"m.py": patched})
    assert verdict.name == "differs" and "UNITS.update" in str(verdict.counterexample)


def test_a_lazy_proxy_among_the_globals_is_left_asleep(judged):
    lazy = """\
class Lazy:
    @property
    def __class__(self):
        raise RuntimeError("not configured")

settings = Lazy()
"""
    module = "from conf import settings\n\ndef double(n: int):\n    return n + n\n"
    verdict = judged({"conf.py": lazy, "m.py": module}, {"m.py": module.replace("n + n", "2 * n")})
    assert verdict.name == "same"


def test_a_variable_that_names_the_scratch_copy_is_not_set_to_one_trees_value(judged):
    module = "import os\n\ndef twice(n: int):\n    os.environ.get('PYTHONPATH')\n    return n + n\n"
    assert judged({"m.py": module}, {"m.py": module.replace("n + n", "2 * n")}).name == "same"
