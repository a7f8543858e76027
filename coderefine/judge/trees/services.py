"""The servers that `--service` asks for.

Each guest gets a fresh set, in a sandbox whose network holds only them and it. So guests share no
state and no port, and none can reach a server of the user's.
"""

import secrets
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.judge.trees import postgres
from coderefine.project.variables import conceal
from coderefine.sandbox import Policy, Process, Sandbox

POSTGRES = "postgres"
START_SECONDS = 60

_POLL_SECONDS = 0.02
_ANSWER_SECONDS = 60
# For each line of input, prints how many TCP ports are being listened on (state 0A).
_COUNT_PORTS = """
import os, sys
files = [name for name in ("/proc/self/net/tcp", "/proc/self/net/tcp6") if os.path.exists(name)]
for _ in sys.stdin:
    rows = [line.split() for name in files for line in open(name)]
    print(len({row[1].split(":")[1] for row in rows if row[3] == "0A"}), flush=True)
"""


@dataclass(frozen=True)
class Surroundings:
    """Where a workspace's services run."""

    sandbox_name: str
    open_sandbox: Callable[[Policy], Sandbox]
    policy: Policy
    python: str
    project: Path
    env: Mapping[str, str]
    env_option: Sequence[str]  # whose values no message may show


def variables_for(services: Sequence[str]) -> dict[str, str]:
    return postgres.VARIABLES if POSTGRES in services else {}


def postgres_port(services: Sequence[str]) -> int:
    return int(variables_for(services).get("PGPORT", 0))


def require_private_network(sandbox: Sandbox) -> None:
    if not sandbox.loopback or sandbox.name == "none":
        raise CoderefineError(
            f"--service needs a private network, which the sandbox `{sandbox.name}` cannot make "
            "here; use --sandbox docker."
        )


class Services:
    def __init__(self, wanted: Sequence[str], place: Surroundings) -> None:
        if not all(command.strip() for command in wanted):
            raise CoderefineError("--service is empty; give it `postgres` or a command.")
        self._place = place

        self._commands = [command for command in dict.fromkeys(wanted) if command != POSTGRES]
        self._has_postgres = POSTGRES in wanted
        self._template: Path | None = None
        self._programs = ""
        self._policy = replace(place.policy, services=True)
        if self._has_postgres and place.sandbox_name != "docker":
            programs = postgres.installed()
            self._programs = str(programs)
            readable = [*self._policy.readable, *postgres.readable(programs)]
            self._policy = replace(self._policy, readable=readable)

    def start(self, stack: ExitStack) -> Sandbox:
        """A sandbox in which all of them are ready. Closing `stack` ends them."""
        data = self._new_folder()
        stack.callback(shutil.rmtree, data, ignore_errors=True)
        sandbox = stack.enter_context(closing(self._place.open_sandbox(self._policy)))
        require_private_network(sandbox)
        if self._has_postgres:  # first, as a command may need it
            self._start_postgres(sandbox, data)
        if self._commands:
            self._start_commands(sandbox)
        return sandbox

    def _new_folder(self) -> Path:
        """Only a name: the sandbox makes and fills it, so no link planted there misleads us."""
        return self._policy.scratch / f"postgres-{secrets.token_hex(4)}"

    def _start_postgres(self, sandbox: Sandbox, data: Path) -> None:
        if self._template is None:  # copying one takes a tenth of the time of making one
            template = self._new_folder()
            maker = self._shell(sandbox, postgres.MAKE_TEMPLATE, self._programs, template)
            self._await(POSTGRES, maker, lambda: False)
            self._template = template
        server = self._shell(sandbox, postgres.START, self._programs, self._template, data)
        waiter = self._shell(sandbox, postgres.AWAIT, data)
        self._await(POSTGRES, server, lambda: _status(waiter, 0) == 0)

    def _start_commands(self, sandbox: Sandbox) -> None:
        argv = [self._place.python, "-I", "-S", "-c", _COUNT_PORTS]
        counter = sandbox.spawn(argv, self._policy.scratch, self._place.env)

        def ports() -> int:
            try:
                counter.send(b"\n", _ANSWER_SECONDS)
                return int(counter.read_line(_ANSWER_SECONDS))
            except (EOFError, TimeoutError, ValueError):
                raise CoderefineError(
                    f"{self._place.python} does not run in the sandbox; name another with --python."
                ) from None

        def start(command: str) -> None:
            before = ports()
            self._await(command, self._shell(sandbox, command), lambda: ports() > before)

        for command in self._commands:
            start(command)
        counter.kill()

    def _shell(self, sandbox: Sandbox, script: str, *arguments: str | Path) -> Process:
        # Nobody reads a server's output. Of stderr only the end is kept, so it cannot overflow.
        argv = ["/bin/sh", "-c", f"exec >&2\n{script}", "sh", *map(str, arguments)]
        return sandbox.spawn(argv, self._place.project, self._place.env, service=True)

    def _await(self, name: str, process: Process, is_ready: Callable[[], bool]) -> None:
        """Until it is ready, or has ended well, as a step such as a migration does."""
        deadline = time.monotonic() + START_SECONDS
        while (status := _status(process, _POLL_SECONDS)) is None:
            if is_ready():
                return
            if time.monotonic() > deadline:
                raise CoderefineError(
                    f"The service `{name}` listened on no TCP port within {START_SECONDS} seconds "
                    f"({self._last_words(process)}); give --service a server, or a step that ends."
                )
        if status:
            raise CoderefineError(
                f"The service `{name}` ended with status {status} ({self._last_words(process)}); "
                "make it run in the sandbox, or drop that --service."
            )

    def _last_words(self, process: Process) -> str:
        lines = conceal(process.stderr(), self._place.env_option).strip().splitlines()
        # PostgreSQL's programs follow the cause with hints and notes on cleaning up.
        causes = [line for line in lines if "FATAL:" in line or ": error:" in line]
        return (causes[:1] or lines[-1:] or ["it said nothing"])[0][:200]


def _status(process: Process, seconds: float) -> int | None:
    try:
        return process.wait(seconds)
    except TimeoutError:
        return None


class Served:
    """A `Process` whose services end when it is killed."""

    def __init__(self, process: Process, services: ExitStack) -> None:
        self._process, self._services = process, services
        self.send, self.read_line = process.send, process.read_line
        self.close_input, self.wait, self.stderr = process.close_input, process.wait, process.stderr

    def kill(self) -> None:
        self._process.kill()
        self._services.close()
