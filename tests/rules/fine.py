"""Code that resembles waste and is not: no rule may speak of it."""
# ruff: noqa

SHORT = ["a", "b"]


def in_set(xs, allowed: set[int]):
    return [x for x in xs if x in allowed]


def in_text(words, text: str):
    return [word for word in words if word in text and text.count(word) > 1]


def in_short_constant(xs):
    return [x for x in xs if x in SHORT or x in (1, 2)]


def once(x, xs: list[int]):
    return x in xs


def own_list_each_turn(rows):
    return [row["tags"].count(row["name"]) for row in rows]


def fresh_copies(xs, n):
    return [list(xs) for _ in range(n)]


def changing_total(xs):
    for i in range(len(xs)):
        xs[i] = sum(xs)


def chunks(xs):
    return [sum(xs[i : i + 4]) for i in range(0, len(xs), 4)]


def filter_once(rows, wanted):
    return [row for group in rows for row in group if row.id == wanted]


def stack(xs):
    todo = list(xs)
    while todo:
        todo.pop()


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def either_way(n):
    if n < 2:
        return n
    if n % 2:
        return either_way(n - 1)
    return either_way(n - 2)


def halves(xs):
    if len(xs) < 2:
        return len(xs)
    middle = len(xs) // 2
    return halves(xs[:middle]) + halves(xs[middle:])


def deepest(node, depth):
    return max([deepest(child, depth + 1) for child in node.children], default=depth)


def raises_once(xs):
    for x in xs:
        if x < 0:
            raise ValueError(sorted(xs))


def shadowed(xs, sum):
    return [sum(xs) for _ in xs]


def counts_up(xs):
    total = 0
    for x in xs:
        total = total + x
    return total


def cut_at_the_first_blank(words: list[str]):
    end = None
    for word in words:
        if not word.strip():
            end = words.index(word)
            break
    return words[:end]
