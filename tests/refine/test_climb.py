"""The climb, with a judge and a profile that read marks in the source."""

import json
import re
import shlex
import sys
from contextlib import contextmanager

import pytest

from coderefine.judge.verdict import Counterexample, Dropped, Missed, Speedup, Verdict
from coderefine.model.choice import open_models
from coderefine.options import Options
from coderefine.profiling.profile import Counts, Frame, Function, Profile, Stack
from coderefine.progress import silent
from coderefine.project.snapshot import Snapshot
from coderefine.refine.climb import Climb
from coderefine.refine.tree import Tree
from coderefine.source.target import list_targets
from tests.model.server import Server, block, completion, critique, error

# A function costs the number that it returns.
FILES = {
    "a.py": "import b\n\n\ndef wrapper():\n    return b.hot()\n\n\ndef warm():\n    return 30\n",
    "b.py": 'def hot():\n    """' + "Prose.\n    " * 20 + '"""\n    return 60\n',
    "c.py": "def cold():\n    return 0\n",
    "main.py": "import a\n\nSET_UP = a.wrapper()\n",
    "test_a.py": "SECRET_CASE = 1\n",
}


def costs(tree):
    targets = [x for path in tree.paths for x in list_targets(tree.file(path))]
    return {x: int(found[1]) for x in targets if (found := re.search(r"return (\d+)", x.code))}


class FakeStage:
    def __init__(self, tree, asked):
        self.tree, self.asked = tree, asked
        wrapper = Frame(Function("a.py", "wrapper", 4, 5, "a.py::wrapper"), 5)
        frames = {
            Frame(Function(x.file.path, x.name, x.first_line, x.last_line, x.id), x.last_line): cost
            for x, cost in costs(tree).items()
        }
        stacks = tuple(Stack((wrapper, x), cost, cost) for x, cost in frames.items() if cost)
        self.profile = Profile(stacks, counts=Counts({x.function: 1234 for x in frames}))

    def refute(self, files, target, scenarios):
        self.asked.append("refute")
        return self.doubt(files, scenarios)

    def doubt(self, files, scenarios):
        """A scenario shows a fault that is marked with a word of its own."""
        marks = re.findall(r"# (\w+)", b"".join(filter(None, files.values())).decode())
        if any(mark in script for mark in marks for script in scenarios):
            return Verdict("differs", "A scenario tells them apart.")
        return None

    def judge(self, files, target, scenarios):
        self.asked.append("judge")
        if refusal := self.doubt(files, scenarios):
            return refusal
        dropped = tuple(Dropped(x, "it pries") for x in scenarios if "._" in x)
        rare = [x.id for x in costs(self.tree.with_files(files)) if "RARE" in x.code]
        if rare and not any("rare" in script for script in scenarios):
            missed = tuple(Missed(x, "RARE") for x in rare)
            reason = "No input reached it; leave it out, or add a test that reaches it."
            code = "unreached-line"
            return Verdict("unproven", reason, reason_code=code, missed=missed, dropped=dropped)
        if any(b"WRONG" in data for data in filter(None, files.values())):
            example = Counterexample("wrapper()", "1", "2", "the result")
            return Verdict("differs", "They differ.", counterexample=example)
        old, new = (sum(costs(x).values()) for x in (self.tree, self.tree.with_files(files)))
        speedup = Speedup(old / new, old / new, old / new, "the whole workload")
        return Verdict("faster" if new < old else "not-faster", "Timed.", speedup=speedup)

    def rehearse(self, files):
        self.asked.append("rehearse")
        if any(b"BROKEN" in data for data in filter(None, files.values())):
            return Verdict("tests-fail", "A test fails.")
        return FakeStage(self.tree.with_files(files), self.asked).profile

    def tidy(self, target, file):
        return file


@pytest.fixture
def climb(workdir):
    def run(server=None, files=FILES, **settings):
        snapshot = Snapshot(workdir.write(files).root)
        tree = Tree(snapshot.read, frozenset(files), lambda x: "test" not in x, lambda x: True)
        settings = {"workload": "main.py", "model": "none"} | settings
        options = Options(**settings | ({"model": "m", "base_url": server.url} if server else {}))

        asked = []

        @contextmanager
        def stage(kept):
            yield FakeStage(tree.with_files(kept), asked)

        with open_models(options, silent) as models:
            found = Climb(tree, snapshot, stage, lambda x: True, models, options, silent)
            found.visits = list(found.run())
        found.costs = {x.name: cost for x, cost in costs(found.tree).items() if x.name != "cold"}
        found.places = [x.place for x in found.visited]
        found.asked = asked
        return found

    return run


