"""Puts a difference into words, and into the code that shows it."""

import re
import textwrap
from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

from coderefine.guest.effects.files import Files
from coderefine.guest.effects.kinds import BY_KIND
from coderefine.guest.values import kind_for
from coderefine.judge.behaviour.compare import RAISED, Difference, Quality, Trail, key_of
from coderefine.judge.behaviour.stability import Found
from coderefine.judge.explain.spelling import Speller, statements_of
from coderefine.judge.inputs.trials import Role, Trial
from coderefine.judge.inputs.views import Seen, parsed
from coderefine.judge.inputs.walk import assigned_by
from coderefine.judge.verdict import Counterexample
from coderefine.wire import observation
from coderefine.wire.observation import Fact, Moment, Observation, Raised
from coderefine.wire.values import ITSELF, Node, Value, nodes_in

MAX_SHOWN, SHORT = 240, 80
_QUALITIES = {
    Quality.ORDER: "the order of ",
    Quality.TYPE: "the type of ",
    Quality.NAMESAKE: "the type of ",
    Quality.MESSAGE: "the message of ",
}
_AFTER = {
    Role.EDIT_RESULT: " after the caller edits an earlier result",
    Role.EDIT_ARGUMENT: " after the caller edits an argument",
    Role.EDIT_WORLD: " after a global changes, or a file, row or variable does",
}


def _cut(text: str) -> str:
    return text if len(text) <= MAX_SHOWN else text[: MAX_SHOWN - 1] + "…"


def expressions(trail: Trail, speller: Speller) -> list[str]:
    """For the part that the trail leads to, and then for each that holds it."""
    trails = []
    while trail.parent and trail.node:
        trails.append(trail)
        trail = trail.parent
    *_, whole = (trail.fact.place or trail.fact.name).split("; ")
    found = [whole]
    for each in reversed(trails):
        found.insert(0, _part(each, found, speller))
    return found


def _part(trail: Trail, outer: list[str], speller: Speller) -> str:
    node, above = trail.node, trail.parent
    assert node and above
    holder, *further = outer
    key = next(iter(node.children), None)
    if node.tag == "pair" and trail.at and type(key) in (str, int, bool):
        return f"{next(iter(further))}[{key!r}]"
    return kind_for(node).part(node, trail.at, speller).replace(ITSELF, holder)


class _Subject(NamedTuple):
    noun: str
    verb: str


def _is_in_words(fact: Fact) -> bool:
    """No variable, but something that importing a module shows."""
    return fact.kind == observation.VARIABLE and " " in fact.name


def _subject(found: Found, difference: Difference) -> _Subject:
    fact, trial = difference.fact, found.trial
    if fact.kind == observation.ERROR and fact.name:
        return _Subject("what the test asserts on", "gives")
    if fact.kind in (RAISED, observation.ERROR):
        return _Subject(
            "the outcome" if difference.quality is Quality.OUTCOME else "the exception", "raises"
        )
    if fact.kind in BY_KIND:
        effect, name = BY_KIND[fact.kind], fact.name.rpartition(":")[-1]
        return _Subject(effect.aspect.format(name=name), effect.verb.format(name=name))
    if _is_in_words(fact):
        return _Subject(fact.name, "gives")
    if isinstance(difference.trail.node, Node) and difference.trail.node.tag == "feed":
        return _Subject(f"how far it has read `{fact.name}`", f"leaves {fact.name} as")
    *_, last = trial.steps[: difference.moment + 1]
    if fact.name in assigned_by(last.text) or fact.name == "result":
        return _Subject(
            "what it yields" if last.role is Role.USE and "next(" in last.text else "the result",
            "returns",
        )
    is_argument = fact.name in trial.data.names and not trial.source.is_scenario
    noun = f"the argument `{fact.name}` afterwards" if is_argument else f"`{fact.name}`"
    return _Subject(noun, f"leaves {fact.name} as")


def aspect_of(found: Found) -> str:
    difference = found.first
    noun = _subject(found, difference).noun
    if difference.quality is Quality.SHARING:
        noun = f"which objects {noun} shares"
    roles = [step.role for step in found.trial.steps[: difference.moment + 1]]
    edits = [_AFTER[role] for role in roles if role in _AFTER]
    when = next(reversed(edits), " on a second call" * (roles.count(Role.CALL) > 1))
    return _QUALITIES.get(difference.quality, "") + noun + when


def error_text(raised: Raised) -> str:
    return f"{raised.name}({raised.message!r})" + f" from {raised.cause}" * bool(raised.cause)


def _brief(value: Value, moment: Moment | None) -> str:
    views = (
        parsed(each.view)
        for each in (moment.facts if moment else ())
        if each.kind == observation.VARIABLE
    )
    shared = {x.label: x for view in views for x in nodes_in(view) if x.label}
    return Speller(is_brief=True, shared=shared).spell(value)


def outcome_text(trial: Trial, seen: Seen, at: int = 0) -> str:
    """What the original does at that step."""
    return _outcome(trial, seen.moments[at], at)


def _outcome(trial: Trial, moment: Moment | None, at: int) -> str:
    if moment and moment.raised:
        return _cut(f"raises {error_text(moment.raised)}")
    made = assigned_by("\n".join(step.text for step in trial.steps[at : at + 1]))
    views = [
        x.view
        for x in (moment.facts if moment else ())
        if x.name in made and x.kind == observation.VARIABLE
    ]
    return _cut(" ".join(["returns", *(_brief(parsed(x), moment) for x in views[:1])]))


