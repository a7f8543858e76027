"""Faults that show only on data of some structure, which no test has."""

import pytest

from coderefine.judge.behaviour.call_search import CallSearch

pytestmark = pytest.mark.full_effort

START = """\
import io, re
from array import array
from calendar import isleap
from datetime import time
from ipaddress import IPv4Address, IPv4Network
from pathlib import PurePosixPath as P
from xml.etree.ElementTree import fromstring
"""
MERGE = """\
def f(old: dict, new: dict):
    made = {}
    def merge(into, extra):
        for key, value in extra.items():
            if isinstance(value, dict) and isinstance(into.get(key), dict):
                merge(into[key], value)
            else:
                into[key] = copy.deepcopy(value)
    for each in (old, new):
        merge(made, each)
    return repr(made)
import copy"""
ROUTES = """\
def f(roads: dict[str, list[str]], start: str):
    seen = set()
    def count(at, left):
        ahead = [x for x in roads.get(at, ()) if left]
        seen.update(ahead)
        return 1 + sum(count(x, left - 1) for x in sorted(set(ahead)))
    return count(start, 3) if all(x > k for k in roads for x in roads[k]) else 0"""

# name: (the function, a call of its test, what the patch replaces, with what)
FAULTS = {
    "a time of day": (
        "def f(at: time):\n    return at.hour % 12 or 12",
        "time(9)",
        "at.hour % 12 or 12",
        "at.hour % 12",
    ),
    "paths": (
        "def f(paths: list[P]):\n    return sorted(paths, key=None)",
        "[P('b/c'), P('b')]",
        "None",
        "str",
    ),
    "deeper tables": (MERGE, "{'k': {'x': 1}}, {'k': {'y': 2}}", "deepcopy", "copy"),
    "a diamond": (ROUTES, "{'a': ['b'], 'b': ['c']}, 'a'", "if left", "if left and x not in seen"),
    "overlapping matches": (
        "def f(text: str, word: str):\n"
        "    return len(word) > 6 and len(re.findall(f'(?={re.escape(word)})', text))",
        "'the quantum leap', 'quantum'",
        "(?=",
        "(?:",
    ),
    "a packed key": (
        "def f(cells: list[tuple[int, int]]):\n"
        "    return len({(x, y) for x, y in cells if x >= 0 <= y})",
        "[(1, 2)]",
        "(x, y) for",
        "x * 70001 + y for",
    ),
    "a stream beside a number": (
        "def f(stream, most):\n    return stream.read().split('\\n')[:most]",
        "io.StringIO('a\\nb'), 2",
        "split('\\n')",
        "splitlines()",
    ),
    "a range beside a number": (
        "def f(steps, base):\n    return base + len(steps)",
        "range(2, 9), 1",
        "len(steps)",
        "steps.stop - steps.start",
    ),
    "a bytearray escaped twice": (
        "def f(frame: bytearray):\n"
        "    return frame.replace(b'\\xe1\\xe2', b'!').replace(b'\\xe1\\xe3', b'\\xe1')",
        "bytearray(b'ab')",
        "replace(b'\\xe1\\xe2', b'!').replace(b'\\xe1\\xe3', b'\\xe1')",
        "replace(b'\\xe1\\xe3', b'\\xe1').replace(b'\\xe1\\xe2', b'!')",
    ),
    "a packed array": (
        "def f(samples: array):\n    return max(map(abs, samples), default=0)",
        "array('h', [1, 2])",
        "map(abs, samples)",
        "samples",
    ),
    "an empty attribute of XML": (
        "def f(root):\n    return [each.get('label', each.text) for each in root]",
        "fromstring('<a><b label=\"x\">y</b><b>z</b></a>')",
        "each.get('label', each.text)",
        "each.get('label') or each.text",
    ),
    "XML that is nested deeper": (
        "def f(root):\n    return [each.text for each in root.findall('b')]",
        "fromstring('<a><b>y</b><b>z</b></a>')",
        "findall('b')",
        "findall('.//b')",
    ),
    "a century": (
        "def f(year: int):\n    return isleap(min(max(year, 1970), 2150))",
        "2024",
        "isleap(",
        "not 3 & (",
    ),
    "the end of a subnet": (
        "def f(net: IPv4Network, at: IPv4Address):\n    return net[0] < at < net[-1]",
        "IPv4Network('10.1.2.0/24'), IPv4Address('10.1.2.77')",
        "at < net",
        "at <= net",
    ),
    "a shortcut among edges": (
        "def f(legs: list[tuple[str, str, int]]):\n"
        "    direct = {(a, b): fare for a, b, fare in legs if len({a, b}) > 1}\n"
        "    ways = [(a, c, x + y) for (a, b), x in direct.items()\n"
        "            for (k, c), y in direct.items() if b == k]\n"
        "    return [min(direct.get((a, c), fare), fare) for a, c, fare in ways]",
        "[('x', 'y', 2), ('y', 'z', 3)]",
        "min(direct.get((a, c), fare), fare)",
        "direct.get((a, c), fare)",
    ),
    "one version in two spellings": (
        "def f(old: str, new: str):\n"
        "    old, new = ([*map(int, x.split('.')), 0, 0, 0][:5] for x in (old, new))\n"
        "    return old < new",
        "'7.14.3', '7.14.3'",
        ", 0, 0, 0]",
        "]",
    ),
    "a high byte": (
        "def f(data: bytes):\n    return data.count(b'\\x00' + bytes([len(repr(b'a' * 125))]))",
        "b'ab'",
        "125",
        "124",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_it_is_found(judged, name):
    function, arguments, old, new = FAULTS[name]
    files = {
        "m.py": START + function,
        "test_m.py": f"from m import *\ndef test():\n    f({arguments})\n",
    }
    assert judged(files, {"m.py": START + function.replace(old, new)}).name == "differs"


def test_a_callback_raises_the_very_error_that_the_code_handles(judged):
    module = """\
        from typing import Callable
        def f(fetch: Callable[[], int]):
            try:
                return fetch()
            except TimeoutError:
                return -1
        """
    assert judged({"m.py": module}, {"m.py": module.replace("-1", "-2")}).name == "differs"


def test_classes_that_all_hold_one_another_are_described_only_so_deep(judged):
    names = [f"Node{n}" for n in range(14)]
    classes = "".join(
        f"class {x}:\n    def __init__(self, left: 'Tree', right: 'Tree', size: int):\n"
        "        self.left, self.right, self.size = left, right, size\n"
        for x in names
    )
    module = (
        f"from typing import Union\n{classes}Tree = Union[None, {', '.join(names)}]\n"
        "def f(tree: Tree):\n    return bool(tree and tree.left and tree.left.size > 0)\n"
    )
    assert judged({"m.py": module}, {"m.py": module.replace("> 0", ">= 0")}).name == "differs"


STEPS = """\
from dataclasses import dataclass
@dataclass
class Say:
    word: str
@dataclass
class Muted:
    word: str
    steps: list["Say | Muted"]
def f(plan: Muted):
    said, muted = [], []
    def run(step):
        if isinstance(step, Say):
            said.append(step.word in muted)
            return
        muted.append(step.word)
        for each in step.steps:
            run(each)
        muted.pop()
    run(plan)
    return said
"""


def test_a_tree_is_put_within_itself(judged, monkeypatch):
    monkeypatch.setattr(CallSearch, "mutations", lambda *_: None)
    tests = "from m import *\ndef test():\n    assert f(Muted('hush', [Say('hush')]))\n"
    patched = STEPS.replace("muted.pop()", "muted[:] = set(muted) - {step.word}")
    assert judged({"m.py": STEPS, "test_m.py": tests}, {"m.py": patched}).name == "differs"


def test_a_table_that_is_a_default_is_edited_between_calls(judged):
    start = "SIZES = ['s', 'm']\ndef f(size: str, known: list[str] = SIZES):\n    return size in "
    patched = start + "(_KNOWN if known is SIZES else known)\n_KNOWN = set(SIZES)\n"
    tests = "from m import f\ndef test():\n    assert f('s')\n"
    verdict = judged({"m.py": start + "known\n", "test_m.py": tests}, {"m.py": patched})
    assert verdict.name == "differs" and "SIZES" in verdict.counterexample.call
