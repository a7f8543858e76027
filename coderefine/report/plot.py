"""Time against input size, on logarithmic axes, as inline SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from coderefine.judge.verdict import Speedup
from coderefine.report.elements import Html, tag
from coderefine.report.words import duration

_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 400, 28, 206
_MOST_TICKS = 6


@dataclass(frozen=True)
class _Axis:
    low: int  # powers of ten
    high: int
    start: int  # pixels
    end: int

    @classmethod
    def over(cls, values: Sequence[float], start: int, end: int) -> "_Axis":
        low, high = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))
        return cls(low, max(high, low + 1), start, end)

    def place(self, value: float) -> float:
        fraction = (math.log10(value) - self.low) / (self.high - self.low)
        return round(self.start + fraction * (self.end - self.start), 1)

    def ticks(self) -> list[float]:
        step = math.ceil((self.high - self.low) / _MOST_TICKS)
        return [10.0**power for power in range(self.low, self.high + 1, step)]


def plot(classes: Sequence[Speedup]) -> Html | None:
    """None unless two sizes were timed."""
    points = [
        x
        for x in sorted(classes, key=lambda x: x.size)
        if all(1e-12 < value < 1e100 for value in (x.size, x.original_seconds, x.candidate_seconds))
    ]
    if len({x.size for x in points}) < 2:
        return None
    series = {
        "original": [x.original_seconds for x in points],
        "candidate": [x.candidate_seconds for x in points],
    }
    across = _Axis.over([x.size for x in points], _LEFT, _RIGHT)
    up = _Axis.over([*series["original"], *series["candidate"]], _BOTTOM, _TOP)
    parts = [tag("text", "input size", x=(_LEFT + _RIGHT) // 2, y=_BOTTOM + 34, class_="middle")]
    for size in across.ticks():
        x = across.place(size)
        parts.append(tag("path", d=f"M{x} {_TOP}V{_BOTTOM}", class_="grid"))
        parts.append(tag("text", f"{size:,g}", x=x, y=_BOTTOM + 16, class_="middle"))
    for seconds in up.ticks():
        y = up.place(seconds)
        parts.append(tag("path", d=f"M{_LEFT} {y}H{_RIGHT}", class_="grid"))
        parts.append(tag("text", duration(seconds), x=_LEFT - 6, y=y + 4, class_="end"))
    for number, (name, times) in enumerate(series.items()):
        spots = [(across.place(x.size), up.place(t), t) for x, t in zip(points, times, strict=True)]
        key = _LEFT + 110 * number
        line = "M" + "L".join(f"{x} {y}" for x, y, _ in spots) + f"M{key} 11h22"
        dots = (tag("circle", tag("title", duration(t)), cx=x, cy=y, r=3.5) for x, y, t in spots)
        label = tag("text", name, x=key + 28, y=15)
        parts.append(tag("g", tag("path", d=line), *dots, label, class_=name))
    title = "Time for a call against input size, before and after"
    return tag("svg", *parts, viewBox="0 0 430 246", role="img", aria_label=title)
