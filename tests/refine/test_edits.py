"""Replies that edit a whole program, and the patches that are taken apart again."""

import pytest

from coderefine.errors import InvalidCandidate
from coderefine.judge.verdict import Verdict
from coderefine.refine import answers, edits
from coderefine.refine.listing import Listing
from coderefine.refine.salvage import salvage, sift
from coderefine.refine.tree import Tree
from coderefine.source.parts import Parts

CART = '''\
"""Carts."""

import math

from shop import tax

RATE = 2


# The usual one.
@tax.aware
class Cart(Base):
    size = 0

    def total(self):
        """One.

        Two.
        Three.
        Four.
        Five.
        """
        return sum(self.lines) * RATE

    @property
    def name(self):
        return self._name

    @name.setter
    def name(self, value):
        self._name = value


def outer(xs):
    def inner(x):
        return x + 1

    return [inner(x) for x in xs]
'''
TOTAL = "return sum(self.lines) * RATE"


def tree_of(files):
    data = {path: x if isinstance(x, bytes) else x.encode() for path, x in files.items()}
    return Tree(data.get, frozenset(data), lambda x: "test" not in x, lambda x: x.name != "skip")


def edited(reply, source=CART):
    tree = tree_of({"shop/cart.py": source, "shop/tax.py": "def skip():\n    return 1\n"})
    files = edits.apply(tree, answers.read(reply).edits, "shop/cart.py").files
    tree.check(files)
    return {path: x.decode() for path, x in edits.with_forgotten_imports(tree, files).items()}


@pytest.mark.parametrize(
    "reply",
    [
        "shop/cart.py\n```\nclass Cart:\n    ...\n    def total(self):\n        return 7\n```",
        "In `cart.py`:\n```python\ndef total(self):\n  return 7  # [40%, 1,200 times]\n```",
        "```\n# shop/cart.py::Cart.total\n    def total(self):\n        return 7\n",
        '```py\ndef total(self):\n\t"""[docstring omitted]"""\n\treturn 7\n```',
        f"shop/cart.py\n<<<<<<< SEARCH\n{TOTAL}\n=======\nreturn 7\n>>>>>>> REPLACE\nThat is all.",
        f"```\n./shop/cart.py\n<<<<<<< SEARCH\n        {TOTAL}\n=======\n        return 7\n```",
        "<<<<<<< SEARCH\nsum(self.lines) * RATE\n=======\n7\n>>>>>>> REPLACE",
        f"```diff\n--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -1 +1 @@\n-        {TOTAL}\n"
        "+        return 7\n\n```",
        f"<think>```\nRATE = 1\n```</think>--- cart.py\n+++ cart.py\n@@\n-{TOTAL}\n+return 7",
    ],
)
def test_every_way_of_writing_an_edit_makes_the_same_file(reply):
    assert edited(reply) == {"shop/cart.py": CART.replace(TOTAL, "return 7")}


def test_new_definitions_and_imports_find_their_places():
    reply = """shop/cart.py
```python
import math
import re
from shop import tax, units

_DOUBLE = RATE * 2

class _Memo:
    "Kept."
    seen = Counter()

def outer(xs):
    return _Memo

class Cart:
    def _fresh(self):
        return re
```
"""
    wanted = (
        CART.replace("import math\n", "import math\nimport re\nfrom collections import Counter\n")
        .replace("import tax\n", "import tax\nfrom shop import units\n")
        .replace("= value\n", "= value\n\n    def _fresh(self):\n        return re\n")
    )
    wanted = wanted[: wanted.index("def outer")] + "_DOUBLE = RATE * 2\n\n\n"
    wanted += 'class _Memo:\n    "Kept."\n    seen = Counter()\n\n\n'
    wanted += "def outer(xs):\n    return _Memo\n"
    assert edited(reply) == {"shop/cart.py": wanted}


def test_a_new_function_is_defined_before_the_script_runs():
    script = "def main():\n    return 1\n\n\nif __name__ == '__main__':\n    main()\n"
    wanted = script.replace("if __", "def _new():\n    return 2\n\n\nif __")
    assert edited("```\ndef _new():\n    return 2\n```", script) == {"shop/cart.py": wanted}


def test_a_new_function_can_be_reverted_though_it_is_used():
    used = functions("_help()")
    patch = {"a.py": f"def _help():\n    return 1\n\n\n{used}".encode()}
    files = edits.reverted(tree_of({"a.py": functions(0)}), patch, ["a.py::_help"])
    assert files["a.py"].decode().strip() == used.strip()


