"""A scratch copy of the project, with a sandbox around it."""

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from coderefine.errors import CoderefineError
from coderefine.judge.memory import Memory
from coderefine.judge.trees import access, guest_code
from coderefine.judge.trees.services import (
    Served,
    Services,
    Surroundings,
    require_private_network,
    variables_for,
)
from coderefine.options import Options
from coderefine.progress import Progress, silent
from coderefine.project import variables
from coderefine.project.copy import Copy
from coderefine.project.interpreter import find_interpreter
from coderefine.project.scratch import scratch_folder
from coderefine.project.snapshot import File, Link, Snapshot
from coderefine.sandbox import Completed, Policy, Process, SandboxError, choose, open_sandbox, run
from coderefine.source import files as source_files
from coderefine.source.files import SourceFile

# The number of the tests' hash seed. Calls begin with another, so that the tests' runner can go on
# to be the second process, which every difference and every timing needs.
RUNNER_SEED = 1


class Workspace:
    """For one thread at a time."""

    def __init__(
        self,
        root: Path,
        options: Options,
        *,
        files: Mapping[str, bytes | None] | None = None,
        snapshot: Snapshot | None = None,
        progress: Progress = silent,
    ) -> None:
        """Workspaces of one run share a `snapshot`; `files` replaces (None: removes) its files."""
        self.root, self.options = root.resolve(), options
        self.files = dict(files or {})
        self.memory = Memory()  # a twin's stays empty
        self._runner: Process | None = None
        with ExitStack() as stack:
            with sandbox_errors():
                self._open(stack, snapshot, files or {}, progress)
            self._stack = stack.pop_all()

    def _open(
        self,
        stack: ExitStack,
        snapshot: Snapshot | None,
        files: Mapping[str, bytes | None],
        progress: Progress,
    ) -> None:
        self.sandbox_name = choose(self.options.sandbox)
        self.snapshot = snapshot or Snapshot.of_project(self.root, self.options.readable)
        # One level down, so that the locked folder stays ours when the guest is given this one.
        self.scratch = stack.enter_context(scratch_folder()) / "box"
        folder = self.scratch / "project" / (self.root.name or "root")
        self.copy = Copy(self.snapshot, folder, files)
        for name in ("home", "tmp"):
            (self.scratch / name).mkdir()
        readable = list(self.copy.linked)
        self.python, self._guest, self._is_guest_linked = "python3", self.scratch / "guest", False
        if self.sandbox_name != "docker":
            python = find_interpreter(self.root, self.options.python)
            self.python = str(python)
            self._is_guest_linked = guest_code.may_link(python)
            readable += access.readable(python, self.root)
            readable += guest_code.FOLDERS * self._is_guest_linked
        guest_code.place(self._guest, is_linked=self._is_guest_linked)
        # The names of the user's variables that the guest does not get.
        self.withheld = frozenset(os.environ.keys() - self._environment(0).keys())

        @functools.cache
        def image() -> str:
            from coderefine.project.image import image_from

            return image_from(self.copy.pristine, self.options, progress)

        opener = functools.partial(open_sandbox, self.sandbox_name, image=image)
        policy = Policy(self.scratch, readable)
        self._sandbox = opener(policy)
        stack.callback(self._sandbox.close)
        self.loopback = self._sandbox.loopback  # whether tests can start and call their own servers
        self._services = None
        if self.options.service:
            require_private_network(self._sandbox)
            place = Surroundings(
                sandbox_name=self.sandbox_name,
                open_sandbox=opener,
                policy=policy,
                python=self.python,
                project=self.copy.folder,
                env=self._environment(0),
                env_option=self.options.env,
            )
            self._services = Services(self.options.service, place)

    def twin(self, files: Mapping[str, bytes | None] | None = None) -> "Workspace":
        """Another, that starts as this one did but for these files."""
        files = {**self.files, **(files or {})}
        return Workspace(self.root, self.options, files=files, snapshot=self.snapshot)

    @property
    def paths(self) -> list[str]:
        """Of the files that it started with."""
        entries = self.snapshot.entries.items()
        known = {path for path, entry in entries if isinstance(entry, File | Link)}
        return [x for x in sorted(known | self.files.keys()) if self.files.get(x, b"") is not None]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def read(self, path: str) -> SourceFile:
        return source_files.read(self.copy.folder, path)

    def conceal(self, text: str) -> str:
        """What the guest said, fit for a report: `$NAME` stands for each value of `--env`."""
        return variables.conceal(text, self.options.env)

    @contextmanager
    def changed(self, files: Mapping[str, bytes | None]) -> Iterator[None]:
        """Have these files in the copy for a while, then undo all that happened there."""
        try:
            with self.copy.changed(files):
                yield
        finally:
            guest_code.place(self._guest, is_linked=self._is_guest_linked)

    def hash_seed(self, number: int) -> int:
        return 1 + (self.options.seed * 101 + number) % 2**31

    def _environment(self, hash_seed: int) -> dict[str, str]:
        folders = ["/usr/local/bin", "/usr/bin", "/bin"]
        env = {
            "HOME": str(self.scratch / "home"),
            "TMPDIR": str(self.scratch / "tmp"),
            "LANG": "C.UTF-8",
            "PYTHONHASHSEED": str(hash_seed),
            "GIT_CONFIG_NOSYSTEM": "1",  # Git gives up if it sees that file and cannot read it
            # Threads do not survive a fork.
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "MKL_NUM_THREADS": "1",
        }
        if self.sandbox_name != "docker":
            env["PATH"] = os.pathsep.join([os.path.dirname(self.python), *folders])
            env["PYTHONUSERBASE"] = str(access.user_base())
        # Ours come last, so that no `--env DATABASE_URL` leads past the throw-away server.
        return env | variables.given(self.options.env) | variables_for(self.options.service)

    def run_python(
        self,
        args: Sequence[str],
        stdin: bytes = b"",
        timeout: float = 60,
        *,
        services: bool = False,
    ) -> Completed:
        """With `services`, it has its own set of those that the options name."""
        argv, env = [self.python, *args], self._environment(0)
        with sandbox_errors(), ExitStack() as stack:
            sandbox = self._services.start(stack) if services and self._services else self._sandbox
            return run(sandbox, argv, self.copy.folder, env, stdin=stdin, timeout=timeout)

    @functools.cached_property
    def may_have_tests(self) -> bool:
        """Spares a project with none the cost of starting pytest."""
        is_likely = any("test" in x or x.endswith((".toml", ".ini", ".cfg")) for x in self.paths)
        return is_likely or bool(self.options.tests)

    def start_runner(self) -> None:
        """The guest that will run the tests imports pytest, while the host is still busy."""
        if self.may_have_tests and not self._services:
            self._runner = self._spawn("main(for_tests=True)", RUNNER_SEED)

    def spawn_guest(self, seed: int, *, for_tests: bool = False) -> Process:
        """`seed` numbers its hash seed. It has its own set of services, until it is killed."""
        if for_tests and (runner := self._runner):
            self._runner = None
            return runner
        return self._spawn("main()", seed)

    def _spawn(self, call: str, seed: int) -> Process:
        start = f"import gc; gc.disable(); import {guest_code.PACKAGE}.guest.main as m; m.{call}"
        argv, env = [self.python, "-c", start], self._environment(self.hash_seed(seed))
        with sandbox_errors():
            if self._services is None:
                return self._sandbox.spawn(argv, self._guest, env)
            stack = self._stack.enter_context(ExitStack())
            sandbox = self._services.start(stack)
            return Served(sandbox.spawn(argv, self._guest, env), stack)


@contextmanager
def sandbox_errors() -> Iterator[None]:
    try:
        yield
    except SandboxError as error:
        raise CoderefineError(str(error)) from None
