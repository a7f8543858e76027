"""Finds where a whole run spends its time, by function of the project."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from ..wire.messages import Spent
from . import forks, project


@contextlib.contextmanager
def profiling(send: forks.Send) -> Iterator[None]:
    import cProfile

    profile = cProfile.Profile(builtins=False)  # which then count as their caller's own time
    with profile:
        yield
    entries: list[Any] = profile.getstats()
    for entry in entries:
        if _is_function(entry.code):
            # Library calls and comprehensions are the caller's cost; other functions are not.
            callees = [call for call in entry.calls or () if not _is_function(call.code)]
            seconds = entry.inlinetime + sum(call.totaltime for call in callees)
            send(
                Spent(project.relative(entry.code.co_filename), entry.code.co_firstlineno, seconds)
            )


def _is_function(code: Any) -> bool:
    is_ours = not isinstance(code, str) and project.in_project(code.co_filename)
    return is_ours and not code.co_name.startswith("<")
