from textwrap import dedent

import pytest

from coderefine.errors import CoderefineError
from coderefine.source.changes import changed_targets, edited_targets, users
from coderefine.source.context import context
from coderefine.source.files import SourceFile
from coderefine.source.measure import Measures, measure
from coderefine.source.splice import splice
from coderefine.source.target import find_target, list_targets

SOURCE = '''\
import json
from math import ceil, floor

RATE = 2
UNUSED = 3


def _tax(cents):
    return ceil(cents * RATE)


def dump(cart):
    def inner():
        pass
    return json.dumps(cart)


class Cart:
    def __init__(self, items):
        self.items = items

    @property
    def total(self):
        """In cents,
        with tax."""
        return _tax(sum(self.items))

    def show(self):
        return str(self.total)
'''


def file(text=SOURCE):
    return SourceFile("cart.py", text.encode())


def test_a_target_knows_its_lines_and_code():
    target = find_target(file(), "Cart::total")
    assert (target.id, target.first_line, target.def_line) == ("cart.py::Cart.total", 22, 23)
    assert target.code.startswith('@property\ndef total(self):\n    """In cents,\n    with tax.')


def test_form_feeds_do_not_count_as_lines():
    assert list_targets(file("\f\nx = '\x1c\u2028'\ndef f():\n    pass"))[0].code.startswith("def")


@pytest.mark.parametrize(
    ("name", "advice"),
    [("total", "cart.py::Cart.total"), ("dumb", "cart.py::dump"), ("dump.iner", "dump.inner")],
)
def test_a_missing_name_suggests_the_nearest(name, advice):
    with pytest.raises(CoderefineError, match=advice):
        find_target(file(), name)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"x = (", "cart.py:1 has a syntax"), (b"\n\n'\xe9'", "decoded"), (b"\xff\xfex\0", "UTF-16")],
)
def test_a_file_that_python_could_not_run(data, cause):
    with pytest.raises(CoderefineError, match=cause):
        list_targets(SourceFile("cart.py", data))


def test_context_holds_what_the_target_uses_and_no_more():
    assert context(find_target(file(), "Cart.total")) == dedent("""\
        from math import ceil

        RATE = 2

        def _tax(cents):
            return ceil(cents * RATE)

        class Cart:
            def __init__(self, items):
                self.items = items
        """)


def test_context_leaves_out_a_long_value_whole():
    target = find_target(file(f"T = {list(range(999))}\ndef f():\n    return T\n"), "f")
    assert context(target) == "T = ...  # a long list\n"


def test_measures():
    code = dedent('''\
        def f(x):
            """Not counted."""
            for a in x:  # counted
                if a:
                    tmp = 1
                elif x:
                    def inner():
                        return 1 if a else 2
        ''')
    assert measure(code) == Measures(complexity=6, nesting=2, length=7, poor_names=2)


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("In cents", "In pence", []),
        ("dump(cart)", "dump(cart: dict) -> str", []),
        ("UNUSED = 3", "UNUSED = 4  # more", []),
        ("RATE = 2", "RATE = 2.0", ["_tax", "Cart.total", "Cart.show"]),
        ("import json", "import ujson as json", ["dump"]),
        ("str(", "repr(", ["Cart.show"]),
    ],
)
def test_changes_spread_through_helpers_and_constants(old, new, changed):
    assert [x.name for x in changed_targets(file(), file(SOURCE.replace(old, new)))] == changed


def test_edits_do_not_spread():
    new = file(SOURCE.replace("ceil(cents", "floor(cents"))
    assert [x.name for x in edited_targets(file(), new)] == ["_tax"]
    assert len(edited_targets(None, new)) == 5


def test_users_of_another_modules_names():
    source = dedent("""\
        from shop import rates
        from .rates import VAT as TAX, OTHER
        def a(): return TAX
        def b(): return rates.VAT
        def c(): return OTHER
        def d():
            from shop.rates import VAT
            return VAT
        """)
    assert [x.name for x in users(file(source), "rates", {"VAT"})] == ["a", "b", "d"]


NEWER = """\
type Row[T] = dict[
    str, T]
SEP = "-"


class Box[T: int = int]:
    def show[
        U,
    ](self, row: Row[U]) -> str:
        head = ("a" f"{row["name"]:>{self.width}} {f"{"\\n".join(SEP)}"}")
        return head + f"{
            row
        }"


def last():
    return 1
"""


def test_syntax_newer_than_our_python():
    show, last = list_targets(file(NEWER))
    assert (show.def_line, show.last_line, last.def_line) == (7, 13, 16)
    assert 'SEP = "-"' in context(show)
    assert splice(show, show.code).text == NEWER
    assert splice(last, "def last():\n    return 2").text == NEWER.replace("return 1", "return 2")
    assert edited_targets(show.file, file(NEWER.replace(":>", ":<")))[0].name == "Box.show"
