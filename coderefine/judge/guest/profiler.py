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
    seconds: dict[Any, float] = {}
    for entry in profile.getstats():  # type: ignore[attr-defined]
        if _is_ours(entry.code):
            # Library calls and comprehensions are the caller's cost; other functions are not.
            callees = [call for call in entry.calls or () if _is_ours(call.code) != "function"]
            seconds[entry.code] = entry.inlinetime + sum(call.totaltime for call in callees)
    copy = loader.setup["copy"]
    send(
        {
            "profile": [
                [os.path.relpath(code.co_filename, copy), code.co_firstlineno, spent]
                for code, spent in seconds.items()
                if _is_ours(code) == "function"
            ]
        }
    )


def _is_ours(code: Any) -> str:
    if isinstance(code, str) or not loader.in_project(code.co_filename):
        return ""
    return "inline" if code.co_name.startswith("<") else "function"
