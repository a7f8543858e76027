"""However a test uses a result, the whole of it is left where it will be compared."""

import ast
import re

import pytest

from coderefine.guest.builder import Builder
from coderefine.judge.inputs.flatten import Flattener
from coderefine.judge.inputs.observed import SEEN
from coderefine.wire.values import record


@pytest.mark.parametrize(
    "test",
    [
        "assert [each[0] for each in rows(1)] == [1]",
        "assert [len(rows(n)) for n in (1, 2)] == [1, 1]",
        "for each in rows(1):\n    assert each[0]",
        "for n in (1, 2):\n    found = rows(n)",
        "def count(n):\n    return len(rows(n))\nassert count(1)",
        "assert f'{len(rows(1))}'",
        "total = 0\ntotal += len(rows(1))",
        "(_,) = rows(1)",
        "assert (lambda: len(rows(1)))()",
        "def first():\n    got = []\n    rows(1, got)\n    return got[0][0]\nassert first()",
        "seen = set()\nfor n in (1, 2):\n    seen.add(len(rows(n)))",
    ],
)
def test_a_result_is_held(test):
    flattener = Flattener({"rows"})
    flattener.add(ast.parse(test).body)
    scope = Builder().variables(record("data", None, flattener.data))
    scope["rows"] = lambda n, into=None: (
        into.append((n, "unread")) if into == [] else [(n, "unread")]
    )
    exec("\n".join(flattener.steps), scope)
    assert [(1, "unread")] in [*scope.values(), *scope.get(SEEN, ())]


def test_a_call_in_a_short_loop_of_blocks_is_a_step_of_its_own():
    flattener = Flattener({"rows"})
    test = "for n in (1, 2):\n    try:\n        rows(n)\n    except KeyError:\n        pass"
    flattener.add(ast.parse(test).body)
    assert len([x for x in flattener.steps if re.fullmatch(r"\w+ = rows\(n\)", x)]) == 2


@pytest.mark.parametrize(
    ("text", "is_data"),
    [
        ("Update the changelog", True),
        ("Create an account", True),
        ("Select a colour", True),
        ("update t set a = 1", False),
        ("CREATE UNIQUE INDEX i ON t (a)", False),
        ("SELECT count(*)", False),
        ("\n  SELECT a\n  FROM t", False),
    ],
)
def test_only_sql_stays_as_it_was_written(text, is_data):
    flattener = Flattener()
    flattener.add(ast.parse(f"use({text!r})").body)
    assert (text in flattener.data.values()) == is_data
