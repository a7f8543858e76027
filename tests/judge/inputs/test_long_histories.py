"""One test goes on with the steps of others: as they were written, and many in any order."""

import re
from itertools import islice, pairwise
from random import Random
from types import SimpleNamespace

from coderefine.judge.inputs.crossings import crossed
from coderefine.judge.inputs.long_histories import LENGTH, LongHistories
from coderefine.judge.inputs.scripts import Writer
from coderefine.judge.inputs.views import Part
from coderefine.judge.inputs.vocabulary import Vocabulary
from coderefine.judge.inputs.walk import renamed
from coderefine.source.modules import Modules
from coderefine.wire.observation import Observation
from coderefine.wire.values import Node, dumps

SET_UP = "shelf = Shelf()\nshelf.put('tea', 2)\n"


def script(code):
    modules = Modules(["test_m.py"], lambda _: b"")
    return Writer(modules, lambda *_: True).of_code(code, code, modules.file("test_m.py"))


def touching(*steps, objects=()):
    return SimpleNamespace(
        touched=list(steps), objects=lambda _: objects, observation=Observation()
    )


def spelled(trial):
    """Its steps, with the data in them and without the names of results."""
    data = {name: dumps(value) for name, value in trial.data.fields.items()}
    return [re.sub(r"^(?!shelf)\w+ = ", "", renamed(x.text, data)) for x in trial.steps]


def test_another_tests_write_comes_between_two_reads():
    reading, writing = script(SET_UP + "shelf.count('tea')"), script(SET_UP + "shelf.drop('tea')")
    assert spelled(crossed(reading, touching(2), writing)) == [
        "shelf = Shelf()",
        'shelf.put("tea", 2)',
        'shelf.count("tea")',
        'shelf.drop("tea")',
        'shelf.count("tea")',
    ]


def test_an_object_of_the_same_name_is_shared_though_it_is_made_otherwise():
    writing = script("shelf = Shelf(9)\ngone = shelf.drop('tea')")
    made = crossed(script(SET_UP + "gone = shelf.count('tea')"), touching(2), writing)
    assert spelled(made)[3:] == ['shelf.drop("tea")', 'shelf.count("tea")']


def test_a_test_that_patches_or_adds_nothing_is_not_taken():
    reading = script(SET_UP + "shelf.count('tea')")
    for more in ("", "monkeypatch.setenv('A', 'b')", "setattr(shelf, '_n', 3)", "m.time = Fake()"):
        assert crossed(reading, touching(2), script(SET_UP + more)) is None


def test_two_objects_that_are_made_alike_stay_two():
    other = script("one = Shelf()\ntwo = Shelf()\none.merge(two)")
    made = crossed(script(SET_UP), touching(1), other)
    assert spelled(made)[2:4] == ["Shelf()", "shelf.merge(two)"]


def test_parameters_that_share_a_text_share_all_their_texts():
    scripts = [script("put('tea')\nput('jam')\ndrop('tea')\nopen_at('noon')")]
    vocabulary, drawn = Vocabulary(scripts, Random(0)), set()
    for _ in range(200):
        vocabulary.begin()
        drawn.add(vocabulary.redrawn("tea", "drop.0"))
    assert drawn == {y for x in ("tea", "jam") for y in (x, f"{x}2", x.upper(), f"{x} {x}")}


def test_a_history_uses_one_object_and_remakes_the_arguments():
    first = script(SET_UP + "shelf.count('tea')")
    other = script("own = Shelf()\nown.drop(own.oldest())")
    found = LongHistories([first, other], Random(0)).after(first, touching(2), has_leads=False)
    steps = [spelled(each) for each in islice(found, 20)]
    assert all(len(x) > LENGTH and x.count("shelf = Shelf()") == 1 for x in steps)
    assert all(step.startswith("shelf") for each in steps for step in each)
    pairs = {pair for each in steps for pair in pairwise(each)}
    drops = [before for before, step in pairs if step == "shelf.drop(made_0)"]
    assert drops == ["shelf.oldest()"]