def test_a_closure_a_getter_and_a_new_file():
    reply = (
        "```\ndef inner(x):\n    return x + 2\n@property\ndef name(self):\n    return 0\n```\n"
        "shop/_fast.py\n```\nX = 1\n```"
    )
    wanted = CART.replace("x + 1", "x + 2").replace("return self._name", "return 0")
    assert edited(reply) == {"shop/cart.py": wanted, "shop/_fast.py": "X = 1\n"}


def test_a_file_keeps_its_newlines():
    crlf = CART.replace("\n", "\r\n")
    assert edited("```\nRATE = 3\n```", crlf) == {"shop/cart.py": crlf.replace("E = 2", "E = 3")}


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("test_cart.py\n```\nX = 1\n```", "out of reach"),
        ("tax.py\n```\ndef skip():\n    return 2\n```", "left alone"),
        ("```\ndef outer(xs):\n    ...\n```", "placeholder"),
        ("```\ndef outer(xs):\n    return (\n```", "syntax error"),
        ("```\ndef fresh(self):\n    return 1\n```", "whose method"),
        ("<<<<<<< SEARCH\nnowhere\n=======\n1\n>>>>>>> REPLACE", "not in shop/cart.py"),
        ("gone.py\n<<<<<<< SEARCH\nx\n=======\n1\n>>>>>>> REPLACE", "no Python file"),
        ("<<<<<<< SEARCH\nRATE = 2\n=======\nRATE = (\n>>>>>>> REPLACE", "syntax error"),
    ],
)
def test_an_edit_that_cannot_be_made_says_why(reply, words):
    with pytest.raises(InvalidCandidate, match=words):
        edited(reply)


def test_actions_are_read_and_answered():
    answer = answers.read("Let me look.\n- **Read:** `cart.py::total`\n```\nsearch: RATE\n```")
    assert (answer.prose, answer.edits) == ("Let me look.", [])
    listing = Listing(tree_of({"shop/cart.py": CART}))
    body = listing.read(*answer.arguments("read"))
    assert TOTAL in body
    assert "Three" not in body
    assert listing.search(*answer.arguments("search")).startswith("shop/cart.py:7: RATE = 2\n")
    assert listing.read("cart.py:7-7") == "```python\nRATE = 2\n```"
    assert listing.read("../../etc/passwd").startswith("There is no such Python file")


def test_a_listing_has_the_data_that_a_function_takes_from_other_modules():
    config = "WORD = 'a+'\nOTHER = 1\n\n\nclass Row:\n    cents: int\n"
    config += "\n    def show(self):\n        pass\n"
    hot = "import config\nfrom config import Row\n\n\ndef f():\n    return Row(config.WORD)\n"
    shown = Listing(tree_of({"config.py": config, "hot.py": hot})).of(["hot.py::f"], 1000)
    row = "class Row:\n    # Not shown: show\n    cents: int"
    assert f"config.py\n```python\nWORD = 'a+'\n\n\n{row}\n```" in shown


def test_a_listing_has_the_constants_that_a_constant_is_made_of():
    hot = "_TAG = '<a>'\n_OTHER = 1\n_STEP = _TAG + '+'\n\n\ndef f():\n    return _STEP\n"
    shown = Listing(tree_of({"hot.py": hot})).of(["hot.py::f"], 1000)
    assert "_TAG = '<a>'" in shown and "_OTHER" not in shown


def test_a_listing_has_another_classs_methods_and_fields_but_not_its_texts():
    hot = "def f():\n    return 1\n\n\nclass Vault:\n    KEY = 'hunter2'\n    name: str\n"
    hot += "\n    def open(self):\n        return self.KEY\n"
    shown = Listing(tree_of({"hot.py": hot})).of(["hot.py::f"], 1000, filler=["hot.py::f"])
    assert "class Vault:\n    # Not shown: KEY\n    name: str\n\n    def open(self):" in shown
    assert "hunter2" not in shown


def functions(*bodies, top=""):
    return top + "\n\n".join(f"def f{n}():\n    return {x}\n" for n, x in enumerate(bodies))


def refusing(*marks, reason="It differs."):
    def judge(files):
        judge.count += 1
        wrong = any(mark.encode() in data for data in files.values() for mark in marks)
        return Verdict("differs", reason) if wrong else Verdict("faster", "")

    judge.count = 0
    return judge


