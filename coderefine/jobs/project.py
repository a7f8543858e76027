"""`optimize` from start to end: choose targets, work through them, judge the winners together."""

import dataclasses
import zlib
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import closing
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.jobs import optimize
from coderefine.jobs.climb import ClimbJob
from coderefine.jobs.outcome import OnResult, Outcome, ignore
from coderefine.jobs.ranking import rank, survey
from coderefine.jobs.run import Run
from coderefine.jobs.verify import named_target, pinning_tests
from coderefine.judge import program
from coderefine.judge.candidates import TargetJudge
from coderefine.model.choice import open_models
from coderefine.model.protocol import Models
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project.paths import source_path
from coderefine.report.result import Result
from coderefine.report.text import count
from coderefine.source.target import Target, find_target


def optimize_project(
    root: Path,
    names: Sequence[str],
    options: Options,
    progress: Progress,
    *,
    base: Path | None = None,
    shard: tuple[int, int] = (1, 1),
    scheduler: str | None = None,
    emit_tests: bool = False,
    fresh: bool = False,
    outputs: Collection[str] = (),
    on_targets: Callable[[list[str]], None] | None = None,
    on_result: OnResult = ignore,
) -> Outcome:
    """`names` are targets, files and folders, from `base` or the current folder.

    `on_targets` may object to the functions chosen, before any is worked on. A climb chooses none.
    """
    # A configured `same` is meant for `verify`; here it would keep a candidate that is slower.
    options = dataclasses.replace(options, same=False)
    named = [named_target(root, name, base) for name in names if "::" in name]
    paths = [source_path(root, name, base) for name in names if "::" not in name]
    needs_functions = options.jobs > 1 or shard != (1, 1) or bool(scheduler) or emit_tests
    may_climb = _may_climb(options, named) and not needs_functions
    _check_agent(options, may_climb)
    _check_start(options, may_climb, is_one_function=not paths and len(named) <= 1)

    with Run(root, options, progress, fresh=fresh, outputs=outputs) as run:
        models = (
            None if options.agent_command else run.enter_context(open_models(options, progress))
        )
        if may_climb and not _replays_functions(options, models):
            climb = ClimbJob(run, [*(target.id for target in named), *paths], models)
            if climb.has_ground():
                return climb.run(on_result)
        if options.agent_command or (options.start and paths):
            raise CoderefineError(
                "Neither a workload nor a test runs source that may be changed here; give "
                "--workload a script that imports it."
            )
        chosen = {x.id: x for x in [*named, *_ranked(run, paths, rules_alone=models is None)]}
        targets = [x for x in chosen.values() if _in_shard(x.id, shard)]
        if on_targets:
            on_targets([target.id for target in targets])
        alone = len(named) == 1 and not paths
        results = _results(run, targets, models, scheduler, alone, on_result)
        return _concluded(run, targets, results, emit_tests=emit_tests)


def _may_climb(options: Options, named: list[Target]) -> bool:
    return options.goal == "speed" and (not named or bool(options.agent_command))


def _replays_functions(options: Options, models: Models | None) -> bool:
    """A recording that went function by function replays so."""
    return bool(models and options.replay and not models.route)


def _check_start(options: Options, may_climb: bool, *, is_one_function: bool) -> None:
    is_diff = (options.start or "").endswith((".diff", ".patch"))
    if options.start and not is_one_function and not (is_diff and may_climb):
        raise CoderefineError("--from is an attempt at one function; name just it, as PATH::NAME.")


def _check_agent(options: Options, may_climb: bool) -> None:
    if options.agent_command and not may_climb:
        raise CoderefineError(
            "--agent-command climbs one program for speed; drop --jobs, --shard, --scheduler, "
            "--emit-tests and --goal."
        )
    if options.agent_command and (options.record or options.replay):
        raise CoderefineError("An agent's work cannot be recorded; drop --record and --replay.")


