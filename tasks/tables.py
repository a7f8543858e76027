"""Remakes the tables and charts of docs/benchmarks.md from the results: python -m tasks.tables

A benchmark's table goes between the lines `<!-- NAME -->` and `<!-- /NAME -->`.
"""

import argparse
import os
import re
from pathlib import Path

from tasks import runner
from tasks.bench import BENCHMARKS

_FOLDED = re.compile(r"<details><summary>(.*?)</summary>\n\n(.*?)\n\n</details>", re.DOTALL)


def _without_cases(text: str, page: Path, cases: Path) -> str:
    """Moves each folded list of cases to that file, and links to it."""
    if lists := [f"## {title}\n\n{body}\n" for title, body in _FOLDED.findall(text)]:
        back = f"[Benchmarks]({os.path.relpath(page, cases.parent)})"
        opening = f"{back} has the method, and says which judge was measured.\n"
        cases.write_text("\n".join([f"# Cases of `{cases.stem}`\n", opening, *lists]), "utf-8")
    return _FOLDED.sub(lambda x: f"[{x[1]}]({os.path.relpath(cases, page.parent)}).", text)


def remake(page: Path, results: Path) -> None:
    text = page.read_text("utf-8") if page.exists() else "# Benchmarks\n"
    for name, benchmark in BENCHMARKS.items():
        rows, machine = runner.load(results / f"{name}.json")
        if not rows:
            continue
        parts = [_without_cases(benchmark.table(rows), page, results / f"{name}.md")]
        if benchmark.chart:
            chart = results / f"{name}.svg"
            chart.write_text(benchmark.chart(rows), "utf-8")
            parts.append(f"![{benchmark.summary}]({os.path.relpath(chart, page.parent)})")
        parts.append(f"`python -m tasks.bench {name} DATA_FOLDER` on {machine}.")
        start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
        if start not in text or end not in text:
            text += f"\n## {benchmark.summary}\n\n{start}\n{end}\n"
        body = "\n\n".join(parts)
        text = f"{text.partition(start)[0]}{start}\n{body}\n{end}{text.partition(end)[2]}"
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tasks.tables", description=__doc__)
    parser.add_argument("--page", type=Path, default=runner.ROOT / "docs" / "benchmarks.md")
    parser.add_argument("--results", type=Path, default=runner.RESULTS)
    arguments = parser.parse_args()
    remake(arguments.page, arguments.results)
