import pytest

from coderefine.judge.explain.spelling import Speller, statements_of
from coderefine.judge.inputs.trials import Origin, Role, Source, Step, Trial
from coderefine.wire.values import record


@pytest.mark.parametrize(
    ("step", "shown"),
    [
        ("box.__setitem__(key=1, value=2)", "box[1] = 2"),
        ("box.__delitem__(1)", "del box[1]"),
        ("x = box.__contains__(a or b)", "x = (a or b) in box"),
        ("x = box.__len__()", "x = len(box)"),
        ("x = box.__getitem__(*keys)", "x = box.__getitem__(*keys)"),
    ],
)
def test_special_methods_are_written_as_operators(step, shown):
    steps = (Step(step, Role.ADDED),)
    trial = Trial(Source("m.py::f"), record("data", None, {}), steps, Origin.REAL, 1.0)
    assert statements_of(trial, Speller(), steps=1) == ([], [shown])
