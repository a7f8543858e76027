"""Notes what changed code compares, so that the host can make the two sides meet."""

from __future__ import annotations

import math
from typing import Any

from ..wire.observation import Approach, Comparison
from . import project

_MAX_COMPARISONS = 12  # at one place, in a survey
_MAX_AIMED = 150  # comparisons of one input; after those, a loop runs at full speed
_MAX_WANTED, _MAX_TEXT, _MAX_MEMBERS = 24, 40, 200
_HUGE = math.ldexp(1, 200)
_CONTAINERS = (tuple, list, set, frozenset, dict)

# Each is true while it is not empty. Probed code asks them before it tells anything.
surveying: list[bool] = []
aiming: list[bool] = []
comparisons: dict[int, list[Comparison]] = {}
approaches: dict[int, Approach] = {}
_left: dict[int, Any] = {}


def start(*, survey: bool) -> None:
    surveying[:], aiming[:] = [True] * survey, [True] * _MAX_AIMED
    comparisons.clear()
    approaches.clear()


def note(number: int, is_left: bool, value: Any) -> Any:
    if is_left:
        _left[number] = value
        return value
    left = _left.pop(number, None)
    is_numeric = _is_number(left) and _is_number(value)
    if is_numeric and surveying:
        found, pair = comparisons.setdefault(number, []), Comparison(left, value)
        if len(found) < _MAX_COMPARISONS and pair not in found:
            found.append(pair)
    if project.setup.probes[number].is_aimed:
        del aiming[: not surveying]
        if number in approaches and not approaches[number].distance:
            return value
        if is_numeric:
            _keep_nearer(Approach(number, abs(left - value), Comparison(left, value)))
        elif type(left) is str and len(left) <= _MAX_TEXT and (wanted := _texts(value, left)):
            others = tuple(each for each in wanted if each != left)[:_MAX_WANTED]
            _keep_nearer(Approach(number, int(left not in wanted), None, left, others))
    return value


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and -_HUGE < value < _HUGE


def _keep_nearer(new: Approach) -> None:
    if new.distance < approaches.setdefault(new.probe, new).distance:
        approaches[new.probe] = new


def _texts(right: Any, left: str) -> list[str]:
    """Those that `left` may have been tested for."""
    if type(right) is str:
        return [right[:_MAX_TEXT], *(right[:_MAX_MEMBERS] if len(left) == 1 else ())]
    if type(right) in _CONTAINERS and len(right) <= _MAX_MEMBERS:
        return sorted(each for each in tuple(right) if type(each) is str and len(each) <= _MAX_TEXT)
    return []
