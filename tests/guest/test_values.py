"""Properties of encoding, building, spelling and comparing values, with no sandbox."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from coderefine.guest.builder import Builder, FreshBuilder
from coderefine.guest.encoder import Encoder
from coderefine.judge.behaviour import compare, orders
from coderefine.judge.explain.spelling import Speller
from coderefine.wire.observation import VARIABLE, Fact, Moment
from coderefine.wire.values import dumps

quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("ab'\\é\n") | st.binary()
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text("ab"), inner),
    max_leaves=10,
)


def view(value):
    return Encoder({}).whole(value)


def differences(one, other):
    facts = (Fact(VARIABLE, "result", dumps(view(each))) for each in (one, other))
    old, new = ((Moment(None, (fact,), (), True),) for fact in facts)
    return list(compare.differences(old, new, compare.Rules()))


@quick
@given(VALUES)
def test_a_value_survives_building_and_spelling(value):
    twice = [value, value]
    recipe = Encoder({}, recipe=True).whole(twice)
    speller, scope = Speller(), {}
    text = speller.spell(recipe)
    exec("\n".join([*speller.imports, *speller.lines, f"value = {text}"]), scope)
    for made in (Builder().build(recipe), scope["value"]):
        assert repr(made) == repr(twice) and not differences(twice, made)


@quick
@given(VALUES, VALUES)
def test_values_are_the_same_exactly_when_they_print_the_same(one, other):
    one, other = (eval(repr(each), {"nan": math.nan, "inf": math.inf}) for each in (one, other))
    assert bool(differences(one, other)) == (repr(one) != repr(other))


def test_a_difference_at_the_end_of_a_long_chain_is_seen():
    def chain(last):
        for _ in range(3000):
            last = [last]
        return last

    assert differences(chain(1), chain(2)) and not differences(chain(1), chain(1))


def test_order_between_groups_is_kept_and_order_within_them_is_free():
    seeds = [view(list(each)) for each in ("abx", "bax", "bax")]
    assert orders.is_explained(view(list("abx")), seeds)
    assert orders.is_explained(view(list("axb")), seeds) is False
    assert orders.is_explained(view(list("aax")), seeds) is False
    assert orders.is_explained("ab", ["ba", "bb"]) is None


def test_a_timed_pass_gets_strings_that_no_earlier_one_has_hashed():
    recipe = Encoder({}, recipe=True).whole({"key": ["some text", ("more text",)]})
    first, second = (FreshBuilder().build(recipe) for _ in range(2))
    assert first == second == {"key": ["some text", ("more text",)]}
    texts = [
        (key, text, inner) for each in (first, second) for key, (text, (inner,)) in each.items()
    ]
    assert len({id(text) for each in texts for text in each}) == 6
