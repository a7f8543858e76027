import ast
import random
import sysconfig
from pathlib import Path
from textwrap import dedent

import pytest

from coderefine.errors import InvalidCandidate
from coderefine.source.extract import extract
from coderefine.source.files import SourceFile, read
from coderefine.source.names import shape
from coderefine.source.splice import splice
from coderefine.source.target import find_target, list_targets

MODULE = '''\
"""Prices."""

import os
from typing import TYPE_CHECKING

try:
    import numpy
except ImportError:
    numpy = None
if TYPE_CHECKING:
    from shop.orders import Order

RATE = 2


def helper(x):
    return max(x, 0)


# About total.
@cached
def total(items: list[int], start: int = 0) -> int:  # kept
    """The sum."""
    return sum(helper(x) for x in items) + start


class Cart:
    def size(self):
        return len(self.items)

    def clear(self):
        self.items = []


LATE = {}
LATE["a"] = 1
ZERO = total([])
'''
HEAD = "@cached\ndef total(items, start=0):\n"


def spliced(candidate, name="total", source=MODULE):
    target = find_target(SourceFile("shop/prices.py", source.encode()), name)
    new = splice(target, candidate)
    assert splice(target, extract(target, new)).data == new.data
    return new.text


def body(code):
    return MODULE.replace("sum(helper(x) for x in items) + start", code)


def test_keeps_the_heading_and_docstring_whatever_the_candidate_says():
    candidate = (
        "from typing import List\n@cached\ndef total(items: List, start=0) -> str:\n"
        '  """Other."""\n  return 1'
    )
    assert spliced(candidate) == body("1")


def test_drops_what_repeats_the_file_and_demo_code():
    demo = (
        "data = [1]\nresult = total(data)\nprint(result)\nassert total([]) == 0\n"
        "def test_it():\n    total([2])\ntest_it()\nif __name__ == '__main__':\n    main()\n"
    )
    assert spliced(body("1") + demo) == body("1")
    assert spliced("def helper(x): ...\nRATE = ...\n" + HEAD + "    return 1") == body("1")


def test_imports_go_with_the_imports_and_helpers_above_the_target():
    text = spliced(
        "import re, math\nfrom bisect import bisect\n_W = re.compile('a')\n"
        "def _one():\n    return math.pi\n" + HEAD + "    return _one(), _W, bisect"
    )
    assert "import math\nimport os\nimport re\nfrom bisect import bisect\nfrom typing" in text
    assert "_W = re.compile('a')\n\n\ndef _one():\n    return math.pi\n\n\n# About total." in text


def test_a_constant_follows_what_it_uses_and_precedes_the_first_call():
    text = spliced("def _keys(): return list(LATE)\n_K = _keys()\n" + HEAD + "    return _K")
    assert text.index('LATE["a"]') < text.index("_K = _keys()") < text.index("ZERO")


def test_statements_that_fill_a_table_are_kept():
    text = spliced("_T = {}\nfor _i in range(3):\n    _T[_i] = _i\n" + HEAD + "    return _T")
    assert "_T = {}\nfor _i in range(3):\n    _T[_i] = _i\n" in text


@pytest.mark.parametrize(
    "candidate",
    [
        "def size(self):\n  return self._n()\ndef _n(self):\n  return 0",
        "  def size(self):\n    return self._n()\n  def _n(self):\n    return 0",
        "class Cart:\n\tdef _n(self):\n\t\treturn 0\n\tdef size(self):\n\t\treturn self._n()\n"
        "\tdef clear(self):\n\t\tself.items = []",
    ],
)
def test_a_method_comes_bare_or_in_its_class(candidate):
    new = "self._n()\n\n    def _n(self):\n        return 0"
    assert spliced(candidate, "Cart.size") == MODULE.replace("len(self.items)", new)


def test_a_decorator_may_be_added():
    text = spliced("from functools import cache\n@cache\n" + HEAD + "    return 1")
    assert "@cache\n@cached\ndef total(items: list[int]" in text


def test_multi_line_strings_keep_their_value():
    text = spliced('def size(self):\n  return """a\n  b\nc"""', "Cart.size")
    assert '        return """a\n  b\nc"""' in text


def test_a_getter_is_replaced_and_its_setter_is_not():
    source = dedent("""\
        class A:
            @property
            def x(self):
                return 1
            @x.setter
            def x(self, value):
                self.y = value
        """)
    wanted = source.replace("return 1", "return 2")
    assert spliced(wanted, "A.x", source) == wanted


def test_one_line_definitions():
    assert spliced("def f(): a = 2; return a", "f", "def f(): 'é'; return 1") == (
        "def f():\n    'é'\n    a = 2\n    return a"
    )


