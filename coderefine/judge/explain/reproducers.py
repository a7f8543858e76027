"""Turns a counterexample into a pytest file, and runs that on both trees."""

import ast
import re
import textwrap
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from coderefine.guest.effects.callbacks import Callbacks, Reuse
from coderefine.guest.effects.effect import Effect
from coderefine.guest.effects.kinds import BY_KIND
from coderefine.guest.effects.output import QUIET
from coderefine.judge.behaviour.compare import RAISED, Difference, Quality
from coderefine.judge.behaviour.interface import IMPORT_OUTPUT
from coderefine.judge.behaviour.stability import Found
from coderefine.judge.explain.counterexamples import expressions, suppressed
from coderefine.judge.explain.files import HEADING, TEST, new_path, pytest_file
from coderefine.judge.explain.spelling import Speller, statements_of
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.scripts import Script
from coderefine.judge.inputs.trials import Source, names_in
from coderefine.judge.suite import PATIENCE, Run
from coderefine.judge.trees.tree import Role, Tree
from coderefine.judge.verdict import Reproducer
from coderefine.source.modules import Modules
from coderefine.wire import messages, observation
from coderefine.wire.messages import RunTests
from coderefine.wire.values import ITSELF, dumps, nodes_in

MAX_DIFFERENCES, MAX_CANDIDATES, MAX_SHOWN = 3, 7, 300
_MARK = "shown: "
# A draft fails on purpose, to tell what each expression is in that tree.
_DRAFT = f"""
_shown = []
for _show in [{{}}]:
    try:
        _shown.append(repr(_show())[:{MAX_SHOWN + 1}])
    except Exception as _error:
        _shown.append(None)
raise AssertionError({_MARK!r} + repr(_shown))
"""
# Without addresses. It imports what it needs, since it is seldom the one that is chosen.
_DIGEST = "__import__('zlib').crc32(__import__('re').sub('0x[0-9a-fA-F]+', '', repr({})).encode())"
_ANSWERS = (
    "[getattr(x, name) for _, args in given for x in args for name in dir(type(x)) "
    "if name[0] != '_' and isinstance(getattr(type(x), name), property)]"
)
_WITHOUT_ROOT = ".replace(__import__('os').getcwd(), '.')"
_IN_TIME = """
import signal
signal.signal(signal.SIGALRM, lambda *_: pytest.fail("it does not finish"))
signal.alarm({seconds})
try:
{steps}
finally:
    signal.alarm(0)
"""
_KEEPING = """
files_before = [x for x in map(__import__('pathlib').Path, [{}]) if x.is_file()]
files_before = {{x: (x.read_bytes(), x.stat().st_mode) for x in files_before}}
"""
_PUTTING_BACK = (
    "for x, (data, mode) in files_before.items():\n    x.write_bytes(data)\n    x.chmod(mode)"
)
_UNMOVED = """
unmoved = map(__import__('pathlib').Path, [{}])
unmoved = [x for x in unmoved if not x.with_name(x.name + '.moved').exists()]
"""
_MOVING_BACK = """for x in unmoved:
    if x.with_name(x.name + '.moved').is_dir():
        __import__('shutil').rmtree(x, ignore_errors=True)
        x.with_name(x.name + '.moved').rename(x)"""
# Where the original's own answer changes with the hash seed.
_UNDER_ONE_SEED = """
import os, subprocess, sys
if os.environ.get("PYTHONHASHSEED") != "{0}":
    env = {{**os.environ, "PYTHONHASHSEED": "{0}"}}
    command = [sys.executable, "-m", "pytest", "-q", "-rN", "--tb=line", __file__]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        raise AssertionError(done.stdout)
    return
"""
_BY_SCRIPT = """{heading}

import hashlib
import os
import subprocess
import sys


def {test}():
    env = {{**os.environ, "PYTHONHASHSEED": "0"}}
    done = subprocess.run([sys.executable, *{argv!r}], capture_output=True, env=env)
    shown = done.returncode, hashlib.sha256(done.stdout + done.stderr).hexdigest()
"""


class Symptom(NamedTuple):
    """A test that tells the values which a reproducer is about, and what it told of the patch."""

    draft: str
    failures: list[str]


