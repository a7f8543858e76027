"""Makes data, which can vary, of the documents that a script reads before it runs changed code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.calls import HUGE_CALL
from coderefine.judge.inputs.crossings import variables_of
from coderefine.judge.inputs.trials import Step, Trial
from coderefine.judge.inputs.views import parsed
from coderefine.wire.observation import VARIABLE, Observation
from coderefine.wire.values import Node

_LOADING = re.compile(r"(\w+) = (json|yaml|tomllib)\.(safe_)?loads?\(.*\)")


def with_documents(trial: Trial, seen: Observation, steps: Sequence[Step]) -> Trial:
    """`steps` are those of the trial that are to stay."""
    found = dict(_documents(trial, seen))
    if not found:
        return replace(trial, steps=tuple(steps))
    data = {name: value for step, value in found.items() for name in variables_of(step)}
    return replace(
        trial.varied(_without(steps, set(found)), data),
        origin=trial.origin,
        is_surveyed=trial.is_surveyed,
    )


def _documents(trial: Trial, seen: Observation) -> Iterator[tuple[Step, Node]]:
    early = takewhile(lambda each: not each.touched, seen.moments)
    for step, moment in zip(trial.steps, early, strict=False):
        found = _LOADING.fullmatch(step.text)
        facts = (x for x in moment.facts if found and (x.kind, x.name) == (VARIABLE, found[1]))
        for fact in (each for each in facts if len(each.view) < HUGE_CALL):
            is_once = sum(fact.name in variables_of(each) for each in trial.steps) == 1
            if is_once and type(value := parsed(fact.view)) is Node and recipes.is_plain(value):
                yield step, value


def _without(steps: Sequence[Step], loading: set[Step]) -> list[Step]:
    """Nor those that only open the file: a variation of its name would just be wasted."""
    opening, needed = set[Step](), {name for step in loading for name in step.names}
    for step in (each for each in reversed(steps) if each not in loading):
        if not needed.isdisjoint(variables_of(step)):
            opening.add(step)
            needed |= step.names
    made = {name for step in opening for name in variables_of(step)}
    opening.update(x for x in steps if "__exit__(" in x.text and not made.isdisjoint(x.names))
    rest = [each for each in steps if each not in opening | loading]
    is_needed = any(not made.isdisjoint(each.names) for each in rest)
    return [each for each in steps if each not in loading] if is_needed else rest
