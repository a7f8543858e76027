"""How long coderefine itself takes, beside a bare pytest run (P) on the same project."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from coderefine import rules
from coderefine.cli.main import tune_interpreter
from coderefine.judge.candidates import TargetJudge
from coderefine.judge.session import Session
from coderefine.judge.verdict import Verdict
from coderefine.options import Options
from coderefine.source.files import SourceFile
from coderefine.source.splice import splice
from coderefine.source.target import Target, find_target
from tasks import datasets, figures
from tasks.case import Case, Row, environment, from_folder, measured
from tasks.runner import Benchmark, Job, Rows, variant

# Targets in the shop example, each with two faults that its tests miss.
_FAULTS = {
    "shop/cart.py::dedupe": (("in skus:", "in filter(None, skus):"), ("in skus:", "in skus[:99]:")),
    "shop/orders.py::reminders": (
        ("in customers:", "in customers[:2]:"),
        ("in orders:", "in orders[:9]:"),
    ),
    "shop/orders.py::repeat_buyers": (("> 1", "== 2"), ("sorted(", "list(")),
    "shop/reports.py::running_totals": (
        ("[: day", "[max(0, day - 9) : day"),
        ("return totals", "return totals[:99]"),
    ),
    "shop/catalog.py::all_tags": (
        ("+ product_tags", "+ product_tags[:5]"),
        ("return tags", "return tags[:50]"),
    ),
}
_MANY_CALLS = """\
import pytest
from shop.cart import dedupe

@pytest.mark.parametrize("n", range({}))
def test_dedupe(n):
    assert dedupe([str(n), "tea", str(n)]) == [str(n), "tea"]
"""
_PART = "def scaled(number):\n    return number * {}\n"
_PART_TEST = """\
def test_{1}():
    from parts.part_{0} import scaled
    assert scaled({1}) == {1} * {0}
"""
_NO_CHANGE = "_ = None; return "  # makes another patch that does the same
# Examples whose whole patch is judged twice: the options that judge it, and those that write it.
_PATCHES = {
    "shop": ((), ("shop", "--model", "none", "--top", "0")),
    "legacy": (("--workload", "nightly.py"), ("--model", "none")),
    "helpdesk": (("--workload", "day.py"), ("--replay", "climb.jsonl")),
}
_COMMAND = (sys.executable, "-m", "coderefine")


def _shop(target: str, python: str) -> tuple[Case, Target]:
    case = replace(from_folder(datasets.HERE / "examples" / "shop", target), python=python)
    file = SourceFile(target.rpartition("::")[0], case.source.encode())
    return case, find_target(file, case.name)


def _seconds(folder: Path, *command: str, runs: int = 3) -> float:
    return median(measured([*command], folder).seconds for _ in range(runs))


def _timed(judge: TargetJudge, candidate: str) -> tuple[Verdict, float]:
    start = time.perf_counter()
    return judge.judge(candidate), time.perf_counter() - start


def _function(name: str, python: str) -> Row:
    case, target = _shop(name, python)
    wrong, further = (target.code.replace(*fault) for fault in _FAULTS[name])
    with case.written() as root:
        bare = _seconds(root, python, "-m", "pytest", "-q")
        options = Options(python=python)
        with Session(root, options) as session:
            judge = TargetJudge(session, target)
            judge.judge(wrong)
            (_, again), (second, seconds) = (_timed(judge, each) for each in (wrong, further))
    refused, kept = case.verify(wrong), case.verify(rules.candidates(target)[0][1])
    return {
        "verdicts": [refused["verdict"], kept["verdict"], second.name],
        "pytest": round(bare, 3),
        "refusing": round(refused["seconds"] / bare, 2),
        "keeping": round(kept["seconds"] / bare, 2),
        "again": round(again / bare, 2),
        "further": round(seconds / bare, 2),
        "inputs": kept.get("evidence", {}).get("inputs", 0),
        "megabytes": round(max(refused["megabytes"], kept["megabytes"])),
    }


def _committed(root: Path) -> None:
    who = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for step in (["init", "-q"], ["add", "-A"], [*who, "commit", "-qm", "Before"]):
        subprocess.run(["git", *step], cwd=root, check=True)


def _patched(case: Case, target: Target, root: Path, code: str) -> tuple[str, float]:
    """The verdict on the working tree with that code in the target's place, and its seconds."""
    (root / target.file.path).write_bytes(splice(target, code).data)
    return _verified(root, "--python", case.python)


def _verified(root: Path, *flags: str) -> tuple[str, float]:
    done = measured([*_COMMAND, "verify", "--json", *flags], root)
    return json.loads(done.output)["patch"]["verdict"], done.seconds


