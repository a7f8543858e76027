"""Chooses the inputs to compare on: known ones, mutations steered by coverage, then large ones."""

import ast
import importlib
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice, product
from random import Random

from coderefine.judge import compare, counterexamples
from coderefine.judge.behaviour import Comparison
from coderefine.judge.domain import budget_at
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.edges import crossed_calls, edge_calls
from coderefine.judge.inputs.mutate import CannotDraw, Mutator
from coderefine.judge.inputs.recipes import Recipe, fields_of, with_fields
from coderefine.judge.inputs.scale import MODES, Scaler
from coderefine.judge.ladder import Ladder
from coderefine.judge.new_lines import new_lines
from coderefine.judge.refusal import Refusal
from coderefine.judge.stability import Stability
from coderefine.judge.subject import Probe, Trial
from coderefine.source.files import SourceFile

WAVE_SECONDS = 3.0  # a slow target gets fewer inputs, and the evidence says how many
MAX_CORPUS = 300
EDGE_INPUTS, REWIRINGS = 200, 48
WITH_HISTORY = 0.2

# Hypothesis is slow to import and to draw, so it works while the sandbox does.
_hypothesis = ThreadPoolExecutor(1, "hypothesis")


def load_hypothesis() -> None:
    _hypothesis.submit(importlib.import_module, "coderefine.judge.inputs.draws")


