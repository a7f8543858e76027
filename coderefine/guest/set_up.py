"""Tells whether a test's set-up stayed within its process, and so need never be torn down."""

from __future__ import annotations

import os
import shutil
import sys
import threading
from typing import Any

from . import steps
from .effects import effect, files

MAX_MEMORY = 180 << 20  # several such processes wait side by side


class SetUp:
    """Made just before the fixtures run."""

    def __init__(self) -> None:
        self._before, self._has_reached_out = _surroundings(), False
        effect.bystanders.append(self._hear)

    def _hear(self, event: str, args: Any) -> None:
        if not files.is_harmless(event, args) and not _is_making_tmp_path():
            self._has_reached_out = True

    def end(self) -> bool:
        """Returns whether its process may wait for further inputs, while other tests run."""
        effect.bystanders.remove(self._hear)
        is_contained = not self._has_reached_out and _surroundings() == self._before
        return is_contained and steps.peak_memory() < MAX_MEMORY


def renew(held: dict[str, Any]) -> None:
    """Another test's set-up may have removed this one's empty folder, or filled it."""
    if isinstance(folder := held.get("tmp_path"), os.PathLike):
        shutil.rmtree(folder, ignore_errors=True)
        os.makedirs(folder, 0o700, exist_ok=True)


def _surroundings() -> object:
    """The first free descriptor shows what a library has opened without telling Python."""
    os.close(free := os.open(os.devnull, os.O_RDONLY))
    return os.getcwd(), threading.active_count(), free


def _is_making_tmp_path() -> bool:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_name != "tmp_path":
        frame = frame.f_back
    return bool(frame) and frame.f_globals.get("__name__") == "_pytest.tmpdir"
