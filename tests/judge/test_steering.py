"""Differences that lie where few inputs go."""

import pytest

from coderefine.judge import search
from coderefine.judge.judge import Judge
from coderefine.source.patch import Patch
from tests.judge.test_patches import passes


def test_a_length_is_brought_to_the_bound_that_moved(judged):
    module = """\
def label(text):
    *_, last = text.split(" ")
    if len(last) + 4 > 17:
        return "long"
    return "short"
"""
    tests = "from m import label\ndef test():\n    assert label('a quick antidisestablishment')\n"
    verdict = judged({"m.py": module, "test_m.py": tests}, {"m.py": module.replace(">", ">=")})
    assert verdict.name == "differs" and verdict.counterexample.original == "returns 'short'"


def test_a_word_is_replaced_by_those_that_it_was_tested_for(judged):
    module = """\
import calendar

def is_closed(note):
    _, _, day = note.partition("on ")
    if day in tuple(calendar.day_name)[5:]:
        return True
    return False
"""
    tests = "from m import is_closed\ndef test():\n    assert not is_closed('come on Monday')\n"
    verdict = judged({"m.py": module, "test_m.py": tests}, {"m.py": module.replace("True", "1")})
    assert verdict.name == "differs" and "day" in verdict.counterexample.call


COUNT = """\
def count(items):
    try:
        return len(items[0])
    except TypeError:
        return {}
"""
COUNT_TESTS = "from m import count\ndef test():\n    assert count(['ab']) == 2\n"


@pytest.mark.slow
def test_a_difference_on_another_type_is_shown_but_decides_nothing(judged, workdir):
    files = {"m.py": COUNT.format("0"), "test_m.py": COUNT_TESTS}
    verdict = judged(files, {"m.py": COUNT.format("1")})
    assert (verdict.name, verdict.reason_code) == ("unproven", "unreached-line")
    path, source = verdict.reproducer.path, verdict.reproducer.source
    assert "another type" in verdict.reason and passes(workdir.write({path: source}), path)


@pytest.mark.slow
def test_agreement_on_another_type_is_no_evidence(judged):
    files = {"m.py": COUNT.format("0"), "test_m.py": COUNT_TESTS}
    verdict = judged(files, {"m.py": COUNT.format("int()")})
    assert verdict.name == "unproven" and not verdict.counterexample


def test_a_given_scenario_may_go_on_to_use_what_was_never_made(session):
    module = "class Box:\n    def __init__(self, size):\n        if size == {}:\n"
    module += "            raise ValueError\n        self.size = size\n"
    opened = session({"m.py": module.format("7 ** 7")})
    script = "from m import Box\nsize = Box(823543).size\n"
    verdict = Judge(opened).judge(
        Patch({"m.py": module.format("None").encode()}, scenarios=(script,))
    )
    assert verdict.name == "differs" and verdict.dropped == ()


def test_a_given_scenario_may_use_a_class_that_is_named_after_its_module(session):
    module = "class box:\n    @staticmethod\n    def fits(size):\n        return size != {}\n"
    files = {"p/__init__.py": "from .box import box\n", "p/box.py": module.format("7 ** 7")}
    script = "from p import box\nanswer = box.fits(823543)\n"
    verdict = Judge(session(files)).judge(
        Patch({"p/box.py": module.format("None").encode()}, scenarios=(script,))
    )
    assert verdict.name == "differs" and verdict.dropped == ()


def test_an_input_that_was_hard_to_find_serves_the_next_verdict(session, monkeypatch):
    module = """\
def label(text):
    *_, last = text.split(" ")
    if len(last) + 4 == 29:
        return "rare"
    return "usual"
"""
    tests = "from m import label\ndef test():\n    assert label('a quick antidisestablishment')\n"
    judge = Judge(session({"m.py": module, "test_m.py": tests}))
    first, second = (
        Patch({"m.py": module.replace('"rare"', x).encode()}) for x in ('"ra" + "re"', '"odd"')
    )
    monkeypatch.setattr(search, "RARE", 10_000)
    assert judge.judge(first).name == "same"
    monkeypatch.setattr(search.Search, "_known_calls", lambda *_: pytest.fail("It searched."))
    assert judge.judge(second).name == "differs"


@pytest.mark.parametrize(
    "spoiling",
    ["logging.getLogger('m').setLevel(10)", "string.digits = ''"],
    ids=["log", "library"],
)
def test_a_given_scenario_counts_though_an_earlier_one_left_something_behind(
    session, monkeypatch, spoiling
):
    module = (
        "import logging, string, zlib\nlog = logging.getLogger('m')\nlog.setLevel(40)\n"
        "def f(word):\n    log.info('asked')\n"
        "    if zlib.crc32(word.encode()) == 891568578:\n        return {}\n"
    )
    opened = session({"m.py": module.format("string.digits")})
    scripts = (f"import logging, m, string\nm.f('x')\n{spoiling}", "import m\nm.f('ABC'.lower())")
    patch = Patch({"m.py": module.format("str(string.digits)").encode()}, scenarios=scripts)
    monkeypatch.setattr(search.Search, "_vary_scenarios", lambda *_, **__: None)
    assert Judge(opened).judge(patch).evidence.scenarios == 2
