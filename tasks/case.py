"""A small project with one target, and the ways in which benchmarks run it."""

import ast
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]  # what is kept of one job: verdicts and figures, never a data set's code

MODULE = "solution.py"
_OUTSIDE = Path(__file__).with_name("outside.py")


@dataclass(frozen=True)
class Case:
    files: dict[str, str]
    target: str
    python: str = sys.executable  # the project's

    @property
    def name(self) -> str:
        return self.target.rpartition("::")[2]

    @property
    def source(self) -> str:
        return self.files[self.target.rpartition("::")[0]]

    @contextmanager
    def written(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="coderefine-bench-") as folder:
            for name, text in ({"pyproject.toml": ""} | self.files).items():
                path = Path(folder, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
            yield Path(folder)

    def verify(self, candidate: str, *flags: str) -> Row:
        """The result that `coderefine verify --json` prints, with `seconds` and `megabytes`."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "candidate.py")
            path.write_text(candidate, encoding="utf-8")
            return self.run("verify", self.target, str(path), *flags)

    def run(self, *arguments: str) -> Row:
        command = [sys.executable, "-m", "coderefine", *arguments]
        with self.written() as root:
            done = measured([*command, "--json", "--python", self.python], root)
        if done.status not in (0, 1):
            result = {"verdict": "error", "kept": False, "reason": done.errors.strip()[-300:]}
        else:
            (result,) = json.loads(done.output)["results"]
        return result | {"seconds": done.seconds, "megabytes": done.megabytes}


@dataclass(frozen=True)
class Measured:
    status: int
    output: str
    errors: str
    seconds: float
    megabytes: float  # of the largest process


def measured(command: list[str], folder: Path) -> Measured:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Measured(process.returncode, output.read(), errors.read(), seconds, megabytes)


def environment(folder: Path, *packages: str) -> str:
    """The interpreter of a new virtual environment that holds pytest and these packages alone."""
    python = str(folder / "bin" / "python")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check", "--python", python]
    subprocess.run([*pip, "install", "pytest", *packages], check=True)
    return python


def from_folder(folder: Path, target: str) -> Case:
    paths = [*folder.rglob("*.py"), *folder.glob("pyproject.toml")]
    return Case({p.relative_to(folder).as_posix(): p.read_text("utf-8") for p in paths}, target)


def row_of(result: Row) -> Row:
    row = {"verdict": result["verdict"], "seconds": round(result["seconds"], 1)}
    if timing := result.get("timing"):
        row["speedup"] = [round(timing[key], 3) for key in ("ratio", "low", "high")]
        row["workload"] = timing["workload"]
    if inputs := result.get("evidence", {}).get("inputs"):
        row["inputs"] = inputs
    if difference := result.get("difference"):
        row["call"], row["aspect"] = difference["call"][:160], difference["aspect"]
    elif not result["kept"]:
        row["reason"] = result["reason"][:300]
    return row


def candidate_in(module: str, case: Case) -> str:
    """The target as `module` defines it, with the imports, helpers and constants that it adds."""
    tree = ast.parse(module)
    old = {getattr(node, "name", None) for node in ast.parse(case.source).body} - {case.name}
    functions = [n for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)]
    used = {n.id for function in functions for n in ast.walk(function) if isinstance(n, ast.Name)}
    parts = []
    for node in tree.body:
        match node:
            case ast.FunctionDef() | ast.ClassDef():
                wanted = node.name == case.name or node.name in used - old
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                calls = (n.id for n in ast.walk(node) if isinstance(n, ast.Name))
                wanted = name in used and case.name not in calls
            case _:
                wanted = isinstance(node, ast.Import | ast.ImportFrom)
        parts += [ast.unparse(node)] if wanted else []
    return "\n\n".join(parts) + "\n"


def outside(action: str, module: str, name: str, *, timeout: float = 20, **details: Any) -> Any:
    """Ask tasks/outside.py, in a plain interpreter. None if it dies or does not finish."""
    request = json.dumps({"action": action, "module": module, "name": name, "details": details})
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = subprocess.run(
                [sys.executable, "-P", str(_OUTSIDE)],
                input=request.encode(),
                capture_output=True,
                cwd=folder,
                env={"PYTHONHASHSEED": "0"},
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            return None
    return None if done.returncode else json.loads(done.stdout)


def replayed(case: Case, module: str, result: Row, precondition: str | None = None) -> Row:
    """Whether a counterexample holds without coderefine, and lies within the precondition."""
    if not result.get("difference"):
        return {}
    call = result["difference"]["call"]
    original, candidate = (
        outside("replay", source, case.name, call=call, precondition=precondition)
        for source in (case.source, module)
    )
    if original is None:
        return {"replays": False}
    differs = candidate is None or original["outcome"] != candidate["outcome"]
    return {"replays": differs, "within": original["within"]}
