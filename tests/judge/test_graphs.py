"""Objects that link to each other, rewired beyond what any test recorded."""

from coderefine.judge.guest.build import Builder
from hypothesis import given, settings
from hypothesis import strategies as st

from coderefine.judge.inputs.graphs import graphs_in

STATIONS = """\
class Station:
    def __init__(self, name):
        self.name, self.lines = name, []

def f(start):
    seen, waiting = [], [start]
    while waiting:
        here = waiting.pop()
        if here not in seen:
            seen.append(here)
            waiting += here.lines
    return [each.name for each in seen]
"""
ONE_LINE = """\
from m import Station, f
def test():
    a, b = Station("a"), Station("b")
    a.lines.append(b)
    assert f(a) == ["a", "b"]
"""
FOLDERS = """\
class Folder:
    def __init__(self, size):
        self.size, self.parent, self.inside = size, None, []

def f(folder):
    return folder.size + sum(f(each) for each in folder.inside)
"""
TWO_FOLDERS = """\
from m import Folder, f
def test():
    top, low = Folder(1), Folder(2)
    top.inside, low.parent = [low], top
    assert f(top) == 3
"""


def test_a_walk_that_forgets_its_start_differs_on_a_cycle(court):
    verdict = court(STATIONS, ONE_LINE).judge("""
        def f(start):
            seen, waiting = [], list(start.lines)
            while waiting:
                here = waiting.pop()
                if here not in seen:
                    seen.append(here)
                    waiting += here.lines
            return [start.name] + [each.name for each in seen]
        """)
    assert verdict.name == "differs"
    *lines, call = verdict.counterexample.call.splitlines()
    scope = {}
    exec("\n".join([STATIONS, *lines]), scope)
    assert repr(eval(call, scope)) in verdict.counterexample.original


def test_a_tree_keeps_its_parents_and_gets_no_cycle(court):
    verdict = court(FOLDERS, TWO_FOLDERS).judge("""
        def f(folder):
            family = [folder]
            for each in family:
                family += [inner for inner in each.inside if inner.parent is each]
            return sum(each.size for each in family)
        """)
    assert verdict.name == "same" and verdict.evidence.inputs > 20


def node(label, **fields):
    attributes = [["attr", name, [value]] for name, value in fields.items()]
    return ["label", label, [["object", "argparse:Namespace", attributes]]]


@given(st.integers(0, 10**6), st.booleans())
@settings(max_examples=30, derandomize=True, deadline=None)
def test_mirrored_relations_stay_mirrored(seed, cyclic):
    low = node(2, down=["list", None, []], name="low", up=["list", None, [["ref", 1, []]]])
    top = node(1, down=["list", None, [low]], name="top", up=["list", None, []])
    everyone = ["list", None, [top, ["ref", 2, []]]]
    (graph,) = graphs_in([["call", None, [["arg", "nodes", [everyone]]]]])
    for call in graph.calls(5, seed, cyclic=cyclic):
        nodes = Builder().arguments(call)["nodes"]
        down = {(a.name, b.name) for a in nodes for b in a.down}
        assert down and down == {(b.name, a.name) for a in nodes for b in a.up}
        assert len({each.name for each in nodes}) == len(nodes)
