"""What is printed, logged and warned."""

from __future__ import annotations

import io
import logging
import os
import sys
import warnings
from collections.abc import Iterable
from typing import Any

from ...wire.values import Value, dumps
from .. import project
from .callbacks import shown
from .effect import Change, Effect, Events, called_by_project, notes

QUIET = logging.WARNING + 5  # the root's level in an input that leaves the lower ones off
_MAX_BYTES = 8 << 20
# Turns every logger on, outside coderefine.
ALL_LEVELS = (
    "import logging; real_level = logging.root.level",
    f"logging.root.setLevel(real_level if real_level == {QUIET} else 1)",
)
_USUAL = set(vars(logging.makeLogRecord({})))


class _Sink(io.RawIOBase):
    def __init__(self, fd: int) -> None:
        self.data, self._fd = bytearray(), fd

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._fd

    def write(self, data: Any) -> int:
        if len(self.data) <= _MAX_BYTES:
            self.data += data
        return len(data)


class Stream(Effect):
    def __init__(self, name: str, fd: int, aspect: str, verb: str) -> None:
        self.kind, self._fd, self.aspect, self.verb = name, fd, aspect, verb
        self.watch = (
            f"import io, sys; real_{name} = sys.{name}",
            f"written = sys.{name} = io.StringIO()",
        )
        self.unwatch = f"sys.{name} = real_{name}"

    def open(self) -> None:
        self._sink: Any = _Sink(self._fd)
        self._stream = io.TextIOWrapper(self._sink, "utf-8", "replace", write_through=True)  # type: ignore[type-var]
        self._bound = getattr(sys, f"__{self.kind}__")  # as `def report(out=sys.stdout)` has it
        setattr(sys, self.kind, self._stream)
        # For writes that bypass Python's stream.
        path = os.path.join(project.setup.scratch, f"output-{os.getpid()}")
        self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
        os.remove(path)
        os.dup2(self._file, self._fd)

    def start(self, *, thorough: bool) -> None:
        setattr(sys, self.kind, self._stream)
        self._take()

    def _take(self) -> tuple[bytes, bytes]:
        """What went through the stream in `sys`, and what went past it."""
        through, past = bytes(self._sink.data), b""
        self._sink.data.clear()
        try:  # noqa: SIM105 - this runs four times for each step
            self._bound.flush()
        except (OSError, ValueError):
            pass
        if os.lseek(self._file, 0, os.SEEK_END):
            past = os.pread(self._file, _MAX_BYTES + 1, 0)
            os.ftruncate(self._file, 0)
        return through, past

    def changes(self) -> Iterable[Change]:
        # Apart, since a caller who redirects the stream gets only the first.
        for name, data in zip(("", "past the stream"), self._take()):
            if len(data) > _MAX_BYTES:
                notes.unwatched(f"{self.aspect} after {_MAX_BYTES >> 20} MB")
            if data:
                yield Change(name, data.decode("utf-8", "replace"), "written.getvalue()")


class _Worded(Events):
    """Each event ends in a message."""

    def excuse(self, old: Value, new: Value, *, raised: bool) -> str | None:
        def unworded(events: Value) -> str:
            return dumps([each.children[:-1] for each in events.children] if events else [])

        return "messages" if unworded(old) == unworded(new) else None


class Logs(_Worded):
    kind, aspect, verb = "logs", "what it logs", "logs"
    watch = (
        *ALL_LEVELS,
        "import logging.handlers; log = logging.handlers.BufferingHandler(10**6)",
        "logging.root.addHandler(log)",
    )
    unwatch = "logging.root.removeHandler(log); logging.root.setLevel(real_level)"
    place = (
        "usual = {*vars(logging.makeLogRecord({})), 'message', 'asctime'}; "
        "logged = [(each.name, each.levelname, each.getMessage(), bool(each.exc_info), "
        "{k: v for k, v in vars(each).items() if k not in usual}) for each in log.buffer]; logged"
    )

    def open(self) -> None:
        logger: Any = logging.Logger
        handle, is_enabled, level_of = logger.handle, logger.isEnabledFor, logger.getEffectiveLevel

        def handled(source: Any, record: logging.LogRecord) -> None:
            is_heard = any(type(x).__name__ == "BufferingHandler" for x in logging.root.handlers)
            if not (project.in_project(record.pathname) or is_logged_by_project()):
                if is_heard:
                    handle(source, record)
            elif source.filter(record):  # which may also edit it
                is_muted = source.disabled or record.levelno < source.level
                level = record.levelname + ", muted" * is_muted
                self.add((record.name, level, *_attached(record), _message(record)))
                if is_heard:
                    source.callHandlers(record)

        # A user may turn on any level. What libraries log of their own work is not behaviour.
        logger.handle = handled
        logger.isEnabledFor = lambda source, level: (
            (logging.root.level != QUIET and is_logged_by_project()) or is_enabled(source, level)
        )
        logger.getEffectiveLevel = lambda source: (
            1 if logging.root.level != QUIET and called_by_project(1) else level_of(source)
        )


def is_logged_by_project() -> bool:
    """By the stack, since `stacklevel` puts another file in the record."""
    frame: Any = sys._getframe(2)
    while frame.f_back and frame.f_globals is vars(logging):
        frame = frame.f_back
    return project.in_project(frame.f_code.co_filename)


def _attached(record: logging.LogRecord) -> list[Any]:
    """Its exception's class, and what `extra` gave."""
    error, *_ = record.exc_info or [None]
    extra = {name: shown((x,)) for name, x in sorted(vars(record).items()) if name not in _USUAL}
    return list(filter(None, [error and error.__name__, extra]))


def _message(record: logging.LogRecord) -> str:
    try:
        return record.getMessage()
    except Exception:
        return repr((record.msg, record.args))


class Warnings(_Worded):
    kind, aspect, verb = "warnings", "its warnings", "warns"
    watch = (
        "import warnings; catcher = warnings.catch_warnings(record=True)",
        "warned = catcher.__enter__(); warnings.simplefilter('always')",
    )
    unwatch = "catcher.__exit__(None, None, None)"
    place = "[(each.category.__name__, str(each.message)) for each in warned]"

    def start(self, *, thorough: bool) -> None:
        super().start(thorough=thorough)
        if warnings.showwarning != self._warned:
            warnings.resetwarnings()
            warnings.simplefilter("always")
            warnings.showwarning = self._warned

    def _warned(self, message: Any, category: Any, *_: Any, **__: Any) -> None:
        if category is not ResourceWarning and "never awaited" not in str(message):
            self.add((category.__name__, str(message)))
