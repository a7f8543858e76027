"""Finds what a test's helper was looking at when its assertion failed.

The host turns a test's own assertions into expressions, but not those of an inherited or imported
helper. Most variations fail these, and the helper then holds the only sight of the result.
"""

from __future__ import annotations

from types import FrameType
from typing import Any

from . import project
from .effects.effect import Change

_NOT_DATA = ("self", "cls")


def operands(error: BaseException | None) -> list[Change]:
    """Each with an expression for it, given the `error` that the step raised."""
    frames = _frames_of_step(error) if isinstance(error, AssertionError) else []
    for depth, frame in enumerate(frames):
        if depth and _is_asserting(frame, is_last=frame is frames[-1]):
            place = f"error.__traceback__{'.tb_next' * depth}.tb_frame.f_locals"
            return [Change(x, value, f"{place}[{x!r}]") for x, value in _data(frame).items()]
    return []


def _frames_of_step(error: BaseException) -> list[FrameType]:
    frames, trace = list[FrameType](), error.__traceback__
    while trace:
        if frames or trace.tb_frame.f_code.co_filename == project.STEP:
            frames.append(trace.tb_frame)
        trace = trace.tb_next
    return frames


def _is_asserting(frame: FrameType, *, is_last: bool) -> bool:
    file = frame.f_code.co_filename
    if project.in_project(file):
        return is_last and project.is_test_file(file)
    # A mock's assertion sees calls, which are an effect of their own.
    return frame.f_code.co_name.startswith("assert") and "mock" not in file


def _data(frame: FrameType) -> dict[str, Any]:
    """Of a library's function, only the two things that it compares."""
    code, held = frame.f_code, frame.f_locals
    names = [x for x in code.co_varnames if x in held and x.isidentifier() and x not in _NOT_DATA]
    wanted = names if project.in_project(code.co_filename) else names[:2]
    return {name: held[name] for name in wanted if not name.startswith("_")}
