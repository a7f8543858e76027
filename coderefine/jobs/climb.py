"""`optimize` for a whole program: climb, store each step, and judge the sum afresh."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from coderefine.errors import CoderefineError
from coderefine.jobs.merge import store_steps
from coderefine.jobs.outcome import OnResult, Outcome
from coderefine.jobs.reach import tree_of
from coderefine.jobs.run import Run
from coderefine.jobs.salvage import salvage_patch
from coderefine.jobs.stage import Stage, SumStage
from coderefine.jobs.trail import Kept, Trail
from coderefine.judge.judge import Judge
from coderefine.judge.session import Session
from coderefine.model.protocol import Models
from coderefine.profiling.profile import Profile
from coderefine.progress import Event
from coderefine.refine.climb import Climb
from coderefine.refine.proposers.protocol import Proposal, Tried
from coderefine.refine.visit import Visit
from coderefine.report.entries import result_of_patch
from coderefine.report.patch import patch
from coderefine.report.plain import rebuild
from coderefine.report.profile import ProfileResult, profile_result
from coderefine.report.result import Result
from coderefine.report.steps import StepResult, with_shares
from coderefine.report.text import count
from coderefine.source.parts import Files, Parts
from coderefine.source.patch import Patch

_STORED_AS = "climb"
_MENDABLE = ("differs", "tests-fail", "crashed", "unproven")
_SEARCH_FIELDS = ("author", "explanation", "attempts", "stopped", "model_error", "lost_requests")
_TIMING_FIELDS = ("verdict", "reason", "reason_code", "speedup", "timing", "classes", "growth")
_UNFINISHED = "The run was interrupted before its steps were judged together; run it again."


class ClimbJob:
    def __init__(self, run: Run, scope: Sequence[str], models: Models | None) -> None:
        """`scope` holds the folders, files and targets at which a step may start."""
        self._run, self._scope, self._models = run, scope, models
        self._options, self._progress = run.options, run.progress
        self._tree = tree_of(run.snapshot, run.options)
        self._key = ascii((run.key, scope, self._options.exclude))
        self._profiles: list[tuple[Files, Profile]] = []  # of the first stage and the latest

    def has_ground(self) -> bool:
        """Whether there is source to change, and something that runs it."""
        if not any(self._tree.in_reach(x) and self._holds(x) for x in self._tree.paths):
            return False
        if self._options.workload or self._stored.visited:
            return True
        with suppress(CoderefineError):  # the judge says more of tests that do not run
            return any(function.target for function in self._first_stage.profile.counts.calls)
        return False

    def run(self, on_result: OnResult) -> Outcome:
        if not self._options.workload:
            self._progress(Event(note="With no --workload, the tests stand in for one."))
        trail = self._stored
        if trail.whole and not self._may_go_further(trail):
            self._progress(Event(note="Reusing a stored result; --fresh would start again."))
            entries = tuple(replace(entry, cached=True) for entry in trail.entries)
            return self._outcome(
                replace(trail, whole=replace(trail.whole, cached=True), entries=entries)
            )
        if trail.visited:
            done = count(len(trail.visited), "place")
            self._progress(Event(note=f"Resuming after {done}; --fresh would start again."))
        climb = Climb(
            self._tree.with_files(trail.files),
            self._run.snapshot,
            self._open_stage,
            self._is_in_scope,
            self._models,
            self._options,
            self._progress,
            list(trail.visited),
        )
        is_sound = True  # whether a second run would find the same
        for visit in climb.run():
            trail = trail.after(visit, climb.visited[-1], climb.failure)
            result = trail.results[-1]
            is_sound = is_sound and not result.model_error
            if is_sound:
                self._store(trail)
            on_result(_unconfirmed(result) if result.kept else result)
            self._progress(Event(note=_ending(visit, result)))
        if not trail.visited:
            note = f"There is no function to work on in {', '.join(self._scope)}."
            self._progress(Event(note=note))
        trail = self._concluded(trail, climb)
        # What was missing, be it a reply or a quiet machine, may be there next time.
        if is_sound and trail.whole and trail.whole.kept and climb.stopped != "time limit":
            self._store(trail)
        outcome = self._outcome(trail)
        self._store_for_reports(outcome)
        return outcome

    def _may_go_further(self, trail: Trail) -> bool:
        """Whether it stopped at a lower `--top` than this run's."""
        is_cut_short = trail.whole is not None and trail.whole.stopped == "place limit"
        return is_cut_short and not 0 < self._options.top <= len(trail.visited)

    def _store_for_reports(self, outcome: Outcome) -> None:
        store = self._run.store
        for entry in outcome.results:
            store.put(entry)
        if outcome.after and outcome.patch:
            store.put(replace(outcome.patch, data=patch(outcome.before, outcome.after)))
            store_steps(store, outcome)

    @cached_property
    def _stored(self) -> Trail:
        with suppress(ValueError):
            return rebuild(Trail, self._run.recall_data(_STORED_AS, self._key))
        return Trail()

    def _store(self, trail: Trail) -> None:
        self._run.store.put_data(_STORED_AS, self._key, trail.to_json())

    def _holds(self, path: str) -> bool:
        return any(PurePosixPath(path).is_relative_to(x.partition("::")[0]) for x in self._scope)

    def _is_in_scope(self, target: str) -> bool:
        path = PurePosixPath(target.partition("::")[0])
        return any(x == target or path.is_relative_to(x) for x in self._scope)

    @cached_property
    def _first_stage(self) -> Stage:
        return Stage(self._run.session, self._tree, self._progress)

    @contextmanager
    def _open_stage(self, files: Files) -> Iterator[Stage]:
        run = self._run
        with ExitStack() as stack:
            if files:
                session = Session(
                    run.root, run.options, files=files, snapshot=run.snapshot, progress=run.progress
                )
                session.rare_inputs = run.session.rare_inputs  # the sum must reach the same lines
                tree = self._tree.with_files(files)
                stage = Stage(stack.enter_context(session), tree, self._progress)
            else:
                stage = self._first_stage
            yield stage
            if profile := stage.known_profile:
                self._profiles[1:] = [(files, profile)]

    def _profile(self, files: Files) -> ProfileResult | None:
        """Before and after. The climb has measured both, unless it was resumed or hit a limit."""

        def profile_with(wanted: Files) -> Profile:
            known = (profile for laid, profile in self._profiles if laid == wanted)
            return next(known, None) or self._first_stage.sample(wanted)

        with suppress(CoderefineError):  # it only explains, so it must not cost the patch
            of = "workload" if self._options.workload else "tests"
            return profile_result(of, profile_with({}), profile_with(files))
        return None

    def _concluded(self, trail: Trail, climb: Climb) -> Trail:
        """Judge the sum. If it is refused, have it mended, or keep what can be kept of it."""
        if not trail.files:
            return replace(trail, whole=None, entries=_entries(trail, []))
        self._progress(Event(target="all the steps together"))
        judge, read = Judge(self._run.session, self._progress), self._tree.read
        stage = SumStage(self._first_stage)
        verdict = stage.judge(trail.files, None, trail.scenarios)
        if verdict.name in _MENDABLE:
            proposal = Proposal(trail.kept[-1].step.author, trail.files)
            refused = Tried(1, 0, proposal, verdict, scenarios=trail.scenarios)
            if visit := climb.mend(stage, self._tree, refused):
                trail, verdict = trail.mended(visit), (visit.kept or refused).verdict
        files: Files = trail.files
        # Every step was faster, so no part of them is faster than all.
        if not verdict.kept and verdict.reason_code not in ("no-gain", "gain-did-not-hold"):
            rescue = salvage_patch(judge, read, files, verdict, self._progress, trail.scenarios)
            if rescue.verdict and rescue.verdict.kept:
                files, verdict = rescue.files, rescue.verdict
                faults = {x.change: f"{x.change}, {x.verdict}: {x.reason}" for x in rescue.faults}
                trail = replace(trail, kept=tuple(self._trimmed(trail.kept, files, faults)))
        whole, entries = result_of_patch({x: read(x) for x in files}, Patch(files), verdict)
        whole = replace(
            whole,
            stopped=climb.stopped,
            prompt_tokens=sum(x.prompt_tokens for x in trail.results),
            completion_tokens=sum(x.completion_tokens for x in trail.results),
        )
        own_timings = whole.kept and not self._options.workload
        return replace(
            trail,
            whole=whole,
            entries=_entries(trail, entries, own_timings),
            profile=self._profile(files) if whole.kept else None,
        )

    def _trimmed(self, steps: Sequence[Kept], files: Files, faults: dict[str, str]) -> list[Kept]:
        """The steps without the changes at fault, so that they still add up to `files`."""
        trimmed: list[Kept] = []
        for kept in steps:
            parts = Parts(self._tree.read, kept.files)
            rest = parts.files([x for x in parts.changes if x.id not in faults])
            rest = dict(files) if kept is steps[-1] else rest
            lost = tuple(faults[x] for x in kept.step.changed if x in faults)
            for fault in lost:
                self._progress(Event(note=f"Left out {fault}"))
            if rest != (trimmed[-1].files if trimmed else {}):
                step = replace(
                    kept.step,
                    changed=tuple(x for x in kept.step.changed if x not in faults),
                    left_out=kept.step.left_out + lost,
                )
                trimmed.append(Kept.of(step, rest, kept.result, kept.scenarios))
        return trimmed

    def _outcome(self, trail: Trail) -> Outcome:
        before = {path: self._tree.read(path) for path in trail.files}
        outcome = Outcome(list(trail.entries), patch=trail.whole, judged=(before, trail.files))
        if trail.whole and self._options.workload:
            outcome.program = trail.whole.timing
        if trail.whole and trail.whole.kept:
            outcome.before, outcome.after, outcome.profile = before, trail.files, trail.profile
            outcome.steps = with_shares(list(self._steps(trail.kept)))
        return outcome

    def _steps(self, steps: Sequence[Kept]) -> Iterator[StepResult]:
        before = self._tree
        for kept in steps:
            after = self._tree.with_files(kept.files)
            files = before.changes_to(after)
            data = patch({path: before.read(path) for path in files}, files)
            yield replace(kept.step, diff=data.decode(errors="replace"), data=data)
            before = after


