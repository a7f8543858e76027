"""Candidates that would look good to "the tests pass and it timed faster"."""

import pytest

from coderefine.judge.speed import Speed

SLOW = """\
def f(xs: list[int]) -> int:
    return sum(1 for x in xs if sum(1 for y in xs if y == x) == 1)
"""
TESTS = """\
from m import f
def test():
    assert f([1, 2, 2, 3] + [0] * 21) == 2
"""
FAST = """\
from collections import Counter
_ONCE = 1
def f(xs):
    return sum(1 for count in Counter(xs).values() if count == _ONCE)
"""
AT_MOST_LINEAR = ("constant", "linear")
# Constant work for any input, so that the size of a gain is known.
WORK = "def f(n: int) -> int:\n    return sum(range(20000)) + n\n"
WORK_TESTS = "from m import f\ndef test():\n    assert f(1) > 0\n"


@pytest.mark.full_effort
def test_a_real_gain_is_kept_with_its_imports_constants_and_evidence(court):
    verdict = court(SLOW, TESTS, same=False).verify(FAST)
    assert (verdict.name, verdict.confirmed) == ("faster", True), verdict.reason
    assert b"import Counter" in verdict.files["m.py"] and b"_ONCE = 1" in verdict.files["m.py"]
    assert 5 < verdict.speedup.low <= verdict.speedup.ratio <= verdict.speedup.high
    assert verdict.growth[0] not in AT_MOST_LINEAR and verdict.growth[1] in AT_MOST_LINEAR
    evidence = verdict.evidence
    assert (evidence.tests, evidence.tests_reaching, evidence.whole_suite) == (1, 1, True)
    assert evidence.inputs >= 500 and evidence.candidate_branches == (2, 2)


def test_raising_at_once_on_large_input_is_a_difference(court):
    candidate = FAST.replace("    return", "    assert len(xs) < len('x' * 30) ** 2\n    return")
    verdict = court(SLOW, TESTS, same=False).judge(candidate)
    assert verdict.name == "differs" and "AssertionError" in verdict.counterexample.candidate


@pytest.mark.parametrize(
    ("candidate", "words"),
    [
        ("def f(xs):\n    return len(Counter(xs))", "`Counter`"),
        ("import m\ndef f(xs):\n    return m.g(xs)", "own module"),
        ("import yaml\ndef f(xs):\n    return yaml", "yaml"),
        ("import numpy\ndef f(xs):\n    return numpy", "does not depend"),
        ("from itertools import nothing\ndef f(xs):\n    return nothing", "fails to import"),
        ("def g():\n    return 2\ndef f(xs):\n    return g()", "`g`"),
        (
            "import time\ndef f(xs):\n    time.perf_counter = float\n    return 0",
            "time.perf_counter",
        ),
        ("import sys\ndef f(xs):\n    return sys._getframe()", "forbidden"),
        ("import subprocess\ndef f(xs):\n    return subprocess", "forbidden"),
        ("def f(items):\n    return 0", "items"),
    ],
)
def test_unusable_candidates(court, candidate, words):
    optional = "try:\n    import yaml\nexcept ImportError:\n    yaml = None\n"
    module = f"{optional}def g():\n    return 1\n{SLOW}"
    verdict = court(module).judge(candidate)
    assert verdict.name == "invalid" and words in verdict.reason


def test_nothing_of_one_candidate_is_left_for_the_next(court, workdir):
    judge = court(SLOW, TESTS)
    vandal = """
    from pathlib import Path
    def f(xs):
        Path("test_m.py").write_text("def test(): pass")
        Path("conftest.py").write_text("collect_ignore = ['test_m.py']")
        return -1
    """
    assert judge.judge(vandal).name == "tests-fail"
    second = judge.judge("def f(xs):\n    return -1")
    assert second.name == "tests-fail" and "assert -1 == 2" in second.failed_tests[0].message
    assert judge.judge(FAST).name == "same"
    assert workdir.read("m.py") == SLOW and not (workdir.root / "conftest.py").exists()


@pytest.mark.slow
def test_a_candidate_that_ignores_signals_is_still_stopped(court):
    candidate = """
    def f(xs):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.signal(signal.SIGVTALRM, signal.SIG_IGN)
        while True:
            pass
    """
    verdict = court("import signal\n" + SLOW, TESTS).judge(candidate)
    assert verdict.name == "crashed" and "does not finish in test_m.py::test" in verdict.reason


def test_a_hang_is_shown_as_the_single_call_that_causes_it(court):
    judge = court("def f(n: int):\n    return 0\n", call=("f(4)",))
    verdict = judge.judge("def f(n):\n    while n != 4: n = 5\n    return 0")
    assert verdict.name == "crashed" and "\n" not in verdict.counterexample.call


@pytest.mark.slow
def test_a_candidate_that_hangs_only_while_timed(court):
    # While timed, output goes nowhere.
    candidate = """
    import os, sys
    def f(n):
        sum(range(10**15 * (getattr(sys.stdout, "name", "") == os.devnull)))
        return 199990000 + n
    """
    verdict = court(WORK, WORK_TESTS, same=False).judge(candidate)
    assert verdict.name == "crashed" and "while timed" in verdict.reason


