"""Targets as they are: each kind is run, a right candidate passes and a wrong one does not."""

import pytest

METHODS = """\
import attrs, functools

class Base:
    def total(self):
        return 1

class Box(Base):
    __slots__ = ("size",)
    RATE = 3

    def __init__(self, size: int):
        self.size = size

    def total(self):
        return super().total() + self.size * 2

    @property
    def twice(self):
        return self.size * 2

    @classmethod
    def make(cls, n: int):
        return cls(n * 2)

    @staticmethod
    def double(n: int):
        return n * 2

    def __hidden(self):
        return self.size * 2

@attrs.define
class Item:
    price: int

def of_attrs(item: Item):
    return item.price * 2

@functools.lru_cache
def recursive(n: int):
    return 1 if n <= 0 else recursive(n - 1) * 2

async def later(n: int):
    import asyncio
    await asyncio.sleep(0)
    return n * 2

async def stream(n: int):
    yield n * 2

def endless(n: int):
    while True:
        yield n * 2

def starred(a: int, /, *rest: int, flag: bool = False):
    return a * 2, rest, flag
"""


def check(judge, old="* 2", right="* 1 * 2", wrong="* 3"):
    assert old in judge.target.code
    refused = judge.judge(judge.target.code.replace(old, wrong))
    assert refused.name == "differs", refused.reason
    kept = judge.judge(judge.target.code.replace(old, right))
    assert kept.name == "same", f"{kept.reason}\n{kept.counterexample}"
    return refused.counterexample


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("Box.total", "Box(size=1).total()"),
        ("Box.twice", "Box(size=1).twice"),
        ("Box.make", "Box.make(1)"),
        ("Box.double", "Box.double(1)"),
        ("Box.__hidden", "Box(size=1)._Box__hidden()"),
        ("of_attrs", "of_attrs(Item(price=1))"),
        ("recursive", "recursive(1)"),
        ("later", "await later(1)"),
        ("stream", "stream(1)"),
        ("endless", "result = endless(1)"),
        ("starred", "starred(1)"),
    ],
)
def test_kinds_of_function(court, name, call):
    assert check(court(METHODS, target=f"m.py::{name}")).call == call


def test_a_candidate_may_add_a_method_and_start_using_super(court):
    candidate = """
    class Box:
        def _scaled(self):
            return self.size * (self.RATE - super().total())

        @property
        def twice(self):
            return self._scaled() * super().total()
    """
    assert court(METHODS, target="m.py::Box.twice").judge(candidate).name == "same"


def test_an_object_with_private_state_varies_through_its_methods(court):
    module = """\
class Basket:
    def __init__(self):
        self._prices = []
    def add(self, price):
        self._prices.append(price)
    def best(self):
        return max(self._prices + [0])
"""
    tests = (
        "from m import Basket\ndef test():\n    b = Basket()\n    b.add(5)\n    assert b.best()\n"
    )
    judge = court(module, tests, target="m.py::Basket.best")
    example = check(judge, "+ [0]", "+ [0, 0]", "or [0]")
    assert example.call == "basket1 = Basket()\nbasket1.add(price=-1)\nbasket1.best()"


def test_objects_that_share_parts_still_vary_through_their_constructor(court):
    module = """\
class Node:
    def __init__(self, weight, children=[]):
        self.weight, self.children = weight, children
def f(node):
    return max([0, *(child.weight for child in node.children)])
"""
    check(court(module, call=("f(Node(1, [Node(2), Node(3)]))",)), "[0, ", "[0, 0, ", "[1, ")


def test_one_input_that_cannot_vary_is_too_little(court):
    module = """\
class Sealed:
    def __init__(self):
        self._n = 0
def f(box):
    return 1 if box._n else 0
"""
    verdict = court(module, call=("f(Sealed())",)).judge("def f(box):\n    return 0")
    assert verdict.name == "unproven"


def test_an_argument_that_cannot_be_copied_is_used_where_it_lives(court):
    module = (
        "def f(db, floor):\n    return [a for (a,) in db.execute('select a from t') if a > floor]\n"
    )
    tests = """\
import sqlite3, pytest
from m import f
@pytest.fixture
def db():
    db = sqlite3.connect(":memory:")
    db.executescript("create table t(a); insert into t values (1), (5), (9)")
    yield db
    db.close()
def test(db):
    assert f(db, 3) == [5, 9]
"""
    check(court(module, tests), "a > floor", "floor < a", "a >= floor")


@pytest.mark.slow
def test_a_function_that_reads_a_file_made_by_its_test(court):
    module = "def f(path, n):\n    return path.read_text()[:n].upper() * 2\n"
    tests = """\
from m import f
def test(tmp_path):
    (tmp_path / "a").write_text("abc")
    assert f(tmp_path / "a", 0) == ""
"""
    check(court(module, tests))


