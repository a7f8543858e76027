"""The modules that the guest has loaded for itself, and that a workload therefore gets for free."""

from __future__ import annotations

import builtins
import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

_OURS, _, _ = __name__.partition(".")
_TIMER = """\
import sys, time
started = time.thread_time()
for name in sys.argv[1:]:
    try:
        __import__(name)
    except ImportError:
        pass
print(time.thread_time() - started)
"""


@contextlib.contextmanager
def noting(asked: set[str]) -> Iterator[None]:
    """This puts a frame into every import, so such a run is neither timed nor compared."""
    free = {name for name in sys.modules if not name.startswith((_OURS, "__"))}
    plain = builtins.__import__

    def noted(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if not level and not str((globals or {}).get("__name__")).startswith(_OURS):
            asked.update(free & {name, *(f"{name}.{each}" for each in fromlist or ())})
        return plain(name, globals, locals, fromlist, level)

    builtins.__import__ = noted
    try:
        yield
    finally:
        builtins.__import__ = plain


def seconds_for(names: Sequence[str]) -> float:
    """What importing them takes an interpreter that has just started."""
    if not names:
        return 0.0
    import subprocess

    argv = [sys.executable, "-I", "-c", _TIMER, *names]
    return float(subprocess.run(argv, capture_output=True, check=True).stdout)
