"""Varied, shrunk and scaled data keeps the shape of what was seen."""

from xml.etree.ElementTree import fromstring

from coderefine.guest.builder import Builder
from coderefine.guest.encoder import Encoder
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.edits import bound_for
from coderefine.judge.inputs.mutate import Mutator
from coderefine.judge.inputs.related import related_records
from coderefine.judge.inputs.scale import Scaler, miniature
from coderefine.judge.inputs.shapes import Learner, Shape
from coderefine.judge.inputs.shrink import simpler
from coderefine.wire.messages import Field, Hint
from coderefine.wire.values import record

ROWS = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]


def call_of(**given):
    recipes = {name: Encoder({}, recipe=True).whole(each) for name, each in given.items()}
    call = record("call", None, recipes)
    hint = Hint("call", fields=tuple(Field(name, None) for name in given))
    return call, Learner(Constants()).call(hint, [call])


def test_mutating_and_shrinking_keep_the_shape_of_rows():
    call, form = call_of(rows=ROWS, ids=[2, 1])
    mutator, seen = Mutator(Constants(), 0), []
    for _ in range(300):
        seen.append(mutator.mutate_record(mutator.random.choice([call, *seen[-5:]]), form))
    seen += simpler(call, Shape([form]))
    built = [Builder().variables(each) for each in seen if '"ref"' not in repr(each)]
    rows = [row for each in built for row in each["rows"]]
    assert {(*row, type(row["id"]), type(row["name"])) for row in rows} == {
        ("id", "name", int, str)
    }
    assert any(len({r["id"] for r in each["rows"]}) < len(each["rows"]) for each in built)


def test_scaled_ids_still_join():
    call, form = call_of(rows=ROWS, ids=[2, 1])
    for mode, distinct in (("fresh", 100), ("mixed", 50), ("repeated", 2)):
        given = Builder().variables(Scaler(call, form, set()).scaled(100, mode))
        assert len(given["rows"]) == len(given["ids"]) == 100
        assert {row["id"] for row in given["rows"]} == set(given["ids"])
        assert len(set(given["ids"])) == distinct


def test_zeros_are_scaled_beside_a_tiny_number():
    call, _ = call_of(counts=[0, 0], tolerance=1e-6)
    shape = Learner(Constants(), bound_for(call)).shape([call])
    given = Builder().variables(Scaler(call, shape.form_of(call), set()).scaled(50, "fresh"))
    assert given["counts"] == [0] * 50


def test_scaled_xml_has_new_texts_under_the_old_tags():
    call, form = call_of(root=fromstring("<list><item>tea</item></list>"))
    root = Builder().variables(Scaler(call, form, set()).scaled(50, "fresh"))["root"]
    assert len({each.text for each in root.findall("item")}) == len(root) == 50


def test_only_arguments_of_one_shape_are_made_the_same_object():
    call, form = call_of(rows=ROWS, orders=[{"user": 1}], more=ROWS[:1])
    built = [Builder().variables(each) for each in related_records(call, form, Constants())]
    assert any(each["rows"] is each["more"] for each in built)
    assert all([*order] == ["user"] for each in built for order in each["orders"])


def test_a_miniature_keeps_the_order_of_its_counts():
    counts = record("data", None, {"few": 3, "many": 800, "again": 800, "most": 90_000})
    few, many, again, most = miniature(counts).children
    assert 3 == few < many == again < most < 30
