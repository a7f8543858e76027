"""`coderefine doctor`: says what would be used, tries each part, and prints the fixes."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from coderefine.cli.arguments import add_settings, options_from
from coderefine.errors import CoderefineError
from coderefine.options import Options
from coderefine.progress import Progress
from coderefine.project import settings

if TYPE_CHECKING:
    from coderefine.judge.trees.workspace import Workspace

_PROBE = (
    "import importlib.util, platform; "
    "print(platform.python_version(), importlib.util.find_spec('pytest') is not None)"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options]"
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_settings(parser, "running the project", settings.RUNNING)
    add_settings(parser, "the model", settings.MODEL)


def run(args: argparse.Namespace) -> int:
    import json

    from coderefine.project.paths import find_root
    from coderefine.report.document import SCHEMA
    from coderefine.report.live import show_progress
    from coderefine.report.terminal import Terminal
    from coderefine.sandbox import SandboxError

    root = find_root()
    checks = [("project", True, str(root))]
    with show_progress(steps=False) as progress:
        options = options_from(args, root, progress)
        parts = {"sandbox": _sandbox, "interpreter": _python, "network": _network, "model": _model}
        for name, check in parts.items():
            if name == "network" and not all(ok for _, ok, _ in checks):
                continue  # it would only repeat that failure
            try:
                checks.append((name, True, check(root, options, progress)))
            except (CoderefineError, SandboxError) as error:
                checks.append((name, False, str(error)))
    if args.json:
        rows = [{"name": name, "ok": ok, "detail": detail} for name, ok, detail in checks]
        print(json.dumps({"schema": SCHEMA, "checks": rows}))
    else:
        terminal = Terminal()
        for name, ok, detail in checks:
            terminal.row(name, f"{'ok' if ok else 'FAILED'}: {detail}")
    return 0 if all(ok for _, ok, _ in checks) else 2


def _sandbox(root: Path, options: Options, progress: Progress) -> str:
    from coderefine.sandbox import choose

    name = choose(options.sandbox)
    return f"{name}; code runs with all your rights" if name == "none" else name


@contextmanager
def _workspace(root: Path, options: Options, progress: Progress) -> Iterator["Workspace"]:
    import tempfile

    from coderefine.judge.trees.workspace import Workspace
    from coderefine.project.interpreter import find_interpreter
    from coderefine.sandbox import SandboxError, choose

    python = None if options.image else find_interpreter(root, options.python)
    try:
        sandbox = choose(options.sandbox)
    except SandboxError:
        raise CoderefineError(f"{python or options.image} needs the sandbox to be tried.") from None
    # The doctor may be called from any folder, and only an image or a service needs its files.
    with tempfile.TemporaryDirectory() as empty:
        if sandbox != "docker" and python and not options.service:
            root, options = Path(empty), Options(python=str(python), sandbox=options.sandbox)
        with Workspace(root, options, progress=progress) as workspace:
            yield workspace


def _network(root: Path, options: Options, progress: Progress) -> str:
    with _workspace(root, options, progress) as workspace:
        if options.service:
            workspace.run_python(["-c", "pass"], services=True)
            return f"a private loopback, on which these started: {', '.join(options.service)}"
        if workspace.sandbox_name == "none":
            return "this machine's own"
        if workspace.loopback:
            return "a private loopback, so tests can call their own servers"
    return (
        "none, as this system grants no network namespace; for tests that start a server, use "
        "--sandbox docker"
    )


def _python(root: Path, options: Options, progress: Progress) -> str:
    # Under Docker, services decide the image. Otherwise their failures are the network's.
    if options.sandbox != "docker":
        options = replace(options, service=())
    with _workspace(root, options, progress) as workspace:
        done = workspace.run_python(["-c", _PROBE])
        name = workspace.python
    version, _, has_pytest = done.stdout.decode(errors="replace").strip().partition(" ")
    if done.status or has_pytest not in ("True", "False"):
        raise CoderefineError(f"{name} does not run in the sandbox; name another with --python.")
    if [int(part) for part in version.split(".")[:2] if part.isdigit()] < [3, 9]:
        raise CoderefineError(f"{name} is Python {version}; give --python one from 3.9 on.")
    tests = "with pytest" if has_pytest == "True" else "without pytest, so only unittest tests run"
    return f"{name}, Python {version}, {tests}"


def _model(root: Path, options: Options, progress: Progress) -> str:
    from coderefine.model.choice import check, describe

    if options.agent_command:
        return describe(options)
    try:
        answer = check(options, progress)
    except CoderefineError as error:
        raise CoderefineError(f"{describe(options)}. {error}") from None
    described = describe(options)  # only now, as the embedded model's name can change as it starts
    return described if described.startswith("the rules") else f"{described}; {answer}"