class Exploration:
    def __init__(
        self,
        comparison: Comparison,
        stability: Stability,
        changes: Mapping[str, tuple[SourceFile | None, SourceFile]],
        *,
        all_new_code: bool,
    ) -> None:
        """Without `all_new_code`, new lines count only in functions that some input entered."""
        self._comparison, self._stability = comparison, stability
        self._domain = comparison.domain
        self._new_lines = {path: new_lines(*files) for path, files in changes.items()}
        self._all_new_code = all_new_code
        self._corpus: list[Trial] = []
        self._paths: set[tuple[frozenset[int], frozenset[int]]] = set()
        self._tried: set[str] = set()
        self.ladder = Ladder(comparison, self.unreached)

    def unreached(self) -> list[Probe]:
        """The candidate's new lines that no input has reached."""
        probes, reached = self._comparison.version.probes, self._comparison.reached
        entered = {(p.path, p.def_line) for at, p in enumerate(probes) if at in reached}
        return [
            probe
            for at, probe in enumerate(probes)
            if at not in reached
            and probe.kind != "branch"
            and probe.line in self._new_lines.get(probe.path, ())
            and (self._all_new_code or (probe.path, probe.def_line) in entered)
        ]

    def _check(self, trials: list[Trial]) -> int:
        """Returns how many were in the domain."""
        self._tried.update(each.call_key for each in trials)
        admitted = self._domain.admit(trials)
        for trial, reached in zip(admitted, self._comparison.check(admitted), strict=True):
            seen = self._domain.outcome(trial)
            path = (seen.reached, reached)
            # A few ordinary ones too, so that changes can build on each other.
            lucky = seen.returned and len(trial.call_key) % 16 == 0
            if (path not in self._paths or lucky) and len(self._corpus) < MAX_CORPUS:
                self._paths.add(path)
                if seen.seconds < self._domain.budget:
                    self._corpus.append(trial)
        return len(admitted)

    def known(self) -> None:
        domain = self._domain
        self._check(domain.counterexamples[:30])
        self._check(domain.seeds)
        edges = [*self._edges()]
        for each in edges:
            domain.foresee(each)
        by_time = sorted(domain.seeds, key=lambda each: domain.outcome(each).seconds > 0.02)
        quick = [each for each in by_time if domain.outcome(each).seconds <= 0.02] or by_time[:1]
        mutator = Mutator(self._comparison.form, self._comparison.constants, "history")
        repeats = 1 if len(quick) > 4 or domain.budget > 0.1 else 4
        some = quick[:: max(1, len(quick) // 12)] * repeats
        self._check([self._with_history(each, mutator, at) for at, each in enumerate(some)])
        for each in edges:
            self._check([trial for trial in each if domain.pace.is_quick(trial.call)])
        self._rewirings()
        for start in range(0, len(domain.pool), 200):
            self._check(domain.pool[start : start + 200])
        self._laziness()

    def _edges(self) -> Iterator[list[Trial]]:
        """Around a few calls that take different paths."""
        domain, comparison = self._domain, self._comparison
        small = sorted(domain.seeds, key=lambda each: (each.is_live, len(each.call_key) > 400))
        paths = {domain.outcome(each).reached: each for each in reversed(small)}
        chosen = sorted(paths.values(), key=lambda each: -len(domain.outcome(each).reached))[:4]
        for trial in chosen:
            calls = list(islice(edge_calls(trial.call, comparison.form, comparison.constants), 600))
            room = (
                domain.afford(EDGE_INPUTS)
                // len(chosen)
                // (10 if trial.is_live or trial.size > 60 else 1)
            )
            calls = Random(0).sample(calls, min(room, len(calls)))
            yield [Trial(each, "made", domain.budget) for each in calls]
        crossed = (x for each in domain.seeds for x in crossed_calls(each.call, comparison.form))
        yield [Trial(x, "made", domain.budget) for x in islice(crossed, domain.afford(30))]

    def _rewirings(self) -> None:
        """Cycles are in the domain only if the original gets out of every one."""
        domain, seed = self._domain, self._domain.subject.workspace.options.seed
        for graph, cyclic in product(domain.graphs, (False, True)):
            calls = graph.calls(domain.afford(REWIRINGS), seed, cyclic=cyclic)
            trials = [Trial(call, "made", domain.budget) for call in calls]
            few = (trials[at : at + 4] for at in range(0, len(trials), 4))
            if not cyclic or all(domain.admit(x) and all(map(domain.knows, x)) for x in few):
                self._comparison.check(domain.admit(trials))

    def _with_history(self, trial: Trial, mutator: Mutator, way: int) -> Trial:
        then = mutator.mutate_call(trial.call)
        budget = self._domain.budget
        if self._domain.knows(trial):
            budget = max(budget, 4 * self._domain.outcome(trial).seconds)
        trial = replace(trial, budget=budget)
        return replace(trial, history=way, then=then if self._domain.pace.is_quick(then) else None)

    def _made(self, mutator: Mutator) -> Iterator[Trial]:
        random, domain = mutator.random, self._domain
        misses = 0
        while misses < 300:  # else the domain is small, and used up
            roll, misses = random.random(), misses + 1
            parents = domain.seeds if roll < 0.35 else self._corpus
            parents = parents[-5:] if roll > 0.9 else parents
            try:
                if parents and not 0.35 < roll < 0.5:
                    call = mutator.mutate_call(random.choice(parents).call)
                else:
                    call = mutator.draw_call()
            except CannotDraw:
                continue
            trial = Trial(call, "made", domain.budget)
            if trial.is_live and len(self._tried) > 40 and random.random() < 0.7:
                continue  # these cost more, so prefer others where there are any
            if trial.call_key not in self._tried and domain.pace.is_quick(call):
                self._tried.add(trial.call_key)
                misses = 0
                history = random.random() < WITH_HISTORY
                yield (
                    self._with_history(trial, mutator, random.randrange(1000)) if history else trial
                )

    def mutations(self, count: int, seed: object) -> None:
        """Until `count` more inputs are compared, or longer while new lines are unreached."""
        comparison, domain = self._comparison, self._domain
        made = self._made(Mutator(comparison.form, comparison.constants, seed))
        deadline = time.monotonic() + WAVE_SECONDS
        done = offered = 0
        batch = 100 if domain.pool and not any(each.is_live for each in domain.pool) else 40

        def take(size: int) -> list[Trial]:
            trials = list(islice(made, domain.afford(size)))
            domain.foresee(trials)
            return trials

        ahead: list[Trial] = []
        while (done < count or (self.unreached() and done < 2 * count)) and offered < 12 * count:
            if time.monotonic() > deadline and offered > domain.afford(80):
                break
            if not (trials := ahead or take(batch)):
                break
            # The original runs the next batch while the candidate runs this one.
            short = count - done - len(trials)
            ahead = take(max(20, min(batch, short + 10))) if short > 0 else []
            offered += len(trials)
            done += self._check(trials)
            admitted = domain.admit(trials)
            if len(domain.pool) < 400:
                domain.pool += admitted
            self._stability.check([*domain.seeds, *admitted])
            spoiling = sum(bool(domain.outcome(each).notes.get("spoils")) for each in admitted)
            batch = 40 if spoiling > 15 else max(60, min(2 * batch, 160, count - done + 20))

    def start_draws(self, count: int, seed: int) -> Future[list[Recipe]]:
        def draw() -> list[Recipe]:
            from coderefine.judge.inputs.draws import draw_calls

            return draw_calls(self._comparison.form, self._domain.afford(count), seed)

        return _hypothesis.submit(draw)

    def draws(self, drawing: Future[list[Recipe]]) -> None:
        quick = [call for call in drawing.result() if self._domain.pace.is_quick(call)]
        self._check([Trial(call, "made", self._domain.budget) for call in quick])

    def sizes(self) -> None:
        self.ladder.climb()
        # Code that runs only on large inputs has its own branches, which want varied ones.
        sizes = [size + 1 for size in self.ladder.named]
        domain, keep = self._domain, set(self._comparison.constants.strings)
        deadline = time.monotonic() + WAVE_SECONDS
        for trial in [*self._corpus[::-1], *domain.pool][:60]:
            for size in sizes if domain.outcome(trial).returned else ():
                if not self.unreached() or time.monotonic() > deadline:
                    return
                scaler = Scaler(trial.call, self._comparison.form, keep)
                calls = (scaler.scaled(size + len(self._tried) % size, mode) for mode in MODES)
                self._check([Trial(call, "scaled", budget_at(size)) for call in calls if call])

    def _laziness(self) -> None:
        """A generator that walks a list once must not now do all its work before the first item."""
        domain, name = self._domain, _walked_parameter(self._domain.target.node)
        for trial in domain.seeds[:10] if name else ():
            given: dict[str, Recipe] = fields_of(trial.call)
            if name not in given or recipes.tag_of(given[name]) not in ("list", "tuple"):
                continue
            given[name] = ["iter", None, given[name][2]]
            fed = Trial(with_fields("call", trial.call[1], given), "made", trial.budget)
            if not domain.admit([fed]):
                continue
            original = domain.outcome(fed)
            (seen,) = domain.subject.observe(self._comparison.version, [fed])
            found = list(compare.differences(original.steps, seen.steps, 0.0)) if seen.steps else []
            if found and all(each.field == "pace" for each in found):
                example = counterexamples.describe(domain, [fed], found[0], original, seen)
                raise Refusal(
                    "differs", "The generator is no longer as lazy.", counterexample=example
                )


def _walked_parameter(function: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    """A parameter whose only use is in the header of a loop that yields."""
    uses = [each.id for each in ast.walk(function) if isinstance(each, ast.Name)]
    parameters = {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}
    for loop in function.body:
        if isinstance(loop, ast.For) and any(isinstance(n, ast.Yield) for n in ast.walk(loop)):
            source = ast.unparse(loop.iter).removeprefix("enumerate(").rstrip(")")
            if source in parameters and uses.count(source) == 1:
                return source
    return ""
