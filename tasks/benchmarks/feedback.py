"""Does feedback help? Searches that differ in one thing."""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean

from coderefine import CoderefineError
from coderefine.judge.candidates import TargetJudge
from coderefine.judge.session import Session
from coderefine.model.choice import open_models
from coderefine.model.protocol import Model, Models, Reply, Request, Traits
from coderefine.model.recording import Recorded, Recorder
from coderefine.options import FEEDBACKS, SEARCHES, Options
from coderefine.progress import silent
from coderefine.refine.loop import refine
from coderefine.report.result import result_of
from coderefine.result import Search
from coderefine.source.target import find_target
from tasks import datasets, figures
from tasks.case import Case, Row, row_of
from tasks.runner import Benchmark, Job, Rows, variant

ROUNDS = 3
_CONTROL = "independent"
# Each can be made twice as fast, yet ENAMEL's expert changed what it does: the first twelve such.
_HARD = ("10", "11", "24", "39", "46", "60", "93", "99", "114", "117", "123", "125")

_Arms = Callable[[Options], dict[str, Options]]


def _papers_arms(base: Options) -> dict[str, Options]:
    alone = replace(base, rules=False)
    arms = {mode: replace(alone, feedback=mode) for mode in ("both", "execution", "self")}
    return arms | {_CONTROL: replace(alone, feedback="none", rounds=1, samples=ROUNDS)}


def _arms(base: Options, full: bool) -> dict[str, Options]:
    alone = replace(base, rules=False)
    rules = replace(base, model="none", base_url=None, model_command=None)
    arms = _papers_arms(base) | {"default": base, "rules": rules}
    for mode, search in ((m, s) for m in FEEDBACKS for s in SEARCHES if full):
        name = mode if search == base.search else f"{mode}/{search}"
        arms[name] = replace(alone, feedback=mode, search=search)
    return arms


def jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    return _jobs(datasets.suite(), partial(_arms, full=args.full), args, stack)


def papers_jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    tasks = datasets.humaneval(args.data)
    return _jobs([tasks[key].case() for key in _HARD], _papers_arms, args, stack)


def models_jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    """The control's set-up, under the model's name, so that several models share one file."""
    name = (args.model_command or args.model).rpartition("/")[2]
    return _jobs(datasets.suite(), lambda base: {name: _papers_arms(base)[_CONTROL]}, args, stack)


def _jobs(
    cases: list[Case], arms: _Arms, args: argparse.Namespace, stack: ExitStack
) -> Iterator[Job]:
    base = Options(python=sys.executable, rounds=ROUNDS)
    if args.model_command:
        base = replace(base, model_command=args.model_command)
    else:
        base = replace(base, model=args.model, base_url=args.base_url)
    models = stack.enter_context(open_models(base, silent))
    name = args.model_command or args.model
    folder = args.replies / "".join(c if c.isalnum() else "-" for c in name)
    folder.mkdir(parents=True, exist_ok=True)
    # Task by task, so that a run cut short still compares like with like.
    for case in cases:
        for arm, options in arms(base).items():
            recording = folder / f"{case.name}.{arm.replace('/', '-')}.jsonl"
            asked = None if options.model == "none" else models
            yield Job(case.name, arm, partial(_run, case, options, asked, recording))


def _run(case: Case, options: Options, models: Models | None, recording: Path) -> Row:
    start = time.perf_counter()
    with ExitStack() as stack:
        if models and not options.rules:
            models = _sharing(models, case, recording.with_name(f"{case.name}.first.json"), stack)
        if models:
            recorder = stack.enter_context(closing(Recorder(str(recording), models)))
            models = Models(Recorded(models.writer, recorder), Recorded(models.critic, recorder))
        session = stack.enter_context(Session(stack.enter_context(case.written()), options))
        target = find_target(session.workspace.read(case.target.rpartition("::")[0]), case.name)
        search = refine(TargetJudge(session, target), models, options, silent)
    if search.model_error:
        raise CoderefineError(search.model_error)
    result = result_of(target, search).to_json() | {"seconds": time.perf_counter() - start}
    return row_of(result) | {
        "model": models.writer.traits.name if models else None,
        "tokens": search.prompt_tokens + search.completion_tokens,
        "attempts": [attempt.verdict.name for attempt in search.attempts],
        "by_round": _by_round(search),
    }


