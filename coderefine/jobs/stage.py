"""The project with the steps kept so far: its profile, and the judge of the next step."""

from dataclasses import replace
from functools import cached_property

from coderefine.errors import CoderefineError
from coderefine.judge.judge import Judge
from coderefine.judge.session import Session
from coderefine.judge.verdict import Verdict
from coderefine.profiling.part import gain_of
from coderefine.profiling.profile import Profile
from coderefine.profiling.profiler import Profiler
from coderefine.progress import Event, Progress
from coderefine.project.formatter import find_formatter
from coderefine.refine.tree import Tree
from coderefine.source.files import SourceFile
from coderefine.source.parts import Files, Parts
from coderefine.source.patch import Patch
from coderefine.source.target import Target

_ANY_GAIN = 1.0


class Stage:
    def __init__(self, session: Session, tree: Tree, progress: Progress) -> None:
        self._session, self._tree, self._progress = session, tree, progress
        self._workspace, self._options = session.workspace, session.workspace.options

    @cached_property
    def _profiler(self) -> Profiler:
        paths = self._tree.paths
        return Profiler(self._workspace, [x for x in paths if self._tree.in_reach(x)])

    @cached_property
    def profile(self) -> Profile:
        self._progress(Event(step="profiling"))
        return self._profiler.profile({})

    def sample(self, files: Files) -> Profile:
        """Times alone, with these files laid over the stage."""
        self._progress(Event(step="profiling"))
        return self._profiler.sample(files)

    def rehearse(self, files: Files) -> Profile | Verdict:
        if refusal := Judge(self._session, self._progress).rehearse(Patch(files)):
            return refusal
        self._progress(Event(step="profiling a draft"))
        try:
            return self._profiler.profile(files)
        except CoderefineError as error:
            return Verdict("crashed", str(error))

    @property
    def known_profile(self) -> Profile | None:
        """`profile`, if it has been measured."""
        return vars(self).get("profile")

    def tidy(self, target: Target, file: SourceFile) -> SourceFile:
        workspace = self._workspace
        tidy = find_formatter(workspace.root, target, workspace.run_python, self._progress)
        return tidy(file) if tidy else file

    def judge(self, files: Files, target: str | None, scenarios: tuple[str, ...]) -> Verdict:
        """Kept for any real gain on the whole workload, or a clear one on its own part."""
        bar = _ANY_GAIN if self._options.workload else None
        verdict = Judge(self._session, self._progress).judge(
            Patch(files, target, scenarios=scenarios), final=False, bar=bar
        )
        if verdict.reason_code == "no-gain" and self._options.workload:
            return self._on_its_own_part(files, verdict)
        return verdict

    def refute(
        self, files: Files, target: str | None, scenarios: tuple[str, ...]
    ) -> Verdict | None:
        judge = Judge(self._session, self._progress, whole_workload=False)
        return judge.refute(Patch(files, target, scenarios=scenarios))

    def _on_its_own_part(self, files: Files, verdict: Verdict) -> Verdict:
        self._progress(Event(step="timing its own part"))
        changed = [change.id for change in Parts(self._tree.read, files).all]
        try:
            # Sampled anew: the profile chose this place partly for its luck.
            gain = gain_of(changed, self._profiler.sample({}), self._profiler.sample(files))
        except CoderefineError:
            return verdict
        if not gain or gain.speedup.low < self._options.min_speedup:
            return verdict
        # Work that only moved to another function would leave the whole no faster.
        if verdict.speedup and verdict.speedup.high < gain.whole:
            return verdict
        return replace(
            verdict,
            name="faster",
            reason_code="faster",
            reason=f"It is faster: {gain.speedup}.",
            speedup=gain.speedup,
            classes=(verdict.speedup,) if verdict.speedup else (),
        )


class SumStage(Stage):
    """The original, against which all the steps together get the full judge."""

    def __init__(self, first: Stage) -> None:
        super().__init__(first._session, first._tree, first._progress)
        self._first = first

    @cached_property
    def profile(self) -> Profile:
        return self._first.profile

    def judge(self, files: Files, target: str | None, scenarios: tuple[str, ...]) -> Verdict:
        judge = Judge(self._session, self._progress)
        return judge.judge(Patch(files, scenarios=scenarios), again=True)
