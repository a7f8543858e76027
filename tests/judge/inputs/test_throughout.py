"""One change to every value of a kind."""

import math

import pytest

from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.shapes import Form, Learner
from coderefine.judge.inputs.throughout import throughout
from coderefine.wire.values import Node, record


def changed(**fields):
    """Each variation's fields, with a list's items for the list."""
    nodes = {x: Node("list", None, y) if type(y) is list else y for x, y in fields.items()}
    shapes = {name: Learner(Constants()).shape([each]) for name, each in nodes.items()}
    found = throughout(record("call", None, nodes), Form("call", fields=shapes))
    return [[getattr(x, "children", x) for x in each.children] for each in found]


def test_exact_floats_become_ones_whose_sum_depends_on_the_method():
    assert any(math.fsum(hours) != sum(hours[1:], hours[0]) for (hours,) in changed(x=[8.0, 7.5]))


def test_days_move_together_to_where_a_week_is_in_another_year():
    found = changed(days=["2023-06-07", "due 2023-06-09T10:00"])
    assert [["2024-12-30", "due 2025-01-01T10:00"]] in found


def test_a_letter_gets_its_accent_in_both_cases_and_in_every_text():
    assert ["Éaéer", "éaé"] in changed(title="Paper", query="pap")


def test_numbers_in_text_become_zero_and_negative_but_names_stay():
    found = changed(lines=["room2=17", "room2=3.5"], size=3)
    assert [["room2=0", "room2=0"], 3] in found and [["room2=-17", "room2=-3.5"], 3] in found


@pytest.mark.parametrize("value", ["plain", "9999-99-99", 7, None])
def test_what_has_none_of_these_is_left_alone(value):
    assert changed(value=value) == []


def test_a_false_zero_is_found_in_a_call(judged):
    code = (
        "def records(lines: list[str]):\n    best = {{}}\n"
        "    for name, _, text in (x.partition('=') for x in lines):\n"
        "        if {} or int(text) > best[name]:\n"
        "            best[name] = int(text)\n            yield name\n"
    )
    tests = "from m import records\ndef test():\n    assert [*records(['a=25', 'a=21'])] == ['a']\n"
    files = {"m.py": code.format("name not in best"), "test_m.py": tests}
    assert judged(files, {"m.py": code.format("not best.get(name)")}).name == "differs"
