"""Judges candidates for one target, by splicing each into a patch."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from coderefine.errors import CoderefineError, InvalidCandidate
from coderefine.judge import cores
from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.explain.verdicts import refused
from coderefine.judge.inputs.calls import Caller
from coderefine.judge.judge import Judge
from coderefine.judge.original import Original
from coderefine.judge.session import Session
from coderefine.judge.survey import survey, warm_up
from coderefine.judge.trees.guests import GuestLost
from coderefine.judge.verdict import Baseline, Verdict
from coderefine.progress import Event, Progress, silent
from coderefine.source.files import SourceFile
from coderefine.source.patch import Patch
from coderefine.source.splice import splice
from coderefine.source.target import Target

Tidy = Callable[[SourceFile], SourceFile]


class TargetJudge:
    def __init__(
        self,
        session: Session,
        target: Target,
        *,
        progress: Progress = silent,
        tidy: Tidy | None = None,
        whole_suite: bool = True,
        whole_workload: bool = False,
    ) -> None:
        self.target, self._session, self._progress, self._tidy = target, session, progress, tidy
        self._judge = Judge(
            session, progress, whole_suite=whole_suite, whole_workload=whole_workload
        )
        self._baseline: Baseline | None = None

    def _original(self) -> tuple[Original, Caller | None]:
        self._progress(Event(step="recording calls"))
        with cores.working():
            file = self.target.file
            original = self._session.original(
                self._session.scope(Patch({file.path: file.data}, self.target.judged.id))
            )
            # A setter has its property's id, and is told from the getter by its place.
            line, wanted = self.target.def_line, self.target.judged.id
            callers = (x for x in original.callers if x.id == wanted)
            own = (x for x in callers if x.target.first_line <= line <= x.target.last_line)
            return original, next(own, None)

    def baseline(self) -> Baseline:
        try:
            self._baseline = self._baseline or survey(*self._original())
        except GuestLost as error:
            self._session.forget()
            self._baseline = Baseline(
                skipped=f"The project's own code ended the sandbox ({error})."
            )
        return self._baseline

    def add_generator(self, code: str) -> int:
        """Record the calls that this script makes. Returns how many new branches they reach."""
        self._baseline = None
        try:
            original, caller = self._original()
            with cores.working():
                return original.add_generated(caller, code) if caller else 0
        except GuestLost:
            self._session.forget()
            return 0

    def judge(self, candidate: str) -> Verdict:
        """One round. A kept verdict still has to be confirmed."""
        return self._judged(candidate, None, final=False)

    def verify(self, candidate: str) -> Verdict:
        return self._judged(candidate, self._tidy, final=True)

    def confirm(self, verdict: Verdict) -> Verdict:
        """Fresh inputs, fresh timing and the whole suite, on the code as it will be written."""
        final = self._judged(verdict.candidate, self._tidy, final=True, again=True)
        return (
            replace(final, hot_lines=verdict.hot_lines) if final.files == verdict.files else final
        )

    def _judged(
        self, candidate: str, tidy: Tidy | None, *, final: bool, again: bool = False
    ) -> Verdict:
        try:
            file = splice(self.target, candidate)
        except InvalidCandidate as error:
            verdict = refused(
                Refusal(Code.BAD_CANDIDATE, text=str(error)), Patch({}, self.target.judged.id)
            )
        else:
            file = tidy(file) if tidy else file
            verdict = self._judge.judge(
                Patch({file.path: file.data}, self.target.judged.id), final=final, again=again
            )
        return replace(verdict, candidate=candidate)

    def time_change(self, files: Mapping[str, bytes | None]) -> Verdict:
        """The target as it is in `files`, the new content of every changed file."""
        own = {self.target.file.path: self.target.file.data}
        return self._judge.time_regardless(Patch({**own, **files}, self.target.judged.id))

    def emit_tests(self) -> str:
        """A pytest file that pins what the original does."""
        from coderefine.judge.explain.pinning import pinning_tests

        why = "nothing says what it is given; add type hints, --call or --workload."
        with suppress(GuestLost):
            original, caller = self._original()
            if caller and not caller.is_guessed:
                why = "no call of it can be written as plain code."
                with cores.working():
                    warm_up(original, caller)
                    if text := pinning_tests(caller, original.oracle, original.homes[caller.home]):
                        return text
        raise CoderefineError(f"No tests can be written for {self.target.id}: {why}")
