"""Checks that the workload leaves the same output and files in both trees."""

from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.recording import check_workload, failure_in
from coderefine.judge.timing.stopwatch import Stopwatch, WorkloadWatch
from coderefine.judge.trees.tree import Tree
from coderefine.wire.messages import Sample, WorkloadEnded

_SEEDS = 3  # under which the original runs, to learn which of its lines change by themselves


class Workload:
    def __init__(self, original: Tree, patched: Tree, core: int | None) -> None:
        self._original, self._patched = original, patched
        self.watch = WorkloadWatch(original, core)
        self._varying: set[int] | None = None
        self.queries: tuple[int, int] | None = None

    def compare(self) -> None:
        """This also leaves each tree's bytecode ready, so that no sample pays for compiling."""
        pending = [
            self.watch.run(x, 0, counts_queries=True) for x in (self._original, self._patched)
        ]
        before, after = (each.result() for each in pending)
        old, new = check_workload(before), after.first(WorkloadEnded)
        if failure_in(after) or not new:
            raise Refusal(
                Code.WORKLOAD_DIFFERS, original="finishes", patched=f"fails: {failure_in(after)}"
            )
        self.queries = (old.queries, new.queries) if old.queries or new.queries else None
        self._check(old.output, new.output)
        self._check_stored(dict(old.stored), dict(new.stored))

    def _check_stored(self, old: dict[str, str], new: dict[str, str]) -> None:
        if old == new:
            return
        rerun = self.watch.run(self._original, 1, counts_queries=True).result()
        again = dict(check_workload(rerun).stored)
        for name in sorted(old.keys() | new.keys()):
            if again.get(name) == old.get(name) != new.get(name):
                raise Refusal(
                    Code.WORKLOAD_DIFFERS,
                    original=f"leaves {name} in the database one way",
                    patched="leaves it otherwise",
                )

    def on_mismatch(self, watch: Stopwatch, old: Sample, new: Sample) -> None:
        self._check(old.digest, new.digest)

    def _check(self, old: str, new: str) -> None:
        before, after = old.split("\n"), new.split("\n")
        differing = [
            at
            for at in range(max(len(before), len(after)))
            if before[at : at + 1] != after[at : at + 1]
        ]
        for at in (each for each in differing if each not in self._varying_lines(before)):
            original, patched = (_told(each, at) for each in (before, after))
            raise Refusal(Code.WORKLOAD_DIFFERS, original=original, patched=patched)

    def _varying_lines(self, first: list[str]) -> set[int]:
        """Such as a line that says how long it took. Rounded, that varies only with the clock."""
        if self._varying is None:
            runs = [
                self.watch.sample(self._original, turn).digest.split("\n") for turn in range(_SEEDS)
            ]
            hurried = self.watch.run(self._original, 0, is_hurried=True).result()
            lines = (x.output.split("\n") for x in hurried.all(WorkloadEnded))
            runs += [x for x in lines if len(x) == len(first) and not failure_in(hurried)]
            rows = enumerate(zip(first, *runs, strict=False))
            self._varying = {at for at, each in rows if len(set(each)) > 1}
        return self._varying


def _told(lines: list[str], at: int) -> str:
    if at >= len(lines):
        return "gives no more" if lines[-1:] == [""] else "ends without a line break"
    return "ends after a line break" if lines[at:] == [""] else f"gives {lines[at][:300]!r}"
