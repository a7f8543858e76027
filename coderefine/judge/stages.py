"""One patch's way through the judge. Each stage raises a Refusal, or adds to the evidence."""

import ast
from collections.abc import Collection
from contextlib import ExitStack
from typing import Self

from coderefine.judge import cores, criteria
from coderefine.judge.behaviour import interface, old_inputs
from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.behaviour.homes import Homes
from coderefine.judge.behaviour.top_level import TopLevel
from coderefine.judge.coverage import ORIGINAL, PATCHED, Probes
from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.inputs.trials import Origin
from coderefine.judge.left_out import Gaps
from coderefine.judge.original import Original
from coderefine.judge.recording import failure_in, workload_request
from coderefine.judge.requirements import Requirements
from coderefine.judge.scope import Scope
from coderefine.judge.search import Search
from coderefine.judge.session import Session
from coderefine.judge.speed import Speed, classes_of
from coderefine.judge.suite import FIRST_PATIENCE, PATIENCE, Check, file_of
from coderefine.judge.timing.size_classes import SizeClass
from coderefine.judge.trees.tree import Tree
from coderefine.judge.verdict import Evidence, LeftOut
from coderefine.progress import Event, Progress
from coderefine.source.patch import functions_of
from coderefine.wire.messages import Failure, Inspected

MAX_RANKED = 60  # tests
RECENT = 12  # what a test reaches counts as covered for so many after it


