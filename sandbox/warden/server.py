"""The warden's loop: carries bytes between the host and its jobs, and ends the jobs."""

from __future__ import annotations

import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import Any, NoReturn

from . import frames, kernel, referrals, watch
from .confine import Confinement, Unavailable

_TICK = 0.05  # seconds between looks at what the jobs use
_CHUNK = 1 << 18
_BACKLOG = 1 << 20  # with this much still to send to the host, jobs must wait


class _Job:
    def __init__(self, number: int, group: int, stdin: int, outputs: dict[int, int]) -> None:
        self.number = number
        self.group = group  # also its first process
        self.stdin: int | None = stdin
        self.outputs = outputs  # kind of frame, by descriptor
        self.listener: int | None = None
        self.input = bytearray()
        self.close_wanted = False
        self.drain_wanted = False
        self.status: int | None = None
        self.last_words = b""

    def kill(self) -> bool:
        """Whether anything was left to kill."""
        try:
            os.killpg(self.group, signal.SIGKILL)
        except OSError:
            return False
        return True


class _Warden:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._limits = settings["limits"]
        self._confinement = Confinement(settings)
        self._jobs: dict[int, _Job] = {}
        self._scratch = os.path.realpath(settings["scratch"])
        abilities = json.dumps({"loopback": self._confinement.loopback}).encode()
        self._outbox = bytearray(frames.pack(frames.READY, 0, abilities))
        self._disk: watch.Disk | None = None
        self._disk_overran = False
        self._serving = True

    def run(self) -> None:
        host = os.getppid()
        reader = frames.Reader()
        wakeups, waker = os.pipe()
        for descriptor in (1, waker):
            os.set_blocking(descriptor, False)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # The first process of a namespace ignores every signal that it has no handler for.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL if _is_first() else lambda *_: sys.exit())
        next_look = 0.0
        while self._serving and os.getppid() == host:
            ready = self._poll(wakeups)
            if wakeups in ready:
                os.read(wakeups, _CHUNK)
                self._reap()
            for job in list(self._jobs.values()):
                self._collect(job, ready)
            if 0 in ready:
                data = os.read(0, _CHUNK)
                self._serving = bool(data)
                for frame in reader.feed(data):
                    self._obey(*frame)
            for job in self._jobs.values():
                self._feed(job)
            if self._outbox:
                with suppress(BlockingIOError):
                    del self._outbox[: os.write(1, self._outbox)]
            if self._jobs and time.monotonic() >= next_look:
                self._look()
                next_look = time.monotonic() + _TICK

    def _poll(self, wakeups: int) -> dict[int, int]:
        poll = select.poll()
        poll.register(0, select.POLLIN)
        poll.register(wakeups, select.POLLIN)
        if self._outbox:
            poll.register(1, select.POLLOUT)
        for job in self._jobs.values():
            for descriptor in job.outputs if len(self._outbox) < _BACKLOG else ():
                poll.register(descriptor, select.POLLIN)
            if job.listener is not None and job.status is None:
                poll.register(job.listener, select.POLLIN)
            if job.input and job.stdin is not None:
                poll.register(job.stdin, select.POLLOUT)
        return dict(poll.poll(1000 * (_TICK if self._jobs else 1)))

    def _post(self, kind: int, number: int, payload: bytes = b"") -> None:
        self._outbox += frames.pack(kind, number, payload)

    def _obey(self, kind: int, number: int, payload: bytes) -> None:
        job = self._jobs.get(number)
        if kind == frames.QUIT:
            self._serving = False
        elif kind == frames.SPAWN:
            self._spawn(number, json.loads(payload))
        elif job is None:
            pass  # it ended while this was on its way
        elif kind == frames.STDIN:
            job.input += payload
        elif kind == frames.DRAIN:
            job.drain_wanted = True
        elif kind == frames.CLOSE:
            job.close_wanted = True
        elif kind == frames.KILL:
            job.kill()

    def _spawn(self, number: int, request: dict[str, Any]) -> None:
        if self._disk is None:
            self._disk = watch.Disk(self._settings["scratch"], self._limits["disk_bytes"])
        elif self._disk_overran:
            self._disk.settle()
            self._disk_overran = False
        (stdin, to_stdin), (from_stdout, stdout), (from_stderr, stderr) = (
            os.pipe() for _ in range(3)
        )
        ours, theirs = socket.socketpair()
        try:
            pid = os.fork()
        except OSError as error:  # other jobs have used up the processes, for now
            pipes = (stdin, to_stdin, from_stdout, stdout, from_stderr, stderr)
            for descriptor in (*pipes, ours.detach(), theirs.detach()):
                os.close(descriptor)
            self._post(frames.STDERR, number, f"sandbox: cannot start: {error}\n".encode())
            self._post(frames.EXIT, number, b"127")
            return
        if pid == 0:
            self._become(request, (stdin, stdout, stderr), theirs)
        for descriptor in (stdin, stdout, stderr, theirs.detach()):
            os.close(descriptor)
        for descriptor in (to_stdin, from_stdout, from_stderr):
            os.set_blocking(descriptor, False)
        outputs = {from_stdout: frames.STDOUT, from_stderr: frames.STDERR}
        job = self._jobs[number] = _Job(number, pid, to_stdin, outputs)
        with ours:  # closed by exec, so after this the process group exists
            listeners = socket.recv_fds(ours, 1, 1)[1]
        if listeners:
            job.listener = listeners[0]
            os.set_inheritable(job.listener, False)
        if not _is_first():  # else the number means nothing outside, and the job dies with us
            self._post(frames.STARTED, number, b"%d" % pid)

    def _become(
        self, request: dict[str, Any], streams: tuple[int, ...], warden: socket.socket
    ) -> NoReturn:
        argv = [*self._settings.get("wrapper", ()), *request["argv"]]
        try:
            for target, descriptor in enumerate(streams):
                os.dup2(descriptor, target)
            signal.set_wakeup_fd(-1)
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these; exec keeps that
                signal.signal(number, signal.SIG_DFL)
            listener = self._confinement.apply(service=request["service"])
            if listener is not None:
                socket.send_fds(warden, [b"."], [listener])
            os.chdir(request["cwd"])
            if self._settings["mode"] == "docker":
                argv[0] = _in_image(argv[0])
                if request["service"]:
                    request["env"].setdefault("PATH", os.pathsep.join(os.get_exec_path()))
            os.execvpe(argv[0], argv, request["env"])
        except BaseException as error:
            os.write(2, f"sandbox: cannot start {argv[0]!r}: {error}\n".encode(errors="replace"))
        finally:
            os._exit(127)

    def _feed(self, job: _Job) -> None:
        if job.input and job.stdin is not None:
            try:
                del job.input[: os.write(job.stdin, job.input)]
            except BlockingIOError:
                pass
            except BrokenPipeError:
                job.close_wanted = True
                job.input.clear()
        if job.stdin is None:
            job.input.clear()
        if job.input:
            return
        if job.drain_wanted:
            job.drain_wanted = False
            self._post(frames.DRAINED, job.number)
        if job.close_wanted and job.stdin is not None:
            os.close(job.stdin)
            job.stdin = None

    def _reap(self) -> None:
        """Orphans are handed to us too, so nothing lingers as a zombie."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                for job in self._jobs.values():
                    if job.group == ended[0]:
                        job.status = os.waitstatus_to_exitcode(ended[1])

    def _collect(self, job: _Job, ready: dict[int, int]) -> None:
        """Pass on a job's output. When its first process has ended, so must all the rest."""
        if job.listener is not None and ready.get(job.listener, 0) & select.POLLIN:
            referrals.answer(job.listener, job.group, self._scratch)
        over = job.status is not None and not job.kill()
        for descriptor, kind in list(job.outputs.items()):
            if descriptor not in ready and not over:
                continue
            data = None
            with suppress(BlockingIOError):
                data = os.read(descriptor, 1 << 20 if over else _CHUNK)  # a pipe's most
            if data:
                self._post(kind, job.number, data)
            if over or data == b"":
                os.close(descriptor)
                del job.outputs[descriptor]
        if over:
            for held in (job.stdin, job.listener):
                if held is not None:
                    os.close(held)
            del self._jobs[job.number]
            self._post(frames.STDERR, job.number, job.last_words)
            self._post(frames.EXIT, job.number, str(job.status).encode())

    def _look(self) -> None:
        members = watch.members([job.group for job in self._jobs.values()])
        everyone = [pid for pids in members.values() for pid in pids]
        disk_full = self._disk is not None and self._disk.overrun(everyone)
        self._disk_overran |= disk_full
        most = self._limits["processes"]
        for job in self._jobs.values():
            pids = members[job.group]
            if disk_full:
                job.last_words = b"\nsandbox: killed for filling the disk\n"
                job.kill()
            elif (
                len(pids) > most or sum(map(watch.threads, pids)) > most * watch.THREADS_PER_PROCESS
            ):
                job.last_words = b"\nsandbox: killed for starting too many processes\n"
                job.kill()
            elif hog := watch.memory_hog(pids, self._limits["memory_bytes"]):
                self._post(
                    frames.STDERR, job.number, b"\nsandbox: killed for using too much memory\n"
                )
                with suppress(OSError):
                    os.kill(hog, signal.SIGKILL)

    def end_all(self) -> None:
        """Without a filter a process can leave its group, but it still ends up as our child."""
        for job in self._jobs.values():
            job.kill()
        with suppress(ChildProcessError):
            while True:
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
                for pid in watch.processes():
                    if watch.field(pid, "status", b"PPid") == os.getpid():
                        with suppress(OSError):
                            os.kill(pid, signal.SIGKILL)
                time.sleep(0.001)


def _is_first() -> bool:
    return os.getpid() == 1


def _in_image(program: str) -> str:
    """Only the image's own PATH knows where it keeps its programs."""
    if os.sep in program:
        return program
    paths = (os.path.join(folder, program) for folder in os.get_exec_path())
    return next((path for path in paths if os.access(path, os.X_OK)), program)


def fork_for(links: list[list[int]]) -> None:
    """Returns once in a fork for each link, which holds no other's. The parent only waits."""
    own = next((each for each in links if os.fork() == 0), [])
    for target, descriptor in enumerate(own):
        os.dup2(descriptor, target)
    for descriptor in (x for each in links for x in each if x >= len(own)):
        os.close(descriptor)
    if not own:
        kernel.reap_all()
        os._exit(0)


def serve(settings: dict[str, Any]) -> None:
    try:
        warden = _Warden(settings)
    except Unavailable as error:
        os.write(1, frames.pack(frames.UNAVAILABLE, 0, str(error).encode()))
        return
    try:
        with suppress(BrokenPipeError):  # the host has gone
            warden.run()
    finally:
        warden.end_all()
