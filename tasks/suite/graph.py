"""Networks, given as lists of edges."""

Edges = list[tuple[int, int]]


def reachable(edges: Edges, start: int) -> set[int]:
    found = {start}
    grew = True
    while grew:
        grew = False
        for source, target in edges:
            if source in found and target not in found:
                found.add(target)
                grew = True
    return found


def hops(edges: Edges, start: int) -> dict[int, int]:
    """The fewest edges from `start` to each node that it reaches."""
    distance = {start: 0}
    queue = [start]
    while queue:
        node = queue.pop(0)
        for source, target in edges:
            if source == node and target not in distance:
                distance[target] = distance[node] + 1
                queue.append(target)
    return distance


def mutual_follows(edges: Edges) -> Edges:
    return [(a, b) for a, b in edges if a < b and (b, a) in edges]


def degrees(edges: Edges) -> dict[int, int]:
    nodes = sorted({node for edge in edges for node in edge})
    return {node: sum(edge.count(node) for edge in edges) for node in nodes}


def roots(edges: Edges) -> list[int]:
    """Nodes that have edges out and none in."""
    found = []
    for source, _ in edges:
        if all(target != source for _, target in edges) and source not in found:
            found.append(source)
    return found


def count_islands(edges: Edges) -> int:
    islands: list[set[int]] = []
    for a, b in edges:
        touching = [island for island in islands if a in island or b in island]
        islands = [island for island in islands if island not in touching]
        islands.append({a, b}.union(*touching))
    return len(islands)


def suggest_friends(edges: Edges, person: int) -> list[int]:
    """Those whom the person's friends follow and the person does not."""
    suggestions = set()
    for a, friend in edges:
        for b, other in edges:
            if a == person and b == friend and other != person and (person, other) not in edges:
                suggestions.add(other)
    return sorted(suggestions)
