"""Looks at the stack on a timer. Unlike a tracer, this adds nothing to the cost of a call."""

from __future__ import annotations

import dis
import functools
import signal
import sys
import threading
from time import perf_counter
from types import CodeType, FrameType
from typing import Any

from .frames import library_name

_INTERVAL = 0.0005  # seconds of the wall clock, so that waiting for a database counts
_WAITING = ("threading", "selectors")
_ENTRY = 4  # bytes of code within which a frame has not begun its own work


@functools.cache
def _loop_head(code: CodeType, offset: int) -> int:
    """Where a loop ends in an `if`, the jump back has no line of its own."""
    jumps = (x for x in dis.get_instructions(code) if x.opcode in dis.hasjrel + dis.hasjabs)
    target = next((x.argval for x in jumps if x.offset == offset), offset)
    lines = [line for start, line in dis.findlinestarts(code) if line and start <= target]
    return lines[-1] if lines else code.co_firstlineno


class Sampler:
    def __init__(self, files: dict[str, str]) -> None:
        """`files` maps the project's files to their paths from its root."""
        self._files = files
        self._seconds: dict[tuple[Any, ...], float] = {}
        self._samples: dict[tuple[Any, ...], int] = {}
        self._places: dict[int, object] = {}  # of each other thread, at the last sample
        self._last = 0.0
        self._running = False

    def __enter__(self) -> None:
        signal.signal(signal.SIGALRM, self._sample)
        self._running = True
        self._arm()

    def __exit__(self, *_: object) -> None:
        self._running = False
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _arm(self) -> None:
        # One shot at a time: on a deep stack a repeating timer would interrupt its own handler.
        self._last = perf_counter()
        if self._running:
            signal.setitimer(signal.ITIMER_REAL, _INTERVAL)

    def _sample(self, _: int, frame: FrameType | None) -> None:
        # A long call into C delays the signal, so a sample weighs the time since the last.
        seconds = perf_counter() - self._last
        threads = sys._current_frames()
        del threads[threading.get_ident()]
        others = {key: stack for key, each in threads.items() if (stack := self._stack(each))}
        places, self._places = self._places, {x: (y.f_code, y.f_lasti) for x, y in threads.items()}
        stacks = [stack for key, stack in others.items() if self._places[key] != places.get(key)]
        # A thread that stands still is idle, unless this one is waiting for it.
        if others and frame and frame.f_globals.get("__name__") in _WAITING:
            stacks = stacks or list(others.values())
        else:
            stacks.append(self._stack(frame))
        for stack in filter(None, stacks):
            self._seconds[stack] = self._seconds.get(stack, 0.0) + seconds / len(stacks)
            self._samples[stack] = self._samples.get(stack, 0) + 1
        self._arm()

    def _stack(self, frame: FrameType | None) -> tuple[Any, ...]:
        """The project's frames, and each library function that one calls; the innermost first."""
        # Python handles signals as it enters a function, but the time was its caller's.
        if frame and frame.f_lasti <= _ENTRY and frame.f_lineno == frame.f_code.co_firstlineno:
            frame = frame.f_back
        stack: list[tuple[str | None, str, int, int]] = []
        library = None
        while frame:
            code = frame.f_code
            if path := self._files.get(code.co_filename):
                if library:
                    stack.append((None, library_name(library), 0, 0))
                    library = None
                line = frame.f_lineno or _loop_head(code, frame.f_lasti)
                stack.append((path, code.co_name, code.co_firstlineno, line))
            elif code.co_name == "source_to_code":
                return ()  # a fresh copy has no bytecode, which the user's tree has
            elif code.co_filename == __file__:
                library = None  # on a busy machine, the next signal can find the last one's handler
            else:
                library = frame
            frame = frame.f_back
        return tuple(stack)

    def report(self) -> dict[str, Any]:
        numbers: dict[Any, int] = {}
        stacks = [
            {
                "frames": [numbers.setdefault(frame, len(numbers)) for frame in reversed(stack)],
                "seconds": seconds,
                "samples": self._samples[stack],
            }
            for stack, seconds in self._seconds.items()
        ]
        fields = ("path", "name", "first", "line")
        return {"frames": [dict(zip(fields, frame)) for frame in numbers], "stacks": stacks}
