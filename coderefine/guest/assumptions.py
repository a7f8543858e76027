"""Checks `--assume` as a function of the surface is entered."""

from __future__ import annotations

import functools
import sys
import types
from typing import Any

from ..wire import observation
from . import probes, project
from .effects.effect import notes
from .values.iterators import Feed


class Broken(BaseException):
    """The input is outside the domain. No `except Exception` in the project can swallow this."""

    def __init__(self, why: str, detail: str = "") -> None:
        self.why, self.detail = why, detail


_broken: list[Broken] = []


def listen() -> None:
    _broken.clear()
    if _has_any():
        probes.listen(_entered)


@functools.cache
def _has_any() -> bool:
    return any(each.assumes for each in project.setup.probes)


def check() -> None:
    for broken in _broken:
        raise broken


@functools.cache
def _compiled(text: str) -> types.CodeType:
    code: types.CodeType = compile(text.strip(), "<assume>", "eval")
    return code


def _entered(number: int) -> None:
    texts = project.setup.probes[number].assumes
    if not texts or not notes.is_active:
        return
    frame = sys._getframe(2)
    if not probes.is_outermost(frame):
        return
    notes.is_active = False
    try:
        for text in texts:
            _require(text, frame)
    finally:
        notes.is_active = True
    check()


def _require(text: str, frame: types.FrameType) -> None:
    scope: dict[str, Any] = {**frame.f_globals, **frame.f_locals}
    scope.update({x: iter(y.items[y.taken :]) for x, y in scope.items() if type(y) is Feed})
    try:
        holds = bool(eval(_compiled(text), scope))
    except NameError as error:
        _broken.append(Broken(observation.BAD_ASSUMPTION, str(error)))
    except Exception:
        _broken.append(Broken(observation.ASSUMED_AWAY))
    else:
        _broken.extend([Broken(observation.ASSUMED_AWAY)] * (not holds))
