"""Intervals, Markdown tables and bar charts for the benchmarks."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from statistics import fmean

from coderefine.report.markup import cell
from tasks.case import Row
from tasks.runner import Rows

Interval = tuple[float, float, float]  # the estimate, then the ends of its 95% interval


def share(hits: int, total: int) -> Interval:
    """Wilson's interval, which stays sound for few tasks and shares near 0 or 1."""
    z, p = 1.96, hits / total
    middle = (p + z * z / (2 * total)) / (1 + z * z / total)
    half = z * math.sqrt(p * (1 - p) / total + z * z / (4 * total**2)) / (1 + z * z / total)
    return p, max(0.0, middle - half), min(1.0, middle + half)


def mean(values: Sequence[float]) -> Interval:
    """By resampling the tasks."""
    rng = random.Random(0)
    means = sorted(fmean(rng.choices(values, k=len(values))) for _ in range(2000))
    return fmean(values), means[50], means[-51]


def geometric_mean(ratios: Sequence[float]) -> Interval:
    middle, low, high = mean([math.log(ratio) for ratio in ratios])
    return math.exp(middle), math.exp(low), math.exp(high)


def shown(interval: Interval, form: str, unit: str = "") -> str:
    middle, low, high = (format(value, form) for value in interval)
    return f"{middle}{unit} ({low} to {high})"


def gain(row: Row) -> float:
    """The speed-up that a user would get: none unless the candidate was kept."""
    return float(row["speedup"][0]) if row["verdict"] == "faster" else 1.0


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def verdicts(groups: dict[str, Rows]) -> str:
    """A line for each group, and a column for each verdict that occurs."""
    counts = {name: Counter(r["verdict"] for r in rows.values()) for name, rows in groups.items()}
    names = [name for name, _ in sum(counts.values(), Counter[str]()).most_common()]
    return table(
        ["", "all", *(f"`{name}`" for name in names)],
        ([label, c.total(), *(c[n] for n in names)] for label, c in counts.items() if c),
    )


def explained(title: str, rows: Rows) -> str:
    """A folded list of tasks, each with its counterexample or the judge's reason."""
    if not rows:
        return f"{title}: none."
    lines = (
        [task, f"`{row['verdict']}`", cell(_why(row))]
        for task, row in sorted(rows.items(), key=lambda item: (len(item[0]), item[0]))
    )
    body = table(["task", "verdict", "why"], lines)
    return f"<details><summary>{title}: {len(rows)}</summary>\n\n{body}\n\n</details>"


def _why(row: Row) -> str:
    if "call" in row:
        return f"{row['aspect']}, on {row['call']}"
    return str(row.get("reason", f"no difference on {row.get('inputs', 0):,} inputs"))


def replays(rows: Iterable[Row]) -> str:
    found = [row["replays"] for row in rows if "replays" in row]
    return f"Counterexamples that replay outside coderefine: {sum(found)} of {len(found)}."


def bars(title: str, values: dict[str, Interval], form: str) -> str:
    """An SVG bar chart with a whisker for each interval."""
    left, width, top = 230, 330, max([high for _, _, high in values.values()], default=0) or 1
    height = 44 + 26 * len(values)
    parts = [f'<text x="12" y="22" font-weight="bold">{escape(title)}</text>']
    for number, (label, interval) in enumerate(values.items()):
        y = 36 + 26 * number
        middle, low, high = (left + width * value / top for value in interval)
        parts += [
            f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{left}" y="{y}" width="{middle - left:.1f}" height="18" fill="#7aa7e0"/>',
            f'<path d="M{low:.1f} {y + 9}H{high:.1f}" stroke="#222"/>',
            f'<text x="{high + 6:.1f}" y="{y + 14}">{interval[0]:{form}}</text>',
        ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="620" height="{height}" role="img" '
        'font-family="sans-serif" font-size="13" fill="#222">\n'
        '<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
