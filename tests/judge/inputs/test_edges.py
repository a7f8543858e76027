"""Awkward values, put in by plan."""

from coderefine.guest.encoder import Encoder
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.edges import lookalikes, reversals
from coderefine.judge.inputs.shapes import Form, Learner, Shape
from coderefine.wire.values import dumps, record


def varied(fields, **shapes):
    learnt = {name: Learner(Constants()).shape([value]) for name, value in fields.items()}
    form = Form("call", fields=learnt | shapes, required=frozenset(fields))
    return [each.fields for each in lookalikes(record("call", None, fields), form)]


def test_lookalikes_go_throughout_the_longest_text_and_once_into_each():
    found = varied({"page": "1\n2\n3\n", "other": "4\n"})
    assert {"page": "1\x0c2\x0c3\x0c", "other": "4\n"} in found
    assert {"page": "1\n²\n3\n", "other": "²\n"} in found


def test_a_text_that_may_only_be_one_of_a_few_stays_as_it_is():
    mode = Shape([Form("choice", values=["read all"])])
    found = varied({"mode": "read all", "page": "a long line"}, mode=mode)
    assert found and {each["mode"] for each in found} == {"read all"}


def test_each_list_is_reversed_in_turn_however_deep():
    def encoded(rows):
        return Encoder({}, recipe=True).whole({"tree": {"rows": rows}, "span": (1, 2)})

    found = list(map(dumps, reversals(encoded([[1, 2], [3, 4]]))))
    assert found == [dumps(encoded([[3, 4], [1, 2]])), dumps(encoded([[2, 1], [3, 4]]))]
