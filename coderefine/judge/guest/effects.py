"""Collects what a call prints, logs, warns and calls back, and what it does to the process."""

from __future__ import annotations

import gc
import io
import logging
import os
import sys
import threading
import warnings
from typing import Any

from . import loader, pins
from .encode import Encoder, without_addresses

MAX_EVENTS = 30_000
CHANNELS = ("callbacks", "stdout", "stderr", "logs", "warnings")


class _Sink(io.RawIOBase):
    def __init__(self, effects: Effects, channel: str, fd: int) -> None:
        self._effects, self._channel, self._fd = effects, channel, fd

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._fd

    def write(self, data: Any) -> int:
        self._effects.wrote(self._channel, bytes(data))
        return len(data)


class Effects:
    def __init__(self, known: dict[int, str]) -> None:
        self.known = known
        self.moment = 0  # 0 during the call, then the number of items asked of its result
        self._events: dict[str, list[Any]] = {channel: [] for channel in CHANNELS}
        self._streams = {}
        for fd, channel in ((1, "stdout"), (2, "stderr")):
            sink: Any = _Sink(self, channel, fd)
            setattr(sys, channel, io.TextIOWrapper(sink, "utf-8", "replace", write_through=True))
            self._streams[channel] = _redirect(fd)
        self._hear_logs()
        warnings.resetwarnings()
        warnings.simplefilter("always")
        warnings.showwarning = self._warned
        self._process = self._process_state()
        self._writes = self._database_writes()
        self._environment = dict(_raw_environment())

    def _hear_logs(self) -> None:
        def handle(logger: Any, record: logging.LogRecord) -> None:
            try:
                message = record.getMessage()
            except Exception:
                message = repr((record.msg, record.args))
            name = "__name__" if record.name == loader.module.__name__ else record.name
            self._add("logs", [name, record.levelname, without_addresses(message)])

        logger: Any = logging.Logger
        logger.handle = handle
        logger.isEnabledFor = lambda self, level: self.name != "asyncio"

    def _warned(self, message: Any, category: Any, *_: Any, **__: Any) -> None:
        if category is not ResourceWarning and "never awaited" not in str(message):
            self._add("warnings", [category.__name__, without_addresses(str(message))])

    def _add(self, channel: str, parts: list[Any]) -> None:
        if len(self._events[channel]) < MAX_EVENTS:
            self._events[channel].append(["event", self.moment, parts])

    def wrote(self, channel: str, data: bytes) -> None:
        events = self._events[channel]
        if not events or events[-1][1] != self.moment:
            self._add(channel, [bytearray()])
        if len(events[-1][2][0]) < 8 << 20:
            events[-1][2][0] += data

    def called(self, name: str, arguments: Any) -> None:
        if len(self._events["callbacks"]) < MAX_EVENTS:
            self._add("callbacks", [name, Encoder(self.known).encode(arguments)])

    def _process_state(self) -> dict[str, Any]:
        context = sys.modules["decimal"].getcontext() if "decimal" in sys.modules else None
        return {
            "the recursion limit": sys.getrecursionlimit(),
            "the garbage collector": gc.isenabled(),
            "the working directory": os.getcwd(),
            "running threads": threading.active_count(),
            "the decimal context": context and f"{context.prec} {context.rounding}",
        }

    def _database_writes(self) -> int:
        total = 0
        for connection in connections:
            try:
                total += connection.total_changes
            except Exception:
                continue
        return total

    def start(self) -> None:
        self.moment = 0
        for events in self._events.values():
            events.clear()
        self._random = pins.random_state()
        self._process = self._process_state()

    def wrote_to_database(self) -> bool:
        before, self._writes = self._writes, self._database_writes()
        return before != self._writes

    def collect(self) -> list[Any]:
        """One field for each kind of effect that happened."""
        for channel, fd in self._streams.items():
            if os.lseek(fd, 0, os.SEEK_CUR):
                self.wrote(channel, os.pread(fd, 1 << 20, 0))
                os.ftruncate(fd, 0)
                os.lseek(fd, 0, os.SEEK_SET)
            for event in self._events[channel]:
                event[2] = [without_addresses(event[2][0].decode("utf-8", "replace"))]
        fields = [["field", name, list(events)] for name, events in self._events.items() if events]
        state = pins.random_state()
        if state != self._random:
            fields.append(["field", "random", [state]])
        for name, value in self._process_state().items():
            if value != self._process[name] and self._process[name] is not None:
                fields.append(["field", f"process:{name}", [value]])
        if _raw_environment() != self._environment:
            changed = set(_raw_environment().items()) ^ set(self._environment.items())
            fields.append(["field", "process:the environment", sorted(map(repr, changed))])
            _raw_environment().clear()
            _raw_environment().update(self._environment)
        if any(field[1] == "process:the working directory" for field in fields):
            os.chdir(self._process["the working directory"])
        return fields


def _raw_environment() -> Any:
    """Undecoded, which is far quicker to compare."""
    return getattr(os.environ, "_data", os.environ)


def _redirect(fd: int) -> int:
    """Catch writes that bypass `sys.stdout`."""
    path = os.path.join(loader.setup["scratch"], f"output-{os.getpid()}")
    file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
    os.remove(path)
    os.dup2(file, fd)
    return file


connections: list[Any] = []


def find_connections() -> None:
    """Call once per site: it is too slow for every fork."""
    if "sqlite3" in sys.modules:
        cls = sys.modules["sqlite3"].Connection
        connections[:] = [each for each in gc.get_objects() if issubclass(type(each), cls)]