def test_functions_that_share_nothing_get_histories_only_with_a_lead():
    trial = script("area(2)\nside(4)")
    histories = LongHistories([trial], Random(0))
    assert not list(histories.after(trial, touching(0), has_leads=False))
    assert next(histories.after(trial, touching(0), has_leads=True))


def first_histories(trial, seen):
    found = LongHistories([trial], Random(0)).after(trial, seen, has_leads=False)
    return {step for each in islice(found, 30) for step in spelled(each)[len(trial.steps) :]}


def test_what_a_loop_or_a_helper_does_is_a_move_too():
    helper = "def made():\n    shelf = Shelf()\n    shelf.lock(1)\n    return shelf\n"
    loop = (
        "shelf = made()\nfor name, count in [('tea', 1), ('jam', 5)]:\n    shelf.put(name, count)\n"
    )
    steps = first_histories(script(f"{helper}{loop}shelf.count('tea')"), touching(3))
    assert {"shelf.lock(1)", 'shelf.put("tea", 5)', 'shelf.count("jam")'} <= steps


def test_a_move_on_an_object_with_no_name_is_made_on_the_one_that_has_a_history():
    first, other = script(SET_UP + "shelf.count('tea')"), script("Shelf().drop('tea')")
    found = LongHistories([first, other], Random(0)).after(first, touching(2), has_leads=False)
    drops = {x for each in islice(found, 20) for x in spelled(each) if "drop" in x}
    assert drops and all(each.startswith("shelf.drop(") for each in drops)


def test_some_histories_run_inside_a_with_block():
    trial = script(SET_UP + "with shelf.locked():\n    shelf.count('tea')\nshelf.drop('tea')")
    found = LongHistories([trial], Random(0)).after(trial, touching(1, 3, 6), has_leads=True)
    leaving = (
        ["exit__" in x.text for x in each.steps].index(True)
        for each in islice(found, 20)
        if "exit__" in str(each.steps)
    )
    assert max(leaving) > LENGTH


def test_objects_of_one_class_take_each_others_places():
    trial = script("self.top = Box()\nself.low = Box()\nself.top.add(self.low)\nself.low.size()")
    boxes = [Part(f"self.{each}", Node("object", "m:Box")) for each in ("top", "low")]
    steps = first_histories(trial, touching(2, 3, objects=boxes))
    assert {"self.low.add(self.top)", "self.top.size()", "self.low = Box()"} <= steps


LINE = """\
class Line:
    def __init__(self):
        self._waiting = []
    def join(self, name):
        if name not in self._waiting:
            self._waiting.append(name)
    def leave(self, name):
        if name in self._waiting:
            self._waiting.remove(name)
    def serve(self):
        return self._waiting.pop(0) if self._waiting else None
"""
LAZY_LINE = """\
class Line:
    def __init__(self):
        self._order, self._here = [], set()
    def join(self, name):
        if name not in self._here:
            self._here.add(name)
            self._order.append(name)
    def leave(self, name):
        self._here.discard(name)
    def serve(self):
        while self._order:
            name = self._order.pop(0)
            if name in self._here:
                self._here.remove(name)
                return name
        return None
"""


def test_one_who_left_and_came_back_does_not_get_the_old_place(judged):
    tests = "from m import Line\ndef test():\n    line = Line()\n    line.join('a')\n"
    tests += "    line.join('b')\n    line.leave('b')\n    assert line.serve() == 'a'\n"
    verdict = judged({"m.py": LINE, "test_m.py": tests}, {"m.py": LAZY_LINE})
    assert verdict.name == "differs" and verdict.counterexample.call.count(".join(") == 3


def test_a_write_that_only_a_test_of_unchanged_code_knows(judged):
    module = """\
_PRICES = {'tea': 2, 'jam': 3}
def total():
    return sum(_PRICES.values())
def obey(order):
    _PRICES[order.removeprefix('double ').lower()] *= 2
"""
    tests = "from m import *\ndef test_a():\n    assert total() == 5\n"
    tests += "def test_b():\n    obey('double TEA')\n"
    patched = "import functools\n" + module.replace("def total", "@functools.cache\ndef total")
    verdict = judged({"m.py": module, "test_m.py": tests}, {"m.py": patched})
    assert verdict.name == "differs" and "obey(" in verdict.counterexample.call
