"""Real runs in the sandbox. Shares are asserted only where the margin is huge."""

import sys

import pytest

from coderefine.errors import CoderefineError
from coderefine.judge.trees.workspace import Workspace
from coderefine.options import Options
from coderefine.profiling import profiler
from coderefine.profiling.findings import findings
from coderefine.profiling.part import gain_of
from coderefine.profiling.profile import Counts, Frame, Function, Profile, Site, Stack
from coderefine.refine import call_tree
from coderefine.refine.places import all_that_ran

APP = """\
import re, sqlite3, time


def wrapper(n):
    return outer(n)


def outer(n):
    def wait():
        time.sleep(0.02)

    return [wait() for _ in range(n)]


def numbers():
    yield from range(50)


def price(kind):
    time.sleep(0.002)
    return re.sub("a", "b", kind)


def tick(state=[0]):
    state[0] += 1
    return state[0]


def rows():
    db = sqlite3.connect(":memory:")
    return [db.execute(f"select {n} + 1, 'x{n}'").fetchall() for n in numbers()]


def never(text):
    return [re.sub("a", "b", text) for _ in range(1000)]
"""
MAIN = """\
import app
print("this is not the profile")
app.wrapper(20), app.rows()
for n in range(120):
    app.price("ab"[n % 2]), app.tick()
open("left-behind", "w").close()
"""


@pytest.fixture
def measure(workdir, monkeypatch):
    monkeypatch.setattr(profiler, "_MOST_RUNS", 1)

    def run(files, **options):
        root = workdir.write(files).root
        with Workspace(root, Options(python=sys.executable, **options)) as workspace:
            profile = profiler.Profiler(workspace, ["app.py"]).profile({})
            assert not (workspace.copy.folder / "left-behind").exists()
            return profile

    return run


def by_name(values):
    return {function.name: value for function, value in values.items()}


def test_time_calls_lines_and_findings(measure):
    profile = measure({"app.py": APP, "main.py": MAIN}, workload="main.py")
    own, total = by_name(profile.own), by_name(profile.total)
    assert own["outer.wait"] > 0.1 > own.get("wrapper", 0)
    assert total["wrapper"] >= own["outer.wait"] == pytest.approx(profile.heat["app.py", 10], 0.5)
    calls = by_name(profile.counts.calls)
    assert [calls[x] for x in ("outer", "outer.wait", "numbers", "price")] == [1, 20, 1, 120]
    assert by_name(profile.counts.hits)["price"] == {20: 120, 21: 120}
    distinct = by_name(profile.counts.distinct)
    assert (distinct["price"], "tick" in distinct) == (2, False)
    assert profile.counts.queries == (Site("app.py", 31, "select ? + ?, ?", 50),)
    assert Site("app.py", 21, "re.sub", 120) in profile.counts.library
    told = {(x.function.name, x.finding.kind) for x in findings(profile)}
    assert ("price", "repeated call") in told
    assert "never" not in dict(told)
    described = call_tree.describe(profile, lambda path: True)
    assert "20  app.py::outer.wait" in described
    assert "on Python {}.{}.".format(*sys.version_info) in described


def test_what_the_profiler_imports_is_not_free_to_the_workload(measure):
    app = (
        "import sys, time\ndef load():\n"
        "    if not {'inspect', 'json'} & set(sys.modules):\n        time.sleep(0.1)\n"
    )
    profile = measure({"app.py": app, "main.py": "import app\napp.load()\n"}, workload="main.py")
    assert by_name(profile.own)["load"] > 0.5


def test_a_loop_that_ends_in_a_condition_has_its_heat_at_its_head(measure):
    app = (
        "def look(items):\n    seen = [0] * 9000\n    for item in items:\n"
        "        if item in seen:\n            seen.append(item)\n"
    )
    main = "import app\napp.look(range(1, 900))\n"
    assert measure({"app.py": app, "main.py": main}, workload="main.py").heat["app.py", 3] > 0.5


def test_the_tests_stand_in(measure):
    test = "import app\ndef test_it():\n    assert app.price('a') == 'wrong'\n"
    profile = measure({"app.py": APP, "test_app.py": test})
    ran = all_that_ran(profile)
    assert ("app.py::price" in ran, "app.py::rows" in ran) == (True, False)


@pytest.mark.parametrize(
    ("script", "cause"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(7)", "status 7")]
)
def test_a_failing_workload_is_named(measure, script, cause):
    with pytest.raises(CoderefineError, match=f"The workload failed .*{cause}"):
        measure({"app.py": "", "main.py": script}, workload="main.py")


PART, REST = (Function("a.py", x, n, n + 5, f"a.py::{x}") for x, n in (("part", 1), ("rest", 10)))


def sampled(part, rest, counts=None):
    shares = ((PART, part), (REST, rest))
    stacks = tuple(Stack((Frame(x, x.first),), n / 1000, n) for x, n in shares)
    return Profile(stacks, counts=counts or Counts())


@pytest.mark.parametrize(
    ("what", "count", "kind"),
    [
        ("re.match", 500, "regex in a loop"),
        ("re.match", 5, None),
        ("pandas.iterrows", 500, "row by row"),
        ("pandas.apply", 1, "row by row"),
        ("import", 1, "slow import"),
        ("select ?", 50, "repeated query"),
    ],
)
def test_a_finding_needs_a_count_and_a_share(what, count, kind):
    field = "queries" if what.startswith("select") else "library"
    counts = Counts({PART: 1}, **{field: (Site("a.py", 1, what, count),)})
    assert [x.finding.kind for x in findings(sampled(50, 50, counts))] == [kind] * bool(kind)
    assert findings(sampled(1, 999, counts)) == []


def test_a_parts_gain_does_not_depend_on_the_machines_speed():
    before = sampled(100, 1900)
    gain = gain_of([PART.id], before, sampled(50, 3800))
    assert gain.speedup.low < gain.speedup.ratio == pytest.approx(4)
    assert (gain.speedup.low > 2, gain.whole) == (True, pytest.approx(2000 / 1925))
    assert gain_of([PART.id], before, sampled(50, 950)).speedup.low < 1
    assert gain_of([PART.id], sampled(5, 1900), sampled(0, 1900)) is None


def test_an_idle_thread_takes_no_time_and_one_that_is_waited_for_takes_all(measure):
    app = """\
import queue, threading, time
def idle():
    queue.Queue().get()
def slow():
    time.sleep(0.2)
def worker():
    time.sleep(0.4)
def main():
    threading.Thread(target=idle, daemon=True).start()
    slow()
    (thread := threading.Thread(target=worker)).start()
    thread.join()
"""
    profile = measure({"app.py": app, "main.py": "import app; app.main()"}, workload="main.py")
    own = by_name(profile.own)
    assert own["slow"] > 0.1 and own["worker"] > 0.1
