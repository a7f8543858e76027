from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.shapes import Form, Learner, Shape
from coderefine.judge.inputs.shrink import shrink, simpler
from coderefine.judge.inputs.trials import Origin, Role, Source, Step, Trial
from coderefine.wire.values import Node, record


def items_of(trial):
    return list(trial.data.fields["items"].children)


def shrunk(length, needed, **keywords):
    """The list that is left, and how many were tried, when so many distinct items show a fault."""
    items, tried = Node("list", None, list(range(100, 100 + length))), []
    shapes = {"items": Learner(Constants()).shape([items])}
    steps = (Step("result = f(items)", Role.CALL),)
    trial = Trial(
        Source("f"), record("call", None, {"items": items}), steps, Origin.MADE, 1, shapes
    )

    def first_failing(trials):
        tried.extend(trials)
        return next((each for each in trials if len(set(items_of(each))) >= needed), None)

    return items_of(shrink(trial, first_failing, **keywords)), len(tried)


def test_what_shows_the_difference_may_be_one_that_was_cut_short():
    steps = tuple(Step(f"f({number})", Role.ADDED) for number in range(4))
    trial = Trial(Source("f"), record("data", None, {}), steps, Origin.MADE, 1)

    def first_failing(trials):
        failing = (each for each in trials if steps[1] in each.steps)
        return next((x.varied(x.steps[: x.steps.index(steps[1]) + 1]) for x in failing), None)

    assert shrink(trial, first_failing).steps == steps[1:2]


def test_a_list_shrinks_to_the_length_that_the_fault_needs():
    left, _ = shrunk(200, 30)
    assert len(left) == len(set(left)) == 30


def test_haste_gives_up_sooner_on_a_list_that_must_stay_long():
    (_, thorough), (left, hasty) = shrunk(200, 60), shrunk(200, 60, is_hasty=True)
    assert 60 <= len(left) < 120
    assert hasty < thorough * 2 / 3


def test_haste_changes_nothing_where_a_short_list_will_do():
    assert shrunk(200, 2, is_hasty=True)[0] == [0, 1]


def test_the_order_of_tries_does_not_follow_our_own_hash_seed():
    names = [f"option{number}" for number in range(10)]
    shape = Shape([Form("call", fields=dict.fromkeys(names, Shape()))])
    tries = simpler(record("call", None, dict.fromkeys(names, 0)), shape)
    assert [{*names} - {*each.names} for each in tries] == [{name} for name in names]
