from graphlib import CycleError, TopologicalSorter

import pytest

from coderefine.guest.builder import Builder
from coderefine.guest.encoder import Encoder
from coderefine.judge.inputs.adjacency import adjacencies_in
from coderefine.wire.values import record


def rewired(table, *, cyclic=False):
    call = record("call", None, {"table": Encoder({}, recipe=True).whole(table)})
    made = (x for each in adjacencies_in([call]) for x in each.calls(30, 0, cyclic=cyclic))
    return [Builder().variables(each)["table"] for each in made]


def has_cycle(table):
    ends = {name: [x[0] if type(x) is tuple else x for x in each] for name, each in table.items()}
    try:
        TopologicalSorter(ends).prepare()
    except CycleError:
        return True
    return False


GRAPHS = [{"a": ["b"], "b": ["c"]}, {1: {2: 0.5}, 2: {}}, {"a": [("b", 3)], "b": []}]


@pytest.mark.parametrize("table", GRAPHS)
def test_a_graph_keeps_its_types_and_has_cycles_only_if_asked(table):
    plain, cyclic = rewired(table), rewired(table, cyclic=True)
    assert len(set(map(repr, plain))) > 20
    assert not any(map(has_cycle, plain)) and any(map(has_cycle, cyclic))
    for each in (*plain, *cyclic):
        assert set(map(type, each)) == set(map(type, table))
        assert set(map(type, each.values())) == set(map(type, table.values()))


def test_a_list_of_edges_keeps_its_names_and_has_cycles_only_if_asked():
    edges = [("a", "b", 2), ("b", "c", 3), ("c", "d", 1)]
    for cyclic in (False, True):
        made = rewired(edges, cyclic=cyclic)
        tables = [{x: [b for a, b, _ in each if a == x] for x in "abcd"} for each in made]
        assert any(map(has_cycle, tables)) == cyclic
        assert {x for each in made for edge in each for x in edge[:2]} == set("abcd")


OTHERS = [{}, {"a": 1}, {"a": ["x"]}, {"a": ["a"], "b": None}, {"a": [1]}]
OTHERS += [{"a": {"b": 1}, "b": ["a"]}, {"b": ["a"], "a": {"b": 1}}]
OTHERS += [[], [1, 2], [("a", 1)], [("a", "b"), ("c", "d")], [("a", "a"), ("a",)]]


@pytest.mark.parametrize("table", OTHERS)
def test_other_data_is_no_graph(table):
    assert rewired(table) == []