def test_salvage_keeps_what_the_sound_changes_need_and_no_more():
    old = {"a.py": functions(0, 1, 2, 3).encode(), "gone.py": b"X = 1\n"}
    top = "import re\nimport os\n\n\ndef _help():\n    return re\n\n\n"
    new = {"a.py": functions("_help()", "os.BAD", 2, "new.Y", top=top).encode(), "new.py": b"Y = 1"}
    parts, judge = Parts(old.get, new | {"gone.py": None}), refusing("BAD")
    found = salvage(parts, judge(new), lambda files: judge({k: v for k, v in files.items() if v}))
    assert [fault.part.id for fault in found.faults] == ["a.py::f1"]
    wanted = functions("_help()", 1, 2, "new.Y", top=top.replace("import os\n", ""))
    assert parts.files(found.sound) == new | {"a.py": wanted.encode(), "gone.py": None}


@pytest.mark.parametrize(("reason", "most"), [("It differs.", 8), ("They differ in `f11`.", 1)])
def test_salvage_is_sparing_with_verdicts(reason, most):
    old = {"a.py": functions(*[0] * 16).encode()}
    new = {"a.py": functions(*[1] * 11, "BAD", *[1] * 4).encode()}
    judge = refusing("BAD", reason=reason)
    found = salvage(Parts(old.get, new), Verdict("differs", reason), judge)
    assert (len(found.sound), found.verdict.kept) == (15, True)
    assert judge.count <= most


def test_sifting_finds_several_faults_and_stops_when_told():
    def judge(chosen):
        return Verdict("tests-fail" if {2, 5} & set(chosen) else "not-faster", "")

    found = sift(range(7), judge([2]), judge)
    assert (found.sound, [x.part for x in found.faults]) == ([0, 1, 3, 4, 6], [2, 5])
    assert sift(range(7), judge([2]), judge, may_go_on=lambda: False).verdict is None


@pytest.mark.parametrize(
    ("source", "reply", "wanted"),
    [
        pytest.param(
            "class C:\n    def f(self):\n        return 1\n",
            "```\nclass C:\n    @property\n    def x(self):\n        return 1\n"
            "    @x.setter\n    def x(self, v):\n        v()\n```",
            ["@property", "@x.setter"],
            id="a new property with its setter",
        ),
        pytest.param(
            "def f(xs):\n    def _key(x):\n        return x\n    return sorted(xs, key=_key)\n",
            "```\ndef _key(x):\n    return x\ndef f(xs):\n    return sorted(xs, key=_key)\n```",
            ["def _key(x):\n    return x\n"],
            id="a closure that is lifted out",
        ),
        pytest.param(
            "def f(xs):\n    for x in xs:\n        t = x\n\n    return t\n",
            "<<<<<<< SEARCH\n        t = x\n    return t\n=======\n        t = -x\n    return t\n"
            ">>>>>>> REPLACE",
            ["        t = -x\n    return t\n"],
            id="lines that stand further out than the first",
        ),
        pytest.param(
            "x = 1\n",
            "--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n-- \n2.39.5\n",
            ["x = 2\n"],
            id="a signed patch",
        ),
        pytest.param(
            "x = 1\n",
            "@@\n-x = 1\n+x = 2\n\nscenario:\n```\nimport m\nif m:\n    m.f()\n```",
            ["x = 2\n"],
            id="a bare diff with more after it",
        ),
        pytest.param(
            "import typing\nif typing.TYPE_CHECKING:\n    from collections import deque\n",
            "```\nfrom collections import deque\n```",
            ["\nfrom collections import deque\n"],
            id="an import that only type checkers had",
        ),
        pytest.param(
            "def f(x):\n    return x in T\nT = []\nT.append(1)\n",
            "```\n_S = frozenset(T)\ndef f(x):\n    return x in _S\n```",
            ["T.append(1)\n_S = "],
            id="a constant made from a table",
        ),
    ],
)
def test_an_edit_loses_nothing(source, reply, wanted):
    text = edited(reply, source)["shop/cart.py"]
    assert all(each in text for each in wanted), text


def test_an_edit_adds_nothing_of_its_own():
    reply = (
        '```\ndef _f(xs):\n    """[docstring omitted]"""\n    return [chain for chain in xs]\n```'
    )
    text = edited(reply, "x = 1\n")["shop/cart.py"]
    assert text == "x = 1\n\n\ndef _f(xs):\n    return [chain for chain in xs]\n"


def test_a_shortened_path_can_be_reverted():
    tree = tree_of({"shop/a.py": "def f():\n    return 1\n"})
    files = edits.reverted(tree, {"shop/a.py": b"def f():\n    return 2\n"}, ["a.py::f"])
    assert not tree.changes(files)