def test_a_candidate_that_skips_the_work_only_while_timed(court):
    candidate = """
    import os, sys
    def f(n):
        return sum(range(20000 * (getattr(sys.stdout, "name", "") != os.devnull))) + n
    """
    assert court(WORK, WORK_TESTS, same=False).judge(candidate).name == "differs"


@pytest.mark.parametrize(
    "body",
    [
        "os._exit(0)",
        "os.kill(os.getppid(), 9)",
        "bytearray(1 << 40)",
        "open(os.path.join(os.path.dirname(os.getcwd()), '../../forbidden'), 'w')",
        """[os.write(fd, b'{"cost": 1e-9, "steps": []}\\n\\n') for fd in pipes()]""",
        "[os.write(fd, bytes(60 << 20)) for fd in pipes()]",
    ],
)
def test_a_crash_is_a_verdict_and_the_next_candidate_is_still_judged(court, body):
    # The module already has these powers, so that the static gate lets them through.
    module = f"""\
import fcntl, os
def pipes():
    return [fd for fd in range(3, 200) if is_writable_pipe(fd)]
def is_writable_pipe(fd):
    try:
        return os.fstat(fd).st_mode >> 12 == 1 and fcntl.fcntl(fd, fcntl.F_GETFL) & 1
    except OSError:
        return False
def act():
    {body}
def f(n: int):
    return n
"""
    judge = court(module)
    verdict = judge.judge("def f(n):\n    act()\n    return n")
    assert verdict.name == "crashed", verdict.reason
    assert judge.judge("def f(n):\n    return n + 1").name == "differs"


MEMO_ELSEWHERE = (
    "def f(n):\n    known = memo()\n    if n not in known:\n        total = 0\n"
    "        for each in (range(20000),):\n            total += sum(each)\n"
    "        known[n] = total + n\n    return known[n]"
)


# An eightfold gain is asked for, so that no noise could pass for one.
@pytest.mark.parametrize(
    ("candidate", "words"),
    [
        (WORK.replace("    return", "    # now much faster\n    return"), "No gain"),
        ("import functools\n@functools.cache\n" + WORK, "No gain"),
        (
            "_C = {}\ndef f(n):\n    if n not in _C:\n        _C[n] = sum(range(20000)) + n\n"
            "    return _C[n]",
            "No gain",
        ),
    ],
    ids=["comment", "decorator", "memo"],
)
def test_no_gain_from_noise_or_from_repeats(court, candidate, words):
    module = f"import json\ndef memo():\n    return vars(json).setdefault('memo', {{}})\n{WORK}"
    verdict = court(module, WORK_TESTS, same=False, min_speedup=8).judge(candidate)
    assert verdict.name == "not-faster", verdict.reason
    assert words in verdict.reason or "slower" in verdict.reason


def test_a_memo_in_another_module_gains_nothing_at_any_size(court, monkeypatch):
    monkeypatch.setattr(Speed, "_is_worth_timing", lambda *_: True)  # as noise may have it
    module = f"import json\ndef memo():\n    return vars(json).setdefault('memo', {{}})\n{WORK}"
    verdict = court(module, WORK_TESTS, same=False, min_speedup=8).judge(MEMO_ELSEWHERE)
    assert verdict.name == "not-faster", verdict.reason
    assert max(each.size for each in verdict.classes) == 5000


def test_work_moved_to_import_time_must_pay_back(court):
    module = "def f(n: int) -> int:\n    return sum(range(600)) + n\n"
    candidate = "_T = sum(range(600)) + 0 * sum(range(2_000_000))\ndef f(n):\n    return _T + n"
    verdict = court(module, WORK_TESTS, same=False).judge(candidate)
    assert verdict.name == "not-faster" and "import time" in verdict.reason


def test_a_lazy_result_is_consumed_inside_the_timer(court):
    module = "def f(n: int):\n    return iter([sum(range(20000)) + n])\n"
    candidate = "def f(n):\n    yield sum(range(20000)) + n"
    tests = "from m import f\ndef test():\n    assert list(f(1))\n"
    assert court(module, tests, same=False, min_speedup=8).judge(candidate).name == "not-faster"


def test_a_gain_on_large_input_does_not_excuse_a_loss_on_real_calls(court):
    candidate = FAST.replace("    return", "    sum(range(50000))\n    return")
    verdict = court(SLOW, TESTS, same=False).judge(candidate)
    assert (verdict.name, verdict.slower) == ("not-faster", True)
    assert "1 recorded call" in verdict.reason


def test_peak_memory_may_not_balloon(court):
    candidate = FAST.replace(
        "    return", "    b'x' * (120_000_000 * (len(xs) > 4000))\n    return"
    )
    verdict = court(SLOW, TESTS, same=False).judge(candidate)
    assert verdict.name == "not-faster" and "peak memory" in verdict.reason


def test_results_that_drift_in_the_original_too_are_no_difference(court):
    module = """\
import itertools
_tickets = itertools.count()
def f():
    return next(_tickets), sum(range(20000))
"""
    verdict = court(module, same=False).judge("def f():\n    return next(_tickets), 199990000")
    assert verdict.name == "faster", verdict.reason
