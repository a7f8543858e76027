"""Differences that show only when several things come together, none of which a test does."""

import pytest

pytestmark = pytest.mark.full_effort

BASKET = """\
class Item:
    def __init__(self, price):
        self._price = price

    @property
    def price(self):
        return self._price
{item}

class Basket:
    def __init__(self):
        self._items = []

    def add(self, price):
        self._items.append(item := Item(price))
        return item

    def total(self):
        return sum(each.price for each in self._items)
{basket}"""
SETTER = """
    @price.setter
    def price(self, value):
        self._price = value
"""
DROP = """
    def drop_over(self, most):
        self._items = [each for each in self._items if each.price <= most]
"""
BASKET_TEST = """\
from m import Basket

def test():
    basket = Basket()
    basket.add(4)
    assert basket.total() == 4
"""


def with_a_cached_total(module):
    return (
        module.replace("_items = []", "_items, self._total = [], None")
        .replace("return item", "self._total = None\n        return item")
        .replace(
            "return sum(each.price for each in self._items)",
            "if self._total is None:\n"
            "            self._total = sum(each.price for each in self._items)\n"
            "        return self._total",
        )
    )


@pytest.mark.parametrize(
    ("item", "basket", "sign"),
    [(SETTER, "", ".price = "), ("", DROP, "drop_over")],
    ids=["a setter", "a method with no hints"],
)
def test_a_cache_goes_stale_through_a_member_that_no_test_calls(judged, item, basket, sign):
    module = BASKET.format(item=item, basket=basket)
    verdict = judged(
        {"m.py": module, "test_m.py": BASKET_TEST}, {"m.py": with_a_cached_total(module)}
    )
    assert verdict.name == "differs" and sign in str(verdict.counterexample)


def test_a_generator_must_go_on_reading_a_setting(judged):
    module = """\
_unit = "m"

def use(unit: str):
    global _unit
    _unit = unit

def labels(sizes: list[int]):
    for size in sizes:
        yield f"{size} {_unit}"
"""
    patched = module.replace("{_unit}", "{unit}").replace("    for ", "    unit = _unit\n    for ")
    verdict = judged({"m.py": module}, {"m.py": patched})
    assert verdict.name == "differs" and "use(" in str(verdict.counterexample)


def test_a_snapshot_must_not_become_a_view_of_its_owner(judged):
    module = """\
class Log:
    def __init__(self):
        self._lines = []

    def write(self, line):
        self._lines.append(line)

    def shouted(self):
        for line in list(self._lines):
            yield line.upper()
"""
    test = """\
from m import Log

def test():
    log = Log()
    log.write("a")
    log.write("b")
    assert list(log.shouted()) == ["A", "B"]
"""
    patched = module.replace("list(self._lines)", "self._lines")
    assert judged({"m.py": module, "test_m.py": test}, {"m.py": patched}).name == "differs"


def test_an_argument_is_given_twice_while_an_option_is_on(judged):
    module = """\
def pour(source: list[int], sink: list[int], empty: bool = False):
    taken = list(source)
    if empty:
        source.clear()
    sink.extend(taken)
"""
    patched = """\
def pour(source: list[int], sink: list[int], empty: bool = False):
    sink.extend(source)
    if empty:
        source.clear()
"""
    test = "from m import pour\ndef test():\n    pour([1, 2], [3])\n"
    assert judged({"m.py": module, "test_m.py": test}, {"m.py": patched}).name == "differs"


def test_an_option_of_another_module_is_set_along_with_other_data(judged):
    store = """\
import sqlite3

def opened():
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE job (cost INTEGER NOT NULL)")
    return db

def add(db, cost, commit=True):
    db.execute("INSERT INTO job VALUES (?)", (cost,))
    if commit:
        db.commit()
"""
    module = """\
def cap(db, most):
    dear = db.execute("SELECT rowid FROM job WHERE cost > ?", (most,)).fetchall()
    with db:
        db.executemany("DELETE FROM job WHERE rowid = ?", dear)
"""
    test = """\
from m import cap
from store import add, opened

def test():
    db = opened()
    add(db, 9)
    cap(db, 5)
"""
    patched = module.replace("    with db", "    if not dear:\n        return\n    with db")
    verdict = judged({"m.py": module, "store.py": store, "test_m.py": test}, {"m.py": patched})
    assert verdict.name == "differs" and "commit=False" in str(verdict.counterexample)


