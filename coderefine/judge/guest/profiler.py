"""Finds where a whole run spends its time, by function of the project."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from . import loader, wire


@contextlib.contextmanager
def profiling(send: wire.Send) -> Iterator[None]:
    import cProfile

    profile = cProfile.Profile()
    with profile:
        yield
    rows = []
    entries: list[Any] = profile.getstats()
    for entry in entries:
        if _is_ours(entry.code) == "function":
            # Library calls and comprehensions are the caller's cost; other functions are not.
            callees = [call for call in entry.calls or () if _is_ours(call.code) != "function"]
            path = os.path.relpath(entry.code.co_filename, loader.setup["copy"])
            spent = entry.inlinetime + sum(call.totaltime for call in callees)
            rows.append([path, entry.code.co_firstlineno, spent])
    send({"profile": rows})


def _is_ours(code: Any) -> str:
    if isinstance(code, str) or not loader.in_project(code.co_filename):
        return ""
    return "inline" if code.co_name.startswith("<") else "function"
