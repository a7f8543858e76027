"""Numbers and text that no list of awkward values holds."""

from random import Random

import pytest

from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.scalars import ODD_CHARACTERS, Scalars
from coderefine.judge.inputs.shapes import Form, Shape

UNUSUAL = {
    "int": lambda number: 10**7 < abs(number) < 2**30,
    "float": lambda number: 0 < abs(number) < 1e-30,
    "str": lambda text: any(ord(each) > 127 and each not in ODD_CHARACTERS for each in text),
}


@pytest.mark.parametrize("tag", UNUSUAL)
@pytest.mark.parametrize("is_scenario", [False, True])
def test_a_call_may_get_any_value_of_its_type_and_a_scenario_may_not(tag, is_scenario):
    scalars = Scalars(Random(0), Constants())
    scalars.wildness, scalars.is_scenario = 0.4, is_scenario
    drawn = [scalars.draw(Form(tag), Shape()) for _ in range(5000)]
    assert any(map(UNUSUAL[tag], drawn)) is not is_scenario
