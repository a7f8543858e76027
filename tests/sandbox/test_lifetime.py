"""Choosing a back end, and what happens when the host, the warden or the daemon goes away."""

import contextlib
import os
import random
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid

import pytest
from coderefine.sandbox.warden import frames

from coderefine.sandbox import Policy, SandboxError, child, choose, container, native, open_sandbox

HOST = """
import pathlib, signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
from coderefine.sandbox import Policy, look_ahead, open_sandbox
kind, scratch, image, marker = sys.argv[1:]
if kind == "shared":
    look_ahead(2)
    kind = "native"
sandbox = open_sandbox(kind, Policy(pathlib.Path(scratch)), image=lambda: image)
script = "(sleep 300; :) & echo started; wait"
process = sandbox.spawn(["/bin/sh", "-c", script, marker[::-1]], scratch, {})
print(process.read_line(60).decode(), end="", flush=True)
time.sleep(300)
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def containers(docker, pid):
    return docker.containers(all=True, filters={"label": f"{container.LABEL}={pid}"})


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("kind", ["native", "shared", "none", "docker"])
def test_everything_dies_with_the_host(request, tmp_path, running, kind, ending):
    image = request.getfixturevalue("base_image") if kind == "docker" else ""
    marker = uuid.uuid4().hex
    argv = [sys.executable, "-c", HOST, kind, tmp_path, image, marker[::-1]]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, start_new_session=True) as host:
        assert host.stdout.readline() == b"started\n"
        eventually(lambda: len(running(marker)) == 2)  # a third has it until it becomes `sleep`
        if image:
            assert containers(request.getfixturevalue("docker"), host.pid)
        os.killpg(host.pid, ending)
    eventually(lambda: not running(marker))
    if image:
        eventually(lambda: not containers(request.getfixturevalue("docker"), host.pid))


LISTENING_HOST = """
import os, pathlib, struct, sys
from coderefine.sandbox import Policy, SandboxError, native, run
from coderefine.sandbox.warden import kernel, seccomp
kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
seccomp.install(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000), listen=True)  # allows everything
scratch = pathlib.Path(sys.argv[1])
for namespaces in (False, True):
    try:
        sandbox = native.open_native(Policy(scratch), max_abi=5, namespaces=namespaces)
    except SandboxError as error:
        print(error.obstacle)
    else:
        script = f"kill -0 {os.getpid()} || echo unreachable"
        print(run(sandbox, ["/bin/sh", "-c", script], scratch, {}, timeout=60).stdout.decode())
        sandbox.close()
