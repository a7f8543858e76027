"""Properties of recipes, their comparison and the interval, with no sandbox."""

import math
import random

from coderefine.judge.guest.build import Builder
from coderefine.judge.guest.encode import Encoder
from coderefine.judge.intervals import Pairs, interval
from coderefine.judge.spelling import Speller
from hypothesis import given, settings
from hypothesis import strategies as st

from coderefine.judge import compare, orders
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.mutate import Mutator
from coderefine.judge.inputs.scale import Scaler
from coderefine.judge.inputs.shapes import Learner
from coderefine.judge.inputs.shrink import shrink

quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("ab'\\é\n") | st.binary()
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text("ab"), inner),
    max_leaves=10,
)


def encode(value):
    return Encoder({}).encode(value)


def differences(one, other):
    steps = [[["step", "", [["field", "result", [encode(each)]]]]] for each in (one, other)]
    return list(compare.differences(*steps, 1e-9))


@quick
@given(VALUES)
def test_a_value_survives_building_and_spelling(value):
    twice = [value, value]
    recipe = encode(twice)
    assert recipes.is_well_formed(recipe)
    speller, scope = Speller(), {}
    text = speller.spell(recipe)
    exec("\n".join([*speller.lines, f"value = {text}"]), scope)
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
        view = Encoder({})
        return recipes.key([view.encode(last), view.appendix()])

    assert chain(1) == chain(1) != chain(2)


@quick
@given(
    st.recursive(st.none() | st.integers() | st.sampled_from(["pair", "dict", "label"]), st.lists)
)
def test_no_message_upsets_the_check_for_well_formed_recipes(data):
    if recipes.is_well_formed(data):
        assert recipes.size_of(data) >= 0


def test_order_between_groups_is_kept_and_order_within_them_is_free():
    seeds = [encode(list(each)) for each in ("abx", "bax", "bax")]
    assert orders.is_explained(encode(list("abx")), seeds)
    assert orders.is_explained(encode(list("axb")), seeds) is False
    assert orders.is_explained(encode(list("aax")), seeds) is False
    assert orders.is_explained(encode("ab"), ["ba", "bb"]) is None


def rows_call():
    rows = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]
    call = recipes.with_fields("call", None, {"rows": encode(rows), "ids": encode([2, 1])})
    hint = {"tag": "call", "fields": {"rows": None, "ids": None}, "required": ["rows", "ids"]}
    return call, Learner(Constants(), set()).call(hint, [call])


def test_mutating_and_shrinking_keep_the_shape_of_rows():
    call, form = rows_call()
    mutator, seen = Mutator(form, Constants(), 0), []
    for _ in range(300):
        seen.append(mutator.mutate_call(mutator.random.choice([call, *seen[-5:]])))
    shrink(call, form, lambda calls: seen.extend(calls))
    built = [Builder().arguments(each) for each in seen if '"ref"' not in recipes.key(each)]
    rows = [row for each in built for row in each["rows"]]
    assert {(*row, type(row["id"]), type(row["name"])) for row in rows} == {
        ("id", "name", int, str)
    }
    assert any(len({r["id"] for r in each["rows"]}) < len(each["rows"]) for each in built)


def test_scaled_ids_still_join():
    call, form = rows_call()
    for mode, distinct in (("fresh", 100), ("mixed", 50), ("repeated", 2)):
        given = Builder().arguments(Scaler(call, form, set()).scaled(100, mode))
        assert len(given["rows"]) == len(given["ids"]) == 100
        assert {row["id"] for row in given["rows"]} == set(given["ids"])
        assert len(set(given["ids"])) == distinct


def test_the_interval_is_the_sign_tests():
    assert interval(list(range(8))) == (0, 7)
    assert interval(list(range(12))) == (1, 10)
    assert interval(list(range(64))) == (21, 42)


def race(ratio, seed, seconds=1e-3):
    """On a made-up clock whose noise has a long tail."""
    noise, pairs = random.Random(seed), Pairs()

    def sample():
        return tuple(seconds * each * (1 + noise.expovariate(10)) for each in (ratio, 1))

    pairs.sample_until(sample, lambda each: None not in (each.wins(1.1), each.loses()))
    return pairs


def test_noise_never_wins_and_a_modest_gain_does():
    assert not any(race(1.0, seed).wins(1.1) for seed in range(300))
    assert all(race(1.3, seed).wins(1.1) for seed in range(100))


def test_a_loss_counts_only_past_two_microseconds():
    assert race(0.5, 0).loses() is True
    assert race(0.5, 0, seconds=1e-6).loses() is False
