"""Uses a function that changed code made, as the users of a decorator do."""

import keyword
from collections.abc import Iterator, Sequence

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.callbacks import given_by, passing
from coderefine.judge.inputs.steps import appended, replaced, with_twin
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Seen
from coderefine.judge.inputs.walk import Addition, assigned_by
from coderefine.wire.values import Value, tag_of

MAX_CLOSURES, MAX_PARAMETERS = 3, 4
_DEFAULTS = ("0", "2", "None")
# Calls that a careless cache key takes for one another.
_SIGNATURES = (("{0}", "a={0}", "b={0}"), ("{0}, {0}", "{0}, a={0}", "{0}, b={0}"))


def is_closure(view: Value) -> bool:
    """Its detail is then how many named parameters it has."""
    return tag_of(view) == "function" and type(view.detail) is int


def uses_of_closures(trial: Trial, seen: Seen) -> Iterator[Trial]:
    held = seen.variables(len(trial.steps))
    made = [(at, x) for at in seen.touched for x in sorted(assigned_by(trial.steps[at].text))]
    for at, name in [(at, x) for at, x in made if tag_of(held.get(x)) == "function"][:MAX_CLOSURES]:
        for callback in given_by([trial.steps[at]], held)[:1]:
            yield from _on_one_that_answers_nothing(trial, at, name, callback)
    for at, name in [(at, x) for at, x in made if is_closure(held.get(x))][:MAX_CLOSURES]:
        for callback in given_by([trial.steps[at]], held)[:1]:
            yield from _beside_another(trial, at, name, callback, held)
            yield from _on_one_with_defaults(trial, at, name, callback)
        if held[name].detail == 1:
            yield from _as_a_decorator(trial, name)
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


def _on_one_that_answers_nothing(
    trial: Trial, at: int, name: str, callback: str
) -> Iterator[Trial]:
    """A wrapper that keeps answers may take None, or any false one, for no answer."""
    first = next((x for x in trial.steps[at + 1 :] if name in x.names), None)
    for answer in ("None", "type(answer)()") if first else ():
        call = f"({callback})(*args, **kwargs)"
        function = f"lambda *args, **kwargs: (lambda answer: {answer})({call})"
        making = passing(trial.steps[at : at + 1], callback, function)
        twice = [x for step in trial.steps[at + 1 :] for x in [step] * (1 + (step is first))]
        yield trial.varied([*trial.steps[:at], *making, *twice])


def _on_one_with_defaults(trial: Trial, at: int, name: str, callback: str) -> Iterator[Trial]:
    for function, arguments in _with_defaults(trial):
        making = passing(trial.steps[at : at + 1], callback, function)
        using = Step(f"{trial.fresh('answer')} = {name}({arguments})", Role.GUESSED)
        yield trial.varied([*trial.steps[:at], *making, using])


def _as_a_decorator(trial: Trial, name: str) -> Iterator[Trial]:
    """In one step, so that it is outside the domain if the closure is no decorator."""
    for function, arguments in _with_defaults(trial):
        text = f"{trial.fresh('answer')} = {name}({function})({arguments})"
        yield appended(trial, Addition([Step(text, Role.GUESSED)]))


def _with_defaults(trial: Trial) -> Iterator[tuple[str, str]]:
    """Functions whose parameters have the names that a decorator was told of, and ways to call
    them. A wrapper may have to look at the defaults, and at either way of giving an argument."""
    texts = (each for each in recipes.scalars_in(trial.data) if type(each) is str)
    told = [x for x in dict.fromkeys(texts) if x.isidentifier() and not keyword.iskeyword(x)]
    first, *rest = parameters = told[:MAX_PARAMETERS] or ["a", "b"]
    for default in _DEFAULTS:
        signature = ", ".join(f"{each}={default}" for each in parameters)
        for arguments in ("", "1", *(f"{each}=1" for each in (first, *rest[-1:]))):
            yield f"lambda {signature}: ({', '.join(parameters)},)", arguments


def _called_with(trial: Trial, name: str, signatures: Sequence[str]) -> Trial:
    value = next((x for x in recipes.scalars_in(trial.data) if type(x) in (int, str)), 1)
    for signature in signatures:
        text = f"{trial.fresh('answer')} = {name}({signature.format(repr(value))})"
        trial = appended(trial, Addition([Step(text, Role.GUESSED)]))
    return trial
