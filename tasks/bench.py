"""Runs one benchmark: python -m tasks.bench NAME [DATA_FOLDER]"""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path

from coderefine import CoderefineError
from tasks import runner
from tasks.benchmarks import (
    bugs,
    experts,
    feedback,
    fresh,
    harmless,
    packages,
    rules,
    speed,
    timing,
)

BENCHMARKS = {
    benchmark.name: benchmark
    for module in (bugs, timing, experts, packages, harmless, fresh, rules, feedback, speed)
    for benchmark in module.BENCHMARKS
}


def _positive(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a positive whole number")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m tasks.bench",
        description="Runs a benchmark. Jobs that already have a result are not run again.",
        epilog="\n".join(f"{b.name:14}{b.summary}" for b in BENCHMARKS.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=BENCHMARKS, metavar="NAME")
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--only", metavar="A,B", help="these tasks or variants alone")
    parser.add_argument("--limit", type=_positive, metavar="N", help="the first N tasks alone")
    parser.add_argument("--jobs", type=_positive, default=1, help="how many at a time")
    parser.add_argument("--redo", metavar="A,B", help="run again those with these verdicts, or all")
    parser.add_argument("--results", type=Path, default=runner.RESULTS, metavar="FOLDER")
    group = parser.add_argument_group("for the benchmarks that ask a model")
    group.add_argument("--model-command", help="in packages, for the mutations still missed")
    group.add_argument("--model", default="local")
    group.add_argument("--base-url")
    group.add_argument("--full", action="store_true", help="every feedback mode and search")
    group.add_argument("--replies", type=Path, default=runner.ROOT / "build" / "replies")
    return parser


def _chosen(jobs: list[runner.Job], only: str | None, limit: int | None) -> list[runner.Job]:
    names = set(only.split(",")) if only else set()
    tasks, variants = names & {j.task for j in jobs}, names & {j.variant for j in jobs}
    if unknown := names - tasks - variants:
        raise CoderefineError(f"No task is called {min(unknown)}; one is {jobs[0].task}.")
    jobs = [
        j for j in jobs if j.task in (tasks or {j.task}) and j.variant in (variants or {j.variant})
    ]
    first = list(dict.fromkeys(job.task for job in jobs))[:limit]
    return [job for job in jobs if job.task in first]


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    benchmark, redo = BENCHMARKS[args.name], {"error", *(args.redo or "").split(",")}
    try:
        with ExitStack() as stack:
            jobs = _chosen(list(benchmark.jobs(args, stack)), args.only, args.limit)
            path = args.results / f"{args.name}.json"
            rows = runner.run(
                jobs, path, args.jobs, lambda r: bool(redo & {"all", r.get("verdict")})
            )
    except CoderefineError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    print(f"\n{benchmark.table(rows)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
