"""What importing a changed module does, and what it then offers."""

from collections.abc import Iterator
from inspect import Parameter
from typing import NamedTuple

from coderefine.guest.values.kind import short
from coderefine.judge.behaviour import compare
from coderefine.judge.behaviour.compare import Rules
from coderefine.judge.behaviour.homes import Homes
from coderefine.judge.behaviour.stability import Found
from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.inputs.trials import Origin, Role, Source, Step, Trial
from coderefine.judge.inputs.views import Seen, parsed
from coderefine.source.surface import Surface
from coderefine.wire import messages
from coderefine.wire.messages import Inspected, Offer
from coderefine.wire.observation import VARIABLE, Fact, Moment, Observation
from coderefine.wire.values import Node, Value, dumps, tag_of

IMPORT_OUTPUT = "what importing it does"
_STARRED = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_BY_NAME = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
_COLLECTIONS = {"tuple", "list", "set", "frozenset"}
_ERROR = "builtins:BaseException"
_ONLY_FOR_AUTHORS = ("builtins:object", "abc:ABC")  # bases that no caller asks about


def check_offers(
    path: str, old: Inspected, new: Inspected | None, surface: Surface, homes: Homes
) -> None:
    """A patch may add names and optional parameters, but every old use must still fit."""
    offers = {each.name: each for each in new.offers} if new else {}
    for was in old.offers:
        now = offers.get(was.name)
        fault = _misfit(was, now, homes) if now else "gone"
        is_special = was.name.endswith("__") and "." in was.name and was.parameters is None
        if fault and not is_special and surface.has(path, was.name):
            code = Code.SIGNATURE_CHANGED if now else Code.NAME_GONE
            raise Refusal(code, name=f"{path}::{was.name}", fault=fault)


def _misfit(was: Offer, now: Offer, homes: Homes) -> str:
    if fault := next(_changed_bases(was, now, homes), ""):
        return fault
    if was.parameters is None or now.parameters is None:
        is_built_in = was.definition and now.definition and not (was.bases or now.bases)
        named = [x.name for x in was.parameters or () if x.kind in _BY_NAME and x.name != "self"]
        is_unfit = is_built_in and named and not was.name.endswith("__")
        return f"it is now a built-in, which does not declare `{named[-1]}`" if is_unfit else ""
    if was.is_async != now.is_async:
        return (
            "it is now a coroutine function"
            if now.is_async
            else "it is no longer a coroutine function"
        )
    return next(_misfits(was.parameters, now.parameters, homes), "")


def _changed_bases(was: Offer, now: Offer, homes: Homes) -> Iterator[str]:
    """They decide what `isinstance` says, and which `except` catches it."""
    for old in filter(homes.is_known_to_users, was.bases):
        # Its own name is that of a nameless base, as in `class Span(namedtuple("Span", ...))`.
        if old not in (*_ONLY_FOR_AUTHORS, *was.definition) and not any(
            homes.are_same(old, x) for x in now.bases
        ):
            yield f"it no longer derives from `{short(old)}`"
    for new in filter(homes.is_known_to_users, now.bases if _ERROR in was.bases else ()):
        if not any(homes.are_same(x, new) for x in was.bases):
            yield f"`except {short(new)}` now catches it"


def _misfits(
    old: tuple[messages.Parameter, ...], new: tuple[messages.Parameter, ...], homes: Homes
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
        elif was.default is not None and not _is_same_default(was.default, now.default, homes):
            yield f"the default of `{was.name}` changed"
        matched.add(now)
    added = (x for x in new if x not in matched and x.kind not in _STARRED and x.default is None)
    yield from (f"it needs a new argument, `{each.name}`" for each in added)


def _is_same_default(was: str, now: str | None, homes: Homes) -> bool:
    """A function or class is the same default wherever it has moved."""
    old, new = parsed(was), parsed(now) if now else None
    if type(old) is Node and type(new) is Node and old.tag == new.tag == "name":
        return homes.are_same(old.detail, new.detail)
    are_collections = {tag_of(old), tag_of(new)} <= _COLLECTIONS  # calls show if the kind matters
    if are_collections and _items(old) == _items(new):
        return True
    rules = Rules(are_namesakes=homes.are_namesakes)
    return was == now or bool(now and compare.are_alike(was, now, rules))


def _items(collection: Value) -> list[str]:
    return sorted(map(dumps, collection.children))


def import_differences(
    path: str, old: Inspected, new: Inspected, surface: Surface, homes: Homes
) -> Found | None:
    """As the differences on an input whose one step is the import."""
    changed = [*_changed_globals(old, new, surface), *_changed_traits(path, old, new, surface)]

    def observed(facts: list[Fact], output: str) -> Observation:
        facts = [*facts, Fact(VARIABLE, IMPORT_OUTPUT, output)]
        # One moment each, since their labels have nothing to do with each other.
        return Observation(
            (Moment(None, (), (), True),), tuple(Moment(None, (x,), (), True) for x in facts)
        )

    before = observed([each.fact for each in changed], old.output)
    after = observed([each.fact._replace(view=each.patched) for each in changed], new.output)
    was, now = (compare.moments_of(each, 1, whole=True) for each in (before, after))
    found = list(compare.differences(was, now, Rules(are_namesakes=homes.are_namesakes)))
    step = Step(f"import {old.name}", Role.WRITTEN)
    trial = Trial(Source(f"import {old.name}"), Node("data"), (step,), Origin.REAL, 0.0)
    return Found(trial, Seen(before, 1, True), after, found) if found else None


class _Changed(NamedTuple):
    fact: Fact  # as the original has it
    patched: str  # its view there


def _changed_globals(old: Inspected, new: Inspected, surface: Surface) -> Iterator[_Changed]:
    views = {(each.module, each.name): each.view for each in new.globals}
    for was in old.globals:
        view, name = views.get((was.module, was.name), was.view), f"{was.module}.{was.name}"
        if view != was.view and surface.has(was.path, was.name):
            yield _Changed(Fact(VARIABLE, name, was.view, f"import {was.module}; {name}"), view)


def _changed_traits(
    path: str, old: Inspected, new: Inspected, surface: Surface
) -> Iterator[_Changed]:
    views = {each.words: each.view for each in new.traits}
    for was in (each for each in old.traits if each.is_proof):
        view = views.get(was.words, was.view)
        if view not in (was.view, was.may_become) and surface.has(path, was.name):
            place = f"import {old.name}; {was.expression}"
            yield _Changed(Fact(VARIABLE, was.words, was.view, place), view)
