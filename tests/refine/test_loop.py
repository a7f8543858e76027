"""The search's decisions, against a judge that reads its verdict off the candidate."""

import math
import re
import threading
from dataclasses import replace
from random import Random

import pytest

from coderefine.errors import CoderefineError
from coderefine.judge.verdict import (
    Baseline,
    Counterexample,
    FailedTest,
    HotLine,
    Missed,
    Speedup,
    Verdict,
)
from coderefine.model import retry
from coderefine.model.choice import open_models
from coderefine.options import Options
from coderefine.progress import silent
from coderefine.refine import search
from coderefine.refine.loop import refine
from coderefine.source.files import SourceFile
from coderefine.source.target import find_target
from tests.model.server import Raw, Server, block, completion, critique, error

ORIGINAL = """def dedupe(items):
    unique = []
    for item in items:
        if item not in unique:
            unique.append(item)
    return unique
"""


def version(verdict, ratio=0, tag="", padding=0):
    """A candidate that tells the judge what to say of it."""
    lines = "".join(f"    step{n} = {n}\n" for n in range(padding))
    return block(f"def dedupe(items):\n{lines}    return {verdict!r}, {ratio}, {tag!r}")


class FakeJudge:
    def __init__(self, **baseline):
        self.target = find_target(SourceFile("a.py", ORIGINAL.encode()), "dedupe")
        hot = (HotLine(4, "if item not in unique:", 5000, 0.9),)
        self._baseline = Baseline(hot_lines=hot, growth="quadratic", **baseline)
        self.judged, self.generators = [], []

    def baseline(self):
        return self._baseline

    def add_generator(self, code):
        self.generators.append(code)
        self._baseline = replace(self._baseline, needs_inputs=False)
        return 1

    def judge(self, code):
        self.judged.append(code)
        name, ratio, tag = re.search(r"return '(.*)', (.*), '(.*)'", code).groups()
        if name == "differs":
            example = Counterexample(f"dedupe([{tag}])", "[1]", "[]", "the result")
            return Verdict(name, "It differs.", code, counterexample=example)
        if name == "unproven":
            reason = "No input reached the change at line 40; leave it out, or add a test."
            missed = (Missed("dedupe", "return None", ""),)
            return Verdict(name, reason, code, reason_code="unreached-line", missed=missed)
        ratio = float(ratio)
        return Verdict(name, "Timed.", code, speedup=Speedup(ratio, ratio * 0.9, ratio * 1.1, "x"))

    def confirm(self, verdict):
        if "fragile" in verdict.candidate:
            failed = (FailedTest("test_far_away", "assert 1 == 2"),)
            return Verdict("tests-fail", "A test fails.", verdict.candidate, failed_tests=failed)
        return replace(verdict, confirmed=True)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(retry, "sleep", lambda seconds: None)


def run(replies, critiques=None, judge=None, inputs=("",), **settings):
    with Server(replies, critiques, inputs) as server:
        options = Options(model="test", base_url=server.url, rules=False, **settings)
        with open_models(options, silent) as models:
            return refine(judge or FakeJudge(), models, options, silent), server


def test_the_best_round_is_kept_and_not_the_last():
    found, server = run([version("faster", 2), version("faster", 9), version("faster", 3)])
    assert (found.verdict.speedup.ratio, found.verdict.confirmed) == (9, True)
    assert (found.stopped, found.author) == ("round limit", "model:test")
    assert (found.prompt_tokens, found.completion_tokens) == (500, 50)
    assert "5,000 hits and takes 90%" in server.prompts()[0]
    assert "quadratic" in server.prompts()[0]
    assert "'faster', 2" in server.prompts()[2]


def test_a_high_score_never_overrides_a_measurement():
    replies = [version("differs", tag=n) for n in "123"]
    found, server = run(replies, [critique(10, stop=True)])
    assert (found.verdict.name, len(found.attempts)) == ("differs", 3)
    assert "dedupe([1])" in server.prompts("critique")[0]


@pytest.mark.parametrize(
    ("opinion", "threshold", "rounds"),
    [(critique(8), 8, 1), (critique(8), 9, 3), (critique(3, stop=True), 8, 1), ("Hmm.", 1, 3)],
)
def test_the_critique_stops_the_search_once_something_is_kept(opinion, threshold, rounds):
    replies = [version("faster", n) for n in (2, 4, 8)]
    found, _ = run(replies, [opinion], score_threshold=threshold)
    assert len(found.attempts) == rounds


def test_placeholders_and_repeats_are_told_to_the_model_and_never_run():
    judge = FakeJudge()
    wrong = version("differs")
    replies = [block("def dedupe(items):\n    pass"), wrong, wrong.replace("    ", "  ")]
    replies += [completion(version("faster", 99), "length"), version("faster", 2)]
    found, server = run(replies, judge=judge, rounds=5, feedback="none")
    assert len(judge.judged) == 2
    assert "placeholder" in server.prompts()[1]
    assert "repeats attempt 2" in server.prompts()[3]
    assert "cut off" in server.prompts()[4]
    assert found.verdict.speedup.ratio == 2


