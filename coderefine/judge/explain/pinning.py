"""Writes a pytest file that pins the original's behaviour on a few covering calls."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from coderefine.guest.values import iterators
from coderefine.guest.values.objects import BASE
from coderefine.judge.behaviour.oracle import Oracle
from coderefine.judge.explain.spelling import Speller, statements_of
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.calls import Caller
from coderefine.judge.inputs.trials import RESULT, Origin, Trial
from coderefine.judge.inputs.views import Part, Seen, children_of, parsed
from coderefine.source import names
from coderefine.wire import observation
from coderefine.wire.values import REF, Node, Value, dumps, nodes_in, tag_of, walk

MAX_TESTS, MIN_TESTS, MAX_TRIED = 12, 4, 300
MAX_CHARACTERS, MAX_DEPTH = 1200, 12  # of one test
_CHECKS = {
    "array": "numpy.testing:assert_array_equal",
    "series": "pandas.testing:assert_series_equal",
    "frame": "pandas.testing:assert_frame_equal",
}


def pinning_tests(caller: Caller, oracle: Oracle, module: str) -> str | None:
    """None if no call can be written as plain code."""
    plain = (x for x in (*caller.seeds, *caller.pool) if len(x.steps) == 1 + len(caller.uses))
    calls = [replace(each, steps=each.steps[:1]) for each in plain]
    trials = _steady(
        oracle, oracle.admit(sorted(calls, key=lambda each: len(each.key))[:MAX_TRIED])
    )
    tests = {x: test for x in trials if (test := _Test(x, oracle[x], module)).is_usable}
    chosen = [tests[each] for each in _covering(oracle, list(tests))]
    if not chosen:
        return None
    stem = re.sub(r"\W+", "_", caller.target.name).strip("_").lower()
    bodies = [each.text(f"test_{stem}_{at}") for at, each in enumerate(chosen, 1)]
    own = names.used(ast.parse("\n".join(bodies))) & names.bound(*caller.target.file.tree.body)
    imports = sorted({line for each in chosen for line in each.speller.imports})
    own -= {line.removeprefix("import ") for line in imports}
    head = [
        f'"""Written by coderefine: pins what `{caller.target.name}` does, right or wrong."""',
        "",
    ]
    head += [*imports, *[""] * bool(imports), f"from {module} import {', '.join(sorted(own))}"]
    return "\n\n\n".join(["\n".join(head), *bodies]) + "\n"


def _steady(oracle: Oracle, trials: list[Trial]) -> list[Trial]:
    """Those whose outcome depends on neither the hash seed, the clock nor `random`."""
    for seed in range(1, 4):
        (again,) = oracle.again([replace(each, salt=seed) for each in trials], [seed])
        pairs = zip(trials, again, strict=True)
        trials = [
            x
            for x, seen in pairs
            if seen
            and (seen.moments, seen.observation.ending)
            == (oracle[x].moments, oracle[x].observation.ending)
        ]
    return trials


def _covering(oracle: Oracle, trials: Sequence[Trial]) -> list[Trial]:
    """Real calls first, then the shortest inputs that reach or raise something new."""
    chosen: list[Trial] = []
    covered: set[object] = set()
    for trial in sorted(trials, key=lambda each: each.origin is not Origin.REAL):
        errors = (each.raised and each.raised.type for each in oracle[trial].moments)
        features = {*oracle[trial].reached, f"size {min(trial.size, 2)}", *errors}
        chosen += [trial] * bool(features - covered)
        covered |= features
    rest = [each for each in trials if each not in chosen and oracle[each].has_returned]
    return (chosen + rest[len(rest) // 2 :][: max(0, MIN_TESTS - len(chosen))])[:MAX_TESTS]


class _Test:
    def __init__(self, trial: Trial, seen: Seen, module: str) -> None:
        self.speller = speller = Speller(module)
        (first,), (*_, last) = seen.moments, (*seen.moments, *seen.observation.ending)
        views = {x.name: parsed(x.view) for x in last.facts if x.kind == observation.VARIABLE}
        self._shared = {x.label: x for view in views.values() for x in nodes_in(view) if x.label}
        views = {name: self._unshared(view) for name, view in views.items()}
        edited = [x for x, given in trial.data.fields.items() if _is_edited(given, views.get(x))]
        data, (call,) = statements_of(trial, speller, steps=1, keep=edited)
        call = re.sub(r"await (.*)", lambda x: f"{speller.name('asyncio:run')}({x.group(1)})", call)
        self._lines = [*data, call]
        if first.raised:
            self._expect_error(first.raised)
        else:
            self._lines += self._expectations(RESULT, views.get(RESULT))
        self._lines += [line for name in edited for line in self._expectations(name, views[name])]
        is_whole = not last.blind_spots and speller.is_exact
        self.is_usable = is_whole and len("".join(self._lines)) < MAX_CHARACTERS

    def _expect_error(self, raised: observation.Raised) -> None:
        call = self._lines.pop().removeprefix(f"{RESULT} = ")
        raises = f"with {self.speller.name('pytest:raises')}({self.speller.name(raised.type)})"
        self._lines += [f"{raises}{' as caught' * raised.on_purpose}:", f"    {call}"]
        self._lines += [f"assert str(caught.value) == {raised.message!r}"] * raised.on_purpose

    def _unshared(self, view: Value, depth: int = 0) -> Value:
        if type(view) is not Node:
            return view
        node = self._shared.get(view.detail, view) if view.tag == REF else view
        children = (
            [self._unshared(x, depth + 1) for x in node.children] if depth < MAX_DEPTH else []
        )
        return node.with_children(children).with_label(0) if depth < MAX_DEPTH else Node("deep")

    def _expectations(self, place: str, view: Value) -> Iterator[str]:
        tag, spell = tag_of(view), self.speller.spell
        if (
            (recipes.is_plain(view) or tag in ("name", "scalar", "new", "range"))
            and all(x == x for x in walk(view))
            and tag not in _CHECKS
        ):
            yield f"assert {place} {'is' if tag in ('none', 'bool') else '=='} {spell(view)}"
        elif tag in _CHECKS:
            yield f"{self.speller.name(_CHECKS[tag])}({place}, {spell(view)})"
        elif tag == iterators.LAZY:
            yield f"{place} = list({place})" if place.isidentifier() else "pass"
            yield from self._expectations(
                place if place.isidentifier() else f"list({place})",
                Node("list", None, view.children),
            )
        elif tag in ("object", "list", "tuple", "dict"):
            yield from [f"assert len({place}) == {len(view.children)}"] * (tag != "object")
            if BASE in view.names:
                yield from self._expectations(
                    f"{tag_of(view.fields[BASE])}({place})", view.fields[BASE]
                )
            for inner, each in children_of(Part(place, view)):
                yield from self._expectations(inner, each)
        else:
            self.speller.is_exact = False

    def text(self, name: str) -> str:
        return "\n    ".join([f"def {name}():", *self._lines])


def _is_edited(given: Value, after: Value) -> bool:
    is_data = tag_of(given) in ("list", "dict", "set") and recipes.is_plain(given)
    return (is_data and dumps(given.with_label(0)) != dumps(after)) or (
        tag_of(given) == "new" and tag_of(after) == "object"
    )