def test_numpy_arrays_include_nan_and_keep_their_dtype(court):
    module = (
        "import numpy as np\ndef f(a):\n    return np.array([x if x > 0 else 0.0 for x in a])\n"
    )
    tests = (
        "import numpy as np\nfrom m import f\ndef test():\n    assert f(np.array([1.0, -2.0]))[0]\n"
    )
    judge = court(module, tests)
    assert (
        "nan" in judge.judge("def f(a):\n    return np.maximum(a, 0.0) + 0.0").counterexample.call
    )
    assert judge.judge("def f(a):\n    return np.where(a > 0, a, 0).astype('f4')").name == "differs"
    assert judge.judge("def f(a):\n    return np.where(a > 0, a, 0.0)").name == "same"


@pytest.mark.slow
def test_frames_are_compared_with_their_index(court):
    module = "def f(df):\n    return df[[n > 2 for n in df['n']] or df['n'] > 2]\n"
    tests = """\
import pandas as pd
from m import f
def test():
    assert len(f(pd.DataFrame({"n": [5, 1], "s": ["a", "b"]}))) == 1
"""
    judge = court(module, tests)
    wrong = judge.judge("def f(df):\n    return df[df['n'] > 2].reset_index(drop=True)")
    assert wrong.name == "differs" and "pandas.DataFrame" in wrong.counterexample.call
    assert judge.judge("def f(df):\n    return df[df['n'] > 2]").name == "same"


def test_hints_come_from_a_stub(court):
    stub = {"m.pyi": "from typing import Sequence\ndef f(xs: Sequence[str]) -> int: ...\n"}
    assert check(court("def f(xs):\n    return len(xs) * 2\n", files=stub)).call.startswith("f(")


def test_a_decorator_that_supplies_an_argument(court):
    module = """\
def with_rate(function):
    return lambda n: function(10, n)
@with_rate
def f(rate, n):
    return rate * n * 2
"""
    check(court(module, "from m import f\ndef test():\n    assert f(0) == 0\n"))


@pytest.mark.slow
def test_inputs_come_from_a_call_a_doctest_or_a_generator(court):
    module = "def f(row):\n    return row['n'] * 2\n"
    check(court(module, call=("f({'n': 4})",)))
    check(
        court(
            module.replace("    return", "    '''\n    >>> f({'n': 0})\n    0\n    '''\n    return")
        )
    )
    judge = court(module)
    assert judge.baseline().needs_inputs
    assert judge.add_generator("1 / 0") == 0
    assert judge.add_generator("for n in range(3):\n    f({'n': n})") == 1
    assert not judge.baseline().needs_inputs
    check(judge)


def test_the_baseline_points_at_the_hot_line(court):
    module = """\
def f(xs: list[int]):
    total = 0
    for x in xs:
        for y in xs:
            total += x * y
    return total
"""
    baseline = court(module, call=("f([1, 2, 3])",)).baseline()
    assert {each.line for each in baseline.hot_lines[:2]} == {4, 5}
    assert baseline.growth == "quadratic" and baseline.example == "f([1, 2, 3]) returns 36"


def test_a_class_body_with_descriptors_can_be_compared(court):
    module = """\
def f(members):
    return {name: member for name, member in members.items() if name != "hidden"}
"""
    tests = """\
from m import f
def test():
    assert len(f({"a": property(len), "b": staticmethod(abs), "hidden": classmethod(id)})) == 2
"""
    verdict = court(module, tests).judge(module.replace("name != ", "not name == "))
    assert verdict.name == "same", verdict.reason


def test_objects_that_agree_in_part_are_tried(court):
    module = """\
class Route:
    def __init__(self, check, view):
        self.check, self.view = check, view
    def __call__(self): ...
    def __get__(self, instance, owner): ...
def f(one, other):
    return one.check is other.check and one.view is other.view
"""
    tests = """\
from m import Route, f
def test():
    assert not f(Route(lambda: 1, lambda: 2), Route(lambda: 3, lambda: 4))
"""
    verdict = court(module, tests).judge(module[module.index("def f") :].replace(" and ", " or "))
    assert verdict.name == "differs", verdict.reason


def test_a_changed_condition_that_was_never_true_proves_nothing(court):
    module = "def f(style):\n    if style is None:\n        return 0\n    return len(style)\n"
    judge = court(module, "from m import f\ndef test():\n    assert f('bold') == 4")
    assert judge.judge(module.replace("len(style)", "len([*style])")).name == "same"
    verdict = judge.judge(module.replace("is None", "is ..."))
    assert verdict.name == "unproven" and "`return 0`" in verdict.reason
