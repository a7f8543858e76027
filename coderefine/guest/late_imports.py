"""Imports ahead of a fork the libraries that earlier forks had to import as they ran.

Frameworks put off much until first use, which can cost each input more than its own steps.
"""

from __future__ import annotations

import contextlib
import importlib
import mmap
import sys

from . import project

_names = mmap.mmap(-1, 1 << 16)  # shared with every fork; a line each


def note(count: int) -> None:
    """Those after the first so many modules, unless the project's own are among them."""
    new = list(sys.modules)[count:] if len(sys.modules) > count else []
    if not any(project.is_project_module(sys.modules[name]) for name in new):
        for name in new:
            with contextlib.suppress(ValueError):  # it is full
                _names.seek(_names.find(b"\0", 0))
                _names.write(f"{name}\n".encode())


def preload() -> bool:
    """Returns whether there were any."""
    noted = _names[: _names.find(b"\0", 0)].decode().split()
    count = len(sys.modules)
    for name in (each for each in noted if each not in sys.modules):
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    return len(sys.modules) > count
