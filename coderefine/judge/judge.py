"""The judge of one target: gives a verdict on each candidate."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Self

from coderefine.errors import CoderefineError, InvalidCandidate
from coderefine.judge import gate, turns
from coderefine.judge.domain import Domain
from coderefine.judge.exploration import load_hypothesis
from coderefine.judge.hearing import Hearing
from coderefine.judge.refusal import Refusal
from coderefine.judge.stability import Stability
from coderefine.judge.subject import Skipped, Subject
from coderefine.judge.suite import Suite
from coderefine.judge.survey import hot_lines, survey
from coderefine.judge.verdict import Baseline, Verdict
from coderefine.judge.worker import WorkerLost
from coderefine.judge.workspace import Workspace
from coderefine.progress import Event, Progress, silent
from coderefine.source.files import SourceFile
from coderefine.source.splice import splice
from coderefine.source.target import Target, find_target

Tidy = Callable[[SourceFile], SourceFile]


class Judge:
    def __init__(
        self,
        workspace: Workspace,
        target: Target,
        *,
        progress: Progress = silent,
        tidy: Tidy | None = None,
        whole_suite: bool = True,
    ) -> None:
        self.target = target
        self._workspace, self._options = workspace, workspace.options
        self._progress, self._tidy, self._whole_suite = progress, tidy, whole_suite
        self._subject: Subject | None = None
        self._prepared: tuple[Domain, Suite, Stability] | None = None
        self._baseline: Baseline | None = None
        self._kept: dict[str, Hearing] = {}  # by candidate, until confirmed
        for assumption in self._options.assume:
            _check_expression(assumption)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reset()

    def _reset(self) -> None:
        if self._subject:
            self._subject.close()
        self._subject, self._prepared, self._kept = None, None, {}

    def _prepare(self) -> tuple[Domain, Suite, Stability]:
        if not self._prepared:
            if _receives_values(self.target):
                raise Skipped("It is a generator that receives values through `send`.")
            self._reset()
            self._progress(Event(step="recording calls"))
            try:
                with turns.working():
                    load_hypothesis()
                    self._subject = Subject(self._workspace, self.target)
                    suite = Suite(self._workspace, self._subject.root, self.target)
                    domain = Domain(self._subject, suite)
            except WorkerLost as error:
                raise Skipped(f"The project's own code ended the sandbox ({error}).") from None
            if suite.trouble:
                note = f"The tests do not run in the sandbox ({suite.trouble}); judging without."
                self._progress(Event(note=note))
            self._prepared = domain, suite, Stability(domain)
        return self._prepared

    def baseline(self) -> Baseline:
        if not self._baseline:
            try:
                domain, _, stability = self._prepare()
                self._baseline = survey(domain, stability)
            except (Skipped, WorkerLost) as error:
                self._baseline = Baseline(skipped=str(error))
        return self._baseline

    def add_generator(self, code: str) -> int:
        """Record the calls that this script makes. Returns how many new branches they reach."""
        try:
            domain = self._prepare()[0]
            self._baseline = None
            with turns.working():
                return domain.add_generated(code)
        except (Skipped, WorkerLost):
            self._reset()
            return 0

    def judge(self, candidate: str) -> Verdict:
        """One round. A kept verdict still has to be confirmed."""
        return self._guarded(candidate, lambda: self._first(candidate, None, confirm=False))

    def verify(self, candidate: str) -> Verdict:
        return self._guarded(candidate, lambda: self._first(candidate, self._tidy, confirm=True))

    def confirm(self, verdict: Verdict) -> Verdict:
        """Fresh inputs, fresh timing and the whole suite, on the code as it will be written."""

        def confirmed() -> Verdict:
            hearing = self._kept.pop(verdict.candidate, None)
            if not hearing or self._spliced(verdict.candidate, self._tidy) != hearing.target.file:
                return self._first(verdict.candidate, self._tidy, confirm=True)
            return self._hear(hearing, lambda: self._confirm(hearing), confirmed=True)

        final = self._guarded(verdict.candidate, confirmed)
        return (
            replace(final, hot_lines=verdict.hot_lines) if final.files == verdict.files else final
        )

    def verify_change(
        self, files: Mapping[str, bytes | None], *, timed: bool | None = None
    ) -> Verdict:
        """Judge the target as it is in `files`, the new content of every changed file.

        With `timed`, it is timed whatever the verdict, so that `slower` can be trusted.
        """
        path = self.target.file.path
        new = find_target(
            SourceFile(path, files.get(path) or self.target.file.data), self.target.name
        )

        def verified() -> Verdict:
            hearing = Hearing(*self._prepare(), new, files, self._progress)
            timing = self._is_timed if timed is None else timed

            def stages() -> None:
                try:
                    gate.check_interface(self.target, new)
                except InvalidCandidate as error:
                    raise Refusal("invalid", str(error)) from None
                self._stages(hearing, all_new_code=False, timed=timing, confirm=True)

            verdict = self._hear(hearing, stages, confirmed=True)
            if timed and not hearing.race and verdict.name != "crashed":
                return replace(verdict, **hearing.time_regardless())
            return verdict

        return self._guarded(new.code, verified)

    def emit_tests(self) -> str:
        """A pytest file that pins what the original does."""
        from coderefine.judge.pinning import pinning_tests

        try:
            domain = self._prepare()[0]
            with turns.working():
                return pinning_tests(domain)
        except (Skipped, WorkerLost) as error:
            raise CoderefineError(
                f"No tests can be written for {self.target.id}: {error}"
            ) from None

    @property
    def _is_timed(self) -> bool:
        return not self._options.same

    @property
    def _must_win(self) -> bool:
        return not self._options.same and self._options.goal == "speed"

    def _spliced(self, candidate: str, tidy: Tidy | None) -> SourceFile:
        file = splice(self.target, candidate)
        return tidy(file) if tidy else file

    def _first(self, candidate: str, tidy: Tidy | None, *, confirm: bool) -> Verdict:
        file = self._spliced(candidate, tidy)
        gate.check(self.target.file, file, self._workspace.copy.folder)
        new = find_target(file, self.target.name)
        hearing = Hearing(*self._prepare(), new, {file.path: file.data}, self._progress)

        def stages() -> None:
            self._stages(hearing, all_new_code=True, timed=self._is_timed, confirm=confirm)

        verdict = self._hear(hearing, stages, confirmed=confirm)
        if not confirm and hearing.race and hearing.comparison:
            verdict = replace(
                verdict, hot_lines=hot_lines(self._prepare()[0], hearing.comparison.version)
            )
            if verdict.kept:
                self._kept[candidate] = hearing
        return verdict

    def _stages(self, hearing: Hearing, *, all_new_code: bool, timed: bool, confirm: bool) -> None:
        hearing.check_import()
        # A round is spared the tests of a candidate that only made-up inputs can refute.
        if confirm or not hearing.repeats_recorded_calls():
            hearing.test(whole=False)
        hearing.compare(all_new_code=all_new_code, confirm=confirm)
        hearing.test(whole=False)
        hearing.weigh()
        if timed:
            hearing.time(must_win=self._must_win)
        if confirm:
            if hearing.race and not hearing.race.is_beyond_doubt:
                hearing.time_again()
            hearing.test(whole=self._whole_suite)

    def _confirm(self, hearing: Hearing) -> None:
        """What `_stages` left out of a round. A search picks its luckiest, so it is timed again."""
        hearing.compare_more()
        hearing.weigh()
        hearing.time_again()
        hearing.test(whole=self._whole_suite)

    def _hear(self, hearing: Hearing, stages: Callable[[], None], *, confirmed: bool) -> Verdict:
        try:
            stages()
        except Refusal as refusal:
            verdict = Verdict(refusal.verdict, refusal.reason, **refusal.details)
            if self._options.same and refusal.verdict == "not-faster":
                verdict = replace(verdict, name="same")
        else:
            details = hearing.race.details() if hearing.race else {}
            if hearing.race and self._must_win:
                verdict = Verdict("faster", hearing.race.reason(), **details)
            else:
                verdict = Verdict("same", "No test fails and no difference was found.", **details)
        files = {path: data for path, data in hearing.files.items() if data is not None}
        return replace(
            verdict, files=files, evidence=hearing.evidence(), confirmed=confirmed and verdict.kept
        )

    def _guarded(self, candidate: str, decide: Callable[[], Verdict]) -> Verdict:
        try:
            verdict = decide()
        except InvalidCandidate as error:
            verdict = Verdict("invalid", str(error))
        except Skipped as error:
            verdict = Verdict("skipped", str(error))
        except WorkerLost as error:
            self._reset()
            verdict = Verdict("crashed", f"The candidate brought down the sandbox ({error}).")
        return replace(verdict, candidate=candidate)


def _check_expression(text: str) -> None:
    try:
        ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        raise CoderefineError(
            f"--assume {text!r} is not a Python expression; write one such as 'n >= 0'."
        ) from None


def _receives_values(target: Target) -> bool:
    nodes = list(ast.walk(target.node))
    statements = {id(each.value) for each in nodes if isinstance(each, ast.Expr)}
    return any(isinstance(each, ast.Yield) and id(each) not in statements for each in nodes)
