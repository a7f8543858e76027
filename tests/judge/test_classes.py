"""Changes to what a class or function is, which no line of its code shows."""

import pytest

from tests.judge.test_patches import passes

POINT = """\
from dataclasses import dataclass, field

@dataclass(frozen=True, order=True)
class Point:
    x: int
    y: int
"""
BAG = """\
class Bag:
    def size(self):
        return 0
"""
SUM = "class Sum:\n    def __add__(self, n):\n        return Sum()\n"
SUIT = "import enum\nclass Suit(enum.Enum):\n    RED = 1\n    BLACK = 2\n"
SHAPE = "import abc\nclass Shape(abc.ABC):\n    @abc.abstractmethod\n    def area(self): ...\n"
LATE = """\
import ours, theirs

class Late(ValueError): ...
class _Lost(KeyError): ...

def wait(n: int):
    if n > 5:
        raise ours.Error("late")
    if n < 0:
        raise _Lost(n)
    return ours.Ticket()
"""
TWIN = "class Error(Exception): ...\nclass Ticket: ...\n"
TWINS = {"m.py": LATE, "ours.py": TWIN, "theirs.py": TWIN}


@pytest.mark.parametrize(
    ("module", "old", "new", "aspect"),
    [
        (POINT, "frozen=True", "unsafe_hash=True", "whether Point takes assignments"),
        (POINT, ", order=True", "", "whether Point lacks `<`"),
        (POINT, "y: int", "y: int = field(compare=False)", "the fields by which Point"),
        (BAG, "return 0", "return 0\n    def __len__(self):\n        return 0", "an empty Bag"),
        (BAG, "Bag:", "Bag:\n    __hash__ = None", "whether Bag can be hashed"),
        (BAG, "class", "__all__ = []\nclass", "`from m import *` gives Bag"),
        (SUIT, "enum.Enum", "enum.IntEnum", "whether Suit is compared by identity"),
        (SUIT, "= 2", "= 3", "the members of Suit"),
        (SHAPE, "(abc.ABC)", "", "the abstract methods of Shape"),
        (POINT, "y: int", "y: int = field(repr=False)", "the fields that Point shows"),
        (SUM, "    def", "    def __iadd__(self, n): ...\n    def", "whether `+=` alters Sum"),
    ],
    ids=lambda text: text.partition("\n")[0][:24],
)
def test_a_changed_trait_gets_a_reproducer(judged, module, old, new, aspect):
    verdict = judged({"m.py": module}, {"m.py": module.replace(old, new)})
    assert verdict.name == "differs" and aspect in verdict.counterexample.aspect
    assert verdict.reproducer


def test_a_class_may_gain_slots_a_hash_and_an_order(judged):
    plain = POINT.replace("frozen=True, order=True", "")
    richer = POINT.replace("frozen=True", "slots=True, unsafe_hash=True")
    assert judged({"m.py": plain}, {"m.py": richer}).name == "same"


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("ours.Error", "theirs.Error", "theirs.Error"),
        ("ours.Ticket", "theirs.Ticket", "theirs.Ticket"),
        ("_Lost(KeyError)", "_Lost(LookupError)", "m._Lost(Exception, LookupError)"),
    ],
)
def test_another_class_of_the_same_name_differs(judged, workdir, old, new, shown):
    patch = {"m.py": LATE.replace(old, new)}
    verdict = judged(TWINS, patch)
    assert verdict.name == "differs" and shown in verdict.counterexample.candidate
    path, source = verdict.reproducer.path, verdict.reproducer.source
    assert passes(workdir.write({path: source}), path) and not passes(workdir.write(patch), path)


def test_a_class_that_left_its_file_has_only_moved(judged):
    moved = {"_errors.py": TWIN, "ours.py": "from _errors import Error, Ticket\n"}
    assert judged(TWINS, moved).name == "same"


@pytest.mark.parametrize(
    ("base", "fault"),
    [
        ("Exception", "no longer derives from `ValueError`"),
        ("UnicodeError", "`except UnicodeError` now catches it"),
    ],
)
def test_a_public_exception_keeps_its_bases(judged, base, fault):
    verdict = judged(TWINS, {"m.py": LATE.replace("ValueError", base)})
    assert verdict.reason_code == "signature-changed" and fault in verdict.reason


def test_a_default_is_not_its_namesake(judged):
    module = "import cmath, math\ndef apply(root=math.sqrt):\n    return 1\n"
    verdict = judged({"m.py": module}, {"m.py": module.replace("=math", "=cmath")})
    assert "the default of `root` changed" in verdict.reason


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [("def split", "_GAP = dict(RULES)['gap']\ndef split", "same"), ("' +'", "' *'", "invalid")],
)
@pytest.mark.parametrize("kind", ["dict", "set"])
def test_a_default_is_the_same_though_a_part_of_it_gains_a_name(judged, kind, old, new, verdict):
    module = (
        f"import re\nRULES = {kind}([('gap', re.compile(' +')), ('end', re.compile('$'))])\n"
        "def split(text: str, rules=RULES):\n    return dict(rules)['gap'].split(text)\n"
    )
    assert judged({"m.py": module}, {"m.py": module.replace(old, new)}).name == verdict


def test_a_named_pattern_that_is_a_default_is_judged_by_what_it_does(judged):
    module = (
        "import re\n_GAP = re.compile(' +')\n"
        "def split(text: str, gap=_GAP):\n    return gap.split(text)\n"
    )
    assert judged({"m.py": module}, {"m.py": module.replace("' +'", "' '")}).name == "differs"
