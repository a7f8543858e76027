"""One candidate's way through the judge: tests, then behaviour, then timing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from coderefine.judge import turns
from coderefine.judge.behaviour import Comparison
from coderefine.judge.domain import Domain
from coderefine.judge.exploration import Exploration
from coderefine.judge.refusal import Refusal
from coderefine.judge.size_classes import size_classes
from coderefine.judge.stability import Stability
from coderefine.judge.subject import Version
from coderefine.judge.suite import Checked, Suite
from coderefine.judge.timing import Race
from coderefine.judge.verdict import Evidence
from coderefine.progress import Event, Progress
from coderefine.source.files import SourceFile
from coderefine.source.target import Target

ROUND_INPUTS, CONFIRM_INPUTS, ALL_INPUTS = 350, 450, 1000
ROUND_DRAWS, CONFIRM_DRAWS = 30, 70
FEWEST_INPUTS = 3
_MORE_INPUTS = "add a test, type hints, --call or --workload"


def _branches(version: Version, reached: set[int]) -> tuple[int, int]:
    branches = {at for at, probe in enumerate(version.probes) if probe.kind != "line"}
    return len(branches & reached), len(branches)


class Hearing:
    """Each stage raises a Refusal, or adds to the evidence."""

    def __init__(
        self,
        domain: Domain,
        suite: Suite,
        stability: Stability,
        target: Target,
        files: Mapping[str, bytes | None],
        progress: Progress,
    ) -> None:
        """`target` is the new version, and `files` the content of every file that changes."""
        self._domain, self._suite, self._stability = domain, suite, stability
        self._subject, self._workspace = domain.subject, domain.subject.workspace
        self._options = self._workspace.options
        self.target, self.files, self._progress = target, files, progress
        self._checked: Checked | None = None
        self.comparison: Comparison | None = None
        self.race: Race | None = None

    def check_import(self) -> None:
        if not self._domain.imports_alone:
            return
        with turns.working(), self._workspace.changed(self.files):
            failure = self._subject.import_module(stay=False)
        if failure:
            verdict = "crashed" if failure.startswith("the import") else "invalid"
            raise Refusal(verdict, f"With the candidate, the module fails to import: {failure}.")

    def repeats_recorded_calls(self) -> bool:
        """If it does, the tests will all but surely pass."""
        with turns.working():
            return self._compared().agrees_on(self._domain.recorded)

    def test(self, *, whole: bool) -> None:
        if self._checked and (self._checked.whole or not whole):
            return
        self._progress(Event(step="running the whole suite" if whole else "running the tests"))
        with turns.working():
            self._checked = checked = self._suite.check(
                self.files, self.target.def_line, whole=whole
            )
        if checked.failed:
            first, more = checked.failed[0], len(checked.failed) - 1
            reason = f"{first.name} now fails{f', with {more} more' * bool(more)}"
            said = first.message.strip().partition("\n")[0]
            raise Refusal("tests-fail", f"{reason}: {said}", failed_tests=checked.failed[:20])
        if checked.stopped:
            where, how = checked.stopped
            what = "does not finish" if how == "hung" else "breaks the test run"
            raise Refusal("crashed", f"The candidate {what} in {where}.")

    def compare(self, *, all_new_code: bool, confirm: bool) -> None:
        """With `confirm`, this does the work of `compare_more` too, while large calls run."""
        self._progress(Event(step="comparing behaviour"))
        with self._exploring():
            changes = {path: (self._old(path), new) for path, new in self._sources().items()}
            self._exploration = Exploration(
                self._compared(), self._stability, changes, all_new_code=all_new_code
            )
            seed = self._options.seed
            self._exploration.known()
            self._exploration.ladder.foresee()
            fresh = max(150, ROUND_INPUTS - len(self._domain.pool))
            self._exploration.mutations(fresh, (seed, len(self._domain.pool)))
            drawing = self._exploration.start_draws(ROUND_DRAWS + confirm * CONFIRM_DRAWS, seed)
            if confirm:
                self._fresh_mutations()
            self._exploration.draws(drawing)
            self._exploration.sizes()

    @contextmanager
    def _exploring(self) -> Iterator[None]:
        with turns.working():
            try:
                yield
            finally:
                self._domain.scout.recall()

    def _sources(self) -> dict[str, SourceFile]:
        files = self.files.items()
        return {
            p: SourceFile(p, data) for p, data in files if data is not None and p.endswith(".py")
        }

    def _compared(self) -> Comparison:
        if not self.comparison:
            texts = {path: file.text for path, file in self._sources().items()}
            version = self._subject.version(self.target, texts)
            self.comparison = Comparison(self._domain, self._stability, version)
        return self.comparison

    def compare_more(self) -> None:
        self._progress(Event(step="comparing on fresh inputs"))
        with self._exploring():
            drawing = self._exploration.start_draws(CONFIRM_DRAWS, self._options.seed + 1)
            self._fresh_mutations()
            self._exploration.draws(drawing)

    def _fresh_mutations(self) -> None:
        count = max(CONFIRM_INPUTS, ALL_INPUTS - len(self._compared().compared))
        self._exploration.mutations(count, (self._options.seed, "confirm"))

    def _old(self, path: str) -> SourceFile | None:
        return (
            self._workspace.read(path) if (self._workspace.copy.folder / path).is_file() else None
        )

    def weigh(self) -> None:
        """No difference was found. Refuse if that says too little."""
        assert self.comparison and self._checked
        self.comparison.finish()
        if doubt := self._doubt(self.comparison, self._checked):
            raise Refusal("unproven", doubt)

    def _doubt(self, comparison: Comparison, checked: Checked) -> str | None:
        domain, first = self._domain, self._suite.first
        if domain.obstacle:
            return f"The original {domain.obstacle}, an effect that cannot be compared."
        if doubt := self._stability.doubt or comparison.doubt:
            return doubt
        if first.passed & first.reaching and not checked.reaching:
            return "The tests passed without running the candidate, so they show nothing."
        if domain.guessed:
            return f"Nothing says what this function is given; {_MORE_INPUTS}."
        if not any(domain.outcome(each).reached for each in (*domain.seeds, *domain.pool)):
            cause = f" ({domain.outside})" if domain.outside else ""
            fix = "loosen --assume" if self._options.assume else _MORE_INPUTS
            return f"No input could be run on the original{cause}; {fix}."
        if not domain.recorded and not any(
            domain.outcome(t).returned for t in (*domain.seeds, *domain.pool)
        ):
            return f"The original raised on every input; {_MORE_INPUTS}."
        if not comparison.reached:
            return "No input ran the candidate's own code, so nothing was compared."
        reached, branches = _branches(domain.original, domain.reached)
        if len(comparison.compared) < FEWEST_INPUTS and reached < branches and domain.parameters:
            return (
                "Its arguments could not be varied, and the recorded calls reach only "
                f"{reached} of its {branches} branches; add tests that reach the rest."
            )
        if unreached := self._exploration.unreached():
            probe = unreached[0]
            line = SourceFile(probe.path, self.files[probe.path] or b"").lines[probe.line - 1]
            return (
                f"No input reached the change at line {probe.line} (`{line.strip()}`); "
                "leave it out, or add a test that reaches it."
            )
        return None

    def time(self, *, must_win: bool) -> None:
        assert self.comparison
        self._progress(Event(step="timing"))
        with turns.working():
            classes = size_classes(self._domain)
            for each in classes:
                new = [t for t in each.trials if t.call_key not in self.comparison.compared]
                self.comparison.check(list({t.key: t for t in new}.values()), probed=False)
        self.comparison.finish()
        if not classes:
            if self._options.workload:
                raise Refusal("unproven", "The workload makes no call to it that could be timed.")
            raise Refusal("unproven", f"There is no call to time; {_MORE_INPUTS}.")
        self.race = Race(self.comparison, classes, must_win=must_win)
        with turns.timing():
            self.race.run()

    def time_regardless(self) -> dict[str, Any]:
        """The timing of a change that was refused anyway, on the calls that it still answers."""
        with turns.working():
            comparison = self._compared()
            comparison.inexact = True
            classes = [
                each
                for each in size_classes(self._domain)
                if all(seen.returned for seen in comparison.run(each.trials))
            ]
        if not classes:
            return {}
        race = Race(comparison, classes, must_win=False)
        with turns.timing():
            try:
                race.run()
            except Refusal as refusal:
                return refusal.details
        return race.details()

    def time_again(self) -> None:
        if self.race:
            self._progress(Event(step="timing again"))
            with turns.timing():
                self.race.run_again()

    def evidence(self) -> Evidence:
        checked, comparison = self._checked or Checked(), self.comparison
        known: dict[str, Any] = {}
        if comparison:
            known["inputs"] = len(comparison.compared)
            known["candidate_branches"] = _branches(comparison.version, comparison.reached)
        return Evidence(
            tests=checked.passed,
            tests_reaching=checked.reaching,
            whole_suite=checked.whole,
            recorded_calls=sum(each.origin == "recorded" for each in self._domain.recorded),
            original_branches=_branches(self._domain.original, self._domain.reached),
            assumed=self._options.assume,
            allowed=self._options.allow,
            seed=self._options.seed,
            sandbox=self._workspace.sandbox_name,
            **known,
        )
