"""Subjects of the rules' tests. Each docstring names the rule; `!` means that it has no rewrite.

Parameters are named for the inputs that they get: see INPUTS in test_rules.py.
"""
# ruff: noqa

import re
from statistics import mean


def fixed_list(xs, ys: list[int]):
    "list-membership"
    found = []
    # Order matters to the caller.
    for x in xs:
        if x in ys:
            found.append(x)
    return found


def unhinted_list(xs, ys):
    "list-membership"
    return [x for x in xs if x not in ys]


def rebuilt_list(xs, rows):
    "list-membership"
    return [x for x in xs if x in [row["id"] for row in rows]]


def dict_values(xs, table):
    "list-membership"
    return [x for x in xs if x in table.values()]


def unique(xs):
    "list-membership"
    out = []
    for x in xs:
        if x not in out:
            out.append(x)
    return out


def unique_rows(rows):
    "list-membership"
    seen = []
    for row in rows:
        if row["id"] in seen:
            continue
        seen.append(row["id"])
        yield row


def unique_doubled(xs):
    "list-membership"
    out = [0]
    for x in xs:
        if 2 * x not in out:
            out.append(2 * x)
    return out


def seen_before(xs: list[int]):
    "list-membership!"
    return [x for i, x in enumerate(xs) if x in xs[:i]]


def key_list(xs, table):
    "copy-for-lookup"
    return [x for x in xs if x in list(table.keys())]


def singles(xs):
    "count-in-loop"
    return [x for x in xs if xs.count(x) == 1]


def commonest(text: str):
    "count-in-loop"
    return sorted(text, key=lambda letter: text.count(letter))


def ranks(xs):
    "index-in-loop"
    order = sorted(xs)
    return [order.index(x) + 1 for x in xs]


def places(xs, ys: list[int]):
    "index-in-loop"
    return [ys.index(x) for x in xs]


def known_places(xs, ys: list[int]):
    "index-in-loop"
    return {x: ys.index(x) for x in xs if x in ys}


def without(xs, ys):
    "remove-in-loop!"
    left = list(xs)
    for y in ys:
        left.remove(y)
    return left


def selection_sort(xs):
    "remove-in-loop!"
    left, out = list(xs), []
    while left:
        least = min(left)
        left.remove(least)
        out.append(least)
    return out


def join(rows, others):
    "nested-loop-join"
    pairs = []
    for row in rows:
        for other in others:
            if other["id"] == row["id"]:
                # Only the first counts.
                pairs.append((row, other))
                break
        else:
            pairs.append((row, None))
    return pairs


def join_with_continue(xs, rows):
    "nested-loop-join"
    for x in xs:
        for position, row in enumerate(rows):
            if row["id"] != x:
                continue
            yield position


def join_comprehension(rows, others):
    "nested-loop-join"
    return [(a, b) for a in rows for b in others if a["id"] == b["id"] and (a["n"] or b["n"])]


def group_totals(xs, rows):
    "nested-loop-join"
    return {x: sum(row["n"] for row in rows if row["id"] == x) for x in xs}


def orphans(rows, others):
    "nested-loop-join"
    return [row for row in rows if not any(other["id"] == row["id"] for other in others)]


def equal_pairs(xs):
    "nested-loop-join!"
    return [(i, j) for i in range(len(xs)) for j in range(i + 1, len(xs)) if xs[i] == xs[j]]


def balances(xs):
    "repeated-prefix"
    return [sum(xs[: i + 1]) for i in range(len(xs))]


def pivots(xs):
    "repeated-prefix"
    for i, _ in enumerate(xs):
        if sum(xs[:i]) == 2 * sum(xs[i + 1 :]):
            yield i


def records(xs):
    "repeated-prefix"
    return [max(xs[:i]) for i in range(1, len(xs) + 1)]


def windows(xs, n):
    "repeated-prefix!"
    return [sum(xs[i : i + n]) for i in range(len(xs))]


def averages(xs):
    "repeated-prefix!"
    so_far = []
    for x in xs:
        so_far.append(x)
        yield sum(so_far) / len(so_far)


def scaled(xs):
    "loop-invariant"
    return [x - max(xs) for x in xs]


def above_mean(xs, ys):
    "loop-invariant"
    count = 0
    for x in xs:
        limit = mean(ys)
        if x > limit:
            count += 1
    return count


def weight(rows):
    return sum(row["n"] for row in rows)


def weighed(rows):
    "loop-invariant"
    return [row["n"] - weight(rows) for row in rows]


def matches(xs, text):
    "loop-invariant"
    return [x for x in xs if re.compile(text).match(str(x))]


def smallest(xs):
    "sort-for-extreme"
    return sorted(xs)[0]


def heaviest(rows: list[dict]):
    "sort-for-extreme"
    if not rows:
        return None
    ranked = sorted(rows, key=lambda row: row["n"])
    return ranked[-1]


def podium(rows):
    "sort-for-extreme"
    return sorted(rows, key=lambda row: row["n"], reverse=True)[:3]


def medians(xs):
    "sort-in-loop"
    seen = []
    for x in xs:
        seen.append(x)
        seen.sort()
        yield seen[len(seen) // 2]


def ordered(rows):
    "sort-in-loop"
    out = []
    for row in rows:
        out.append(row)
        out = sorted(out, key=lambda row: row["n"], reverse=True)
    return out


def squares(xs):
    "list-growth"
    out = []
    for x in xs:
        out = out + [x * x]
    return out


def flat(xs):
    "list-growth"
    return sum([[x, -x] for x in xs], [])


def onto_argument(xs, ys):
    "list-growth!"
    for x in xs:
        ys = ys + [x]
    return ys


def merged(xs):
    "copy-growth"
    table = {}
    for x in xs:
        table = {**table, x: -x}
    return table


def backwards(text):
    "string-growth"
    out = "."
    for letter in text:
        out = letter + "-" + out
    return out


def lines(xs):
    "string-growth"
    out = ""
    for x in xs:
        if x:
            out = out + str(x) + "\n"
        else:
            out += "none\n"
    return out


def halve_all(xs):
    "list-as-queue"
    queue: list[int] = list(xs)
    done = []
    while len(queue) > 0:
        x = queue.pop(0)
        done.insert(0, x)
        if x > 1:
            queue.append(x // 2)
    return done


def drain(xs: list[int]):
    "list-as-queue!"
    while xs:
        yield xs.pop(0)


def consume(xs: list[int]):
    "slice-to-advance!"
    while xs:
        yield xs[0]
        xs = xs[1:]


def stairs(n):
    "overlapping-recursion"
    if n < 2:
        return 1
    return stairs(n - 1) + stairs(n - 2)


def ways(xs, n, i=0):
    "overlapping-recursion"
    if i == len(xs):
        return int(n == 0)
    skipped = ways(xs, n, i + 1)
    return skipped + ways(xs, n - xs[i], i + 1)


def any_odd(xs):
    "throwaway-list"
    return any([x % 2 for x in xs])


def no_zero(xs):
    "throwaway-list"
    zeros = [x for x in xs if x == 0]
    return len(zeros) == 0


def has_negative(xs):
    "missing-break"
    found = False
    for x in xs:
        if x < 0:
            found = True
    return found