"""


def test_signals_stay_in_when_something_else_holds_the_seccomp_listener(open_box, tmp_path):
    with open_box("native") as box:
        if box.prints("print(os.getppid())") != "1":
            pytest.skip("no process namespace here")
    said = subprocess.check_output([sys.executable, "-c", LISTENING_HOST, tmp_path], text=True)
    without, with_namespaces = said.strip().splitlines()
    assert "cannot keep signals in" in without
    assert with_namespaces == "unreachable"


@pytest.mark.parametrize("kind", ["native", "old-kernel"])
def test_a_killed_warden_is_reported_and_leaves_nothing(open_box, running, kind):
    marker = uuid.uuid4().hex
    with open_box(kind) as box:
        process = box.spawn("os.fork() and print('started'); time.sleep(300)", marker)
        process.read_line(60)
        box.sandbox._link._interpreter._process.kill()
        with pytest.raises(SandboxError, match="native sandbox stopped"):
            process.read_line(60)
        with pytest.raises(SandboxError):
            box.spawn("pass")
        eventually(lambda: not running(marker))


def test_wardens_from_one_interpreter_end_singly_and_keep_apart(open_box, running, monkeypatch):
    monkeypatch.setattr(child, "_spares", [])
    choose("native")
    child.start_spares(2)
    marker = uuid.uuid4().hex
    with open_box("native") as first:
        interpreter = first.sandbox._link._interpreter
        with open_box("native") as second:
            assert second.sandbox._link._interpreter is interpreter
            second.spawn("print('started'); time.sleep(300)", marker).read_line(60)
        assert running(marker) == []
        held = "print([x for x in range(3, 99) if os.path.exists(f'/proc/self/fd/{x}')])"
        assert first.prints(held) == "[]"
    assert interpreter._process.returncode == 0


def test_closing_ends_even_a_process_that_left_its_group(open_box, running):
    marker = uuid.uuid4().hex
    with open_box("none") as box:
        process = box.spawn("os.fork() or print(os.setsid()); time.sleep(300)", marker)
        process.read_line(60)
        process.kill()
        assert len(running(marker)) == 1
    assert running(marker) == []


def test_closing_unlocks_folders_so_that_they_can_be_deleted(open_box):
    with open_box("native") as box:
        box.prints("os.mkdir('locked', 0)")
        box.sandbox.close()
        assert (box.scratch / "locked").stat().st_mode & 0o700 == 0o700


def test_the_container_is_locked_down(open_box, docker):
    with open_box("docker") as box:
        (found,) = containers(docker, os.getpid())
        details = docker.inspect_container(found["Id"])
        assert box.prints("print(os.getuid())") != "0"
    host = details["HostConfig"]
    assert (host["NetworkMode"], host["ReadonlyRootfs"], host["CapDrop"]) == ("none", True, ["ALL"])
    assert host["Memory"] and host["PidsLimit"] and host["NanoCpus"]
    assert [mount["Source"] for mount in details["Mounts"] if mount["RW"]] == [str(box.scratch)]
    assert containers(docker, os.getpid()) == []


@contextlib.contextmanager
def relay(path, target):
    """A way to the daemon that can be cut. Leaving the block cuts it."""
    peers, stop = {}, threading.Event()

    def carry():
        while not stop.is_set():
            for ready in select.select([listener, *peers], [], [], 0.02)[0]:
                if ready is listener:
                    near, far = listener.accept()[0], socket.socket(socket.AF_UNIX)
                    far.connect(target)
                    peers.update({near: far, far: near})
                elif ready in peers and (data := ready.recv(1 << 16)):
                    peers[ready].sendall(data)
                elif ready in peers:
                    peers.pop(peers.pop(ready)).close()

    with socket.create_server(path, family=socket.AF_UNIX) as listener:
        thread = threading.Thread(target=carry)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            for peer in peers:
                peer.close()


def test_a_daemon_lost_in_the_middle_is_reported(tmp_path, docker, base_image, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/relay")
        with relay(f"{folder}/relay", docker._custom_adapter.socket_path):
            sandbox = open_sandbox("docker", Policy(tmp_path), image=lambda: base_image)
            process = sandbox.spawn(["sleep", "300"], tmp_path, {})
        with pytest.raises(SandboxError, match="daemon was lost"):
            process.read_line(60)
        sandbox.close()
    eventually(lambda: not containers(docker, os.getpid()))


def test_a_missing_image_is_not_pulled(tmp_path, docker):
    with pytest.raises(SandboxError, match="docker pull coderefine-absent"):
        open_sandbox("docker", Policy(tmp_path), image=lambda: "coderefine-absent")


def test_a_daemon_that_refuses_this_user_is_reported(tmp_path, monkeypatch):
    def refuse(self, address):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/socket")
    monkeypatch.setattr(socket.socket, "connect", refuse)
    with pytest.raises(SandboxError, match="`docker` group"):
        choose("docker")


def test_a_warden_that_dies_as_it_starts_is_one_obstacle(tmp_path, monkeypatch):
    monkeypatch.setattr(child, "_spares", [])
    monkeypatch.setattr(child, "WARDEN_ARGUMENTS", ("-c", "raise SystemExit('no ctypes')"))
    with pytest.raises(SandboxError, match="no ctypes") as caught:
        native.open_native(Policy(tmp_path))
    assert caught.value.obstacle == "its supervising process ended as it started"


def test_auto_never_means_none(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    monkeypatch.setattr(native, "obstacle", lambda: "no Landlock")
    with pytest.raises(SandboxError, match=r"no Landlock.*--sandbox none"):
        choose("auto")
    with pytest.raises(SandboxError, match="start Docker"):
        choose("docker")
    assert choose("none") == "none"


def test_auto_prefers_native_and_falls_back_on_docker(docker, monkeypatch):
    monkeypatch.setattr(native, "obstacle", lambda: None)
    assert choose("auto") == "native"
    monkeypatch.setattr(native, "obstacle", lambda: "no Landlock")
    assert choose("auto") == "docker"


def test_the_macos_self_check_tells_a_sandbox_from_none(open_box):
    from coderefine.sandbox.seatbelt import self_check

    with open_box("none") as box:
        assert "write and read and connection" in self_check(box.sandbox, box.scratch, box.folder)
    with open_box("native") as box:
        assert self_check(box.sandbox, box.scratch, box.folder) is None


def test_frames_survive_any_splitting():
    chance = random.Random(0)
    for _ in range(200):
        sent = [(chance.randrange(12), n, chance.randbytes(chance.randrange(40))) for n in range(5)]
        data = b"".join(frames.pack(*frame) for frame in sent)
        reader, step = frames.Reader(), chance.randrange(1, 30)
        pieces = [data[at : at + step] for at in range(0, len(data), step)]
        assert [frame for piece in pieces for frame in reader.feed(piece)] == sent
    with pytest.raises(ValueError, match="not a frame"):
        list(frames.Reader().feed(b"\x08\0\0\0\1\xff\xff\xff\xff"))
