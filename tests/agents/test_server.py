"""The real server over stdio, driven by the SDK's client."""

import json
import subprocess
import sys
from contextlib import asynccontextmanager, suppress

import anyio
import psutil
import pytest
from mcp import Client, StdioServerParameters

from coderefine.agents import answers, children
from coderefine.agents.children import Job

pytestmark = pytest.mark.anyio

WRONG = "def dedupe(items: list[int]) -> list[int]:\n    return sorted(set(items))\n"
MENDED = WRONG.replace("sorted(set(items))", "list(dict.fromkeys(items))")
ENDLESS = "import time\n\ntime.sleep(1000)\n"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@asynccontextmanager
async def connect(project, *flags):
    command = ["-m", "coderefine", "mcp", *flags]
    server = StdioServerParameters(command=sys.executable, args=command, env=project.env, cwd="/")
    async with Client(server) as client:
        yield client


async def ask(client, tool, project, **arguments):
    result = await client.call_tool(tool, {"root": str(project.root), **arguments})
    while not result.is_error and result.structured_content["status"] == "running":
        result = await client.call_tool("wait", {"job": result.structured_content["job"]})
    (text,) = result.content
    assert not result.is_error, text.text
    assert json.loads(text.text) == result.structured_content
    assert len(text.text) < 3000
    return result.structured_content


def server_of(project):
    children = psutil.Process().children()
    (server,) = (x for x in children if "mcp" in x.cmdline() and uses_scratch(x, project))
    return server


def uses_scratch(process, project):
    with suppress(psutil.Error):
        return str(project.scratch) in process.cwd() + process.environ().get("TMPDIR", "")


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.05)


async def guests_started(server, project):
    """Everything below the server, once the project's code is running."""

    def is_guest(process):
        with suppress(psutil.Error):
            return str(project.scratch) in process.cwd()

    await until(lambda: any(map(is_guest, server.children(recursive=True))))
    return server.children(recursive=True)


def are_gone(processes):
    def is_alive(process):
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(is_alive, processes))


async def test_a_wrong_patch_its_reproducer_and_the_mended_patch(cart, tmp_path):
    # The server's own imports must not come from the project.
    cart.write({"coderefine.py": "raise SystemExit(9)\n"}).commit()
    async with connect(cart, "--wait=0.5") as client:
        (hot,) = (await ask(client, "profile", cart))["functions"]
        assert hot["target"] == "cart.py::dedupe" and hot["share"] and hot["findings"]
        assert (await ask(client, "verify", cart))["verdict"] is None

        cart.write({"cart.py": WRONG})
        refused = await ask(client, "verify", cart)
        assert (refused["verdict"], refused["kept"]) == ("differs", False)
        (tmp_path / "test_it.py").write_text(refused["reproducer"]["source"])
        for code, status in ((cart.SLOW, 0), (WRONG, 1)):
            (tmp_path / "cart.py").write_text(code)
            command = [sys.executable, "-B", "-m", "pytest", "test_it.py"]
            assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == status

        cart.write(
            {"cart.py": MENDED, "test_cart.py": cart.read("test_cart.py") + "    assert 1\n"}
        )
        kept = await ask(client, "verify", cart, allow=["messages"], tests=["test_cart.py"])
    assert (kept["verdict"], kept["kept"]) == ("faster", True)
    for words in ("99% interval", "messages", "selected: test_cart.py", "edits: test_cart.py"):
        assert words in kept["summary"]
    assert cart.git("status", "--porcelain").out == " M cart.py\n M test_cart.py\n"


async def test_neither_a_cancellation_nor_the_servers_end_leaves_a_process(cart):
    cart.write({"job.py": ENDLESS}).commit().write({"cart.py": MENDED})
    arguments = {"root": str(cart.root), "workload": "job.py"}
    steps = []

    async def note(done, total, message):
        steps.append(done)

    async def call():
        with suppress(Exception):  # the server is ended under the second
            await client.call_tool("verify", arguments, progress_callback=note)

    async with connect(cart) as client:
        server = server_of(cart)
        for cancel in (True, False):
            async with anyio.create_task_group() as calls:
                calls.start_soon(call)
                started = await guests_started(server, cart)
                calls.cancel_scope.cancel() if cancel else server.terminate()
            await until(lambda started=started: are_gone(started))
            assert list(cart.scratch.iterdir()) == []
        await until(lambda: are_gone([server]))
    assert steps


async def test_a_repeated_call_joins_its_job_and_an_edit_stops_it(cart):
    cart.write({"job.py": ENDLESS}).commit()
    arguments = {"root": str(cart.root), "workload": "job.py"}
    async with connect(cart, "--wait=0") as client:
        first, again = [await client.call_tool("profile", arguments) for _ in range(2)]
        job = first.structured_content["job"]
        assert again.structured_content["job"] == job
        started = await guests_started(server_of(cart), cart)
        cart.write({"cart.py": MENDED})
        assert (await client.call_tool("profile", arguments)).structured_content["job"] != job
        await until(lambda: are_gone(started))
        started = await guests_started(server_of(cart), cart)
        assert "files changed" in (await client.call_tool("wait", {"job": job})).content[0].text
    await until(lambda: are_gone(started))


async def test_mistakes_are_one_sentence_and_no_argument_is_a_flag(cart, tmp_path):
    (cart.commit().root / "docs").mkdir()
    cart.write({"cart.py": MENDED})
    async with connect(cart, "--within", str(cart.root)) as client:
        tools = (await client.list_tools()).tools
        assert all(tool.annotations.read_only_hint and tool.output_schema for tool in tools)
        names = {name for tool in tools for name in tool.input_schema["properties"]}
        assert not names & {"env", "sandbox", "readable", "service", "image"}
        for tool, arguments, words in [
            ("verify", {"root": "."}, "absolute path"),
            ("verify", {"root": str(tmp_path)}, "works only in"),
            ("profile", {"root": str(cart.root / "docs")}, "not a project's root"),
            ("verify", {"base": "--sandbox=none"}, "no commit `--sandbox=none`"),
            ("verify", {"tests": ["--env=HOME"]}, "There is no --env=HOME"),
            ("profile", {"workload": "a\0b"}, "could not be started"),
            ("wait", {"job": "job-99"}, "no job"),
        ]:
            result = await client.call_tool(tool, {"root": str(cart.root), **arguments})
            (line,) = result.content[0].text.splitlines()
            assert result.is_error and words in line


def finished(document, *flags):
    job = Job("job-1", None, ["verify", *flags], frozenset(), status=0)
    job.output = json.dumps(document).encode()
    job.ended.set()
    return job


async def test_a_verdict_on_files_that_have_changed_since_is_not_kept():
    job = finished({"patch": {"target": "", "verdict": "same", "kept": True, "reason": ""}})
    assert [answers.of(job, stale=stale).kept for stale in (False, True)] == [True, False]


async def test_an_edit_that_was_committed_counts_as_a_change(cart):
    job = Job("1", cart.commit().root, [], await children._uncommitted(cart.root))
    assert not await job.is_stale()
    cart.write({"cart.py": cart.FAST}).commit()
    assert await job.is_stale()


async def test_a_salvaged_part_comes_whole_and_does_not_make_the_patch_kept():
    patch = {"target": "", "verdict": "differs", "kept": False, "reason": ""}
    diff = "+x\n" * 1000
    found = answers.of(
        finished({"patch": patch, "salvaged": {"diff": diff}}, "--salvage"), stale=False
    )
    assert (found.kept, found.salvaged.diff) == (False, diff)
    assert "No part" in answers.of(finished({"patch": patch}, "--salvage"), stale=False).next