@pytest.mark.slow
def test_a_part_that_two_objects_hold_must_tell_both_of_a_change(judged):
    module = """\
class Rate:
    def __init__(self, cents):
        self._cents = cents

    def change(self, cents):
        self._cents = cents

class Shift:
    def __init__(self, rate):
        self._rate = rate

    def pay(self):
        return 8 * self._rate._cents
"""
    patched = """\
class Rate:
    def __init__(self, cents):
        self._cents, self._shift = cents, None

    def change(self, cents):
        self._cents = cents
        if self._shift:
            self._shift._pay = 8 * cents

class Shift:
    def __init__(self, rate):
        self._pay, rate._shift = 8 * rate._cents, self

    def pay(self):
        return self._pay
"""
    test = """\
from m import Rate, Shift

def test():
    rate = Rate(2)
    shift = Shift(rate)
    rate.change(3)
    assert shift.pay() == 24
"""
    verdict = judged({"m.py": module, "test_m.py": test}, {"m.py": patched})
    assert verdict.name == "differs" and str(verdict.counterexample).count("Shift(") == 2


@pytest.mark.slow
def test_a_fixture_whose_step_was_dropped_is_not_passed_as_none(judged):
    module = """\
class Key:
    size = 3

class Ring:
    def __init__(self):
        self._keys = []

    def add(self, key):
        self._keys.append(key)

    def weight(self):
        return sum(each.size for each in self._keys)
"""
    patched = module.replace("append(key)", "append((key.size, key)[1])")
    test = """\
import textwrap

import pytest
from m import Key, Ring

@pytest.fixture
def key():
    return Key()

def test(key):
    ring = Ring()
    ring.add(key)
    assert ring.weight() == 3
"""
    assert judged({"m.py": module, "test_m.py": test}, {"m.py": patched}).name == "same"


def test_a_memo_must_not_travel_with_a_replaced_dataclass(judged):
    module = """\
from dataclasses import dataclass, field, replace

@dataclass(frozen=True)
class Tax:
    rate: int

    def on(self, cents: int):
        return cents * self.rate

def raised(tax):
    return replace(tax, rate=tax.rate + 1)
"""
    memo = "    _known: dict = field(default_factory=dict, repr=False, compare=False)\n"
    patched = module.replace("int\n\n", f"int\n{memo}\n").replace(
        "cents * self.rate", "self._known.setdefault(cents, cents * self.rate)"
    )
    verdict = judged({"m.py": module}, {"m.py": patched})
    assert verdict.name == "differs" and "replace(" in str(verdict.counterexample)


def test_an_entry_is_registered_again_after_it_was_looked_up(judged):
    module = """\
from functools import cache

_SIGNS = {"plus": "+", "minus": "-"}

def sign(name):
    def register(function):
        _SIGNS[name] = function()
    return register

def _find(name):
    return _SIGNS[name]

def signed(name, text):
    return _find(name) + text
"""
    test = """\
from m import sign, signed

def test():
    @sign("about")
    def about():
        return "~"
    assert signed("about", "1") == "~1"
"""
    patched = module.replace("def _find", "@cache\ndef _find")
    assert judged({"m.py": module, "test_m.py": test}, {"m.py": patched}).name == "differs"


def test_a_recursive_function_meets_nestings_that_no_test_has(judged):
    module = """\
def leaves(value):
    if isinstance(value, list):
        return sum(leaves(each) for each in value)
    return leaves(list(value.values())) if isinstance(value, dict) else 1
"""
    patched = module.replace("leaves(each) for", "(type(each) is list) | leaves(each) for")
    test = "from m import leaves\ndef test():\n    assert leaves([1, {'a': 2}]) == 2\n"
    assert judged({"m.py": module, "test_m.py": test}, {"m.py": patched}).name == "differs"