def edit(path, name, cost):
    return block(f"def {name}():\n    return {cost}", f"It does less work than it did.\n{path}")


def test_it_climbs_by_own_time_and_shows_what_an_engineer_would_look_at(climb):
    replies = [edit("b.py", "hot", 5), edit("a.py", "warm", 2), "done: all is lean"]
    with Server(replies, [critique(9)]) as server:
        done = climb(server)
    assert done.places == ["b.py::hot", "a.py::warm", "b.py::hot", "a.py::warm"]
    assert (done.costs, done.stopped) == ({"warm": 2, "hot": 5}, "declined")
    assert done.tree.read("b.py").count(b"Prose.") == 20
    first, second, *_ = server.prompts()
    for shown in ("1,234    b.py::hot", "return 60  # [67%]", "return b.hot()  # [100%]"):
        assert shown in first
    assert "Prose." not in first and "SET_UP = a.wrapper()" in first
    assert "- At b.py::hot: kept" in second


def test_it_shows_a_hot_file_s_other_definitions_but_not_its_other_constants(climb):
    rest = "KEY = 'hush'\n\n\nclass Owner:\n    age = 7\n\n\ndef fallback():\n    return None\n"
    with Server(["decline: lean"]) as server:
        climb(server, {**FILES, "b.py": f"{FILES['b.py']}\n\n{rest}"}, top=1)
    (prompt,) = server.prompts()
    assert "age = 7" in prompt and "def fallback" in prompt and "hush" not in prompt


def test_a_class_that_is_shown_in_part_names_its_other_members(climb):
    rest = "class Owner:\n    age = 7\n    token = 'hush'\n"
    copied = block("class Owner:\n    # Not shown: token\n    age = 8", "b.py")
    with Server([edit("b.py", "hot", 5) + copied], [critique(9)]) as server:
        done = climb(server, {**FILES, "b.py": f"{FILES['b.py']}\n\n{rest}"}, top=1)
    (prompt,) = server.prompts()
    assert "class Owner:\n    # Not shown: token\n    age = 7" in prompt and "hush" not in prompt
    assert done.tree.read("b.py").endswith(rest.replace("7", "8").encode())


def test_it_reads_and_moves_on_by_tool_calls_or_by_plain_text(climb):
    call = {"function": {"name": "search", "arguments": json.dumps({"text": "SECRET"})}}
    replies = [
        completion(None, tool_calls=[call]),
        error(400, "this model does not support tools"),
        "focus: a.py::warm",
        "decline: it is as fast as can be",
    ]
    with Server(replies) as server:
        done = climb(server)
    assert ["tools" in body for body in server.requests] == [True, True, False, False]
    assert "test_a.py:1: SECRET_CASE = 1" in server.prompts()[2]
    assert (done.places, done.stopped) == (["b.py::hot", "a.py::warm"], "nothing left")


def test_a_refusal_is_refined_on_top_of_the_attempt(climb):
    both = edit("b.py", "hot", 5) + edit("a.py", "warm", "2 + WRONG")
    with Server([both, edit("a.py", "warm", 3)], [critique(3, "Mend warm.")]) as server:
        done = climb(server, top=1, rounds=2)
    assert done.costs == {"warm": 3, "hot": 5}
    for told in ("+    return 2 + WRONG", "this attempt: 2", "Mend warm."):
        assert told in server.prompts()[1]


def test_what_is_not_mended_is_salvaged(climb):
    both = edit("b.py", "hot", 5) + edit("a.py", "warm", "2 + WRONG")
    with Server([both]) as server:
        done = climb(server, top=1, rounds=2, feedback="none")
    assert done.costs == {"warm": 30, "hot": 5}
    assert done.visits[0].kept.left_out == ("a.py::warm, differs: They differ.",)
    assert not re.search("They differ|call tree", server.prompts()[1])


