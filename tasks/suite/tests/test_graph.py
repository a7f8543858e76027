import graph

EDGES = [(3, 4), (2, 3), (1, 2), (2, 1), (1, 5), (7, 8)]


def test_reachable():
    assert graph.reachable(EDGES, 1) == {1, 2, 3, 4, 5}
    assert len(graph.reachable([(n, n + 1) for n in range(100, 0, -1)], 1)) == 101


def test_hops():
    assert graph.hops(EDGES, 1) == {1: 0, 2: 1, 5: 1, 3: 2, 4: 3}


def test_mutual_follows():
    assert graph.mutual_follows(EDGES) == [(1, 2)]


def test_degrees():
    assert graph.degrees(EDGES) == {1: 3, 2: 3, 3: 2, 4: 1, 5: 1, 7: 1, 8: 1}


def test_roots():
    assert graph.roots(EDGES) == [7]


def test_count_islands():
    assert graph.count_islands(EDGES) == 2


def test_suggest_friends():
    assert graph.suggest_friends(EDGES, 2) == [4, 5]