class Stages:
    def __init__(
        self,
        session: Session,
        scope: Scope,
        progress: Progress,
        bar: float | None,
        *,
        whole_workload: bool,
        final: bool,
    ) -> None:
        self.session, self.scope = session, scope
        self._progress, self._options = progress, session.options
        self.bar, self._is_final = bar, final
        self._has_workload = bool(self._options.workload) and whole_workload
        self._stack = ExitStack()
        self._homes = Homes(scope, session.surface)
        self._top_level = TopLevel(scope, session.surface, self._homes)
        self.classes: list[SizeClass] = []
        self._at_import: list[Refusal] = []  # a broken test says more, so these wait
        self._untried: list[Refusal] = []  # and these, for any difference

    def __enter__(self) -> Self:
        self._progress(Event(step="recording calls"))
        with ExitStack() as stack, cores.working():
            self.original = original = self.session.original(self.scope)
            self.probes = self._new_probes()
            requirements = Requirements(self.scope, original.probes, self.probes)
            touching = {place.function for place in self.probes.places}
            probes = self.probes.for_guest(touching, (), (), requirements.aimed)
            watched = original.watched._replace(probes=probes)
            self.tree = stack.enter_context(self.session.patched(self.scope.files, watched))
            self.check = Check(original.recording.suite, self.tree, self.scope)
            if self._is_final:  # side by side with the original's
                self.check.start(whole=False, patience=FIRST_PATIENCE)
            self.comparison = Comparison(
                original.oracle, original.stability, self.tree, self._options, self._homes
            )
            self.search = Search(
                self.scope, original, self.comparison, requirements, self._options, self._progress
            )
            self.speed = Speed(original, self.comparison, self.scope, self.bar)
            stack.callback(self._leave)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _leave(self) -> None:
        self.original.oracle.recall()
        self.original.counterexamples[:0] = self.comparison.counterexamples
        if self.comparison.counterexamples:
            old_inputs.remember(self.session.refutations, self.original.counterexamples)

    def _new_probes(self) -> Probes:
        changed = [edit.new for edit in self.scope.edits if edit.new]
        files = {change.path: change.new for change in self.scope.changes}
        wanted = {each.id for each in self.scope.watched}
        every = (
            x
            for path in self.scope.paths
            for x in functions_of(files.get(path) or self.session.modules.file(path))
        )
        entered = [each for each in every if each.id in wanted]
        lambdas = self._top_level.new_lambdas([*entered, *changed])
        return Probes(changed, entered, lambdas)

    def check_imports(self) -> None:
        with cores.working():
            present = filter(self.scope.is_importable, self.scope.paths)
            known = [x for x in present if x in self.original.inspections]
            pending = Original.inspect(self.tree, known, self._top_level.request_for)
            for path, before in self.original.inspections.items():
                old = before.result().first(Inspected)
                reply = pending[path].result() if path in pending else None
                new = reply.first(Inspected) if reply else None
                if old and reply and not new:
                    code = Code.IMPORT_FAILS if reply.first(Failure) else Code.CRASHES
                    text = failure_in(reply)
                    what = f"fails as it is imported ({text})"
                    raise Refusal(code, path=path, text=text, what=what)
                if old:
                    interface.check_offers(path, old, new, self.session.surface, self._homes)
                if old and new:
                    self._compare_imports(path, old, new)
                    self._untried += self._top_level.doubts(path, old, new)
                    self._count_import(ORIGINAL, self.original.probes, old.reached)
                    self._count_import(PATCHED, self.probes, new.reached)

    def _count_import(self, side: str, probes: Probes, reached: Collection[int]) -> None:
        """For a new function, or a private one that only the import runs. What it makes there is
        compared, or else the functions that use that are."""
        edits = (x for x in self.scope.edits if not x.old or self.scope.only_makes(x.old))
        makers = {edit.old if side == ORIGINAL else edit.new for edit in edits}
        places = enumerate(probes.places)
        loose = (at for at, x in places if x.function in makers or isinstance(x.parent, ast.Lambda))
        counted = (at for at in loose if at in reached)
        self.comparison.tally.add_import(side, counted)

    def _compare_imports(self, path: str, old: Inspected, new: Inspected) -> None:
        found = interface.import_differences(path, old, new, self.session.surface, self._homes)
        if not found:
            return
        again = (
            interface.import_differences(path, old, each, self.session.surface, self._homes)
            for each in self.original.inspect_again(path)
        )
        varying = {x.fact.name for each in again if each for x in each.differences}
        found.differences = [
            x
            for x in found.differences
            if x.fact.name not in varying and x.waiver not in self._options.allow
        ]
        if found.differences:
            named = (x for x in old.globals if f"{x.module}.{x.name}" == found.first.fact.name)
            pattern = next((f"{each.path}::{each.name}" for each in named), "")
            self._at_import.append(Refusal(Code.DIFFERS, found=found, private=pattern))

    def _get_ready(self) -> None:
        self.original.homes  # noqa: B018 - finds how the scripts import the modules
        present = (x for x in self.original.tree.load.modules if self.scope.is_importable(x.path))
        self.tree.load = self.original.tree.load._replace(modules=tuple(present))
        self.tree.server()

    def repeats_recorded_calls(self) -> bool:
        """If it does, the tests will all but surely pass."""
        with cores.working():
            self._get_ready()
            real = [
                x for each in self.original.callers for x in each.seeds if x.origin is Origin.REAL
            ]
            return (
                bool(real)
                and self.search.scenarios.may_calls_suffice
                and self.comparison.agrees_on(real)
            )

    def test(self, *, whole: bool) -> None:
        self._progress(Event(step="running the whole suite" if whole else "running the tests"))
        with cores.working():
            slowest = self.original.recording.suite.first.slowest
            self.check.start(whole=whole, patience=PATIENCE if whole else 5 + 10 * slowest)
            self.check.finish()

    def compare(self, *, final: bool) -> None:
        self._progress(Event(step="comparing behaviour"))
        for refusal in self._at_import:
            raise refusal
        with cores.working():
            self.tree.workspace.copy.tidy()
            self._get_ready()
            # The old tests are the scenarios, whatever the patch does to them.
            old_tests = {
                path: self.session.workspace.copy.pristine(path) for path in self.scope.tests
            }
            with ExitStack() as stack:
                if old_tests:
                    stack.enter_context(self.tree.workspace.changed(old_tests))
                stack.callback(self.original.oracle.recall)

                def twin() -> Tree:
                    files = self.scope.files | old_tests
                    return stack.enter_context(self.session.beside(self.tree, files))

                session = self.session
                known = old_inputs.Earlier(session.refutations, session.rare_inputs, session.corpus)
                self.search.run(self._ranked_tests(), known, twin, self._warm_up, final=final)
            if self._has_workload:
                self.speed.compare_workload()

    def compare_workload(self) -> None:
        """With no search, so agreement says little."""
        self._progress(Event(step="running the workload"))
        for refusal in self._at_import:
            raise refusal
        with cores.working():
            self.tree.workspace.copy.tidy()
            self.speed.compare_workload()

    def _warm_up(self) -> None:
        if self._options.same or self._options.service or not self._is_final:
            return
        if self._has_workload:
            self.speed.expect_workload()
        elif any(each.is_timed for each in self.original.callers):
            self.speed.get_ready()

    def _ranked_tests(self) -> list[str]:
        """Each next one reaches most of what those just before it do not."""
        tests = {x: set(each.reached) for x, each in self.check.run.tests.items() if each.reached}
        ranked: list[str] = []
        for _ in range(min(len(tests), MAX_RANKED)):
            covered = set().union(*(tests[each] for each in ranked[-RECENT:]))
            ranked.append(
                max(
                    sorted(tests.keys() - set(ranked)),
                    key=lambda x: (len(tests[x] - covered), len(tests[x])),
                )
            )
        return ranked

    def left_out(self) -> list[LeftOut]:
        gaps = Gaps(self.session.workspace, self.session.modules, self.scope.paths)
        return (
            list(gaps.of(self.original.recording.suite, self.check)) if self.check.request else []
        )

    def weigh(self) -> None:
        """No difference was found. Refuse if that says too little."""
        self.comparison.finish()
        is_edited = any(file_of(test) in self.scope.tests for test in self.original.reaching)
        is_bypassed = (
            bool(self.original.reaching) and not self.check.run.reaching() and not is_edited
        )
        for doubt in criteria.doubts_of_tests(
            self.left_out(), self._options.allow, bypassed=is_bypassed
        ):
            raise doubt
        for path in self.scope.unjudged:
            raise Refusal(Code.UNJUDGED_FILE, path=path)
        for doubt in (*self._untried, *self._top_level.shadows()):
            raise doubt
        # A patch that changes no function, and nothing that one uses, is all in its import.
        for doubt in criteria.doubts_of_search(self.search.outcome()) if self.scope.watched else ():
            if doubt.code is Code.UNREACHED_LINE:
                with cores.working():
                    doubt.details["found"] = self.search.stray_difference()
            raise doubt
        for doubt in self._top_level.unread(self._entered()):
            raise doubt

    def _entered(self) -> set[str]:
        """The watched functions that an input or a test ran."""
        by_tests = (probe for each in self.check.run.tests.values() for probe in each.reached)
        by_inputs = self.comparison.tally.reached(PATCHED)
        return self.probes.functions([*by_tests, *by_inputs])

    def time(self, *, again: bool, final: bool) -> None:
        self._progress(Event(step="timing"))
        if self._has_workload:
            self.speed.time_workload()
        else:
            with cores.working():
                self.speed.get_ready()
                self.classes = self._classes()
                unchecked = {
                    x.key: x
                    for each in self.classes
                    for x in each.trials
                    if x.key not in self.comparison.tally.patched
                }
                self.comparison.check(list(unchecked.values()))
            self.comparison.finish()
            self.speed.time(self.classes)
        if final and (again or not self.speed.race.is_beyond_doubt):
            self._progress(Event(step="timing again"))
            self.speed.time_again()

    def _classes(self) -> list[SizeClass]:
        of_workload = bool(self._options.workload)
        classes = classes_of(self.original, self.search.scenarios.taken, of_workload=of_workload)
        if not classes:
            why = (
                "The workload makes no call to it that could be timed"
                if of_workload
                else "There is nothing to time; add a test, --call or --workload"
            )
            raise Refusal(Code.NOTHING_TO_TIME, why=why)
        return classes

    def time_what_still_runs(self, refusal: Refusal) -> None:
        if refusal.code.verdict in ("crashed", "invalid"):
            return
        self.speed.is_checked = False
        with cores.working():
            self._get_ready()
            answers = ((x, self.comparison.run(x.trials)) for x in self._classes())
            classes = [
                x
                for x, seen in answers
                if all(y.moments and not any(z.raised for z in y.moments[:1]) for y in seen)
            ]
        if classes:
            self.speed.time(classes)

    def evidence(self) -> Evidence:
        tally, run, original = self.comparison.tally, self.check.run, self.original
        public = (each for each in tally.shares if each.is_public)
        workload = workload_request(self.session.workspace).argv if self._options.workload else ()
        return Evidence(
            tests=len(run.passed),
            tests_reaching=len(run.reaching() & run.passed),
            whole_suite=self.check.is_whole,
            recorded_calls=sum(len(getattr(each, "recorded", ())) for each in public),
            inputs=tally.inputs(),
            original_branches=original.probes.branches(tally.reached(ORIGINAL)),
            candidate_branches=self.probes.branches(tally.reached(PATCHED)),
            assumed=self._options.assume,
            allowed=self._options.allow,
            seed=self._options.seed,
            sandbox=self.session.workspace.sandbox_name,
            scenarios=tally.inputs(scenarios=True),
            left_out=tuple(self.left_out()),
            leads=tuple(tally.all_leads()),
            edited=(*self.scope.tests, *(x for x in workload[:1] if x in self.scope.files)),
            out_of_time=self.search.is_out_of_time,
            queries=self.speed.queries,
        )
