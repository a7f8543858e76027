"""Wherever a patch leaves a mark, the mark is seen, or the place is named as a blind spot."""

from random import Random

import pytest

# How to wrap `{}` in one more layer, and the way back in.
LAYERS = [
    ("[*range({size}), {}]", "[-1]"),
    ("{{**dict.fromkeys(range({size})), 'in': {}}}", "['in']"),
    ("({},)", "[0]"),
    ("Box({})", ".inside"),
    ("collections.deque([{}])", "[0]"),
    ("types.SimpleNamespace(inside={})", ".inside"),
]
MARKS = [
    ("[0]", ".append(1)"),
    ("{0}", ".add(1)"),
    ("bytearray(1)", ".append(1)"),
    ("queue.Queue()", ".put(1)"),
    ("io.StringIO()", ".write('1')"),
    ("itertools.count()", ".__next__()"),
]
STORE = """\
import collections, io, itertools, queue, types
class Box:
    def __init__(self, inside):
        self.inside = inside
def make():
    return {}
STATE = make()
"""


@pytest.mark.parametrize("seed", range(10))
def test_a_planted_effect_is_never_taken_for_agreement(court, seed):
    random = Random(seed)
    (made, mark), way = MARKS[seed % len(MARKS)], ""
    for layer, step in random.choices(LAYERS, k=random.choice((1, 3, 8, 60))):
        made, way = layer.format(made, size=random.choice((0, 10, 300))), step + way
    place = random.choice(("store.STATE", "store.make()"))
    module = f"import store\ndef f(n: int):\n    held = {place}\n    return n, held\n"
    if place == "store.STATE":
        module = module.replace("n, held", "n")
    marking = module.replace("    return", f"    held{way}{mark}\n    return")
    verdict = court(module, files={"store.py": STORE.format(made)}).judge(marking)
    assert verdict.reason_code in ("differs", "blind-spot")
