"""The MCP server's tools. Their descriptions are all that a model may be told of coderefine."""

import itertools
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from coderefine import __version__
from coderefine.agents import answers
from coderefine.agents.children import Children, Job
from coderefine.errors import CoderefineError
from coderefine.options import WAIVERS
from coderefine.project.paths import is_project

_INSTRUCTIONS = (
    "Judges changes to Python code. To make code faster: profile, edit the files yourself, then "
    "verify, and mend the patch until it is kept. Never claim a speed-up, or that behaviour is "
    "unchanged, unless the last verdict has kept=true. Where a message names a flag, such as "
    "--python, use the argument of that name; if there is none, only the user can set it."
)
_PROFILED_FUNCTIONS = 5
_PROGRESS_SECONDS = 1

Root = Annotated[str, Field(description="The absolute path of the project's folder.")]
Python = Annotated[
    str | None,
    Field(description="The interpreter that has the project's dependencies, if not its .venv."),
]
Tests = Annotated[
    Sequence[str],
    Field(description="Only these test files or folders, from the root. By default, all tests."),
]
Workload = Annotated[
    str | None,
    Field(description="The program whose time counts: 'script.py args' or '-m module args'."),
]
Base = Annotated[
    str, Field(description="The commit or branch without the patch. Change it if you committed.")
]
Same = Annotated[
    bool, Field(description="For a refactoring: ask only for the same behaviour, at any speed.")
]
Allow = Annotated[
    Sequence[str],
    Field(description=f"Differences that the user has agreed to accept: {', '.join(WAIVERS)}."),
]
Assume = Annotated[
    Sequence[str],
    Field(description="Conditions on parameters that the user vouches for, such as 'n >= 0'."),
]