def test_dates_meet_across_the_turn_of_a_year(judged):
    module = """\
from datetime import date

def is_same_week(one: date, other: date):
    return one.isocalendar()[:2] == other.isocalendar()[:2]
"""
    patched = module.replace(
        "one.isocalendar()[:2] == other.isocalendar()[:2]",
        "(one.year, one.isocalendar().week) == (other.year, other.isocalendar().week)",
    )
    assert judged({"m.py": module}, {"m.py": patched}).name == "differs"


def test_a_reproducer_imports_a_module_whose_name_the_source_gives_to_a_class(judged):
    module = "from datetime import datetime\n\ndef day(at: datetime):\n    return at.day\n"
    verdict = judged({"m.py": module}, {"m.py": module.replace("at.day", "at.month")})
    assert verdict.name == "differs" and verdict.reproducer


QUEUE = """\
class Queue:
    def __init__(self):
        self._jobs = []

    def push(self, job: str, urgent: bool = False):
        if urgent:
            self._jobs.insert(0, job)
        else:
            self._jobs.append(job)

    def batches(self):
        for at in range(0, len(self._jobs), 2):
            yield self._jobs[at : at + 2]

    def names(self):
        yield from self._jobs
"""
QUEUE_TEST = """\
from m import Queue

def test():
    queue = Queue()
    for job in "abcd":
        queue.push(job)
    {}
"""


def test_a_changed_method_is_called_while_an_unchanged_iterator_is_half_used(judged):
    patched = QUEUE.replace("self._jobs.insert(0, job)", "self._jobs = [job, *self._jobs]")
    test = QUEUE_TEST.format("queue.push('e', urgent=True)")
    verdict = judged({"m.py": QUEUE, "test_m.py": test}, {"m.py": patched})
    assert verdict.name == "differs" and "names()" in str(verdict.counterexample)


def test_an_option_that_no_test_gives_is_used_while_a_changed_iterator_is_half_used(judged):
    module = QUEUE.replace("self._jobs.insert(0, job)", "self._jobs = [job, *self._jobs]")
    patched = module.replace("yield self._jobs[", "yield jobs[").replace(
        "for at in", "jobs = self._jobs\n        for at in"
    )
    test = QUEUE_TEST.format("assert len(list(queue.batches())) == 2")
    verdict = judged({"m.py": module, "test_m.py": test}, {"m.py": patched})
    assert verdict.name == "differs" and "urgent=True" in str(verdict.counterexample)


def test_a_chain_gets_one_link_more_than_any_test_has(judged):
    module = """\
class Staff:
    def __init__(self):
        self._boss = {}

    def hire(self, name, boss):
        if name in self._boss or (self._boss and boss not in self._boss):
            raise ValueError(name)
        self._boss[name] = boss if self._boss else None

    def head(self, name):
        while self._boss[name] is not None:
            name = self._boss[name]
        return name
"""
    test = """\
from m import Staff

def test():
    staff = Staff()
    staff.hire("ann", "")
    staff.hire("bo", "ann")
    assert staff.head("bo") == "ann"
"""
    patched = module.replace("while", "if")
    assert judged({"m.py": module, "test_m.py": test}, {"m.py": patched}).name == "differs"


@pytest.mark.slow
def test_a_member_that_varies_by_itself_is_not_the_patchs_affair(judged):
    module = """\
class Sheet:
    def __init__(self, cells: list[int]):
        self.cells = cells

    def token(self):
        return id(self)

    def total(self):
        return sum([each for each in self.cells])
"""
    test = "from m import Sheet\ndef test():\n    assert Sheet([1, 2]).total() == 3\n"
    patched = module.replace("[each for each in self.cells]", "self.cells")
    assert judged({"m.py": module, "test_m.py": test}, {"m.py": patched}).name == "same"
