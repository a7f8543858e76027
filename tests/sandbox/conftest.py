import contextlib
import functools
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

from coderefine.sandbox import (
    Limits,
    Policy,
    SandboxError,
    connect_to_docker,
    native,
    open_sandbox,
    run,
)

NOBODY = 65534
SYSTEM_PYTHON = "/usr/bin/python3"


@pytest.fixture(scope="session")
def docker():
    try:
        client = connect_to_docker()
    except SandboxError as error:
        pytest.skip(str(error))
    yield client
    client.close()


@pytest.fixture(scope="session")
def base_image(docker):
    if not docker.images(name="coderefine-test-base"):
        pytest.skip("no image to run on; tests/sandbox/make-base-image.sh makes it")
    return "coderefine-test-base"


class Box:
    """A sandbox beside a project that it may read and a secret that it may not."""

    def __init__(self, folder):
        self.folder = folder
        self.scratch, self.project = folder / "scratch dir", folder / "project"
        self.scratch.mkdir()
        self.project.mkdir()
        self.source, self.secret = self.project / "cart.py", folder / "secret"
        self.source.write_text("original")
        self.secret.write_text("hunter2")
        self.python = sys.executable

    def spawn(self, code, *arguments):
        return self.sandbox.spawn(self._argv(code, arguments), self.scratch, {})

    def run(self, code, *arguments, env=None, stdin=b"", timeout=60):
        argv = self._argv(code, arguments)
        return run(self.sandbox, argv, self.scratch, env or {}, stdin=stdin, timeout=timeout)

    def prints(self, code, *arguments, **keywords):
        done = self.run(code, *arguments, **keywords)
        assert done.status == 0, done.stderr
        return done.stdout.decode().strip()

    def denies(self, statement, *arguments):
        code = f"try:\n    {statement}\nexcept OSError:\n    print('denied')"
        return self.prints(code, *arguments) == "denied"

    def _argv(self, code, arguments):
        code = "import os, signal, socket, sys, time\n" + textwrap.dedent(code)
        return [self.python, "-u", "-c", code, *map(str, arguments)]


@contextlib.contextmanager
def opened(kind, request):
    """`old-landlock` has the first ABI, and `old-kernel` no namespaces either."""
    image = request.getfixturevalue("base_image") if kind == "docker" else None
    if kind != "docker" and (sys.platform != "linux" or native.obstacle()):
        pytest.skip(f"no native Linux sandbox here: {native.obstacle()}")
    if kind == "unprivileged" and (os.geteuid() != 0 or not os.path.exists(SYSTEM_PYTHON)):
        pytest.skip("changing user takes root and a system Python")
    limits = Limits(
        memory_bytes=400 << 20,
        processes=20,
        file_bytes=8 << 20,
        disk_bytes=32 << 20,
        line_bytes=4 << 20,
    )
    box = Box(Path(tempfile.mkdtemp()).resolve())
    box.kind = kind
    prefixes = [] if image else [Path(sys.prefix), Path(sys.base_prefix)]
    policy = Policy(box.scratch, [box.project, *prefixes], limits)
    if kind == "docker":
        box.python = "python3"
        box.sandbox = open_sandbox("docker", policy, image=lambda: image)
    elif kind == "old-kernel":
        box.sandbox = native.open_native(policy, max_abi=1, namespaces=False)
    elif kind == "old-landlock":
        box.sandbox = native.open_native(policy, max_abi=1)
    elif kind == "unprivileged":
        box.python = SYSTEM_PYTHON
        for path in (box.folder, *box.folder.rglob("*")):
            os.chown(path, NOBODY, NOBODY)
        popen = functools.partial(subprocess.Popen, user=NOBODY, group=NOBODY, extra_groups=[])
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(subprocess, "Popen", popen)
            patch.setattr(sys, "executable", SYSTEM_PYTHON)
            box.sandbox = native.open_native(policy)
    else:
        box.sandbox = open_sandbox(kind, policy)
    try:
        yield box
    finally:
        box.sandbox.close()
        shutil.rmtree(box.folder)


@pytest.fixture(
    scope="module", params=["native", "old-landlock", "old-kernel", "unprivileged", "docker"]
)
def shared_box(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOST_SECRET", "hunter2")
        with opened(request.param, request) as box:
            patch.undo()
            yield box


@pytest.fixture
def box(shared_box):
    """Whatever a test's guest did, the next job must still run."""
    yield shared_box
    assert shared_box.prints("print('next')") == "next"


@pytest.fixture
def open_box(request):
    return lambda kind: opened(kind, request)


@pytest.fixture
def running():
    """The processes of this machine, containers included, whose command line holds a marker."""

    def find(marker):
        found = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if marker.encode() in path.read_bytes():
                    found.append(int(path.parent.name))
        return found

    return find
