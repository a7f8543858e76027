"""How tables lie in memory and are labelled, which their cells alone do not tell."""

from collections.abc import Collection, Iterator
from itertools import islice, zip_longest

from coderefine.guest.values import KINDS, kind_for
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Part, Seen, parts_of
from coderefine.judge.inputs.walk import assigned_by

_TAGS = [tag for kind in KINDS if kind.library for tag in kind.tags]
_MAX_PARTS = 6


def relaid(trial: Trial, seen: Seen, used: Collection[str]) -> Iterator[Trial]:
    """All of them in the same way at once, so that what was aligned stays so.

    `used` are the attributes that the original reads.
    """
    found = list(_given(trial, seen))[:_MAX_PARTS] if seen.may_hold(_TAGS) else []
    ways = ([x.format(place) for x in kind_for(y).layouts(y, used)] for _, (place, y) in found)
    for texts in zip_longest(*ways):
        steps = list(trial.steps)
        for (at, _), text in reversed(list(zip(found, texts, strict=True))):
            steps[at:at] = [Step(text, Role.LAYOUT)] if text else []
        yield from [trial.varied(steps)] * any(texts)


def overwritten(trial: Trial, seen: Seen) -> Iterator[Trial]:
    """The caller writes to a result, which must reach no argument that it did not reach before."""
    for at in seen.touched[-1:] if seen.may_hold(_TAGS) else ():
        held = seen.variables(at + 1)
        for name in sorted(assigned_by(trial.steps[at].text) & held.keys()):
            texts = (kind_for(x).overwriting(x).format(y) for y, x in parts_of(name, held[name]))
            for text in islice(filter(None, texts), _MAX_PARTS):
                yield trial.varied([*trial.steps[: at + 1], Step(text, Role.EDIT_RESULT)])


def _given(trial: Trial, seen: Seen) -> Iterator[tuple[int, Part]]:
    """What changed code may be given, each with the number of steps that it takes to make it."""
    last = max(seen.touched, default=0)
    wanted = frozenset[str]().union(*(step.names for step in trial.steps[: last + 1]))
    made = {x: at for at, step in enumerate(trial.steps, 1) for x in assigned_by(step.text)}
    held = seen.variables(last + 1)
    for name in sorted(wanted & held.keys(), key=lambda each: (made.get(each, 0), each)):
        if (at := made.get(name, 0)) <= last:
            for part in parts_of(name, held[name]):
                # An object's attribute may have been read as the object was built.
                if part.node.tag in _TAGS and "." not in part.place:
                    yield at, part