class Reproducers:
    def __init__(self, trees: tuple[Tree, Tree], modules: Modules, taken: Sequence[str]) -> None:
        """`taken` are the paths of both trees' files."""
        self._trees, self._modules, self._taken = trees, modules, taken
        self.symptom: Symptom | None = None  # of the last one made

    def of_difference(self, found: Found, home: str) -> tuple[Found, Reproducer | None]:
        """With the difference that it shows. The first may be one that only chance decides."""
        if found.first.fact.name == IMPORT_OUTPUT:
            return found, self.of_program(["-c", *(step.text for step in found.trial.steps)])
        alike = [x for x in found.differences if x.waiver == found.first.waiver][:MAX_DIFFERENCES]
        is_noted = any("noted" in step.names for step in found.trial.steps)
        ways = [
            (replace(found, differences=[x]), x.fact.kind in (Callbacks.kind, Reuse.kind))
            for x in alike
        ]
        ways += [(found, True)] * is_noted
        if any(each.tag == "new" for each in nodes_in(found.trial.data)):
            trial = replace(found.trial, data=recipes.without_keywords(found.trial.data))
            ways.append((replace(found, trial=trial), False))
        for each, keeps_noted in ways:
            if made := self._showing(each, home, keeps_noted=keeps_noted):
                return each, made
        return found, self._in_a_process(found, home)

    def _in_a_process(self, found: Found, home: str) -> Reproducer | None:
        """A workload may set up what pytest's plug-ins would forbid, such as its own database."""
        source, speller = found.trial.source, Speller(home)
        if not isinstance(source, Script) or source.test:
            return None
        shown, body = _candidates(found, speller), _body(found, speller, keeps_noted=False)
        lines = ["import contextlib", *speller.imports, *body]
        # Our own process has Django set up, so the input may have done without those steps.
        start, sets_up, _ = source.file.text.partition("\ndjango.setup()")
        starts = ["", *[start + sets_up] * bool(sets_up)]
        programs = (
            "\n".join([first, *lines, f"print(repr({x}))"]).lstrip()
            for first in starts
            for x in shown[:2]
        )
        return next(filter(None, (self.of_program(["-c", each]) for each in programs)), None)

    def _showing(self, found: Found, home: str, *, keeps_noted: bool) -> Reproducer | None:
        speller = Speller(home)
        shown = _candidates(found, speller)
        source, body = found.trial.source, _body(found, speller, keeps_noted=keeps_noted)
        views = {
            dumps(found.view(x.observation, found.first)) for x in (found.original, *found.others)
        }
        original, _ = self._trees
        seed = original.workspace.hash_seed(Role.at(source.site).hash_number)
        opening = [_UNDER_ONE_SEED.format(seed)] * (len(views) > 1)
        text = partial(self._file, source, home, [*opening, *speller.imports, *body])
        return (
            self._asserted(new_path(source, self._taken), text, shown) if speller.is_exact else None
        )

    def of_hang(self, found: Found, home: str) -> Reproducer | None:
        source, speller = found.trial.source, Speller(home)
        data, steps = statements_of(found.trial, speller, steps=found.original.steps)
        seconds = 2 + round(20 * found.original.seconds)
        timed = textwrap.indent("\n".join(_as_they_ran(found, steps)), "    ")
        body = [*speller.imports, *data]
        text = self._file(source, home, body, _IN_TIME.format(seconds=seconds, steps=timed))
        return self._confirmed(new_path(source, self._taken), text) if speller.is_exact else None

    def _file(self, source: Source, home: str, body: Sequence[str], last: str) -> str:
        # Such as stopping a server, without which the test run would never end.
        if ending := source.ending if isinstance(source, Script) else ():
            last = _with_ending(last, "\n".join(map(suppressed, ending)))
        return pytest_file(source, _restoring([*body, last]), self._modules, home)

    def of_program(self, argv: Sequence[str]) -> Reproducer | None:
        start = _BY_SCRIPT.format(heading=HEADING, test=TEST, argv=list(argv))
        return self._asserted(
            new_path(Source(""), self._taken),
            lambda last: start + textwrap.indent(last, "    ") + "\n",
            ["shown"],
        )

    def _asserted(
        self, path: str, text: Callable[[str], str], shown: Sequence[str]
    ) -> Reproducer | None:
        draft = text(_DRAFT.format(", ".join(f"lambda: {each}" for each in shown)))
        _, patched = runs = self._run(path, draft)
        old, new = (_told(each, len(shown)) for each in runs)
        original, _ = self._trees
        if any(str(original.workspace.scratch) in each for each in filter(None, old)):
            # Such a value is different wherever the test is run.
            has_tmp_path = bool(re.search(r"\btmp_path\b", draft))
            anywhere = _without_folders(shown, has_tmp_path=has_tmp_path)
            return self._asserted(path, text, anywhere) if anywhere else None
        for expression, was, now in zip(shown, old, new, strict=True):
            if not was or was == now or len(was) > MAX_SHOWN or "object at 0x" in was:
                continue
            if made := self._confirmed(path, text(_assertion(expression, was, now))):
                self.symptom = Symptom(draft, failures(patched)) if now else None
                return made
        raising = (x for x, was, now in zip(shown, old, new, strict=True) if now and not was)
        for expression in islice(raising, 1):
            return self._confirmed(path, text(f"with pytest.raises(Exception):\n    {expression}"))
        return None

    def _confirmed(self, path: str, source: str) -> Reproducer | None:
        before, after = self._run(path, source)
        tells = before.passed and not failures(before) and failures(after)
        return Reproducer(path, source) if tells else None

    def _run(self, path: str, source: str) -> list[Run]:
        with ExitStack() as stack:
            for tree in self._trees:
                stack.enter_context(tree.workspace.changed({path: source.encode()}))
            request = RunTests((path,), is_probed=False)
            pending = [each.runner().start(request, PATIENCE) for each in self._trees]
            return [Run.of(each.result()) for each in pending]