@dataclass(frozen=True)
class SharingFirst:
    """A model whose first proposal for a target is drawn once, and then read from `proposals`.

    Searches that are being compared start from the same candidate, and pay the same for it.
    """

    model: Model
    proposals: dict[str, Reply]

    @property
    def traits(self) -> Traits:
        return self.model.traits

    def ask(self, request: Request) -> Reply:
        if (request.purpose, request.round, request.sample) != ("propose", 1, 0):
            return self.model.ask(request)
        if request.target not in self.proposals:
            self.proposals[request.target] = self.model.ask(request)
        return self.proposals[request.target]


def _sharing(models: Models, case: Case, path: Path, stack: ExitStack) -> Models:
    """Every search without rules starts from one proposal, kept on disk for a resumed run."""
    first = {case.target: Reply(**json.loads(path.read_text("utf-8")))} if path.exists() else {}

    def keep() -> None:
        if first:
            path.write_text(json.dumps(asdict(first[case.target])), "utf-8")

    stack.callback(keep)
    return replace(models, writer=SharingFirst(models.writer, first))


def _by_round(search: Search) -> list[float]:
    """The best speed-up after each of the model's candidates, the rules' included."""
    ruled = sum(attempt.round == 0 for attempt in search.attempts)
    gains = [
        attempt.verdict.speedup.ratio if attempt.verdict.kept and attempt.verdict.speedup else 1.0
        for attempt in search.attempts
    ]
    return [round(max([1.0, *gains[: ruled + turn]]), 2) for turn in range(1, ROUNDS + 1)]


def _by_arm(rows: Rows) -> dict[str, Rows]:
    return {arm: variant(rows, arm) for arm in dict.fromkeys(k.partition(" ")[2] for k in rows)}


def _made_faster(rows: Rows) -> figures.Interval:
    return figures.share(sum(row["verdict"] == "faster" for row in rows.values()), len(rows))


def _paired(rows: Rows, control: Rows) -> str:
    ratios = [
        figures.gain(row) / figures.gain(control[t]) for t, row in rows.items() if t in control
    ]
    return figures.shown(figures.geometric_mean(ratios), ".2f", "×") if ratios else ""


def table(rows: Rows) -> str:
    arms = _by_arm(rows)
    heads = ["set-up", "tasks", "made faster", f"after round 1 to {ROUNDS}", "mean speed-up"]
    heads += [f"over {_CONTROL}", "tokens", "seconds"]
    lines = (
        [
            arm,
            len(own),
            figures.shown(_made_faster(own), ".0%"),
            ", ".join(
                f"{fmean(row['by_round'][turn] > 1 for row in own.values()):.0%}"
                for turn in range(ROUNDS)
            ),
            figures.shown(figures.geometric_mean([*map(figures.gain, own.values())]), ".2f", "×"),
            "" if arm == _CONTROL else _paired(own, arms.get(_CONTROL, {})),
            figures.shown(figures.mean([row["tokens"] for row in own.values()]), ",.0f"),
            figures.shown(figures.mean([row["seconds"] for row in own.values()]), ",.0f"),
        ]
        for arm, own in arms.items()
    )
    models = ", ".join(sorted({row["model"] for row in rows.values() if row["model"]})) or "none"
    return (
        f"{figures.table(heads, lines)}\n\nModel: {models}. Brackets hold 95% intervals. Mean "
        "speed-ups are geometric, and count 1× where nothing was kept. The comparison with "
        f"`{_CONTROL}` ({ROUNDS} samples, no feedback) is paired by task."
    )


def models_table(rows: Rows) -> str:
    heads = ["model", "tasks", "made faster", "by its first candidate", "mean speed-up", "seconds"]
    lines = (
        [
            model,
            len(own),
            figures.shown(_made_faster(own), ".0%"),
            f"{fmean(row['by_round'][0] > 1 for row in own.values()):.0%}",
            figures.shown(figures.geometric_mean([*map(figures.gain, own.values())]), ".2f", "×"),
            figures.shown(figures.mean([row["seconds"] for row in own.values()]), ",.0f"),
        ]
        for model, own in _by_arm(rows).items()
    )
    return figures.table(heads, lines)


def chart(rows: Rows) -> str:
    shares = {arm: _made_faster(own) for arm, own in _by_arm(rows).items()}
    return figures.bars("Functions made faster (95% intervals)", shares, ".0%")


BENCHMARKS = (
    Benchmark("feedback", "Does feedback help?", jobs, table, chart),
    Benchmark("papers", "Does feedback help on hard tasks?", papers_jobs, table),
    Benchmark("models", "Which small model is best?", models_jobs, models_table),
)
