"""Profile, choose the place where most time can be saved, find a step there, and profile again."""

import math
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from coderefine import rules
from coderefine.errors import CoderefineError
from coderefine.judge.verdict import WHOLE_WORKLOAD, Verdict
from coderefine.model.protocol import Models
from coderefine.options import Options
from coderefine.profiling.findings import Located
from coderefine.profiling.profile import Profile
from coderefine.progress import Event, Progress
from coderefine.project.snapshot import Snapshot
from coderefine.project.workload import workload_argv
from coderefine.refine import places
from coderefine.refine.budget import Budget
from coderefine.refine.dialogue import is_compact
from coderefine.refine.proposers import outcomes
from coderefine.refine.proposers.agent import AgentProposer
from coderefine.refine.proposers.file import FileProposer
from coderefine.refine.proposers.model import ModelProposer
from coderefine.refine.proposers.protocol import Proposer, Task, Tried
from coderefine.refine.proposers.rules import MOST, RulesProposer
from coderefine.refine.proposers.small_model import SmallModelProposer
from coderefine.refine.tree import Tree
from coderefine.refine.visit import Judging, Visit, Visitor
from coderefine.source.files import SourceFile
from coderefine.source.parts import Files, Parts
from coderefine.source.target import Target

# An author that sees all the hot code at each place has little new to say after so many misses.
_FRUITLESS = 3
_WORTH_PRESSING = 0.1  # of the time, in places not yet tried: with as much left, `done` is early
_MEAGRE = 1.03  # two steps that gain no more than this together do not pay for a third's verdict
_VISITS_TO_ONE_PLACE = 2
_LOST_PLACES = 3  # in a row with no reply, before the model is given up
_LONGEST_NOTE = 300
_ONLY_MEND = (
    "- The attempt below is all the steps together. Only mend it; look for no further gain."
)
_MENDING = -1  # in a recording, no place's visit has that number


class Stage(Judging, Protocol):
    """The project with the steps kept so far, ready to be measured."""

    @property
    def profile(self) -> Profile: ...

    def rehearse(self, files: Files) -> Profile | Verdict:
        """A draft's profile, or its refusal if the tests or the workload show it to be wrong."""

    def tidy(self, target: Target, file: SourceFile) -> SourceFile: ...


@dataclass(frozen=True)
class Visited:
    """What later visits need to know of an earlier one. With the files, it resumes a climb."""

    place: str
    kept: bool
    note: str  # for later prompts
    better: str | None = None  # where its author would go instead
    last: bool = False  # its author saw nothing more to gain anywhere
    refuted: tuple[str, ...] = ()  # targets whose findings were acted on, for no gain
    gain: float | None = None  # on the whole workload, if its author's step was kept