@pytest.mark.parametrize(
    ("rounds", "verdicts", "cost"),
    [(1, ["differs"], 60), (3, ["differs", "differs", "faster"], 7)],
)
def test_a_critiques_doubts_are_run_before_a_patch_is_kept(climb, rounds, verdicts, cost):
    replies = [edit("b.py", "hot", x) for x in ("5  # stale", "6  # stale", 7)]
    critiques = [critique(9, scenarios=["import b\nstale = b.hot()", "None.", 3]), critique(9)]
    with Server(replies, critiques) as server:
        done = climb(server, top=1, rounds=rounds)
    assert [x.verdict.name for x in done.visits[0].attempts] == verdicts
    assert done.costs["hot"] == cost and done.asked == ["judge"] * len(verdicts)
    assert "from a import warm, wrapper" in server.prompts("critique")[0]


def test_a_late_doubt_is_put_to_an_earlier_attempt(climb):
    replies = [edit("b.py", "hot", x) for x in ("9  # stale", "5  # stale")]
    grave = critique(5, findings=[{"severity": "major", "advice": "Do less."}])
    with Server(replies, [grave, critique(5, scenarios=["import b, stale"])]) as server:
        done = climb(server, top=1, rounds=2)
    assert [x.verdict.name for x in done.visits[0].attempts] == ["differs", "differs"]


def scenario(code):
    return f"\nscenario:\n```python\n{code}\n```\n"


MEASURE = "\nmeasure: now\n"


def test_drafts_are_profiled_and_then_judged_once_together(climb):
    replies = [
        edit("b.py", "hot", "10  # RARE") + scenario("import b\nrare = b.hot()") + MEASURE,
        edit("a.py", "warm", 2) + MEASURE,
        "submit: Both do less.",
    ]
    with Server(replies, [critique(9)]) as server:
        done = climb(server, top=1)
    assert done.costs == {"warm": 2, "hot": 10}
    assert done.asked == ["rehearse", "rehearse", "judge"]
    assert done.visits[0].kept.proposal.why == "Both do less."
    first, second, third = server.prompts()
    assert "(6 left)" in first and "submit:" not in first
    assert "return 30  # [75%]" in second and "from about 90 s to 40 s" in second
    assert "(4 left)" in third and "from about 40 s to 12 s" in third


@pytest.mark.parametrize(
    ("last", "warm"),
    [(edit("a.py", "warm", 3), 3), ("submit: Less work.", 30), ("revert: all", 30)],
    ids=["mended", "handed in", "reverted"],
)
def test_a_refused_draft_costs_none_of_those_before_it(climb, last, warm):
    drafts = [edit("b.py", "hot", 5) + MEASURE, edit("a.py", "warm", "2 + BROKEN") + MEASURE]
    with Server([*drafts, last], [critique(9)]) as server:
        done = climb(server, top=1)
    assert done.costs == {"warm": warm, "hot": 5}
    told = server.prompts()[2]
    assert "A test fails." in told and "+    return 2 + BROKEN" in told
    assert "+    return 5" not in told


def test_part_of_a_sound_draft_can_be_taken_back(climb):
    both = edit("b.py", "hot", 5) + edit("a.py", "warm", 40) + MEASURE
    with Server([both, "revert: a.py::warm"], [critique(9)]) as server:
        assert climb(server, top=1).costs == {"warm": 30, "hot": 5}


@pytest.mark.parametrize(
    "last", ["done: all is lean", "I see.", "", completion("b.py", "length"), error(401, "no")]
)
def test_a_sound_draft_is_judged_however_the_talk_ends(climb, last):
    with Server([edit("b.py", "hot", 5) + MEASURE, last]) as server:
        done = climb(server, top=1, feedback="execution")
    assert done.costs["hot"] == 5
    assert done.visits[0].kept.proposal.why == "It does less work than it did."


def test_drafts_can_be_given_up(climb):
    with Server([edit("b.py", "hot", 59) + MEASURE, "revert: all\ndecline: too little"]) as server:
        done = climb(server, top=1)
    assert (done.asked, done.visits[0].stopped) == (["rehearse"], "declined")


