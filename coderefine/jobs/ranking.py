"""Which functions are most worth the effort."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project import git
from coderefine.project.paths import is_excluded, is_source, walk
from coderefine.result import Finding
from coderefine.source import files, layout
from coderefine.source.target import Target, list_targets

Profile = Mapping[tuple[str, int], float]

_SKIP = re.compile(r"#\s*coderefine:\s*skip(-file)?\b")
_WEIGHTS = {"major": 1.0, "minor": 0.2}
_MOST_WASTE = 3
# The share of the time that a major finding counts as. A workload shows where time really goes,
# but tests use tiny inputs, which hide the waste that findings point at.
_SHARE_ON_WORKLOAD = 0.01
_SHARE_ON_TESTS = 0.25


@dataclass(frozen=True)
class Ranked:
    """Holds no syntax tree, so that a large project's ranking stays small."""

    target: str
    line: int
    first_line: int  # of its decorators, which is how a profile knows it
    findings: tuple[Finding, ...]
    share: float = 0.0  # of the profiled time


def survey(root: Path, paths: Sequence[str], options: Options, progress: Progress) -> list[Ranked]:
    """Every function under `paths`, which start from the root, with its static findings."""
    from coderefine.rules import scan_file

    modules = list(dict.fromkeys(_modules(root, paths, options)))
    ranking = []
    for done, path in enumerate(modules):
        progress(Event(step="reading the source", done=done, total=len(modules)))
        try:
            file = files.read(root, path)
            targets = wanted(list_targets(file), options)
            findings = scan_file(file) if targets else {}
        except (CoderefineError, RecursionError) as error:
            if list(paths) == [path] and isinstance(error, CoderefineError):
                raise
            cause = error if isinstance(error, CoderefineError) else f"{path} is nested too deeply."
            progress(Event(note=f"Left out: {cause}"))
            continue
        for target in targets:
            found = tuple(findings.get(target.name, ()))
            ranking.append(Ranked(target.id, target.def_line, target.first_line, found))
    progress(Event(done=0, total=0))
    return ranking


def rank(entries: Iterable[Ranked], profile: Profile, options: Options) -> list[Ranked]:
    """Best first."""
    total = sum(profile.values()) or 1.0
    timed = (
        replace(x, share=profile.get((x.target.rpartition("::")[0], x.first_line), 0) / total)
        for x in entries
    )
    return sorted(timed, key=lambda entry: -_score(entry, options))


def _score(entry: Ranked, options: Options) -> float:
    waste = min(sum(_WEIGHTS.get(finding.severity, 0) for finding in entry.findings), _MOST_WASTE)
    bonus = _SHARE_ON_WORKLOAD if options.workload else _SHARE_ON_TESTS
    return entry.share * (1 + waste) + waste * bonus


def wanted(targets: Iterable[Target], options: Options) -> list[Target]:
    """Without those that are excluded, or marked `# coderefine: skip`."""
    return [x for x in targets if not is_excluded(x.id, options.exclude) and not _is_marked(x)]


def _is_marked(target: Target) -> bool:
    file = target.file
    if "coderefine:" not in file.text:
        return False
    lines = file.lines
    if any(found[1] for line in lines if (found := _SKIP.match(line))):
        return True
    for node in (*target.classes, target.node):
        end = layout.header_end(lines, node)[0]
        while end < len(lines) and lines[end].lstrip().startswith("#") and node is target.node:
            end += 1
        if any(map(_SKIP.search, lines[layout.comments_start(lines, node, 0) - 1 : end])):
            return True
    return False


def _modules(root: Path, paths: Sequence[str], options: Options) -> Iterator[str]:
    ignored = tuple(git.ignored(root)) if any((root / x).is_dir() for x in paths) else ()
    for path in paths:
        if not (root / path).is_dir():
            yield path
            continue
        prefix = "" if path == "." else f"{path}/"
        # A folder that is named outright counts, even if it is ignored or holds tests.
        hidden = tuple(x for x in ignored if not prefix.startswith(x))
        for found in walk(root, path):
            if not is_source(found.removeprefix(prefix)) or found.startswith(hidden):
                continue
            if not is_excluded(found, options.exclude) and _is_plain(root / found):
                yield found


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
