"""Runs an input's statements."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import re
import resource
import sys
import types
from typing import Any, NamedTuple

from . import loop, project
from .effects.callbacks import noted
from .names import codes_in

STACK = 1000  # Python's default, counted from the step
HEAP = 1 << 30
_NEEDS_A_LOOP = re.compile(r"\w+ = asyncio\.(create_task|get_running_loop)\(")


class Step(NamedTuple):
    code: types.CodeType
    names: frozenset[str]
    needs_loop: bool

    def run(self, scope: dict[str, Any]) -> None:
        if self.code.co_flags & inspect.CO_COROUTINE:
            loop.run_in_this_task(eval(self.code, scope))
        elif not self.needs_loop:
            exec(self.code, scope)
        else:
            loop.run(self._in_a_loop(scope))

    async def _in_a_loop(self, scope: dict[str, Any]) -> None:
        exec(self.code, scope)


@functools.lru_cache(maxsize=5000)
def compiled(text: str) -> Step:
    code = compile(text, project.STEP, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    named = frozenset(name for each in codes_in(code) for name in each.co_names)
    return Step(code, named, bool(_NEEDS_A_LOOP.match(text)))


class Scope(NamedTuple):
    """What the steps find when they start."""

    names: dict[str, Any]  # a module's globals
    held: dict[str, Any]  # a test's arguments
    may_wait: bool = True  # for further requests; if not, there is something to tear down

    def fresh(self) -> dict[str, Any]:
        return {**self.names, **self.held, "noted": noted}


def peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def limit_resources() -> None:
    frame: Any = sys._getframe()
    depth = 0
    while frame:
        frame, depth = frame.f_back, depth + 1
    sys.setrecursionlimit(depth + STACK)
    with contextlib.suppress(OSError, ValueError):
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (2 * peak_memory() + HEAP, hard))