@dataclass
class Climb:
    tree: Tree
    snapshot: Snapshot
    open_stage: Callable[[Files], AbstractContextManager[Stage]]
    in_scope: Callable[[str], bool]  # which targets may be places
    models: Models | None
    options: Options
    progress: Progress
    visited: list[Visited] = field(default_factory=list)
    stopped: str = ""
    failure: str | None = None  # of the model or the agent

    def __post_init__(self) -> None:
        seconds = self.options.climb_seconds
        self._deadline = None if seconds is None else time.monotonic() + seconds
        start = self.options.start
        self._start = FileProposer(start, self.snapshot.source) if start else None
        self._unanswered = 0

    def run(self) -> Iterator[Visit]:
        """When a visit is yielded, `tree` and `visited` already hold what came of it."""
        while not self._is_over():
            with self.open_stage(self.tree.files) as stage:
                while not self._is_over() and (task := self._next_task(stage.profile)):
                    visit = self._visit(stage, task)
                    self._note(visit)
                    yield visit
                    if visit.kept:
                        break
                else:
                    self.stopped = self.stopped or "nothing left"

    def mend(self, stage: Stage, original: Tree, refused: Tried) -> Visit | None:
        """The sum is searched harder than a step, so it may show a fault that no step did.

        `stage` is the original's. The first place that had a step stands for them all.
        """
        place = next(filter(None, (original.target(x.place) for x in self.visited if x.kept)), None)
        if not place or self.failure or not self._writes_patches:
            return None
        # With no critique, a mend that is kept ends the rounds.
        feedback = "execution" if self.options.feedback == "both" else self.options.feedback
        options = replace(self.options, feedback=feedback, samples=1)
        task = Task(place, original, stage.profile, (), [_ONLY_MEND], self._script())
        budget = Budget(options, self.progress, _MENDING, self._deadline)
        author = self._author(stage, task, budget, options)
        visitor = Visitor(task, stage, budget, options, self.progress)
        return visitor.mend(author, refused) if author else None

    @property
    def _writes_patches(self) -> bool:
        """Whether the author sees the whole program, rather than one function."""
        options = self.options
        if options.agent_command or not self.models:
            return bool(options.agent_command)
        # Whoever wrote prompts for one function wants them used.
        own_prompts = options.prompts and not Path(options.prompts, "patch.txt").exists()
        return not own_prompts and not is_compact(self.models.writer, options)

    def _is_over(self) -> bool:
        if self.stopped:
            pass
        elif self.visited and self.visited[-1].last:
            self.stopped = "declined"
        elif 0 < self.options.top <= len(self.visited):
            self.stopped = "place limit"
        elif self._deadline is not None and time.monotonic() >= self._deadline:
            self.stopped = "time limit"
        elif self._writes_patches and (_is_fruitless(self.visited) or _is_level(self.visited)):
            self.stopped = "no progress"
        return bool(self.stopped)

    def _next_task(self, profile: Profile) -> Task | None:
        on_workload, static = bool(self.options.workload), self.options.rules
        refuted = {target for visited in self.visited for target in visited.refuted}
        found = places.all_findings(self.tree, profile, static=static, on_workload=on_workload)
        found = [x for x in found if x.function.target not in refuted]
        place = next(filter(None, map(self.tree.target, self._places(profile, found))), None)
        earlier = [visited.note for visited in self.visited]
        return Task(place, self.tree, profile, found, earlier, self._script()) if place else None

    def _script(self) -> str | None:
        """The workload's own file, if it is in the project."""
        with suppress(CoderefineError):
            first, *rest = workload_argv(self.snapshot.source, self.options.workload or "")
            module = "".join(rest[:1]).replace(".", "/")
            paths = [f"{module}.py", f"{module}/__main__.py"] if first == "-m" else [first]
            return next(filter(None, map(self.tree.resolve, paths)), None)
        return None

    def _places(self, profile: Profile, found: Sequence[Located]) -> Iterator[str]:
        if self.models and self.models.route:
            # No two profiles rank alike, so a replay goes where the recording went.
            if place := self.models.route.get(len(self.visited) + 1):
                yield place
                return
            if not self.options.rules or len(self.visited) >= max(self.models.route):
                self.stopped = "end of the recording"
                return
        ranked = places.ranked(self.tree, profile, found, on_workload=bool(self.options.workload))
        better = [x.better for x in self.visited[-1:] if x.better]
        for name in (*better, *ranked):
            if self._may_visit(name) and self._is_workable(name):
                yield name

    def _may_visit(self, name: str) -> bool:
        """Only an author of whole patches goes back to a place, and only if it gained there."""
        earlier = [x for x in self.visited if x.place == name]
        may_return = self._writes_patches and len(earlier) < _VISITS_TO_ONE_PLACE
        return not earlier or (may_return and all(x.kept for x in earlier))

    def _is_workable(self, name: str) -> bool:
        """Whether it may be worked on, and someone would have something to offer there."""
        target = self.tree.target(name)
        if not target or not self.in_scope(name) or not self.tree.is_wanted(target):
            return False
        has_author = (self.models or self.options.agent_command) and not self.failure
        return bool(
            has_author or self._is_opening or (self.options.rules and rules.candidates(target))
        )

    @property
    def _is_opening(self) -> bool:
        return bool(self._start) and not self.visited

    def _visit(self, stage: Stage, task: Task) -> Visit:
        options, progress = self.options, self.progress
        progress(Event(target=task.place.id))
        if options.workload and options.tells_measurements:
            task = replace(task, rehearse=stage.rehearse)
        budget = Budget(options, progress, len(self.visited) + 1, self._deadline)
        openers: list[Proposer] = [self._start] if self._start and self._is_opening else []
        author = None if self.failure else self._author(stage, task, budget, options)
        reserves: list[Proposer] = []
        # A verdict is dear, and an author that edits freely is shown the rules' findings. Once it
        # has had a step kept, it is trusted to have passed them over for a reason.
        is_free = bool(author) and self._writes_patches
        if options.rules and not (is_free and any(x.gain for x in self.visited)):
            turn = reserves if is_free else openers
            turn.append(RulesProposer(stage.tidy, 1 if self._writes_patches else MOST))
        return Visitor(task, stage, budget, options, progress).visit(openers, author, reserves)

    def _author(
        self, stage: Stage, task: Task, budget: Budget, options: Options
    ) -> Proposer | None:
        if options.agent_command:
            return AgentProposer(self.snapshot, options, budget, self.progress)
        if not self.models:
            return None
        if self._writes_patches:
            return ModelProposer(budget.metering(self.models), options, budget)
        return SmallModelProposer(task.place, self.models, options, budget, stage.tidy)

    def _note(self, visit: Visit) -> None:
        self.visited.append(self._pressed(_visited(visit), visit.task))
        if visit.kept:
            self.tree = self.tree.with_files(visit.kept.proposal.files)
        answered = visit.decline or any(tried.round for tried in visit.attempts)
        self._unanswered = self._unanswered + 1 if visit.budget.lost and not answered else 0
        if visit.stopped == "model failed":
            self.failure = visit.trouble
        elif self._unanswered >= _LOST_PLACES:
            self.failure = visit.budget.lost[-1]
        elif visit.trouble:
            self.progress(Event(note=visit.trouble))

    def _pressed(self, visited: Visited, task: Task) -> Visited:
        """An author's `done` is questioned once, if much of the time lies untried."""
        if not visited.last or not all(each.kept for each in self.visited[-1:]):
            return visited
        if self.models and len(self.visited) + 1 == max(self.models.route or [0]):
            return visited  # the recording ends here
        tried = {x.place for x in (*self.visited, visited) if not x.kept}
        left = sum(
            share
            for function, share in task.profile.own.items()
            if (name := function.target) and name not in tried and self.in_scope(name)
            if self.tree.in_reach(function.path or "")
        )
        if left < _WORTH_PRESSING:
            return visited
        note = (
            f" But {left:.0%} of the time was in other functions. If no small edit is left, rewrite"
            " the hottest path as a whole: the judge will catch a slip."
        )
        return replace(visited, last=False, note=visited.note + note)