@pytest.mark.parametrize(("faults", "verdicts", "cost"), [(3, 4, 7), (4, 4, 60)])
def test_drafted_work_gets_as_many_rounds_again_to_be_mended(climb, faults, verdicts, cost):
    wrong = [edit("b.py", "hot", f"{x} + WRONG") for x in range(1, faults + 1)]
    replies = [edit("b.py", "hot", 9) + MEASURE, *wrong, edit("b.py", "hot", 7)]
    with Server(replies) as server:
        done = climb(server, top=1, rounds=2, feedback="execution")
    assert (done.asked.count("judge"), done.costs["hot"]) == (verdicts, cost)


def test_long_readings_give_way_whole_and_leave_the_profile(climb):
    long = {f"{x}.py": f"{x.upper()} = 'some words, and more of them'\n" * 390 for x in "xy"}
    with Server(["read: x.py\nread: y.py", "read: x.py", "decline: lean"]) as server:
        climb(server, FILES | long, top=1, context_tokens=12_000)
    _, both, again = server.prompts()
    assert (both.count("X = "), both.count("Y = "), again.count("X = ")) == (0, 390, 390)
    assert "read: x.py\nThere is no room" in both and "The call tree" in both


def test_drafts_run_out(climb):
    with Server([edit("b.py", "hot", 50 - x) + MEASURE for x in range(9)]) as server:
        done = climb(server, top=1, feedback="execution")
    assert done.asked == ["rehearse"] * 6 + ["judge"] and done.costs["hot"] == 44
    assert "No more drafts" in server.prompts()[-1]


@pytest.mark.parametrize("settings", [{"feedback": "self"}, {"workload": None}])
def test_nothing_is_measured_without_a_workload_or_leave_to_run_it(climb, settings):
    with Server([edit("b.py", "hot", 5) + MEASURE], [critique(9)]) as server:
        done = climb(server, top=1, **settings)
    assert done.asked == ["judge"] and "measure:" not in server.prompts()[0]


def test_a_recording_of_drafts_replays(climb, tmp_path):
    replies = [edit("b.py", "hot", 5) + MEASURE, "read: c.py", edit("a.py", "warm", 2)]
    path = str(tmp_path / "drafts.jsonl")
    with Server(replies, [critique(9)]) as server:
        climb(server, top=1, record=path)
    again = climb(top=1, replay=path)
    assert (again.costs, again.asked) == ({"warm": 2, "hot": 5}, ["rehearse", "judge"])


def test_done_is_not_believed_while_much_time_is_untried(climb):
    with Server(["done: all is lean", edit("a.py", "warm", 2), "done: now it is"]) as server:
        done = climb(server)
    assert (done.costs["warm"], done.stopped) == (2, "declined")
    assert "33% of the time was in other functions" in server.prompts()[1]


@pytest.mark.parametrize(
    ("first", "has_rules"), [("decline: lean", True), (edit("b.py", "hot", 9), False)]
)
def test_rules_stand_behind_a_model_only_until_it_has_a_step_kept(climb, first, has_rules):
    wasteful = (
        "def warm(items):\n    seen = []\n    for item in items:\n"
        "        if item not in seen:\n            seen.append(item)\n    return 30\n"
    )
    with Server([first, "decline: lean"]) as server:
        done = climb(server, {**FILES, "a.py": wasteful}, top=2)
    assert done.places == ["b.py::hot", "a.py::warm"]
    assert bool(done.visits[1].attempts) == has_rules


def test_two_meagre_steps_end_the_climb(climb):
    with Server([edit("b.py", "hot", x) for x in (59, 58, 57)]) as server:
        done = climb(server)
    assert (done.costs["hot"], done.stopped) == (58, "no progress")


def test_a_model_hears_of_its_scenarios_and_may_answer_with_one_alone(climb):
    first = edit("b.py", "hot", "5 or RARE") + scenario("import b\nb._x") + scenario("import b")
    with Server([first, scenario("import b\nrare = b.hot()")]) as server:
        done = climb(server, top=1)
    assert [x.verdict.name for x in done.visits[0].attempts] == ["unproven", "faster"]
    assert "less work" in done.visits[0].kept.proposal.why
    told = server.prompts()[1]
    for words in ("b.py::hot: `RARE`", "write a scenario", "as it pries", "none of the lines"):
        assert words in told
    assert "add a test" not in told and len(server.prompts("critique")) == 1


def test_changes_with_unreached_lines_are_left_out_in_one_verdict(climb):
    rare = edit("a.py", "warm", "2 or RARE") + edit("c.py", "cold", "0 or RARE")
    with Server([rare + edit("b.py", "hot", 5)]) as server:
        done = climb(server, top=1, rounds=1)
    assert (done.costs, done.asked) == ({"warm": 30, "hot": 5}, ["judge", "judge"])


