"""Makes a mock or a fake fail where changed code calls it, as the thing that it stands for may."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice

from coderefine.guest.values.callbacks import FAULT
from coderefine.guest.values.kind import short
from coderefine.judge.inputs.scripts import Script
from coderefine.judge.inputs.steps import inserted
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Part, Seen, parsed, parts_of
from coderefine.judge.inputs.walk import Addition
from coderefine.source.patch import functions_of
from coderefine.source.target import Target
from coderefine.wire.observation import VARIABLE

MAX_FAULTS = 8
_CALL = re.compile(r"call((?:\.[a-zA-Z]\w*)*)\(")
_SECOND_TIME = """\
{kind} _failing(*args, _real={method}, _calls=[], **named):
    _calls.append(1)
    if len(_calls) == 2:
        raise {fault}
    return {waiting}_real(*args, **named)
{method} = _failing"""


def commands(old: Sequence[Target], new: Sequence[Target]) -> set[str]:
    """The methods that both versions call only for their effect. A patch is free to read less, or
    in another way, so no other may fail on one call and not on the next."""

    def called(functions: Sequence[Target]) -> set[str]:
        nodes = (x for each in functions for x in ast.walk(each.node) if isinstance(x, ast.Expr))
        values = (x.value.value if isinstance(x.value, ast.Await) else x.value for x in nodes)
        return {getattr(x.func, "attr", "") for x in values if isinstance(x, ast.Call)}

    return called(old) & called(new)


def with_failing_collaborators(
    trial: Trial, seen: Seen, commands: Collection[str]
) -> Iterator[Trial]:
    if not isinstance(trial.source, Script):
        return
    script = trial.source
    ways = (
        (at, text)
        for at, part in _held(seen)
        for text in chain(_of_mock(part), _of_fake(part, script, commands))
    )
    for at, text in islice(ways, MAX_FAULTS):
        yield inserted(trial, at, Addition([Step(text, Role.ADDED)]))


def has_failing_mock(trial: Trial) -> bool:
    return any(step.text.endswith(f".side_effect = {FAULT}") for step in trial.steps)


def _held(seen: Seen) -> Iterator[tuple[int, Part]]:
    """Each as it is left, with the first step of changed code that may have it at hand."""
    views: dict[str, tuple[int, str]] = {}
    for at, moment in enumerate((*seen.moments, *seen.observation.ending[:1])):
        for fact in (each for each in moment.facts if each.kind == VARIABLE):
            since, _ = views.get(fact.name, (at, ""))
            views[fact.name] = since, fact.view
    for name, (since, view) in views.items():
        is_likely = '"mock"' in view or '"object"' in view
        for at in [x for x in seen.touched if x >= since][:1] * is_likely:
            yield from ((at, part) for part in parts_of(name, parsed(view)))


def _of_mock(part: Part) -> Iterator[str]:
    calls = part.node.children if part.node.tag == "mock" else ()
    found = (_CALL.match(str(getattr(each, "detail", each))) for each in calls)
    for method in dict.fromkeys(each[1] for each in found if each):
        yield f"{part.place}{method}.side_effect = {FAULT}"


def _of_fake(part: Part, script: Script, commands: Collection[str]) -> Iterator[str]:
    for method in functions_of(script.file) if part.node.tag == "object" and script.test else ():
        owner, _, name = method.name.rpartition(".")
        if owner == short(part.node.detail) and name in commands:
            is_async = isinstance(method.node, ast.AsyncFunctionDef)
            yield _SECOND_TIME.format(
                kind="async " * is_async + "def",
                waiting="await " * is_async,
                method=f"{part.place}.{name}",
                fault=FAULT,
            )