def test_a_model_is_told_what_it_can_do_about_an_unreached_line():
    _, server = run([version("unproven"), version("faster", 2)], feedback="execution", rounds=2)
    told = server.prompts()[1]
    assert "`return None`" in told
    assert "keep the original's own lines there unchanged" in told
    assert "add a test" not in told
    assert "line 40" not in told


def test_a_search_that_gets_nowhere_stops():
    found, _ = run([version("faster", 2)], rounds=10)
    assert (found.stopped, len(found.attempts)) == ("no progress", 3)


def test_budgets():
    found, server = run([version("faster", 2)], max_tokens=50)
    assert (found.stopped, found.verdict.name, len(server.requests)) == ("token limit", "faster", 1)
    found, _ = run([Raw(hang=True)], max_seconds=0.3)
    assert (found.stopped, found.model_error) == ("time limit", None)


def test_a_model_that_fails_loses_no_winner_and_is_not_asked_again():
    with Server([version("differs"), version("faster", 4), error(500, "boom")]) as server:
        options = Options(model="test", base_url=server.url, rules=False)
        with open_models(options, silent) as models:
            found = refine(FakeJudge(), models, options, silent)
            asked = len(server.requests)
            later = refine(FakeJudge(), models, options, silent)
    assert (found.verdict.name, found.verdict.confirmed) == ("faster", True)
    assert "boom" in found.model_error
    assert (later.model_error, len(server.requests)) == (found.model_error, asked)


@pytest.mark.parametrize("failure", [error(400, "flagged"), completion(None)])
def test_one_failed_request_costs_only_its_round_and_is_replayed(failure, tmp_path):
    file = str(tmp_path / "run.jsonl")
    found, _ = run([failure, version("faster", 2)], [error(400, "no")], rounds=2, record=file)
    assert (found.verdict.name, found.model_error, found.lost_requests) == ("faster", None, 1)
    assert run([], rounds=2, replay=file)[0] == found


def test_a_failed_critique_does_not_end_the_search():
    found, _ = run([version("differs"), version("faster", 2)], [error(400, "no")], rounds=2)
    assert (found.verdict.name, found.model_error) == ("faster", None)


def test_a_model_is_dropped_only_after_failing_several_targets_in_a_row():
    refused = error(400, "flagged")
    with Server([refused, refused, version("faster", 2), refused]) as server:
        options = Options(model="test", base_url=server.url, rules=False, rounds=1)
        with open_models(options, silent) as models:
            found = [refine(FakeJudge(), models, options, silent) for _ in range(8)]
    assert [x.model_error is None for x in found] == [False, False, True, *[False] * 5]
    assert len(server.requests) == 6


@pytest.mark.parametrize(
    ("reply", "settings", "advice"),
    [
        (error(400, "maximum context length"), {}, "; enlarge the context on the server"),
        ("", {"reply_tokens": 40_000}, "; lower --reply-tokens"),
        (completion("def", "length"), {"reply_tokens": 50}, "; raise --reply-tokens"),
        (completion("", "length"), {"reasoning_effort": "high"}, "; lower --reasoning-effort"),
    ],
)
def test_advice_names_the_limit_that_was_met(reply, settings, advice):
    events = []
    with Server([reply]) as server:
        options = Options(model="test", base_url=server.url, rules=False, rounds=1, **settings)
        with open_models(options, silent) as models:
            refine(FakeJudge(), models, options, events.append)
    [note] = [event.note for event in events if event.note]
    assert advice in note


def test_a_thinking_model_gets_a_shorter_prompt():
    def size(**settings):
        _, server = run(
            [version("faster", 2)], rounds=1, context_tokens=1400, prompt_style="full", **settings
        )
        return len(str(server.requests[0]["messages"]))

    assert size(reasoning_effort="high") < size()


def test_a_winner_that_fails_to_confirm_is_repaired():
    replies = [version("faster", 9, "fragile"), version("faster", 4)]
    found, server = run(replies, [critique(9)])
    assert "test_far_away fails: assert 1 == 2" in server.prompts()[1]
    assert [attempt.verdict.name for attempt in found.attempts] == ["tests-fail", "faster"]


def test_the_runner_up_stands_in_for_a_winner_that_fails_to_confirm():
    found, _ = run([version("faster", 2), version("faster", 9, "fragile")], rounds=2)
    assert (found.verdict.speedup.ratio, found.verdict.confirmed) == (2, True)


@pytest.mark.parametrize(("ratio", "winner"), [(10.5, 10), (20, 20)])
def test_the_simpler_diff_wins_where_intervals_overlap(ratio, winner):
    found, _ = run([version("faster", ratio, padding=5), version("faster", 10)], rounds=2)
    assert found.verdict.speedup.ratio == winner


