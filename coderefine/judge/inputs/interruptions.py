"""Uses an object in the middle of its own work: while its iterator is half used, or from inside a
callback. Each needs several things at once, so they are planned and not left to chance."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from coderefine.guest.values import iterators
from coderefine.judge.inputs import edits, recipes
from coderefine.judge.inputs.callbacks import MAX_CALLBACKS, given_by, passing
from coderefine.judge.inputs.keywords import Keywords, with_keywords
from coderefine.judge.inputs.related import is_unshared
from coderefine.judge.inputs.shrink import without_a_keyword
from coderefine.judge.inputs.steps import appended, inserted, once_more
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Part, Seen, parts_of
from coderefine.judge.inputs.walk import Addition, Walker, assigned_by
from coderefine.wire.values import tag_of

MAX_MEMBERS, MAX_INNER, MAX_SENT, MAX_UPSETS = 10, 12, 3, 8
DRAWS = 2  # of each member's arguments
_ON_AN_OBJECT = re.compile(r"\w+ = \w+(\.\w+)+\(.*\)")
_BEGINNING = "{first} = next({held}, None) if hasattr({held}, '__next__') else None"
# It does so on every call, so that a step which only sets it off again is outside the domain.
_REENTERING = """\
def {name}(*args, **kwargs):
{body}
    return ({callback})(*args, **kwargs)"""


class Interrupter:
    def __init__(self, walker: Walker, keywords: Keywords) -> None:
        self._walker, self._keywords = walker, keywords

    def interruptions(self, trial: Trial, seen: Seen, at: int) -> Iterator[Trial]:
        """`at` is a step that ran changed code."""
        making = _making_step(trial, seen, at)
        for owner in _owner(trial, seen, at):
            yield from self._beside_an_iterator(trial, at, owner)
        for owner in _owner(trial, seen, making):
            yield from self._while_half_used(trial, seen, making, owner)
        yield from self._from_a_callback(trial, seen, at)
        yield from _sent_to(trial, seen, at)
        yield from _with_arguments_edited(trial, seen, making)

    def _calls(self, trial: Trial, owner: Part) -> Iterator[Addition]:
        """Of each member: with the arguments that were drawn, and with its defaults."""
        for name in self._walker.members(owner.node.detail)[:MAX_MEMBERS]:
            if addition := self._walker.call(trial, owner, name):
                *making, call = addition.steps
                for text in dict.fromkeys([call.text, _with_defaults(call.text)]):
                    yield replace(addition, steps=[*making, call._replace(text=text)])

    def _beside_an_iterator(self, trial: Trial, at: int, owner: Part) -> Iterator[Trial]:
        """Each member is asked before the step, and what it gave is begun on, and kept."""
        iterating = Addition([Step(f"{trial.fresh('items')} = iter({owner.place})", Role.ADDED)])
        for addition in (*self._calls(trial, owner), iterating):
            for held in sorted(assigned_by(addition.steps[-1].text)):
                text = _BEGINNING.format(first=trial.fresh("begun"), held=held)
                addition.steps.append(Step(text, Role.USE))
                yield inserted(trial, at, addition)

    def _while_half_used(self, trial: Trial, seen: Seen, at: int, owner: Part) -> Iterator[Trial]:
        """The step gave an iterator. One item is taken, then each member is called in each way."""
        held = seen.variables(at + 1)
        made = sorted(assigned_by(trial.steps[at].text))
        for name in (x for x in made if tag_of(held.get(x)) == iterators.LAZY):
            begun = trial.varied(_until_first_item(trial, at, name))
            for addition in (x for _ in range(DRAWS) for x in self._calls(begun, owner)):
                yield (called := appended(begun, addition))
                options = with_keywords(called, len(called.steps), self._keywords)
                yield from (each for _, each in islice(options, 2))

    def _from_a_callback(self, trial: Trial, seen: Seen, at: int) -> Iterator[Trial]:
        """A callback takes a step of its own, whenever it is called."""
        held = seen.variables(len(trial.steps))
        callbacks = given_by(trial.steps[: at + 1], held)
        owners = [each for each in seen.objects(at + 1) if each.place.isidentifier()]
        written = [Addition([x]) for x in trial.steps if _ON_AN_OBJECT.fullmatch(x.text)]
        for callback in islice((x for x in callbacks if "lambda" not in x), MAX_CALLBACKS):
            # As a bound method is, this is a new object each time, and equal to the last.
            yield trial.varied(passing(trial.steps, callback, f"{callback}.__call__"))
        for callback in islice(callbacks, MAX_CALLBACKS * bool(owners)):
            calls = [x for owner in owners[:2] for x in self._calls(trial, owner)]
            for addition in [*calls[:MAX_INNER], *written[-MAX_INNER:]]:
                made = _reentering(trial, callback, addition)
                yield once_more(made, len(made.steps) - len(trial.steps) + at)


def _making_step(trial: Trial, seen: Seen, at: int) -> int:
    """A generator's code runs in the step that uses it, and not in the one that made it."""
    held = seen.variables(at + 1)
    lazy = {x for x in trial.steps[at].names if tag_of(held.get(x)) == iterators.LAZY}
    steps = enumerate(trial.steps[: at + 1])
    return max((x for x, step in steps if assigned_by(step.text) & lazy), default=at)