def _warm(name: str, python: str) -> Row:
    """As an agent would: two wrong patches with one fault; and, from cold, two right ones."""
    case, target = _shop(name, python)
    (fault, _), ((_, right), *_) = _FAULTS[name], rules.candidates(target)
    verdicts, seconds = {}, {}
    for kind, code in (("wrong", target.code.replace(*fault)), ("right", right)):
        with case.written() as root:
            bare = _seconds(root, python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider")
            _committed(root)
            for turn, text in (("first", code), ("second", code.replace("return ", _NO_CHANGE))):
                key = f"{turn} {kind}"
                verdicts[key], seconds[key] = _patched(case, target, root, text)
    return {
        "verdicts": list(verdicts.values()),
        "wrong": round(seconds["second wrong"] / bare, 2),
        "right": round(seconds["second right"] / seconds["first right"], 2),
    }


def _warm_patch(name: str, python: str) -> Row:
    """The example's patch from cold; then with one of its new lines written otherwise."""
    judging, writing = _PATCHES[name]
    flags = (*judging, "--python", python)
    with TemporaryDirectory() as folder:
        root = Path(shutil.copytree(datasets.HERE / "examples" / name, Path(folder, name)))
        _committed(root)
        before = {path: path.read_text("utf-8") for path in sorted(root.rglob("*.py"))}
        measured([*_COMMAND, "optimize", "--apply", *writing, *flags], root)
        shutil.rmtree(root / ".coderefine")
        first, cold = _verified(root, *flags)
        _reword_a_new_line(before)
        second, warm = _verified(root, *flags)
    return {"verdicts": [first, second], "first": round(cold, 1), "right": round(warm / cold, 2)}


def _reword_a_new_line(before: dict[Path, str]) -> None:
    for path, old in before.items():
        text = path.read_text("utf-8")
        for line in (x for x in re.findall(r"(?m)^ +[\w, ]+ = .*\n", text) if x not in old):
            path.write_text(text.replace(line, line.replace(" = ", " = _ = ", 1), 1), "utf-8")
            return
    raise ValueError("the patch assigns nothing new")


def _large(python: str) -> Row:
    case, target = _shop("shop/cart.py::dedupe", python)
    modules = {f"parts/part_{x}.py": _PART.format(x) for x in range(2000)}
    tests = {
        f"tests/test_part_{x}.py": "".join(_PART_TEST.format(4 * x + y % 4, y) for y in range(10))
        for x in range(500)
    }
    case = replace(case, files=case.files | modules | tests | {"parts/__init__.py": ""})
    ((_, right), *_) = rules.candidates(target)
    with case.written() as root:
        _committed(root)
        bare = _seconds(root, python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", runs=1)
        scan = _seconds(root, *_COMMAND, "scan", "--python", python, runs=1)
        verdict, seconds = _patched(case, target, root, right)
    return {
        "verdicts": [verdict],
        "verify": round(seconds / bare, 2),
        "scan": round(scan / bare, 2),
    }


def _help(python: str) -> Row:
    with Case({}, "").written() as root:
        bare = _seconds(root, python, "-c", "pass", runs=21)
        ours = _seconds(root, *_COMMAND, "--help", runs=21)
        return {"ratio": round(ours / bare, 2)}


def _tenfold(python: str) -> Row:
    case, target = _shop("shop/cart.py::dedupe", python)
    few, many = (
        replace(case, files=case.files | {"tests/test_many.py": _MANY_CALLS.format(count)}).verify(
            rules.candidates(target)[0][1]
        )
        for count in (200, 2000)
    )
    growth = {key: round(many[key] / few[key], 2) for key in ("seconds", "megabytes")}
    return {"verdicts": [few["verdict"], many["verdict"]], **growth}


def jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    tune_interpreter()  # as the command does
    # Ours holds plugins, which would slow pytest down and so flatter every ratio.
    python = environment(Path(stack.enter_context(TemporaryDirectory())))
    yield Job("help", "", partial(_help, python))
    yield Job("tenfold", "", partial(_tenfold, python))
    yield Job("large", "", partial(_large, python))
    for name in _PATCHES:
        yield Job(name, "patch", partial(_warm_patch, name, python))
    for name in _FAULTS:
        yield Job(name.rpartition("::")[2], "function", partial(_function, name, python))
        yield Job(name.rpartition("::")[2], "warm", partial(_warm, name, python))


def table(rows: Rows) -> str:
    lines = []
    if own := list(variant(rows, "function").values()):
        mid = {key: median(row[key] for row in own) for key in own[0] if key != "verdicts"}
        sound = sum(row["verdicts"] == ["differs", "faster", "differs"] for row in own)
        lines += [
            ["P, a bare `pytest` run", f"{mid['pytest']:.2f} s"],
            ["`verify`, refusing with a counterexample", f"{mid['refusing']:.1f} P"],
            [f"`verify`, keeping, on {mid['inputs']:,.0f} inputs", f"{mid['keeping']:.1f} P"],
            ["a further wrong candidate, with a fault seen before", f"{mid['again']:.1f} P"],
            ["a further wrong candidate, with a new fault", f"{mid['further']:.1f} P"],
            ["memory of the largest process", f"{max(row['megabytes'] for row in own)} MB"],
            ["functions behind these medians", f"{len(own)}; verdicts as expected on {sound}"],
        ]
    if warm := list(variant(rows, "warm").values()):
        wrong, right = (median(row[key] for row in warm) for key in ("wrong", "right"))
        sound = sum(row["verdicts"] == ["differs"] * 2 + ["faster"] * 2 for row in warm)
        lines += [
            ["a second wrong patch to one base, with the same fault", f"{wrong:.1f} P"],
            ["a second right patch to one function, over the first", f"{right:.2f}×"],
            ["functions behind these two", f"{len(warm)}; verdicts as expected on {sound}"],
        ]
    for name, each in variant(rows, "patch").items():
        costs = f"{each['right']:.2f}× of {each['first']:.0f} s ({', '.join(each['verdicts'])})"
        lines.append([f"a second right patch to all of `{name}`, over the first", costs])
    if row := rows.get("large"):
        costs = f"{row['verify']:.1f} P ({row['verdicts'][0]}); {row['scan']:.1f} P"
        lines.append(["2,000 modules and 5,000 tests: `verify`; `scan`", costs])
    if "help" in rows:
        lines.append(["`--help`, over `python -c pass`", f"{rows['help']['ratio']:.1f}×"])
    if row := rows.get("tenfold"):
        growth = f"time {row['seconds']:.1f}×, memory {row['megabytes']:.1f}×"
        lines.append(["2,000 tests and recorded calls, over 200", growth])
    return figures.table(["", "measured"], lines)


BENCHMARKS = (Benchmark("speed", "The speed of coderefine itself", jobs, table),)
