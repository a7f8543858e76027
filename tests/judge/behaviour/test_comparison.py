import pytest

from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.inputs.trials import Role, Step
from coderefine.judge.inputs.views import Seen
from coderefine.judge.stages import Stages
from coderefine.progress import silent
from coderefine.source.patch import Patch

MODULE = "def f(n: int):\n    print(n + n)\n"


def test_a_first_run_that_chance_cut_short_does_not_cut_the_patch_short(session):
    opened = session({"m.py": MODULE})
    scope = opened.scope(Patch({"m.py": MODULE.replace("n + n", "2 * n").encode()}))
    with Stages(opened, scope, silent, None, whole_workload=False, final=False) as stages:
        stages.repeats_recorded_calls()
        (caller,), oracle = stages.original.callers, stages.original.oracle
        seed = caller.seeds[0]
        # With so many variables, an input has an ending, which would stand in for the lost step.
        trial = seed.varied([*(Step(f"v{x} = 1", Role.ADDED) for x in range(12)), *seed.steps])
        oracle.admit([trial])
        oracle._seen[trial.key] = Seen(oracle[trial].observation, len(trial.steps) - 1, False)
        assert stages.comparison._afresh(trial) is None


def test_an_input_that_the_patch_began_ahead_is_still_compared(session):
    opened = session({"m.py": MODULE})
    scope = opened.scope(Patch({"m.py": MODULE.replace("n + n", "n + n + 1").encode()}))
    with Stages(opened, scope, silent, None, whole_workload=False, final=False) as stages:
        stages.repeats_recorded_calls()
        (caller,) = stages.original.callers
        stages.comparison.foresee(caller.seeds[:1])
        with pytest.raises(Refusal) as caught:
            stages.comparison.check(caller.seeds[:1])
        assert caught.value.code is Code.DIFFERS
        assert not stages.comparison._ahead