class Tools:
    """No argument reaches a setting that loosens the sandbox, or passes a variable into it."""

    def __init__(self, children: Children, seconds: float, within: Sequence[Path]) -> None:
        self._children = children
        self._seconds = seconds
        self._within = within

    async def profile(
        self,
        context: Context[Any, Any],
        root: Root,
        workload: Workload = None,
        tests: Tests = (),
        python: Python = None,
    ) -> Annotated[CallToolResult, answers.Profile]:
        """Find where a Python project spends its time. Call it before optimising.

        Runs the workload, or else the tests, in a sandbox. Returns the functions most worth
        work, each with its share of the time and the waste found in its source.
        """
        flags = _flags(top=str(_PROFILED_FUNCTIONS), workload=workload, tests=tests, python=python)
        return await self._ask(context, root, ["scan", *flags])

    async def verify(
        self,
        context: Context[Any, Any],
        root: Root,
        base: Base = "HEAD",
        same: Same = False,
        workload: Workload = None,
        tests: Tests = (),
        python: Python = None,
        allow: Allow = (),
        assume: Assume = (),
    ) -> Annotated[CallToolResult, answers.Judgement]:
        """Judge whether your edits to a Python project behave the same and are really faster.

        Edit the files first: the patch is all that differs between the working tree and `base`.
        In a sandbox, this runs the tests, searches for an input on which the two differ, and
        times both. If `kept` is true, report `summary` to the user. If not, claim no gain: do
        what `next` says, and verify again. `reproducer` is a pytest file that passes on the
        original and fails on your patch.
        """
        flags = _flags(base=base, same=same, allow=allow, assume=assume)
        flags += _flags(workload=workload, tests=tests, python=python)
        return await self._ask(context, root, ["verify", *flags])

    async def salvage(
        self,
        context: Context[Any, Any],
        root: Root,
        base: Base = "HEAD",
        same: Same = False,
        workload: Workload = None,
        tests: Tests = (),
        python: Python = None,
        allow: Allow = (),
        assume: Assume = (),
    ) -> Annotated[CallToolResult, answers.Judgement]:
        """Find the largest part of a refused patch that is kept.

        Use it when `verify` has refused several independent edits and you cannot tell which is
        at fault; it takes several times as long. Give it the same arguments. `salvaged.diff` is
        that part, as a diff against `base`. You must apply it yourself.
        """
        flags = _flags(salvage=True, base=base, same=same, allow=allow, assume=assume)
        flags += _flags(workload=workload, tests=tests, python=python)
        return await self._ask(context, root, ["verify", *flags])

    async def wait(
        self,
        context: Context[Any, Any],
        job: Annotated[str, Field(description="The `job` of an answer that was still running.")],
    ) -> Annotated[CallToolResult, answers.Answer]:
        """Get the answer of a profile, verify or salvage call whose `status` was "running".

        Blocks until the job ends, or for as long as a call may. Repeat it while it is running.
        """
        with _as_tool_errors():
            return await self._answer(context, self._children.find(job))

    async def _ask(
        self, context: Context[Any, Any], root: str, arguments: list[str]
    ) -> CallToolResult:
        with _as_tool_errors():
            job = await self._children.start(self._project(root), [*arguments, "--json"])
            return await self._answer(context, job)

    async def _answer(self, context: Context[Any, Any], job: Job) -> CallToolResult:
        try:
            with anyio.move_on_after(self._seconds):
                await _follow(context, job)
        except anyio.get_cancelled_exc_class():
            job.scope.cancel()
            raise
        answer = answers.of(job, stale=job.ended.is_set() and await job.is_stale())
        # The SDK's own rendering would spend tokens on indentation and on unused fields.
        return CallToolResult(
            content=[TextContent(type="text", text=answer.model_dump_json(exclude_unset=True))],
            structured_content=answer.model_dump(mode="json", exclude_unset=True),
        )

    def _project(self, root: str) -> Path:
        """The sandbox is given the whole folder, so it must be a project and nothing wider."""
        if not os.path.isabs(root) or not os.path.isdir(root):
            raise CoderefineError(f"`root` must be a folder's absolute path, not {root!r:.200}.")
        folder = Path(root).resolve()
        if self._within and not any(folder.is_relative_to(each) for each in self._within):
            served = ", ".join(map(str, self._within))
            raise CoderefineError(f"This server works only in {served}; give a `root` there.")
        if not is_project(folder):
            raise CoderefineError(
                f"{folder} is not a project's root; give the folder that has its pyproject.toml "
                "or .git."
            )
        return folder


def _flags(**arguments: bool | str | Sequence[str] | None) -> list[str]:
    """Each value is joined to its flag, so that none can be read as another flag."""
    flags = []
    for name, value in arguments.items():
        if value is True:
            flags.append(f"--{name}")
        elif value:
            flags += [f"--{name}={item}" for item in ([value] if isinstance(value, str) else value)]
    return flags


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    """The SDK hides the text of any other exception."""
    try:
        yield
    except CoderefineError as error:
        raise ToolError(str(error)) from None


async def _follow(context: Context[Any, Any], job: Job) -> None:
    for tick in itertools.count(1):
        if job.ended.is_set():
            return
        await context.report_progress(tick, message=answers.step(job))
        with anyio.move_on_after(_PROGRESS_SECONDS):
            await job.ended.wait()


def serve(seconds: float, within: Sequence[Path]) -> None:
    """On stdin and stdout, until the host closes them."""
    anyio.run(_serve, seconds, within)


async def _serve(seconds: float, within: Sequence[Path]) -> None:
    children = Children()
    tools = Tools(children, seconds, within)
    server: MCPServer[None] = MCPServer(
        "coderefine", version=__version__, instructions=_INSTRUCTIONS, log_level="WARNING"
    )
    harmless = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in (tools.profile, tools.verify, tools.salvage, tools.wait):
        server.add_tool(tool, annotations=harmless)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_exit_on_signal, children)
        async with children.running():
            await server.run_stdio_async()
        tasks.cancel_scope.cancel()


async def _exit_on_signal(children: Children) -> None:
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        await anext(signals)
        await children.stop_all()
        os._exit(130)  # the SDK's thread that reads stdin cannot be cancelled
