"""Journals what a call does to files, so that it can be compared and then undone."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import sys
from typing import Any

from . import loader

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_PATH_EVENTS = {
    "os.remove": 1,
    "os.mkdir": 1,
    "os.rmdir": 1,
    "os.truncate": 1,
    "shutil.rmtree": 1,
    "os.rename": 2,
    "os.link": 2,
    "os.symlink": 2,
}
_FORBIDDEN = {
    "subprocess.Popen": "starts a subprocess",
    "os.system": "starts a subprocess",
    "os.exec": "starts a subprocess",
    "os.posix_spawn": "starts a subprocess",
    "os.fork": "starts a subprocess",
    "os.kill": "sends a signal",
    "os.killpg": "sends a signal",
    "socket.connect": "uses the network",
    "socket.bind": "uses the network",
    "socket.sendto": "uses the network",
    "socket.getaddrinfo": "uses the network",
    "socket.gethostbyname": "uses the network",
}
_UNCOMPARED = {"os.chmod": "changes a file's mode", "os.utime": "changes a file's times"}
_EVENTS = {"open", "sqlite3.connect", "socket.__new__", "os.listdir", "os.scandir"}
_EVENTS.update(_PATH_EVENTS, _FORBIDDEN, _UNCOMPARED)
_FOLDER = b"<folder>"


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except IsADirectoryError:
        return _FOLDER
    except (OSError, ValueError):
        return None


class Journal:
    def __init__(self, *, alone: bool = True) -> None:
        """Unless it is `alone` in the project, this process ends rather than touch a file."""
        self._alone = alone
        self.active = False
        self.denied: list[str] = []  # forbidden actions, in words
        self.uncompared: list[str] = []
        self._before: dict[str, bytes | None] = {}
        self._databases: set[str] = set()

        def hook(event: str, args: Any) -> None:
            if event in _EVENTS and self.active:
                self.active = False
                try:
                    self._notice(event, args)
                finally:
                    self.active = True

        sys.addaudithook(hook)

    def _deny(self, action: str) -> None:
        self.denied.append(action)
        raise PermissionError(f"not allowed while being judged: {action}")

    def _notice(self, event: str, args: Any) -> None:
        if not self._alone and not _is_importing():
            os._exit(0)
        if event in _FORBIDDEN:
            self._deny(_FORBIDDEN[event])
        elif event in _UNCOMPARED:
            self.uncompared.append(_UNCOMPARED[event])
        elif event == "socket.__new__":
            if args[1] in (2, 10):  # IPv4, IPv6
                self._deny("uses the network")
        elif event in _PATH_EVENTS:
            for path in args[: _PATH_EVENTS[event]]:
                self._will_change(path)
        elif event == "sqlite3.connect":
            if args[0] not in (":memory:", ""):
                self._databases.add(self._will_change(args[0]))
        elif event == "open" and args[2] & _WRITING:
            self._will_change(args[0])
        elif isinstance(args[0], (str, bytes, os.PathLike)) and not _is_importing():
            self._check_readable(args[0])

    def _check_readable(self, path: Any) -> None:
        try:
            os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
        except PermissionError:
            self.denied.append(f"reads {os.fsdecode(path)}, outside the project")
        except (OSError, ValueError):
            pass

    def _will_change(self, given: Any) -> str:
        if isinstance(given, int) or _is_importing():
            return ""
        path: str = os.path.realpath(os.fsdecode(given))
        if path == os.devnull:
            return ""
        if not path.startswith(loader.setup["scratch"] + os.sep):
            self._deny(f"writes {path}, outside the project")
        self._before.setdefault(path, _read(path))
        for folder, inner, names in os.walk(path):
            for name in (*inner, *names):
                self._before.setdefault(
                    os.path.join(folder, name), _read(os.path.join(folder, name))
                )
        return path

    def changes(self) -> list[Any]:
        found = []
        for path, before in sorted(self._before.items()):
            now = _read(path)
            if now == before:
                continue
            if path in self._databases:
                self.uncompared.append("writes to a database")
            text = None if now is None else now[:2000].decode("latin-1")
            digest = [hashlib.sha256(now).hexdigest()] if now and len(now) > 2000 else []
            found.append(["file", os.path.relpath(path, loader.setup["copy"]), [text, *digest]])
        return found

    def undo(self) -> None:
        for path, before in sorted(self._before.items()):
            with contextlib.suppress(OSError):
                now = _read(path)
                if now == before:
                    continue
                if now is not None:
                    (shutil.rmtree if now is _FOLDER else os.remove)(path)
                if before is _FOLDER:
                    os.mkdir(path)
                elif before is not None:
                    with open(path, "wb") as file:
                        file.write(before)
        self._before.clear()
        self.denied.clear()
        self.uncompared.clear()


def _is_importing() -> bool:
    """A lazy import searches folders and writes bytecode; neither is the target's doing."""
    frame: Any = sys._getframe(3)
    for _ in range(3):
        if frame is None:
            break
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False
