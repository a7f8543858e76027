"""Lists mutations that real packages' own tests miss: python -m tasks.missed DATA_FOLDER"""

import argparse
import csv
import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from coderefine import CoderefineError
from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.patch import functions_of
from tasks.mutants import Mutation, mutants
from tasks.reach import Reach
from tasks.releases import QUICK, Release, fetched, in_turn

LIST = Path(__file__).with_name("missed.csv")
COUNT = 100


class Missed(NamedTuple):
    package: str
    version: str
    file: str
    position: str
    kind: str
    tests: int  # that reach its statement, and pass all the same

    @property
    def name(self) -> str:
        return f"{self.file}:{self.position}:{self.kind}"

    def applied(self, release: Release) -> dict[str, bytes]:
        file = SourceFile(self.file, release.read(self.file))
        for mutant in (x for each in functions_of(file) for x in mutants(each.node)):
            if mutant.mutation == Mutation(self.position, self.kind):
                return {self.file: mutant.applied(file)}
        raise CoderefineError(f"{self.file} has no {self.kind} at {self.position}; remake {LIST}.")


def load(path: Path = LIST) -> list[Missed]:
    with path.open(encoding="utf-8", newline="") as file:
        return [Missed(**row | {"tests": int(row["tests"])}) for row in csv.DictReader(file)]  # type: ignore[arg-type]


def missed(reach: Reach, seed: int) -> Iterator[Missed]:
    """At most one in each function, so that no long and ill-tested one fills the list."""
    package, done = reach.release.package, set()
    cache = reach.release.home / "tried.json"  # so that a stopped search goes on where it was
    tried: dict[str, bool] = json.loads(cache.read_bytes()) if cache.exists() else {}
    every = [(each, mutant) for each in reach.functions() for mutant in mutants(each.node)]
    Random(seed).shuffle(every)
    for function, mutant in every:
        if function.id in done:
            continue
        path, statement = function.file.path, mutant.statement
        tests = reach.tests_at(path, statement.lineno, names.last_line(statement))
        key = " ".join([path, *mutant.mutation])
        if tests and key not in tried:
            tried[key] = reach.passes(tests, {path: mutant.applied(function.file)})
            cache.write_text(json.dumps(tried), "utf-8")
        if not tests or tried[key]:
            done.add(function.id)
            yield Missed(package.name, package.version, path, *mutant.mutation, len(tests))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tasks.missed", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--list", type=Path, default=LIST, metavar="FILE", help="where to write")
    args, rows = parser.parse_args(), []
    with ExitStack() as stack:
        reaches = [stack.enter_context(Reach(fetched(each, args.data))) for each in QUICK]
        for row in islice(in_turn(missed(each, args.seed) for each in reaches), COUNT):
            rows.append(row)
            print(f"{len(rows)}/{COUNT}", *row, flush=True)
    with args.list.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([Missed._fields, *rows])


if __name__ == "__main__":
    try:
        main()
    except CoderefineError as error:
        sys.exit(str(error))
