"""Runs each missed mutation's witness on both trees: python -m tasks.labels DATA_FOLDER"""

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from coderefine import CoderefineError
from tasks import missed
from tasks.releases import PACKAGES, Release, fetched

LABELS = Path(__file__).with_name("missed_labels.toml")


class Label(NamedTuple):
    witness: str = ""  # a script that shows a change of public behaviour
    why: str = ""  # or why no user can see one


def load() -> dict[str, Label]:
    return {name: Label(**each) for name, each in tomllib.loads(LABELS.read_text("utf-8")).items()}


def _output(witness: str, release: Release, files: Mapping[str, bytes]) -> str:
    """What it prints, then its exception without the traceback, whose paths always differ."""
    with TemporaryDirectory() as scratch:
        source = release.root / release.package.folder
        copy = shutil.copytree if source.is_dir() else shutil.copy
        copy(source, Path(scratch, source.name))
        for path, data in files.items():
            Path(scratch, path).write_bytes(data)
        run = subprocess.run(
            [release.python, "-c", witness],
            cwd=scratch,
            env=os.environ | {"PYTHONPATH": scratch},
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
    return run.stdout + (run.stderr.rstrip().rpartition("\n")[2] if run.returncode else "")


def holds(witness: str, release: Release, files: Mapping[str, bytes]) -> bool:
    before, after = _output(witness, release, {}), _output(witness, release, files)
    print(f"  original: {before!r}\n  mutant:   {after!r}", flush=True)
    # Output that changes from run to run would differ for any mutation.
    return before != after and before == _output(witness, release, {})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tasks.labels", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    data, labels, failed = parser.parse_args().data, load(), []
    faults = [each for each in missed.load() if labels[each.name].witness]
    for fault in faults:
        release = fetched(PACKAGES[fault.package], data)
        print(fault.name)
        if not holds(labels[fault.name].witness, release, fault.applied(release)):
            failed.append(fault.name)
    print(f"Witnesses that hold: {len(faults) - len(failed)} of {len(faults)}.")
    if failed:
        raise CoderefineError("\n  ".join(["These show no steady difference:", *failed]))


if __name__ == "__main__":
    try:
        main()
    except CoderefineError as error:
        sys.exit(str(error))
