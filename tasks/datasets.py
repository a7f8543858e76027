"""Loads the public data sets from a folder, and our own suite."""

import ast
import csv
import gzip
import json
import random
import re
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from coderefine import CoderefineError
from tasks.case import MODULE, Case, from_folder

HERE = Path(__file__).parent

# ENAMEL's experts that are at least twice as fast as HumanEval's solutions on ENAMEL's inputs,
# agree with them there, and pass HumanEval's tests.
CLEAN_EXPERTS = (
    *(5, 6, 9, 10, 11, 18, 24, 25, 31, 36, 38, 39, 40, 43, 46, 48, 50, 51, 57, 58, 59, 60, 68),
    *(72, 73, 74, 78, 80, 82, 84, 87, 89, 90, 93, 96, 98, 99, 100, 101, 106, 107, 108, 112, 113),
    *(114, 116, 117, 118, 121, 123, 125, 126, 127, 131, 134, 136, 141, 143, 145, 146, 147, 150),
    *(151, 153, 154, 155, 156, 158, 161),
)
EVALPERF_MODELS = ("gpt-4o", "o1-", "claude-")


@dataclass(frozen=True)
class Task:
    key: str
    name: str  # the function
    original: str  # a whole module
    rival: str = ""  # a whole module with another version of the function
    test: str = ""  # defines check(candidate)
    calls: list[str] = field(default_factory=list)  # in place of `test`
    precondition: str | None = None

    def case(self, tests: str | None = None) -> Case:
        """As a project, with these tests in place of the task's own."""
        if tests is None and self.test:
            run = f"def test_task():\n    random.seed(0)\n    check({self.name})\n"
            tests = f"import random\n{self.test}\n\n{run}"
        files = {"test_solution.py": f"from solution import *\n{tests}"} if tests else {}
        return Case({MODULE: self.original, **files}, f"{MODULE}::{self.name}")


def _path(folder: Path | None, name: str) -> Path:
    if folder is None or not (folder / name).exists():
        raise CoderefineError(f"Give a data folder that holds {name}; see tasks/README.md.")
    return folder / name


def _lines(path: Path) -> list[Any]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in data.splitlines() if line.strip()]


def _number(row: dict[str, str]) -> str:
    return row["task_id"].partition("/")[2]


def humaneval(folder: Path | None) -> dict[str, Task]:
    preconditions = tomllib.loads((HERE / "preconditions.toml").read_text("utf-8"))
    return {
        _number(row): Task(
            _number(row),
            row["entry_point"],
            row["prompt"] + row["canonical_solution"],
            test=row["test"],
            precondition=preconditions.get(_number(row)),
        )
        for row in _lines(_path(folder, "humaneval/HumanEval.jsonl.gz"))
    }


def humanevalfix(folder: Path | None) -> list[Task]:
    return [
        Task(
            _number(row),
            row["entry_point"],
            row["prompt"] + row["canonical_solution"],
            row["prompt"] + row["buggy_solution"],
            re.sub(r"(?m)^check\(.*", "", row["test"]),
        )
        for row in _lines(_path(folder, "humanevalfix/humanevalpack.jsonl"))
    ]


def enamel(folder: Path | None) -> list[Task]:
    canonical = humaneval(folder)
    with _path(folder, "enamel/enamel.csv").open(encoding="utf-8", newline="") as file:
        return [
            replace(canonical[_number(row)], rival=f"{row['prompt']}\n{row['reference_solution']}")
            for row in csv.DictReader(file)
            if int(_number(row)) in CLEAN_EXPERTS
        ]


def evalperf(folder: Path | None, count: int = 300, seed: int = 0) -> list[Task]:
    """Distinct solutions drawn at random. A key is the task's number and the solution's line."""
    canonical, distinct = humaneval(folder), dict[str, Task]()
    for line, row in enumerate(_lines(_path(folder, "evalperf/evalperf_humaneval.jsonl.gz")), 1):
        if row["model"].startswith(EVALPERF_MODELS):
            task = replace(canonical[_number(row)], key=f"{_number(row)}/{line}")
            distinct.setdefault(_essence(row["solution"]), replace(task, rival=row["solution"]))
    return random.Random(seed).sample(list(distinct.values()), min(count, len(distinct)))


def _essence(module: str) -> str:
    """The code less its comments, docstrings and layout."""
    tree = ast.parse(module)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


def quixbugs(folder: Path | None) -> list[Task]:
    root, tasks = _path(folder, "quixbugs"), []
    for correct in sorted((root / "correct_python_programs").glob("*.py")):
        name, cases = correct.stem, root / "json_testcases" / f"{correct.stem}.json"
        if name != "node":
            inputs = [arguments for arguments, _ in _lines(cases)] if cases.exists() else []
            calls = [f"{name}({', '.join(map(repr, arguments))})" for arguments in inputs]
            buggy = (root / "python_programs" / correct.name).read_text("utf-8")
            tasks.append(Task(name, name, correct.read_text("utf-8"), buggy, calls=calls))
    return tasks


def suite() -> list[Case]:
    """One from each subject in turn, so that the first so many are a fair sample."""
    places = [
        (position, f"{path.name}::{node.name}")
        for path in (HERE / "suite").glob("*.py")
        for position, node in enumerate(
            n for n in ast.parse(path.read_text("utf-8")).body if isinstance(n, ast.FunctionDef)
        )
    ]
    return [from_folder(HERE / "suite", target) for _, target in sorted(places)]
