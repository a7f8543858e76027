import gzip
import json

import pytest

from tasks import bench, datasets, figures, runner, tables
from tasks.case import candidate_in, replayed
from tasks.datasets import Task

DOUBLE = "def double(xs):\n    return [2 * x for x in xs]\n"
CHECK = (
    "def check(candidate):\n    assert candidate([1]) == [2]\n    assert candidate([-1]) == [-2]\n"
)


def test_a_run_goes_on_where_it_stopped(tmp_path):
    ran, path = [], tmp_path / "results.json"

    def job(name, fails=False):
        def run():
            if fails:
                raise KeyboardInterrupt
            ran.append(name)
            return {"verdict": "same"}

        return runner.Job(name, "", run)

    with pytest.raises(KeyboardInterrupt):
        runner.run([job("a"), job("b", fails=True)], path, 1, lambda row: False)
    rows = runner.run([job("a"), job("b")], path, 1, lambda row: False)
    assert ran == ["a", "b"]
    assert runner.load(path)[0] == rows == {"a": {"verdict": "same"}, "b": {"verdict": "same"}}


@pytest.mark.parametrize(
    ("rival", "call", "replays"),
    [
        ("return [x + x for x in xs]", "double([1, -2])", False),
        ("return [2.0 * x for x in xs]", "double([1])", True),
        ("return [2.0 * x for x in xs]", "result = double([1])", True),
        ("return [2 * x for x in xs] or xs", "double([])", True),
        ("out = [2 * x for x in xs]; xs.clear(); return out", "xs = [1]\ndouble(xs)", True),
        ("return [2 * xs[0]]", "double([])", True),
    ],
)
def test_a_replay_sees_types_sharing_effects_and_exceptions(rival, call, replays):
    case, result = Task("0", "double", DOUBLE).case(), {"difference": {"call": call}}
    row = replayed(case, f"def double(xs):\n    {rival}\n", result, "len(xs) > 0")
    assert row == {"replays": replays, "within": "[]" not in call}


def test_a_candidate_leaves_out_the_example_run_below_it():
    module = f"import math\nTWO = 2\n{DOUBLE.replace('2', 'TWO')}xs = double([1])\nprint(xs)\n"
    candidate = candidate_in(module, Task("0", "double", DOUBLE).case())
    assert candidate == f"import math\n\nTWO = 2\n\n{DOUBLE.replace('2', 'TWO')}"


def test_evalperf_draws_distinct_solutions_of_the_named_models(tmp_path):
    def write(name, rows):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))

    task = {"task_id": "HumanEval/1", "entry_point": "double", "prompt": "", "test": CHECK}
    write("humaneval/HumanEval.jsonl.gz", [task | {"canonical_solution": DOUBLE}])
    solutions = [("gpt-4o", DOUBLE), ("o1-mini", f"# Again.\n{DOUBLE}"), ("other", "x = 1")]
    rows = [task | {"model": model, "solution": solution} for model, solution in solutions]
    write("evalperf/evalperf_humaneval.jsonl.gz", rows)
    assert [task.key for task in datasets.evalperf(tmp_path)] == ["1/1"]


def test_missing_data_is_named(tmp_path, capsys):
    assert bench.main(["enamel", str(tmp_path)]) == 2
    assert "humaneval/HumanEval.jsonl.gz" in capsys.readouterr().err


def test_the_suite_has_thirty_functions():
    assert len({case.target for case in datasets.suite()}) == 30


def test_intervals():
    assert figures.share(0, 20) == pytest.approx((0, 0, 0.161), abs=1e-3)
    middle, low, high = figures.geometric_mean([1, 4] * 10)
    assert 1 < low < middle == pytest.approx(2)
    assert 2 < high < 4


def test_tables_replace_only_what_is_between_their_marks(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Before.\n<!-- gain -->\nstale\n<!-- /gain -->\nAfter.\n")
    row = {"verdict": "faster", "loaded": False, "speedup": [1.3, 1.2, 1.4]}
    runner.save(tmp_path / "gain.json", {"text 0": row}, "a machine")
    tables.remake(page, tmp_path)
    once = page.read_text("utf-8")
    tables.remake(page, tmp_path)
    assert page.read_text("utf-8") == once
    assert once.startswith("Before.\n") and once.endswith("\nAfter.\n")
    assert "Kept: 1 of 1." in once and "stale" not in once