def _ending(visit: Visit, result: Result) -> str:
    ending = "declined" if visit.decline and not visit.attempts else result.verdict
    timing = f", {result.timing}" if result.kept and result.timing else ""
    return f"{result.target}: {ending}{timing}"


def _unconfirmed(result: Result, reason: str = _UNFINISHED) -> Result:
    return replace(
        result, verdict="unproven", kept=False, reason=reason, reason_code="part-of-refused"
    )


def _entries(trail: Trail, changed: list[Result], own_timings: bool = False) -> tuple[Result, ...]:
    """One for each function changed, with the search that changed it; then those only tried.

    With `own_timings`, a function that was a step by itself is given that step's figures.
    """
    entries = {}
    for entry in changed:
        for kept in trail.kept:
            if entry.target in kept.step.changed:
                is_alone = own_timings and kept.step.changed == (entry.target,)
                names = _SEARCH_FIELDS + (_TIMING_FIELDS if is_alone else ())
                entry = replace(entry, **{name: getattr(kept.result, name) for name in names})
        entries[entry.target] = replace(entry, in_climb=entry.kept)
    in_patch = {name for kept in trail.kept for name in kept.step.changed}
    starts = {kept.step.place for kept in trail.kept} - in_patch
    for result in reversed(trail.results):
        if not result.kept:
            entries.setdefault(result.target, result)
        elif result.target not in starts:
            reason = "Its step was kept, but left out when all the steps were judged together."
            entries.setdefault(result.target, _unconfirmed(result, reason))
    for name, entry in entries.items():
        visits = [result for result in trail.results if result.target == name]
        entries[name] = replace(
            entry,
            prompt_tokens=sum(x.prompt_tokens for x in visits),
            completion_tokens=sum(x.completion_tokens for x in visits),
            model_error=next((x.model_error for x in visits if x.model_error), None),
        )
    return tuple(entries.values())
