"""Nested functions and setters are judged through what a caller can reach."""

MODULE = """
def repeats(items: list[int]) -> list[int]:
    def is_repeated(item):
        return len([x for x in items if x == item]) > 1

    return [item for item in items if is_repeated(item)]


class Dial:
    def __init__(self):
        self._level = 0

    @property
    def level(self) -> int:
        return self._level

    @level.setter
    def level(self, value: int):
        self._level = sorted([0, value, 10])[1]
"""


def test_a_nested_function_is_judged_through_its_holder(court):
    judge = court(MODULE, target="m.py::repeats.is_repeated")
    right = judge.verify("def is_repeated(item):\n    return items.count(item) > 1")
    wrong = judge.verify("def is_repeated(item):\n    return items.count(item) == 2")
    assert (right.name, wrong.name) == ("same", "differs")


def test_a_setter_is_judged_by_what_the_getter_then_answers(court):
    judge = court(MODULE, target="m.py::Dial.level.setter")
    heading = "@level.setter\ndef level(self, value):\n    self._level = "
    right = judge.verify(heading + "max(0, min(value, 10))")
    wrong = judge.verify(heading + "min(value, 10)")
    assert (right.name, wrong.name) == ("same", "differs")
