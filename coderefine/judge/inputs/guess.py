"""Calls for a target that has neither hints nor examples. They can refuse, but never keep."""

import itertools
from random import Random
from typing import Any

from coderefine.judge.inputs.recipes import with_fields
from coderefine.wire.values import Node, record

MAX_COMBINATIONS = 300


def _list(*items: Any) -> Node:
    return Node("list", None, items)


_EXAMPLES = (
    7,
    _list(3, 1, 2, 3, 8),
    "one Two one",
    _list("ab", "c", "ab", "De"),
    2,
    2.5,
    _list(_list(1, 2), _list(3, 1), _list(2, 2)),
    with_fields(Node("dict"), {"a": 2, "b": 1}),
)


def guessed_calls(names: list[str]) -> list[Node]:
    """One example of each common type in each of these parameters."""
    every = itertools.islice(itertools.product(_EXAMPLES, repeat=len(names)), 50_000)
    combinations = list(every)
    if len(combinations) > MAX_COMBINATIONS:
        alike = [(example,) * len(names) for example in _EXAMPLES]
        combinations = alike + Random(0).sample(combinations, MAX_COMBINATIONS)
    return [record("call", None, dict(zip(names, each, strict=True))) for each in combinations]
