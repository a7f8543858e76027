"""Takes timing samples of a version on a size class."""

import math
import os
import re
from dataclasses import dataclass
from typing import Any

from coderefine.judge import compare
from coderefine.judge.domain import Domain
from coderefine.judge.refusal import Refusal
from coderefine.judge.size_classes import SizeClass
from coderefine.judge.subject import Trial, Version
from coderefine.judge.verdict import HotLine
from coderefine.judge.worker import Reply, Worker

WORKERS = 4  # a hash seed alone can bias a timing by a seventh
_GROWTH = ((0.35, "constant"), (1.45, "linear"), (2.5, "quadratic"), (math.inf, "cubic or worse"))


@dataclass(frozen=True)
class Sample:
    seconds: float  # a call
    setup: float  # running the version's definitions, as an import would
    memory: int
    digest: str


class Stopwatch:
    def __init__(self, domain: Domain) -> None:
        self._domain, self._subject = domain, domain.subject
        threaded = re.search(r"\b(threading|concurrent)\b", domain.target.file.text)
        # By process id, so that two runs side by side tend to take different cores.
        self._core = None if threaded else os.getpid()
        self._stateless: set[SizeClass] = set()
        self._carries = False
        self._drifts = False

    def workers(self, size_class: SizeClass) -> list[Worker]:
        anywhere = all(self._subject.site_of(each.call) == 0 for each in size_class.trials)
        return self._subject.workers(WORKERS if anywhere else 1)

    def _groups(self, size_class: SizeClass) -> dict[int, list[Trial]]:
        groups: dict[int, list[Trial]] = {}
        for trial in size_class.trials:
            groups.setdefault(self._subject.site_of(trial.call), []).append(trial)
        return groups

    def _ask(
        self, op: str, version: Version, trials: list[Trial], worker: Worker | None, **more: Any
    ) -> Reply:
        seen = [self._domain.outcome(each) for each in trials]
        budget = 3 + 60 * sum(each.cost for each in seen)
        request = {
            "calls": [each.call for each in trials],
            "yields": max(each.yields for each in trials),
            "writes": any("files" in compare.fields(each.steps[0]) for each in seen),
            "once": any(each.notes.get("spoils") for each in seen) or more.pop("once", False),
            "core": self._core,
            "budget": budget,
        }
        site = self._subject.site_of(trials[0].call)
        return self._subject.ask(op, version, site, worker, patience=3 * budget, **more | request)

    def sample(
        self, version: Version, size_class: SizeClass, worker: Worker | None, *, once: bool = False
    ) -> Sample:
        """With `once`, only the first pass in a new process counts."""
        parts = []
        for trials in self._groups(size_class).values():
            how = {"once": once or self._carries, "stateless": size_class in self._stateless}
            how["drifts"] = self._drifts
            reply = self._ask("time", version, trials, worker, **how)
            part = [reply.first(*each) for each in _FIELDS]
            if reply.status != "done" or None in part or not 0 < part[0] < math.inf:
                raise self._failure(version, reply, size_class)
            parts.append(part)
        costs, setups, memories, digests = zip(*parts, strict=True)
        return Sample(
            sum(costs) / len(size_class.trials), setups[0], max(memories), "".join(digests)
        )

    def notice_drift(self, size_class: SizeClass, worker: Worker, original: Sample) -> bool:
        """Whether the original's own results change from pass to pass, as a library's counter
        makes them. From then on, the results of first passes are the ones checked."""
        if self._drifts:
            return False
        first = self.sample(self._domain.original, size_class, worker, once=True)
        self._drifts = first.digest != original.digest
        return self._drifts

    def _failure(self, version: Version, reply: Reply, size_class: SizeClass) -> Refusal:
        how = {"hung": "hangs", "died": "ends the interpreter"}.get(reply.status, "misreports")
        how = "fails" if reply.fault else how
        cause = f" ({reply.fault.strip().splitlines()[-1]})" if reply.fault.strip() else ""
        where = f"{how} while timed on {size_class.label}{cause}"
        if version is self._domain.original:
            return Refusal("unproven", f"The original {where}.")
        return Refusal("crashed", f"The candidate {where}.")

    def look_for_state(self, candidate: Version, size_class: SizeClass) -> None:
        """Decide how far passes may repeat: freely, after a reset, or not at all."""
        groups = list(self._groups(size_class).values())
        replies = [self._ask("carries", candidate, trials, None) for trials in groups]
        self._carries = self._carries or any(each.first("carries", bool) for each in replies)
        replies += [self._ask("carries", self._domain.original, each, None) for each in groups]
        if all(each.first("stateless", bool) for each in replies):
            self._stateless.add(size_class)

    def hot_lines(self, version: Version, size_class: SizeClass) -> tuple[HotLine, ...]:
        target = version.target
        trials = next(iter(self._groups(size_class).values()))
        span = [target.first_line, target.last_line]
        rows = self._ask("hot_lines", version, trials, None, lines=span).first("lines", list) or []
        rows = [row for row in rows if _is_row(row) and span[0] <= row[0] <= span[1]]
        total = sum(row[2] for row in rows) or 1.0
        lines = target.file.lines
        found = [HotLine(line, lines[line - 1].strip(), hits, s / total) for line, hits, s in rows]
        return tuple(sorted(found, key=lambda each: -each.share))


_FIELDS = (("cost", float), ("setup", float), ("memory", int), ("digest", str))


def _is_row(row: Any) -> bool:
    return isinstance(row, list) and [type(each) for each in row] == [int, int, float]


def growth(small: tuple[float, float], large: tuple[float, float]) -> str:
    """From (length, seconds) at two sizes."""
    power = math.log(large[1] / small[1]) / math.log(large[0] / small[0])
    return next(name for bound, name in _GROWTH if power < bound)
