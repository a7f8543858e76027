"""What importing a changed module does, and what it then offers."""

from collections.abc import Iterator
from inspect import Parameter

from coderefine.guest.values import kind_for
from coderefine.judge.behaviour import compare
from coderefine.judge.behaviour.compare import Rules
from coderefine.judge.behaviour.stability import Found
from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.inputs.trials import Origin, Role, Source, Step, Trial
from coderefine.judge.inputs.views import Seen, parsed
from coderefine.source.surface import Surface
from coderefine.wire import messages
from coderefine.wire.messages import Inspected, Offer
from coderefine.wire.observation import VARIABLE, Fact, Moment, Observation
from coderefine.wire.values import Node

_STARRED = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_BY_NAME = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


def check_offers(path: str, old: Inspected, new: Inspected | None, surface: Surface) -> None:
    """A patch may add names and optional parameters, but every old use must still fit."""
    offers = {each.name: each for each in new.offers} if new else {}
    for was in old.offers:
        now = offers.get(was.name)
        fault = _misfit(was, now) if now else "gone"
        is_special = was.name.endswith("__") and was.parameters is None
        if fault and not is_special and surface.has(path, was.name):
            code = Code.SIGNATURE_CHANGED if now else Code.NAME_GONE
            raise Refusal(code, name=f"{path}::{was.name}", fault=fault)


def _misfit(was: Offer, now: Offer) -> str:
    if was.parameters is None or now.parameters is None:
        return ""
    if was.is_async != now.is_async:
        return (
            "it is now a coroutine function"
            if now.is_async
            else "it is no longer a coroutine function"
        )
    return next(_misfits(was.parameters, now.parameters), "")


def _misfits(
    old: tuple[messages.Parameter, ...], new: tuple[messages.Parameter, ...]
) -> Iterator[str]:
    positions = [each for each in new if each.kind in _BY_POSITION]
    named = {each.name: each for each in new if each.kind in _BY_NAME}
    matched = set()
    for at, was in enumerate(old):
        if was.kind in _STARRED:
            yield from [f"it no longer takes *{was.name}"] * all(x.kind != was.kind for x in new)
            continue
        now = next(iter(positions[at:]), None) if was.kind in _BY_POSITION else named.get(was.name)
        if now is None or (was.kind in _BY_NAME and named.get(was.name) is not now):
            yield f"its parameter `{was.name}` is gone, renamed or moved"
        elif was.default is not None and _meaning(now.default) != _meaning(was.default):
            yield f"the default of `{was.name}` changed"
        matched.add(now)
    added = (x for x in new if x not in matched and x.kind not in _STARRED and x.default is None)
    yield from (f"it needs a new argument, `{each.name}`" for each in added)


def _meaning(default: str | None) -> object:
    """A function or class is the same default wherever it has moved."""
    value = parsed(default) if default else None
    return (
        kind_for(value).identity(value) if type(value) is Node and value.tag == "name" else default
    )


def import_differences(old: Inspected, new: Inspected, surface: Surface) -> Found | None:
    """As the differences on an input whose one step is the import."""
    views = {(each.module, each.name): each.view for each in new.globals}
    changed = [x for x in old.globals if views.get((x.module, x.name), x.view) != x.view]
    public = [each for each in changed if surface.has(each.path, each.name)]
    places = [(f"{x.module}.{x.name}", f"import {x.module}; {x.module}.{x.name}") for x in public]

    def observed(texts: list[str], output: str) -> Observation:
        facts = [
            Fact(VARIABLE, name, x, place) for (name, place), x in zip(places, texts, strict=True)
        ]
        facts += [Fact(VARIABLE, IMPORT_OUTPUT, output)]
        # One moment each, since their labels have nothing to do with each other.
        return Observation(
            (Moment(None, (), (), True),), tuple(Moment(None, (x,), (), True) for x in facts)
        )

    before = observed([each.view for each in public], old.output)
    after = observed([views[each.module, each.name] for each in public], new.output)
    was, now = (compare.moments_of(each, 1, whole=True) for each in (before, after))
    found = list(compare.differences(was, now, Rules()))
    step = Step(f"import {old.name}", Role.WRITTEN)
    trial = Trial(Source(f"import {old.name}"), Node("data"), (step,), Origin.REAL, 0.0)
    return Found(trial, Seen(before, 1, True), after, found) if found else None


IMPORT_OUTPUT = "what importing it does"
