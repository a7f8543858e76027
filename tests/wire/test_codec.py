"""The host reads what a sandbox wrote, so no line may upset it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coderefine.wire import codec
from coderefine.wire.observation import BlindSpot, Fact, Moment, Observation, Raised
from coderefine.wire.values import dumps

SEEN = Observation(
    (Moment(Raised("E", "é\n", "", True), (Fact("a", "b", "1"),), (BlindSpot("x", "y"),), True),),
    reached=(1, 2),
    seconds=0.5,
)
JUNK = st.sampled_from([None, "text", 1.5, [], [[]], {}, ["text"]])


def places(data):
    for at, each in enumerate(data if isinstance(data, list) else ()):
        yield data, at
        yield from places(each)


def test_a_message_survives_the_wire():
    assert codec.decode(codec.encode(SEEN)) == SEEN


def test_a_first_field_may_be_encoded_beforehand():
    assert codec.encode_after(dumps(SEEN.moments), SEEN) == codec.encode(SEEN)


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.randoms(use_true_random=False), JUNK)
def test_a_damaged_message_is_refused_or_still_has_its_types(random, junk):
    data = json.loads(codec.encode(SEEN))
    holder, at = random.choice(list(places(data)))
    holder[at] = junk
    try:
        seen = codec.decode(json.dumps(data))
    except ValueError:
        return
    assert type(seen.seconds) in (int, float) and all(type(x) is int for x in seen.reached)
    assert all(type(fact.view) is str for each in seen.moments for fact in each.facts)


@pytest.mark.parametrize("line", ["", "{}", "[]", '["os.system", []]', "[" * 100_000])
def test_what_is_no_message_is_refused(line):
    with pytest.raises(ValueError):
        codec.decode(line)