def _owner(trial: Trial, seen: Seen, at: int) -> list[Part]:
    """The first object that the step used, if there is one."""
    used = trial.steps[at].names - assigned_by(trial.steps[at].text)
    return [each for each in seen.objects(at + 1) if each.place in used][:1]


def _until_first_item(trial: Trial, at: int, name: str) -> list[Step]:
    taking = Step(f"{trial.fresh('begun')} = next({name}, None)", Role.USE)
    return [*trial.steps[: at + 1], taking]


def _sent_to(trial: Trial, seen: Seen, at: int) -> Iterator[Trial]:
    """As guesses, so that an iterator which takes no values may replace one that ignores them."""
    plain = (each for each in recipes.scalars_in(trial.data) if type(each) in (int, str))
    lazy = (x.place for x in seen.parts(at + 1) if x.node.tag == iterators.LAZY)
    for name in islice(filter(str.isidentifier, lazy), 1):
        begun = _until_first_item(trial, at, name)
        for value in list(dict.fromkeys([1, *plain]))[:MAX_SENT]:
            made = trial.varied(begun)
            for _ in range(2):
                text = f"{made.fresh('answer')} = {name}.send({value!r})"
                made = appended(made, Addition([Step(text, Role.GUESSED)]))
            yield made


def _with_arguments_edited(trial: Trial, seen: Seen, at: int) -> Iterator[Trial]:
    """The step gave an iterator. One item is taken, and then something that it was given changes;
    also with each list twice over, so that there are items left for the change to show in."""
    held, made = seen.variables(at + 1), assigned_by(trial.steps[at].text)
    given = sorted((trial.steps[at].names - made) & held.keys())
    parts = (part for name in given for part in parts_of(name, held[name]))
    upsets = (each for part in parts for each in edits.upsetting(part, trial.data))
    lists = {x: y for x, y in trial.data.fields.items() if tag_of(y) == "list" and is_unshared(y)}
    doubled = {x: each.with_children([*each.children] * 2) for x, each in lists.items()}
    for name in sorted(x for x in made if tag_of(held.get(x)) == iterators.LAZY)[:1]:
        begun = _until_first_item(trial, at, name)
        for edit in islice(upsets, MAX_UPSETS):
            steps = [*begun, Step(edit.text, Role.EDIT_ARGUMENT)]
            yield from (trial.varied(steps, data) for data in ({}, doubled))


def _with_defaults(text: str) -> str:
    shorter = next(iter(without_a_keyword(text)), None)
    return _with_defaults(shorter) if shorter else text


def _reentering(trial: Trial, callback: str, addition: Addition) -> Trial:
    name, inner = trial.fresh("calling_back"), trial.fresh("inside")
    *_, last = steps = passing(addition.steps, callback, name)
    lines = [x.text for x in steps]
    lines += [f"{inner}.append({x})" for x in sorted(assigned_by(last.text))]
    body = textwrap.indent("\n".join(lines), "    ")
    text = _REENTERING.format(name=name, body=body, callback=callback)
    opening = [Step(f"{inner} = []", Role.ADDED), Step(text, Role.REENTERING)]
    steps = [*opening, *passing(trial.steps, callback, name)]
    whole = inserted(trial, 0, Addition(opening, addition.data, addition.shapes))
    return whole.varied(steps)
