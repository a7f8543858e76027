"""The judge: one verdict on a patch, from two real trees."""

import ast
from collections.abc import Callable
from contextlib import suppress

from coderefine import disk
from coderefine.errors import CoderefineError
from coderefine.judge import gate
from coderefine.judge.coverage import assumptions_for
from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.explain.refutation import still_standing
from coderefine.judge.explain.verdicts import kept, refused
from coderefine.judge.scope import Scope
from coderefine.judge.session import Session
from coderefine.judge.stages import Stages
from coderefine.judge.trees import packages
from coderefine.judge.trees.guests import GuestLost
from coderefine.judge.verdict import Verdict
from coderefine.progress import Progress, silent
from coderefine.source.modules import Modules
from coderefine.source.patch import Patch

_UNSOUND = {
    each.text
    for each in (Code.ENDS_SANDBOX, Code.TEST_LEFT_OUT, Code.NOT_REPEATED, Code.ORIGINAL_VARIES)
}


class Judge:
    def __init__(
        self,
        session: Session,
        progress: Progress = silent,
        *,
        whole_suite: bool = True,
        whole_workload: bool = True,
    ) -> None:
        """Without `whole_workload`, a candidate is timed on the calls that the workload makes."""
        self._session, self._options, self._progress = session, session.options, progress
        self._whole_suite, self._whole_workload = whole_suite, whole_workload
        for assumption in self._options.assume:
            _check_expression(assumption)

    def is_needed(self, patch: Patch) -> bool:
        """Whether the patch changes anything that runs."""
        try:
            return self._session.scope(patch).changes_behaviour
        except CoderefineError:
            return True

    def judge(
        self, patch: Patch, *, final: bool = True, bar: float | None = None, again: bool = False
    ) -> Verdict:
        """A verdict that is not `final` is one round of a search; its winner is judged `again`.

        `bar` stands in for --min-speedup.
        """
        options = self._options
        must_win = not options.same and options.goal == "speed"

        def run(stages: Stages) -> None:
            stages.check_imports()
            # A round is spared the tests of a patch that only made-up inputs can refute.
            if final or not stages.repeats_recorded_calls():
                stages.test(whole=False)
            stages.compare(final=final)
            stages.test(whole=False)
            stages.weigh()
            if not options.same:
                stages.time(again=again, final=final)
            if final:
                stages.test(whole=self._whole_suite)

        return self._decided(
            patch, run, (bar or options.min_speedup) if must_win else None, final=final
        )

    def compare(self, patch: Patch) -> Verdict:
        """Behaviour alone, whatever the options ask for."""

        def run(stages: Stages) -> None:
            stages.check_imports()
            stages.test(whole=self._whole_suite)
            stages.compare(final=True)
            stages.weigh()

        return self._decided(patch, run, None, final=True)

    def refute(self, patch: Patch) -> Verdict | None:
        """One more round's search on a patch that was kept, with the scenarios that it now has."""

        def run(stages: Stages) -> None:
            stages.compare(final=False)
            stages.comparison.finish()

        verdict = self._decided(patch, run, None, final=False)
        return None if verdict.kept else verdict

    def rehearse(self, patch: Patch) -> Verdict | None:
        """The refusal, if the tests or the workload show a fault. None is no verdict to keep it."""

        def run(stages: Stages) -> None:
            stages.check_imports()
            stages.test(whole=False)
            stages.compare_workload()

        verdict = self._decided(patch, run, None, final=False)
        return None if verdict.kept else verdict

    def time_regardless(self, patch: Patch) -> Verdict:
        """A change that someone else made, timed whatever the verdict, so that `slower` can be
        trusted. The gate is for proposers, so it is left out."""

        def run(stages: Stages) -> None:
            try:
                stages.check_imports()
                stages.test(whole=False)
                stages.compare(final=False)
                stages.weigh()
            except Refusal as refusal:
                with suppress(Refusal):
                    stages.time_what_still_runs(refusal)
                raise
            try:
                stages.time(again=False, final=False)
            except Refusal as refusal:
                if (
                    refusal.code.verdict != "not-faster"
                    and refusal.code is not Code.NOTHING_TO_TIME
                ):
                    raise

        return self._decided(patch, run, None, final=False, is_gated=False)

    def _decided(
        self,
        patch: Patch,
        run: Callable[[Stages], None],
        bar: float | None,
        *,
        final: bool,
        is_gated: bool = True,
    ) -> Verdict:
        try:
            scope = self._scope(patch, is_gated=is_gated)
        except Refusal as refusal:
            return refused(refusal, patch)
        try:
            if final and not patch.target and (known := still_standing(self._session, scope)):
                return known
            with Stages(
                self._session,
                scope,
                self._progress,
                bar,
                whole_workload=self._whole_workload,
                final=final,
            ) as stages:
                try:
                    run(stages)
                    verdict = kept(stages, final=final)
                except Refusal as refusal:
                    verdict = refused(refusal, patch, stages)
        except GuestLost as error:
            self._session.forget()
            verdict = refused(Refusal(Code.ENDS_SANDBOX, text=str(error)), patch)
        disk.check_room()  # in the sandbox, a full disk shows only as odd failures
        if final or not is_gated:  # a search's rounds have the session itself
            self._session.settle(is_sound=verdict.reason_code not in _UNSOUND)
        return verdict

    def _scope(self, patch: Patch, *, is_gated: bool) -> Scope:
        session = self._session
        try:
            scope = session.scope(patch)
        except CoderefineError as error:
            raise Refusal(Code.BAD_CANDIDATE, text=str(error)) from None
        files = {**dict.fromkeys(session.modules.paths, b""), **scope.files}
        patched = Modules(
            [x for x, data in files.items() if data is not None],
            lambda x: scope.files.get(x, session.modules.read(x)),
        )
        if is_gated:
            gate.check(
                scope,
                patched,
                lambda name: packages.may_import(name, session.workspace, session.modules),
            )
        for text in self._options.assume if patch.target and is_gated else ():
            if not any(assumptions_for(x, [text]) for x in scope.subjects if x.id == patch.target):
                raise CoderefineError(
                    f"--assume {text!r} does not fit {patch.target}; it may use only the "
                    "function's parameters and its module's names."
                )
        return scope


def _check_expression(text: str) -> None:
    try:
        ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        raise CoderefineError(
            f"--assume {text!r} is not a Python expression; write one such as 'n >= 0'."
        ) from None
