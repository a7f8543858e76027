"""However a test uses a result, the whole of it is left where it will be compared."""

import ast

import pytest

from coderefine.guest.builder import Builder
from coderefine.judge.inputs.flatten import Flattener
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
        "seen = set()\nfor n in (1, 2):\n    seen.add(len(rows(n)))",
    ],
)
def test_a_result_is_held(test):
    flattener = Flattener({"rows"})
    flattener.add(ast.parse(test).body)
    scope = Builder().variables(record("data", None, flattener.data))
    scope["rows"] = lambda n: [(n, "unread")]
    exec("\n".join(flattener.steps), scope)
    assert [(1, "unread")] in [*scope.values(), *scope.get("seen", ())]