def _in_shard(target: str, shard: tuple[int, int]) -> bool:
    """By name alone, so that machines whose profiles disagree still never overlap."""
    index, shards = shard
    return zlib.crc32(ascii(target).encode()) % shards == index - 1


def _ranked(run: Run, paths: list[str], *, rules_alone: bool) -> list[Target]:
    if not paths:
        return []
    options = run.options
    # A profile is noisy, and a resumed run should go on with the same targets.
    key = ascii((run.key, paths, options.exclude))
    order = run.recall_data("ranking", key)
    if not isinstance(order, list):
        entries = survey(run.root, paths, options, run.progress)
        # With no model, only what a rule has found can be rewritten.
        entries = [entry for entry in entries if entry.findings or not rules_alone]
        if len(entries) > 1:
            run.progress(Event(step="profiling"))
            entries = rank(entries, program.profile(run.session.workspace), options)
        order = [entry.target for entry in entries]
        run.store.put_data("ranking", key, order)
    if not order:
        what = "that the rules find waste in" if rules_alone else "to work on"
        run.progress(Event(note=f"There is no function {what} in {', '.join(paths)}."))
    elif 0 < options.top < len(order):
        note = f"Taking the top {options.top} of {len(order):,} functions; --top sets how many."
        run.progress(Event(note=note))
    parts = [name.rpartition("::") for name in order[: options.top or None]]
    sources = {path: run.read(path) for path, _, _ in parts}
    return [find_target(sources[path], name) for path, _, name in parts]


def _results(
    run: Run,
    targets: list[Target],
    models: Models | None,
    scheduler: str | None,
    alone: bool,
    on_result: OnResult,
) -> list[Result]:
    """One for each target, in their order: from the store, or else found now and stored."""
    progress = run.progress
    results = {x.id: found for x in targets if (found := run.recall(x))}
    for result in results.values():
        on_result(result)
    if results:
        reused = count(len(results), "stored result")
        progress(Event(note=f"Reusing {reused}; --fresh would start again."))
    waiting = [x for x in targets if x.id not in results]
    if len(targets) > 1:
        progress(Event(done=len(results), total=len(targets)))

    def keep(result: Result) -> None:
        on_result(result)
        run.remember(result)

    with closing(_work(run, waiting, models, scheduler, alone, keep)) as finished:
        for result in finished:
            keep(result)
            results[result.target] = result
            if len(targets) > 1:
                progress(Event(done=len(results), note=f"{result.target}: {result.verdict}"))
    return [results[x.id] for x in targets]


def _work(
    run: Run,
    targets: list[Target],
    models: Models | None,
    scheduler: str | None,
    alone: bool,
    on_interrupt: OnResult,
) -> Generator[Result, None, None]:
    jobs, progress = run.options.jobs, run.progress
    if not targets:
        return
    if scheduler:
        from coderefine.jobs.cluster import optimize_on_cluster

        yield from optimize_on_cluster(scheduler, run.root, targets, run.options, progress)
    elif alone:
        yield optimize.optimize_target(
            run.session, targets[0], models, progress, on_interrupt=on_interrupt
        )
    elif jobs > 1:
        yield from optimize.optimize_in_threads(run.new_session, jobs, targets, models, progress)
    else:
        yield from optimize.optimize_targets(
            run.session, targets, models, progress, on_interrupt=on_interrupt
        )


def _concluded(
    run: Run, targets: list[Target], results: list[Result], *, emit_tests: bool
) -> Outcome:
    outcome = run.conclude(targets, results)
    if run.options.workload and outcome.after:
        run.progress(Event(step="timing the whole program"))
        files = {path: data for path, data in outcome.after.items() if data is not None}
        outcome.program = program.time_workload(run.session, files)
    for target, result in zip(targets, results, strict=True):
        if emit_tests and result.verdict != "skipped":
            outcome.tests |= pinning_tests(TargetJudge(run.session, target), run.progress)
    return outcome