def test_a_critic_that_fails_does_not_cost_the_patch(climb):
    with Server([edit("b.py", "hot", 5)], [error(401, "no")]) as server:
        done = climb(server)
    assert (done.costs["hot"], "key" in done.failure) == (5, True)


def test_code_that_was_read_is_not_listed_again(climb):
    with Server(["read: a.py", "decline: no"]) as server:
        climb(server, top=1)
    assert [x.count("def warm") for x in server.prompts()] == [1, 1]


def test_an_edit_out_of_reach_is_sent_back_at_once(climb):
    with Server(["test_a.py\n```\nSECRET_CASE = 2\n```", edit("b.py", "hot", 5)]) as server:
        done = climb(server, top=1, rounds=1)
    assert "out of reach" in server.prompts()[1]
    assert list(done.tree.files) == ["b.py"]


def test_a_small_model_is_shown_one_function(climb):
    with Server([block("def hot():\n    return 5"), block("def warm():\n    return 2")]) as server:
        done = climb(server, prompt_style="compact", rounds=1)
    assert done.costs == {"warm": 2, "hot": 5}
    assert not re.search("warm|call tree", server.prompts()[0])


def test_a_replay_goes_where_the_recording_went(climb, tmp_path):
    replies = ["read: c.py", edit("b.py", "hot", 5), edit("a.py", "warm", 2)]
    with Server(replies) as server:
        climb(server, top=2, rounds=1, record=str(tmp_path / "run.jsonl"))
    hotter = FILES | {"a.py": FILES["a.py"].replace("30", "90")}
    done = climb(files=hotter, replay=str(tmp_path / "run.jsonl"), rounds=1)
    assert (done.places, done.stopped) == (["b.py::hot", "a.py::warm"], "end of the recording")
    assert done.costs == {"warm": 2, "hot": 5}


def test_a_model_that_fails_is_not_asked_again(climb):
    with Server([edit("b.py", "hot", 5), error(401, "no")]) as server:
        done = climb(server, rounds=1)
    assert (done.costs["hot"], len(server.prompts()), "key" in done.failure) == (5, 2, True)


def test_a_diff_opens_the_climb(climb, tmp_path):
    (tmp_path / "try.diff").write_text(
        "--- a/a.py\n+++ b/a.py\n@@\n-    return 30\n+    return 1\n"
    )
    assert climb(start=str(tmp_path / "try.diff")).costs == {"warm": 1, "hot": 60}


def test_gits_own_diff_may_rename_a_file(climb, workdir, tmp_path):
    workdir.write(FILES).commit().git("mv", "c.py", "d.py")
    workdir.write({"a.py": FILES["a.py"].replace("30", "1")})
    (tmp_path / "try.diff").write_text(workdir.git("diff", "HEAD").out)
    workdir.git("reset", "--hard")
    found = climb(start=str(tmp_path / "try.diff"))
    assert (found.tree.read("c.py"), found.costs["warm"]) == (None, 1)
    assert found.tree.file("d.py").text == FILES["c.py"]


AGENT = """
import pathlib, sys
task, file = sys.stdin.read(), pathlib.Path("b.py")
assert "b.py::hot" in task and "call tree" in task
if "They differ" in task:
    file.write_text(file.read_text().replace(" + WRONG", ""))
else:
    file.write_text(file.read_text().replace("60", "5 + WRONG"))
for path in ("test_a.py", "my_timing.py"):
    pathlib.Path(path).write_text("X = 1")
"""


def test_what_an_agent_leaves_in_source_files_is_the_patch(climb, workdir):
    done = climb(agent_command=shlex.join([sys.executable, "-c", AGENT]), top=1)
    assert [x.verdict.name for x in done.visits[0].attempts] == ["differs", "faster"]
    assert (list(done.tree.files), done.costs["hot"]) == (["b.py"], 5)
    assert workdir.read("b.py") == FILES["b.py"]


def test_an_agent_that_fails_is_named(climb):
    done = climb(agent_command=shlex.join([sys.executable, "-c", "exit('no key')"]))
    assert "status 1 (no key)" in done.failure