def failures(run: Run, path: str = "") -> list[str]:
    tests = (each for name, each in run.tests.items() if name.startswith(path))
    return [each.message for each in tests if each.outcome == messages.FAILED]


def _told(run: Run, count: int) -> list[str | None]:
    for message in failures(run):
        _, is_marked, rest = message.partition(_MARK)
        with suppress(ValueError, SyntaxError):
            shown = ast.literal_eval(rest.partition("\n")[0]) if is_marked else None
            if isinstance(shown, list) and len(shown) == count:
                return [each if isinstance(each, str) else None for each in shown]
    return [None] * count


def _without_folders(shown: Sequence[str], *, has_tmp_path: bool) -> list[str]:
    """Empty if that has been done."""
    ending = ".replace(str(tmp_path), '')" * has_tmp_path + _WITHOUT_ROOT
    return [f"repr({x}){ending}" for x in shown if _WITHOUT_ROOT not in x and "crc32" not in x]


def _assertion(expression: str, was: str, now: str | None) -> str:
    """By `==` if that tells the two apart, as it does not 1 and 1.0, or two orders of a dict."""
    with suppress(ValueError, SyntaxError, TypeError):
        if now is None or ast.literal_eval(was) != ast.literal_eval(now):
            expected = ast.literal_eval(was)
            if type(expected) is bool and " is " in expression:
                return "assert " + expression.replace(" is ", " is " if expected else " is not ", 1)
            is_single = expected is None or type(expected) is bool
            return f"assert ({expression}) {'is' if is_single else '=='} {was}"
    return f"assert repr({expression}) == {was!r}"


def _candidates(found: Found, speller: Speller) -> list[str]:
    """Expressions that may show the difference, the most telling first."""
    difference = found.first
    if difference.fact.kind == RAISED and difference.quality is Quality.NAMESAKE:
        return ["[each.__name__ for each in type(error).__mro__]", "type(error).__module__"]
    if difference.fact.kind == RAISED:
        return ["error and type(error).__name__", "str(error)", "repr(error.__cause__)"]
    place, *holders = expressions(difference.trail, speller)
    if difference.twin:
        twin, *_ = expressions(difference.twin, speller)
        return [f"{place} is {twin}"]
    tag = getattr(difference.original, "tag", "")
    if tag == "iterator" and difference.quality is not Quality.TYPE:
        return [_DIGEST.format(_used_up(place, found, speller))]
    if tag == "mock":  # whose `repr` tells nothing
        return _of_mock(difference, place)
    plain = [*_particular(difference, place), place, f"len({place})", *holders[:1]]
    return [*plain, _DIGEST.format(place)][:MAX_CANDIDATES]


def _used_up(place: str, found: Found, speller: Speller) -> str:
    return f"list({speller.name('itertools:islice')}({place}, {found.trial.items}))"


