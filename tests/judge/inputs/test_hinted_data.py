"""Values that a hint allows, though they are not the first that come to mind."""

import pytest

MODULE = """\
import dataclasses, datetime, decimal, enum, math, re
from collections.abc import Collection, Hashable, Mapping, Sequence
Day = enum.Flag("Day", "MON TUE WED", module=__name__)
@dataclasses.dataclass
class Post:
    grams: int
@dataclasses.dataclass
class Parcel(Post):
    signed: bool
class Odd(Post):
    def __init__(self, unhinted): ...
class Memberless(Post, enum.Enum): ...
def f({}):
    return {}
"""
AWARE = "datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)"
# name: (parameters, the original's result, a wrong patch's)
WRONG = {
    "a defaultdict": ("m: Mapping[int, int]", "m[7] + 1", "dict(m)[7] + 1"),
    "a set": ("c: Collection[int]", "len(list(c)[:2])", "len(c[:2])"),
    "a range": ("s: Sequence[int]", "[*s, *s]", "list(s * 2)"),
    "None": ("keys: list[Hashable]", "len(keys)", "sum(x is not None for x in keys)"),
    "two flags": ("day: Day", "Day.MON in day", "day is Day.MON"),
    "a subclass": ("post: Post", "dataclasses.replace(post)", "Post(post.grams)"),
    "an exponent": ("n: decimal.Decimal", "f'{n:f}'", "f'{n}'"),
    "floats a hair apart": ("a: float, b: float", "math.isclose(a, b)", "a == b"),
    "text escaped twice": (
        "text: str",
        "re.sub('%25|%20', lambda x: {'%25': '%', '%20': ' '}[x[0]], text)",
        "text.replace('%25', '%').replace('%20', ' ')",
    ),
}


@pytest.mark.parametrize("name", WRONG)
def test_it_is_drawn(court, name):
    parameters, old, new = WRONG[name]
    verdict = court(MODULE.format(parameters, old)).judge(f"def f({parameters}):\n    return {new}")
    assert verdict.name == "differs"


def test_a_day_may_have_23_hours(court):
    parameters = "start: datetime.datetime"
    later = "start + datetime.timedelta(180)"
    module = MODULE.format(parameters, f"start.tzinfo and ({later}).utcoffset()")
    judge = court(module, call=(f"f({AWARE})",))
    assert judge.judge("def f(start):\n    return start.utcoffset()").name == "differs"


def test_a_subclass_that_cannot_be_made_is_left_out(court):
    judge = court(MODULE.format("post: Post", "post.grams + post.grams"))
    assert judge.judge("def f(post):\n    return 2 * post.grams").name == "same"


def test_a_search_that_never_steps_back(court):
    wrong = """\
        def f(text, word):
            matched = 0
            for letter in text:
                if matched < len(word):
                    matched = matched + 1 if letter == word[matched] else int(letter == word[0])
            return matched == len(word)
    """
    judge = court("def f(text: str, word: str):\n    return word in text\n")
    assert judge.judge(wrong).name == "differs"
