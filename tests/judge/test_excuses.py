"""A difference that was seen is not explained away."""

import pytest

from coderefine.guest.effects.effect import waivers_for_calls
from coderefine.judge.behaviour import excuses, oracle
from coderefine.judge.behaviour.compare import Difference, Quality
from coderefine.judge.inputs.trials import Origin, Role, Source, Step, Trial
from coderefine.wire.observation import Moment, Observation, Raised
from coderefine.wire.values import Node


def trial_of(*steps):
    return Trial(Source("test", is_scenario=True), Node("data"), steps, Origin.MADE, 1)


def raising(name, message="", *, on_purpose=False, touched=True):
    return Moment(Raised(f"m:{name}", message, "", on_purpose), (), (), touched)


@pytest.mark.parametrize(
    ("moment", "counts"),
    [
        (raising("OverflowError", on_purpose=True), True),
        (raising("OverflowError"), False),
        (raising("IntegrityError", "UNIQUE constraint failed: t.a"), True),
        (raising("IntegrityError", "UNIQUE constraint failed: t.a", touched=False), False),
        (raising("IntegrityError", "NOT NULL constraint failed: t.a"), False),
    ],
)
def test_which_errors_of_the_original_are_in_the_domain(moment, counts):
    trial = trial_of(Step("f()", Role.WRITTEN))
    assert bool(oracle.in_domain(trial, Observation((moment,)))) is counts


@pytest.mark.parametrize(("edit", "is_excused"), [("del d['a']", True), ("d.update(e)", False)])
def test_a_missing_key_is_excused_only_if_we_took_one_away(edit, is_excused):
    trial = trial_of(Step(edit, Role.EDIT_ARGUMENT), Step("f(d)", Role.CALL))
    difference = Difference(1, None, Quality.OUTCOME)
    assert excuses.looks_sooner(trial, difference, raising("KeyError")) is is_excused


def test_a_missing_column_is_excused_only_if_the_steps_were_varied():
    steps = Step("set_up()", Role.WRITTEN), Step("f()", Role.WRITTEN)
    trial, seen = trial_of(*steps), Observation((raising("Error", "no such column: a"),))
    trial.source.steps = steps
    assert not excuses.lacks_schema(trial, seen)
    assert excuses.lacks_schema(trial.varied(steps[1:]), seen)


ERRORS = """\
def f(n: bool):
    try:
        int("x")
    except ValueError as error:
        {}
        raise
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [("error.args = ('a',)", "error.args = ('b',)"), ("error.code = 1; raise error", "pass")],
)
def test_what_the_project_adds_to_an_error_is_compared(judged, old, new):
    verdict = judged({"m.py": ERRORS.format(old)}, {"m.py": ERRORS.format(new)})
    assert verdict.name == "differs" and verdict.reproducer


def test_a_suppress_that_is_dropped_must_have_caught_something(judged):
    body = "    with contextlib.suppress({}):\n        return 1 // (n + 1)\n"
    old = "import contextlib\ndef f(n: bool):\n" + body.format("KeyError")
    verdict = judged({"m.py": old}, {"m.py": "def f(n: bool):\n    return 1 // (n + 1)\n"})
    assert verdict.reason_code == "unreached-line" and "suppress" in verdict.reason


def test_an_operator_that_reads_changed_state_is_called(judged):
    module = """\
class Version:
    def __init__(self, text: str):
        self._key = (len(text), text)
    def __lt__(self, other: "Version"):
        return self._key < other._key
    def kind(self):
        return "version"
"""
    verdict = judged({"m.py": module}, {"m.py": module.replace("len(text)", "0")})
    assert verdict.name == "differs" and "__lt__" in str(verdict.counterexample)


def test_a_test_that_starts_a_process_is_run_as_it_was(judged):
    test = """\
import subprocess, sys
def test():
    assert subprocess.check_output([sys.executable, "-c", "import m; print(m._N)"]) == b"1\\n"
"""
    files = {"m.py": "_N = 1\n", "test_m.py": test}
    verdict = judged(files, {path: text.replace("1", "2") for path, text in files.items()})
    assert verdict.name == "tests-fail"


@pytest.mark.parametrize(
    "script",
    [
        "print('done', end=m._END)",
        "import atexit; atexit.register(print, repr(m._END))",
        "import sqlite3, time; link = sqlite3.connect('a.db')\n"
        "link.execute('CREATE TABLE t (a, b)')\n"
        "link.execute('INSERT INTO t VALUES (?, ?)', (m._END, time.time())); link.commit()",
    ],
    ids=["last line break", "at exit", "beside a time"],
)
def test_all_that_a_workload_leaves_is_compared(judged, script):
    files = {"m.py": "_END = '\\n'\n", "run.py": f"import m\n{script}\n"}
    verdict = judged(files, {"m.py": "_END = ''\n"}, workload="run.py")
    assert verdict.name == "differs"


@pytest.mark.parametrize(
    ("calls", "waivers"),
    [
        ("ab", "fewer-callback-calls"),
        ("cba", "concurrency"),
        ("ca", "fewer-callback-calls concurrency"),
        ("aab", None),
    ],
)
def test_other_calls_to_a_collaborator_may_need_two_waivers(calls, waivers):
    old, new = (Node("list", None, list(each)) for each in ("abc", calls))
    assert waivers_for_calls(old, new, raised=False) == waivers


def test_the_wording_of_an_error_that_also_holds_data_needs_only_its_waiver(judged):
    module = "class Bad(Exception): ...\ndef f(n: bool):\n    if n:\n        raise Bad('a', 3)\n"
    verdict = judged({"m.py": module}, {"m.py": module.replace("'a'", "'b'")})
    assert verdict.waivers == ("messages",)


WITH_TRACEBACK = """\
import traceback
def share(total: int, parts: int):
    try:
        return total // parts
    except ZeroDivisionError:
        {}
"""


@pytest.mark.parametrize(
    "telling", ["raise ValueError(traceback.format_exc())", "return [traceback.format_exc(), 1]"]
)
@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        ("whole = total // parts\n        return whole", "same"),
        ("return _cut(total, parts)", "differs"),
    ],
)
def test_a_traceback_in_a_text_may_have_other_frames_but_no_other_error(
    judged, telling, new, verdict
):
    module = WITH_TRACEBACK.format(telling)
    helper = "def _cut(a, b):\n    return a // b if b else a / b\n"
    patched = module.replace("return total // parts", new) + helper * ("_cut" in new)
    assert judged({"m.py": module}, {"m.py": patched}).name == verdict


def test_the_errors_in_a_groups_traceback_are_not_taken_for_frames(judged):
    module = """\
import traceback
def check(count: int):
    try:
        raise ExceptionGroup("bad", [ValueError("too few")])
    except ExceptionGroup:
        return traceback.format_exc()
"""
    patched = module.replace("too few", "too many")
    assert judged({"m.py": module}, {"m.py": patched}).name == "differs"