def _is_fruitless(visited: Sequence[Visited]) -> bool:
    return [x.kept for x in visited[-_FRUITLESS:]] == [False] * _FRUITLESS


def _is_level(visited: Sequence[Visited]) -> bool:
    gains = [x.gain for x in visited if x.gain][-2:]
    return len(gains) == 2 and math.prod(gains) < _MEAGRE


def _visited(visit: Visit) -> Visited:
    place, decline = visit.task.place.id, visit.decline
    if kept := visit.kept:
        gain = f" at {kept.verdict.speedup.ratio:.2f}x" if kept.verdict.speedup else ""
        note = f"kept{gain}, and in the code above. {_brief(kept.proposal.why)}"
        note += "".join(f" Left out: {_brief(outcomes.for_author(x))}" for x in kept.left_out)
    elif visit.attempts:
        last = visit.attempts[-1]
        note = f"not kept. {_brief(last.proposal.why)}"
        note += f" Verdict: {_brief(outcomes.reason(last.verdict))}"
    else:
        note = f"declined. {_brief(decline.reason)}" if decline else "nothing was offered."
    in_vain = (x for x in visit.attempts if x.verdict.name == "not-faster" and not visit.kept)
    refuted = {y.id for x in in_vain for y in Parts(visit.task.tree.read, x.proposal.files).changes}
    visited = Visited(place, bool(kept), f"- At {place}: {note}", refuted=tuple(sorted(refuted)))
    if kept and kept.round:
        timings = filter(None, (kept.verdict.speedup, *kept.verdict.classes))
        whole = (x.ratio for x in timings if WHOLE_WORKLOAD in x.workload)
        visited = replace(visited, gain=next(whole, None))
    return replace(visited, better=decline.better, last=decline.everywhere) if decline else visited


def _brief(text: str) -> str:
    return textwrap.shorten(text, _LONGEST_NOTE, placeholder=" …")