def test_samples_are_requested_together_and_a_failed_one_loses_no_other():
    together = threading.Barrier(3, timeout=30)

    def once_all_arrive(answer):
        return lambda body: (together.wait(), answer)[1]

    answers = [version("faster", 2), error(401, "no"), version("faster", 6)]
    found, _ = run([once_all_arrive(answer) for answer in answers], samples=3)
    assert (found.verdict.speedup.ratio, found.stopped) == (6, "model failed")


@pytest.mark.parametrize(("gain", "round", "rounds"), [(-1, 1, 3), (-5, 2, 10), (-0.5, 5, 5)])
def test_annealing_accepts_at_the_rate_of_its_formula(gain, round, rounds):
    rng = Random(0)
    moves = sum(search.accepts("anneal", gain, round, rounds, rng) for _ in range(20_000))
    expected = math.exp(gain / (rounds * 0.8 * 0.9 ** (round - 1)))
    assert moves / 20_000 == pytest.approx(expected, abs=0.01)


def test_history_is_trimmed_oldest_first_and_the_function_never():
    replies = [version("differs", tag=f"case{n}", padding=30) for n in range(8)]
    _, server = run(replies, rounds=8, context_tokens=2300, prompt_style="full")
    last = server.prompts()[-1]
    assert ORIGINAL in last
    assert "'case5'" in last or "dedupe([case5])" in last
    assert "'case0'" not in last
    assert "'case6'" in last


def test_a_servers_own_limit_shortens_the_prompt():
    def limited(body):
        too_long = len(body["messages"]) > 2
        return error(400, "maximum context length") if too_long else version("faster", 2)

    found, server = run([limited], rounds=1)
    assert found.verdict.name == "faster"
    assert ORIGINAL in server.prompts()[-1]


def test_a_function_that_does_not_fit_is_not_sent():
    found, server = run([version("faster", 2)], context_tokens=250)
    assert (found.verdict.name, server.requests) == ("skipped", [])
    assert "--context-tokens" in found.verdict.reason


@pytest.mark.parametrize(
    ("prose", "cause"),
    [
        ("A set replaces the search of the list.", "A set replaces the search of the list."),
        ("This is 500x faster thanks to a set.", "It does without `if item not in unique`"),
        ("A set makes it ten times faster, in O(n).", "It does without"),
    ],
)
def test_the_explanation_has_only_the_judges_figures(prose, cause):
    found, _ = run([prose + version("faster", 3)], rounds=1)
    assert found.explanation.startswith(cause)
    assert found.explanation.endswith("Measured: 3.00× (99% interval 2.70–3.30) on x.")


def test_inputs_are_asked_for_only_when_needed():
    judge = FakeJudge(needs_inputs=True, unreached=(5,))
    _, server = run([version("faster", 2)], judge=judge, inputs=[block("dedupe([1])")], rounds=1)
    assert judge.generators == ["dedupe([1])\n"]
    assert "not reached: `unique.append(item)`" in server.prompts("inputs")[0]
    assert not run([version("faster", 2)], rounds=1)[1].prompts("inputs")


@pytest.mark.parametrize(
    ("reply", "score", "name"),
    [
        (version("same", 1), 8, "clearer"),
        (version("same", 1), 4, "not-faster"),
        (version("same", 1, padding=20), 10, "not-faster"),
        (version("differs"), 10, "differs"),
    ],
)
def test_clearer_needs_the_judge_the_measures_and_the_critique(reply, score, name):
    found, _ = run([reply], [critique(score)], goal="readability", rounds=1)
    assert found.verdict.name == name


@pytest.mark.parametrize(
    ("text", "words"), [("Speed up $cdoe", r"did you mean \$code"), ("Hello", "no function")]
)
def test_a_faulty_template_is_explained(tmp_path, text, words):
    (tmp_path / "refine.txt").write_text(text)
    with pytest.raises(CoderefineError, match=words):
        run([""], prompts=str(tmp_path))


def test_a_template_cannot_link_to_another_file(tmp_path):
    (tmp_path / "private").write_text("$code")
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts/propose.txt").symlink_to(tmp_path / "private")
    with pytest.raises(CoderefineError, match="links outside"):
        run([""], prompts=str(tmp_path / "prompts"))


def test_a_small_critic_cannot_call_a_refused_candidate_finished():
    _, server = run([version("differs"), version("faster", 2)], prompt_style="compact")
    formats = [body["response_format"] for body in server.bodies("critique")]
    refused, kept = (each["json_schema"]["schema"] for each in formats)
    assert refused["properties"]["stop"] == {"const": False}
    assert [form["properties"]["stop"]["const"] for form in kept["anyOf"]] == [True, False]
