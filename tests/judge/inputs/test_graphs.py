"""Objects that link to each other, rewired beyond what any test recorded."""

from hypothesis import given, settings
from hypothesis import strategies as st

from coderefine.guest.builder import Builder
from coderefine.judge.inputs.graphs import graphs_in
from coderefine.wire.values import REF, Node, record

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
    return record("object", "argparse:Namespace", fields, label)


def listed(*items):
    return Node("list", None, items)


@given(st.integers(0, 10**6), st.booleans())
@settings(max_examples=30, derandomize=True, deadline=None)
def test_mirrored_relations_stay_mirrored(seed, cyclic):
    low = node(2, down=listed(), name="low", up=listed(Node(REF, 1)))
    top = node(1, down=listed(low), name="top", up=listed())
    (graph,) = graphs_in([record("call", None, {"nodes": listed(top, Node(REF, 2))})])
    for call in graph.calls(5, seed, cyclic=cyclic):
        nodes = Builder().variables(call)["nodes"]
        down = {(a.name, b.name) for a in nodes for b in a.down}
        assert down and down == {(b.name, a.name) for a in nodes for b in a.up}
        assert len({each.name for each in nodes}) == len(nodes)
