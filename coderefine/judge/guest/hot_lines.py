"""Measures how often each line of the target runs, and for how long."""

from __future__ import annotations

import sys
from typing import Any

from . import loader, pins, wire
from .timer import Passes

ENOUGH = 150_000  # events


def hot_lines(request: wire.Request, send: wire.Send) -> None:
    passes = Passes(request)
    filename = loader.in_copy(loader.setup["path"])
    first, last = request["lines"]
    hits: dict[int, int] = {}
    seconds: dict[int, float] = {}
    open_lines = [0]  # the current line of each frame, innermost last
    mark = [0.0, 0]

    def trace(frame: Any, event: str, arg: Any) -> Any:
        now = pins.cpu()
        code = frame.f_code
        if code.co_filename != filename or not first <= code.co_firstlineno <= last:
            return None
        seconds[open_lines[-1]] = seconds.get(open_lines[-1], 0.0) + now - mark[0]
        if event == "call":
            open_lines.append(frame.f_lineno if code.co_name.startswith("<") else 0)
        elif event == "return":
            open_lines.pop()
        elif event == "line":
            open_lines[-1] = frame.f_lineno
            hits[frame.f_lineno] = hits.get(frame.f_lineno, 0) + 1
        mark[1] += 1
        if mark[1] > ENOUGH:
            sys.settrace(None)
        mark[0] = pins.cpu()
        return trace

    passes.prepare()
    sys.settrace(trace)
    passes.run()
    sys.settrace(None)
    send({"lines": [[line, count, seconds.get(line, 0.0)] for line, count in hits.items()]})