def test_the_first_import_goes_below_the_shebang():
    text = spliced("import re\ndef f(): return re", "f", "#!/bin/python\ndef f():\n    pass\n")
    assert text == "#!/bin/python\nimport re\n\n\ndef f():\n    return re\n"


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [
        ("def total(:", "syntax error on line 1"),
        ("", "does not define `total`"),
        ("\0", "syntax error"),
        (HEAD.replace("total", "fast") + "    pass", "only `fast`"),
        (HEAD + "    await x", "syntax error"),
        (HEAD + "    return " + "(" * 500 + ")" * 500, "syntax error"),
        (HEAD.replace("start=0", "start=0.0") + "    pass", "parameters"),
        (HEAD.replace("items", "xs") + "    pass", "parameters"),
        (HEAD.replace("def", "async def") + "    pass", "stay a `def`"),
        (HEAD.replace("@cached\n", "") + "    pass", "decorator `@cached`"),
        ("def helper(x): return x\n" + HEAD + "    pass", "also changes `helper`"),
        ("class Cart:\n  def size(self): return 0\n" + HEAD + "    pass", "also changes `Cart`"),
        ("RATE = 3\n" + HEAD + "    return RATE", "rebinds the existing name `RATE`"),
        (HEAD + "    pass\ntotal = cache(total)", "rebinds the existing name `total`"),
        ("LATE['b'] = 2\n" + HEAD + "    pass", "changes `LATE`"),
        ("from math import tau as RATE\n" + HEAD + "    return RATE", "rebinds"),
        ("from numpy2 import max\n" + HEAD + "    return max()", "shadows `max`"),
        ("from math import *\n" + HEAD + "    return pi", "imports \\*"),
        ("from shop.prices import helper as h\n" + HEAD + "    return h", "own module"),
        (HEAD + "    from . import prices", "own module"),
        ("import numpy as np\n" + HEAD + "    return np", "unconditionally"),
        ("from numpy.linalg import norm\n" + HEAD + "    return norm", "unconditionally"),
        ("from shop.orders import Order\n" + HEAD + "    return Order", "unconditionally"),
        pytest.param("#" * 2_000_000, "over the limit", id="huge"),
    ],
)
def test_refusals(candidate, reason):
    with pytest.raises(InvalidCandidate, match=reason):
        spliced(candidate)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\r\n", 2).encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: ("# coding: latin-1\n" + text).encode("latin-1"),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: text.replace("\n\ndef", "\n\f\ndef").encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_the_file_keeps_its_style(save):
    before = "x = 'é'\n\n\ndef größe(a):\n    return 1\n"
    after = before.replace("return 1", "if a:\n        return 'ü'")
    target = find_target(SourceFile("a b.py", save(before)), "größe")
    assert splice(target, "def größe(a):\r\n  if a:\r\n    return 'ü'").data == save(after)


def test_characters_that_the_encoding_lacks():
    target = find_target(SourceFile("a.py", b"# coding: latin-1\ndef f():\n    pass\n"), "f")
    assert b"'\\u20ac'" in splice(target, "def f():\n    return '€'").data
    with pytest.raises(InvalidCandidate, match="lacks"):
        splice(target, "def f():\n    return r'€'")


def test_real_functions_splice_into_themselves():
    library, chance = Path(sysconfig.get_path("stdlib")), random.Random(0)
    for name in ("textwrap.py", "functools.py", "contextlib.py", "fractions.py", "shlex.py"):
        file = read(library, name)
        for target in chance.sample(list_targets(file), 5):
            assert splice(target, target.code).data == file.data
            assert shape(splice(target, ast.unparse(target.node)).tree) == shape(file.tree)


def test_a_mangled_candidate_is_refused_or_leaves_the_rest_alone():
    target, chance = find_target(SourceFile("p.py", MODULE.encode()), "total"), random.Random(0)
    others = [x.code for x in list_targets(target.file) if x != target]
    good = "import re\n_A = 1\n" + HEAD + "    if items:\n        return (_A,\n  re)  # c\n"
    accepted = 0
    for _ in range(400):
        place = chance.randrange(len(good))
        noise = chance.choice([*"\n\t\f\r ;:#\\'()@é", "", "\\\n", '"""', "\n    "])
        try:
            new = splice(target, good[:place] + noise + good[place + chance.randrange(3) :])
        except InvalidCandidate:
            continue
        accepted += 1
        assert [x.code for x in list_targets(new) if x.name != "total"] == others
    assert accepted > 20


@pytest.mark.parametrize("top", ["", "import re\n\n\n"])
def test_a_constant_sits_one_line_below_the_imports(top):
    wanted = "import re\n\n_A = re.compile('a')\n\n\ndef f():\n    return _A\n"
    assert spliced(wanted, "f", top + "def f():\n    pass\n") == wanted


HOLDERS = dedent("""\
    class A:
        @property
        def x(self):
            return 1

        @x.setter
        def x(self, value):
            self.y = value

        def counter(self):
            n = 0

            def step():
                nonlocal n
                n = n + 1

            return step
    """)


@pytest.mark.parametrize(
    ("name", "candidate", "old", "new"),
    [
        ("A.x.setter", "@x.setter\ndef x(self, value):\n  self.z = value", "self.y", "self.z"),
        ("A.x.setter", HOLDERS.replace("self.y", "self.z"), "self.y", "self.z"),
        ("A.counter.step", "def step():\n  nonlocal n\n  n += 1", "n = n + 1", "n += 1"),
        ("A.counter.step", HOLDERS.replace("n = n + 1", "n += 1"), "n = n + 1", "n += 1"),
    ],
)
def test_setters_and_nested_functions_are_replaced(name, candidate, old, new):
    assert spliced(candidate, name, HOLDERS) == HOLDERS.replace(old, new)


def test_a_nested_function_may_not_change_its_holder():
    with pytest.raises(InvalidCandidate, match=r"also changes `A\.counter`"):
        spliced(HOLDERS.replace("return step", "return None"), "A.counter.step", HOLDERS)
