"""Makes a mock fail where changed code calls it, as the thing that it stands for may."""

import re
from collections.abc import Iterator
from itertools import islice

from coderefine.guest.values.callbacks import FAULT
from coderefine.judge.inputs.steps import inserted
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Seen
from coderefine.judge.inputs.walk import Addition

MAX_FAULTS = 6
_CALL = re.compile(r"call((?:\.[a-zA-Z]\w*)*)\(")


def with_failing_mocks(trial: Trial, seen: Seen) -> Iterator[Trial]:
    if seen.may_hold(["mock"]):
        for at, called in islice(_calls(seen), MAX_FAULTS):
            failing = Step(f"{called}.side_effect = {FAULT}", Role.ADDED)
            yield inserted(trial, at, Addition([failing]))


def _calls(seen: Seen) -> Iterator[tuple[int, str]]:
    """Each method of a mock, and the first step of changed code by whose end it had been called."""
    known: set[str] = set()
    for at in seen.touched:
        for place, node in (each for each in seen.parts(at + 1) if each.node.tag == "mock"):
            told = (str(getattr(each, "detail", each)) for each in node.children)
            for called in (place + found[1] for found in map(_CALL.match, told) if found):
                yield from [(at, called)] * (called not in known)
                known.add(called)
