"""Puts steps into an input, repeats them, and joins inputs into one."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.observed import MANAGER
from coderefine.judge.inputs.trials import Step, Trial
from coderefine.judge.inputs.walk import Addition, assigned_by, renamed
from coderefine.wire.values import Node


def inserted(trial: Trial, at: int, addition: Addition) -> Trial:
    steps = [*trial.steps[:at], *addition.steps, *trial.steps[at:]]
    return replace(trial.varied(steps, addition.data), shapes={**trial.shapes, **addition.shapes})


def appended(trial: Trial, addition: Addition) -> Trial:
    return inserted(trial, len(trial.steps), addition)


def repeated(trial: Trial, at: int) -> Addition:
    """That step once more, keeping its first result."""
    if block := _with_block(trial, at):
        making, entering, leaving = block
        return Addition([making, _assigning_anew(trial, entering), leaving])
    return Addition([_assigning_anew(trial, trial.steps[at])])


def once_more(trial: Trial, *places: int) -> Trial:
    """It goes on with each of those steps again."""
    for at in places:
        trial = appended(trial, repeated(trial, at))
    return trial


def again_after(trial: Trial, at: int, addition: Addition) -> Trial:
    return once_more(appended(trial, addition), at)


def earliest(trial: Trial, at: int) -> int:
    """The first place where all that the step needs has been made."""
    needed = trial.steps[at].names - assigned_by(trial.steps[at].text)
    made = [x for x, step in enumerate(trial.steps[:at], 1) if assigned_by(step.text) & needed]
    return max(made, default=0)


def _assigning_anew(trial: Trial, step: Step) -> Step:
    target, is_assignment, rest = step.text.partition(" = ")
    is_simple = is_assignment and target.isidentifier()
    return step._replace(text=f"{trial.fresh('again')} = {rest}") if is_simple else step


def _with_block(trial: Trial, at: int) -> list[Step]:
    """The three steps of a `with`, if that is one of them: most managers work only once."""
    step = trial.steps[at]
    managers = {x for x in step.names | assigned_by(step.text) if x.startswith(MANAGER)}
    block = [x for x in trial.steps if managers & (x.names | assigned_by(x.text))][:3]
    return block if len(block) == 3 and "exit__(" in block[-1].text else []


def replaced(trial: Trial, at: int, addition: Addition) -> Trial:
    changed, gone = inserted(trial, at, addition), at + len(addition.steps)
    return changed.varied([*changed.steps[:gone], *changed.steps[gone + 1 :]])


def with_twin(trial: Trial, variable: str) -> Trial:
    """A second object is made and used like that one, step by step, with data of its own."""
    own = [each for each in trial.steps if variable in each.names]
    used = {name for step in own for name in step.names}
    data = {x: y for x, y in trial.data.fields.items() if x in used and recipes.is_plain(y)}
    mapping: dict[str, str] = {}
    for name in sorted(set(data).union(*(assigned_by(step.text) for step in own))):
        mapping[name] = trial.fresh(name.rstrip("0123456789"), mapping.values())
    twins = {step: [step._replace(text=renamed(step.text, mapping))] for step in own}
    steps = [each for step in trial.steps for each in (step, *twins.get(step, ()))]
    shapes = {mapping[x]: each for x, each in trial.shapes.items() if x in data}
    made = trial.varied(
        steps, {mapping[x]: recipes.relabelled(data[x], recipes.APART) for x in data}
    )
    return replace(made, shapes={**trial.shapes, **shapes})


def chained(trials: Sequence[Trial], shared: Collection[str] = ()) -> Trial:
    """Calls one after another, in one process: a cache with a poor key confuses them."""
    whole, *rest = trials
    for number, trial in enumerate(rest, 2):
        made = set().union(*(assigned_by(step.text) for step in trial.steps))
        own = (made | set(trial.data.names)).difference(shared)
        mapping = {name: f"{name}_{number}" for name in own}
        data: Node = recipes.relabelled(trial.data, number * recipes.APART)
        steps = [step._replace(text=renamed(step.text, mapping)) for step in trial.steps]
        shapes = {mapping[name]: shape for name, shape in trial.shapes.items() if name in mapping}
        fields = {mapping[name]: each for name, each in data.fields.items() if name in mapping}
        whole = appended(whole, Addition(steps, fields, shapes))
    return whole
