"""Uses a function that changed code made, as the users of a decorator do."""

from collections.abc import Iterator, Sequence

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.callbacks import given_by, passing
from coderefine.judge.inputs.steps import appended, replaced, with_twin
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Seen
from coderefine.judge.inputs.walk import Addition, assigned_by
from coderefine.wire.values import Value, tag_of

MAX_CLOSURES = 3
# Calls that a careless cache key takes for one another.
_SIGNATURES = (("{0}", "a={0}", "b={0}"), ("{0}, {0}", "{0}, a={0}", "{0}, b={0}"))


def is_closure(view: Value) -> bool:
    """Its detail is then how many named parameters it has."""
    return tag_of(view) == "function" and type(view.detail) is int


def uses_of_closures(trial: Trial, seen: Seen) -> Iterator[Trial]:
    held = seen.variables(len(trial.steps))
    made = ((at, x) for at in seen.touched for x in sorted(assigned_by(trial.steps[at].text)))
    for at, name in [(at, x) for at, x in made if is_closure(held.get(x))][:MAX_CLOSURES]:
        for callback in given_by([trial.steps[at]], held)[:1]:
            yield from _beside_another(trial, at, name, callback, held)
        if not held[name].detail:
            yield from (_called_with(trial, name, each) for each in _SIGNATURES)


def _beside_another(
    trial: Trial, at: int, name: str, callback: str, held: dict[str, Value]
) -> Iterator[Trial]:
    """A second function is wrapped in the same way, and is called as the first is."""
    twins = with_twin(trial, name)
    second = twins.steps.index(trial.steps[at]) + 1
    doubled = f"lambda *args, **kwargs: 2 * ({callback})(*args, **kwargs)"
    making = passing([twins.steps[second]], callback, doubled)
    uses = (step for step in trial.steps[at + 1 :] if name in step.names)
    answers = (held.get(each) for step in uses for each in assigned_by(step.text))
    if all(type(each) in (int, float, str) for each in answers):  # doubling keeps their type
        yield replaced(twins, second, Addition(making))
    yield twins


def _called_with(trial: Trial, name: str, signatures: Sequence[str]) -> Trial:
    value = next((x for x in recipes.scalars_in(trial.data) if type(x) in (int, str)), 1)
    for signature in signatures:
        text = f"{trial.fresh('answer')} = {name}({signature.format(repr(value))})"
        trial = appended(trial, Addition([Step(text, Role.GUESSED)]))
    return trial
