"""What is worth knowing about a target before any candidate: its hot lines and its growth."""

from collections.abc import Sequence
from contextlib import suppress

from coderefine.judge import cores
from coderefine.judge.behaviour import compare
from coderefine.judge.behaviour.compare import Rules
from coderefine.judge.behaviour.stability import Cause, Found
from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.explain import counterexamples, reasons
from coderefine.judge.inputs.calls import Caller
from coderefine.judge.inputs.mutate import CannotDraw, Mutator
from coderefine.judge.original import Original
from coderefine.judge.speed import classes_of
from coderefine.judge.timing.size_classes import SizeClass, to_trace
from coderefine.judge.timing.stopwatch import InputWatch, growth
from coderefine.judge.verdict import Baseline
from coderefine.wire import messages

INPUTS, CHECKED_INPUTS, MAX_EXAMPLE = 120, 10, 300


def warm_up(original: Original, caller: Caller) -> None:
    """Run the original on some inputs. They stay in the pool for the first candidate."""
    mutator, calls = Mutator(caller.constants, (original.scope.options.seed, "pool")), []
    for number in range(0 if caller.pool else caller.afford(INPUTS)):
        with suppress(CannotDraw):
            parent = mutator.random.choice(caller.seeds) if caller.seeds and number % 4 else None
            calls.append(
                mutator.mutate_record(parent.data, caller.form)
                if parent
                else mutator.draw_record(caller.form)
            )
    caller.pool += original.oracle.admit(list(map(caller.trial, calls)))


def survey(original: Original, caller: Caller | None) -> Baseline:
    if caller is None:  # only scenarios can reach it
        return Baseline(
            skipped=None if original.reaching else "It cannot be called, and no test runs it."
        )
    oracle = original.oracle
    with cores.working():
        warm_up(original, caller)
        if varying := _varying(original, caller):
            return Baseline(skipped=reasons.sentence(Refusal(Code.ORIGINAL_VARIES, aspect=varying)))
        classes = classes_of(original, (), of_workload=bool(original.scope.options.workload))
        traced = [InputWatch(oracle, each, None) for each in to_trace(oracle, classes)]
        hot_lines = tuple(
            line for each in traced for line in each.hot_lines(original.tree, caller.target)
        )
    grows = _growth(original, [x for x in classes if x.scaled and x.source is caller])
    reached = original.reached_by([*caller.seeds, *caller.pool])
    places = enumerate(original.probes.places)
    unreached = {
        x.unreached.line for at, x in places if at not in reached and x.kind == messages.STATEMENT
    }
    has_returned = any(oracle[each].has_returned for each in caller.seeds)
    is_unknown = caller.is_guessed or not has_returned or (bool(unreached) and not caller.recorded)
    return Baseline(
        needs_inputs=is_unknown and not (caller.is_partly_recorded and original.reaching),
        unreached=tuple(sorted(unreached)),
        hot_lines=hot_lines,
        growth=grows,
        example=None if caller.is_guessed else _example(original, caller),
    )


def _growth(original: Original, scaled: Sequence[SizeClass]) -> str | None:
    def seconds(size_class: SizeClass) -> float:
        return InputWatch(original.oracle, size_class, None).sample(original.tree, 0).seconds

    if len({each.length for each in scaled}) == 2:
        with cores.timing(), suppress(Refusal):
            return growth(*((each.length, seconds(each)) for each in scaled))
    return None


def _varying(original: Original, caller: Caller) -> str:
    """What the original does differently from one process to the next, if anything."""
    oracle, trials = original.oracle, caller.seeds[:CHECKED_INPUTS]
    suspects = []
    for trial, again in zip(trials, next(oracle.again(trials, [1])), strict=True):
        first = oracle[trial]
        if again and (found := list(compare.differences(first.moments, again.moments, Rules()))):
            suspects.append(Found(trial, first, again.observation, found))
    original.stability.settle(suspects)
    return next((counterexamples.aspect_of(x) for x in suspects if x.cause is Cause.CHANCE), "")


def _example(original: Original, caller: Caller) -> str | None:
    oracle = original.oracle
    returned = [each for each in caller.seeds if oracle[each].has_returned]
    for trial in sorted(returned, key=lambda each: -len(oracle[each].reached))[:CHECKED_INPUTS]:
        code = counterexamples.code_of(trial, original.homes[caller.home], 1)
        if len(code) < MAX_EXAMPLE:
            return f"{code} {counterexamples.outcome_text(trial, oracle[trial])}"
    return None