def _of_mock(difference: Difference, place: str) -> list[str]:
    sides = (getattr(each, "children", ()) for each in (difference.original, difference.patched))
    was, now = ({x for x in each if type(x) is str} for each in sides)
    assigned = sorted(x[0] for each in was ^ now if (x := re.match(r"[\w.]+(?= = )", each)))
    calls = f"{place}.mock_calls"
    return [calls, f"len({calls})", *(f"{place}.{x}" for x in assigned[:2])]


def _particular(difference: Difference, place: str) -> list[str]:
    """Those that suit this kind of difference."""
    ways = {
        Quality.TYPE: [f"type({place}).__name__", f"str({place}.dtypes)"],
        Quality.NAMESAKE: [f"{place}.__module__", f"type({place}).__module__"],
        Quality.ORDER: [f"list({place})"],
    }.get(difference.quality, [])
    if difference.fact.kind == Callbacks.kind:
        ways = [place, "[number for number, _ in given]", _ANSWERS]
    if getattr(difference.original, "tag", "") == "record":  # an ORM's `repr` tells little
        fields = [x.replace(ITSELF, place) for x in difference.original.names if ITSELF in x]
        ways.append(f"[{', '.join(fields)}]")
    old, new = (getattr(each, "names", ()) for each in (difference.original, difference.patched))
    missing = sorted(x for x in set(old) ^ set(new) if ITSELF not in x)
    return ways + [f"hasattr({place}, {name!r})" for name in missing[:1]]


def _as_they_ran(found: Found, steps: Sequence[str]) -> list[str]:
    """A step that raised on the original stopped nothing."""
    pairs = zip(steps, found.original.moments, strict=False)
    return [suppressed(step) if moment.raised else step for step, moment in pairs]


def _body(found: Found, speller: Speller, *, keeps_noted: bool) -> list[str]:
    """The steps up to the difference, with what its kind of effect needs to be seen."""
    difference, fact = found.first, found.first.fact
    count = min(difference.moment + 1, found.original.steps)
    keep = [
        fact.name,
        *([difference.twin.fact.name] if difference.twin else ()),
        *names_in(fact.place),
    ]
    data, steps = statements_of(
        found.trial, speller, steps=count, keep=keep, keeps_noted=keeps_noted
    )
    *earlier, last = _as_they_ran(found, steps)
    if fact.kind in (RAISED, observation.ERROR):
        attempt = textwrap.indent(next(reversed(steps)), "    ")
        last = f"error = None\ntry:\n{attempt}\nexcept Exception as raised:\n    error = raised"
    *prelude, _ = fact.place.split("; ")
    # An effect of the ending comes as the lazy results are used up.
    is_late = difference.moment >= count and fact.kind in BY_KIND
    views = found.original.variables(count).items() if is_late else ()
    lazy = (name for name, view in views if getattr(view, "tag", "") == "iterator")
    used_up = [_used_up(name, found, speller) for name in lazy]
    return [*data, *earlier, *_watched(BY_KIND.get(fact.kind), [last, *used_up]), *prelude]


def _watched(effect: Effect | None, steps: list[str]) -> list[str]:
    if effect and effect.unwatch:
        steps = [_with_ending("\n".join(steps), effect.unwatch)]
    return [*(effect.watch if effect else ()), *steps]


def _restoring(steps: list[str]) -> list[str]:
    """The log level and the project's files are put back, since it runs in the user's suite."""
    text = "\n".join(steps)
    if f".root.setLevel({QUIET})" in text:
        text = _with_ending(text, "__import__('logging').root.setLevel(level_before)")
        steps = [text := f"level_before = __import__('logging').root.level\n{text}"]
    paths = sorted(set(re.findall(r"(?m)^\s*file = pathlib\.Path\(('[^']*')\)$", text)))
    if not paths or not re.search(r"\bfile\.(write_|unlink|chmod|rename)", text):
        return steps
    does_move = "'.moved'" in text
    opening = [x.format(", ".join(paths)) for x in (_KEEPING, *[_UNMOVED] * does_move)]
    return [*opening, _with_ending(text, "\n".join([*[_MOVING_BACK] * does_move, _PUTTING_BACK]))]


def _with_ending(code: str, ending: str) -> str:
    return f"try:\n{textwrap.indent(code, '    ')}\nfinally:\n{textwrap.indent(ending, '    ')}"