def _told(found: Found, seen: Observation) -> str:
    difference = found.first
    moment = found.moment(seen, difference)
    if difference.fact.kind == RAISED:
        return _outcome(found.trial, moment, difference.moment)
    fact, view = difference.fact, found.view(seen, difference)
    if fact.kind in BY_KIND and key_of(fact) not in map(key_of, moment.facts if moment else ()):
        return "does nothing of the kind"
    if fact.kind == Files.kind and view is None:
        return f"removes {fact.name}"
    return f"{_subject(found, difference).verb} {_brief(view, moment)}"


def _pointed(found: Found, texts: list[str]) -> list[str]:
    """Where the two wholes are long, or look alike, show the place where they differ."""
    difference, speller = found.first, Speller(is_brief=True)
    place, *_ = expressions(difference.trail, speller)
    parts = (difference.original, difference.patched)
    sides = (found.original.observation, found.patched)
    if difference.twin:
        twin, *_ = expressions(difference.twin, speller)
        is_shared = difference.original is not None and _is_shared(found, difference)
        same, apart = f"`{place}` is `{twin}` itself", f"`{place}` is not `{twin}`"
        return [
            f"{_cut(x)}; {y}"
            for x, y in zip(texts, (same, apart) if is_shared else (apart, same), strict=True)
        ]
    if difference.quality is Quality.NAMESAKE:
        homes = (str(getattr(each, "detail", each)).replace(":", ".") for each in parts)
        return [f"{_cut(text)}, using {home}" for text, home in zip(texts, homes, strict=True)]
    if difference.fact.kind == RAISED or (len(set(texts)) > 1 and max(map(len, texts)) <= SHORT):
        return _around(texts)
    shown = _around(
        [_brief(x, found.moment(y, difference)) for x, y in zip(parts, sides, strict=True)]
    )
    if difference.quality is Quality.TYPE and len(set(shown)) == 1:
        shown = [
            f"{x} ({getattr(y, 'detail', None) or getattr(y, 'tag', '')})"
            for x, y in zip(shown, parts, strict=True)
        ]
    return [f"`{place}` is {each}" for each in shown] if difference.trail.parent else _around(texts)


def _is_shared(found: Found, difference: Difference) -> bool:
    """Whether it is the original that has one object in both places."""
    twin = difference.twin
    assert twin
    first = (
        twin.node.children[twin.at]
        if twin.node
        else found.view(
            found.original.observation, Difference(difference.moment, twin, difference.quality)
        )
    )
    labels = {
        x.detail if x.tag == "ref" else x.label
        for x in (first, difference.original)
        if type(x) is Node
    }
    return len(labels) == 1 and 0 not in labels


def _around(texts: list[str]) -> list[str]:
    """Never two beginnings that look alike."""
    start = len(commonprefix(texts))  # noqa: RUF071 - these are no paths
    cut = start - SHORT // 2 if start > MAX_SHOWN - SHORT else 0
    return [_cut("…" * bool(cut) + each[cut:]) for each in texts]


def suppressed(statement: str) -> str:
    return f"with contextlib.suppress(Exception):\n{textwrap.indent(statement, '    ')}"


def code_of(
    trial: Trial,
    home: str,
    steps: int | None = None,
    keep: tuple[str, ...] = (),
    moments: Sequence[Moment] = (),
) -> str:
    """To paste into the module `home`, or into the test that it came from. Steps that raise in
    `moments` do not stop the rest."""
    speller = Speller(home)
    count = len(trial.steps) if steps is None else steps
    data, lines = statements_of(trial, speller, steps=count, keep=keep)
    for at, line in enumerate(lines):  # a result that nothing goes on to use needs no name
        target, is_named, rest = line.partition(" = ")
        later = "\n".join([*rest.splitlines()[1:], *lines[at + 1 :], *keep])
        if is_named and target.isidentifier() and not re.search(rf"\b{target}\b", later):
            lines[at] = rest
    lines = [re.sub(r"(, )?\*(\(\)|\*\{\})(?=\)$)", "", each) for each in lines]
    for at in (at for at, each in enumerate(moments[: len(lines) - 1]) if each.raised):
        lines[at], speller.imports["import contextlib"] = suppressed(lines[at]), None
    origin = [f"# in {trial.source.id}"] * (trial.source.site is not None)
    return "\n".join([*origin, *speller.imports, *data, *lines])


def describe(found: Found, home: str) -> Counterexample:
    difference = found.first
    texts = [_told(found, each) for each in (found.original.observation, found.patched)]
    original, patched = _pointed(found, texts)
    is_named = f"`{difference.fact.name}" in original or difference.moment >= found.original.steps
    names = (difference.fact.name, *([difference.twin.fact.name] if difference.twin else ()))
    steps = min(difference.moment + 1, found.original.steps)
    is_last = steps == 1 and not difference.twin and original.startswith(("returns", "leaves"))
    keep = names * (is_named and not is_last)
    code = code_of(found.trial, home, steps, keep, found.original.moments)
    if _is_in_words(difference.fact) and difference.fact.place:
        code = difference.fact.place.replace("; ", "\n")
    return Counterexample(code, original, patched, aspect_of(found))


def describe_crash(found: Found, home: str, what: str) -> Counterexample:
    last = len(found.original.moments) - 1
    usual = outcome_text(found.trial, found.original, last)
    return Counterexample(code_of(found.trial, home, last + 1), usual, what, "whether it finishes")
