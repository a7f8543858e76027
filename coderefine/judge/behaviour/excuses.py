"""Differences that say nothing against a patch, since the making of the input brought them on."""

import math
import re
from collections.abc import Iterable, Iterator

from coderefine.guest.effects.callbacks import Callbacks
from coderefine.guest.effects.overlap import Tasks
from coderefine.judge.behaviour import compare
from coderefine.judge.behaviour.compare import Difference, Quality
from coderefine.judge.behaviour.oracle import misses_a_table
from coderefine.judge.behaviour.stability import Found
from coderefine.judge.inputs.trials import Origin, Role, Trial
from coderefine.wire.observation import Moment, Observation
from coderefine.wire.values import Node, dumps, nodes_in, tag_of

_ADDING = re.compile(r"\.(extend|append|add)\(|\.update\((?!zip)")


def lists_the_tree(found: Found) -> bool:
    """A made-up path may lead to the project's own folders, which any patch is free to change."""
    if "__pycache__" in found.trial.data_key:  # then the name came from the input itself
        return False
    sides = (found.original.observation, found.patched)
    views = (dumps(found.view(each, found.first)) for each in sides)
    return found.trial.origin is not Origin.REAL and any("__pycache__" in each for each in views)


def is_a_bystanders(found: Found) -> bool:
    """Whether no changed code ran, or the difference begins in an added call that ran none."""
    at = min(each.moment for each in found.differences)
    is_added = any(x.role in (Role.ADDED, Role.GUESSED) for x in found.trial.steps[at : at + 1])
    sides = (found.original.observation, found.patched)
    moments = (x.moments[at : at + 1] if is_added else (*x.moments, *x.ending) for x in sides)
    return not any(each.touched for side in moments for each in side)


def without_aftermath(trial: Trial, every: Iterable[Difference]) -> Iterable[Difference]:
    """Where our callback calls the project, what differs after a spared call to it is dropped. So
    is what tasks do in later steps, if a waiver lets them outlive a failure."""
    if not any(step.role is Role.REENTERING for step in trial.steps):
        return _until_tasks_outlive(every)
    found = list(every)
    spared = [each for each in found if each.waiver and each.fact.kind == Callbacks.kind]
    since = min((each.moment for each in spared), default=math.inf)
    return [each for each in found if each.moment < since] + spared


def _until_tasks_outlive(every: Iterable[Difference]) -> Iterator[Difference]:
    last = math.inf
    for each in every:
        if each.moment > last:
            return
        last = each.moment if each.waiver and each.fact.kind == Tasks.kind else last
        yield each


def _follows_a_guess(trial: Trial, difference: Difference) -> bool:
    return any(step.role is Role.GUESSED for step in trial.steps[: difference.moment + 1])


def looks_sooner(trial: Trial, difference: Difference, patched: Moment) -> bool:
    """The patch may merely trip sooner over a key that we took away, or a type that we guessed."""
    is_edited = any(
        step.role in (Role.EDIT_ARGUMENT, Role.EDIT_WORLD) and not _ADDING.search(step.text)
        for step in trial.steps[: difference.moment]
    )
    is_guessed = _follows_a_guess(trial, difference)
    is_another_error = is_guessed and difference.fact.kind == compare.RAISED
    raised = patched.raised if difference.quality is Quality.OUTCOME or is_another_error else None
    excused = ("KeyError", "IndexError") * is_edited + ("TypeError", "AttributeError") * is_guessed
    return bool(raised and raised.name in excused and not raised.on_purpose)


def trips_later(trial: Trial, difference: Difference) -> bool:
    """A lazy result trips over a type that we guessed only once it is used."""
    is_guessed = _follows_a_guess(trial, difference)
    seen = difference.original
    last = seen.children[-1] if type(seen) is Node and seen.children else seen
    errors = ("builtins:TypeError", "builtins:AttributeError")
    return is_guessed and tag_of(last) == "name" and last.detail in errors


def lacks_schema(trial: Trial, patched: Observation) -> bool:
    """A variation may have spoilt the step that makes a table. It then counts for nothing."""
    is_varied = trial.source.is_scenario and trial.origin is not Origin.REAL
    is_varied = is_varied and not _is_set_up_as_written(trial, patched)
    return is_varied and misses_a_table(patched)


def _is_set_up_as_written(trial: Trial, patched: Observation) -> bool:
    """Whether only its data varies, and nothing raises before changed code does."""
    first = next((each for each in patched.moments if each.raised), None)
    return trial.steps == getattr(trial.source, "steps", ()) and bool(first and first.touched)


def is_private_data(trial: Trial) -> bool:
    """Whether it was copied from the original's private state, which the patch may not have."""
    return any(
        each.tag == "object" or (each.tag == "name" and ":_" in each.detail)
        for each in nodes_in(trial.data)
    )
