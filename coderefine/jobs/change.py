"""What a change consists of: its files, and the functions that it touches."""

import ast
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.judge.verdict import Verdict
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project import git
from coderefine.project.paths import is_excluded, is_source, walk
from coderefine.report.result import Result, result_of
from coderefine.result import Search
from coderefine.source import changes, files, names
from coderefine.source.files import SourceFile
from coderefine.source.target import Target, is_secondary, list_targets


@dataclass
class Change:
    """Both versions of each file that differs from the working tree or between them."""

    old: dict[str, bytes | None]
    new: dict[str, bytes | None]
    renamed: dict[str, str] = field(default_factory=dict)  # the old path, by the new

    def original(self, path: str) -> SourceFile | None:
        data = self.old.get(self.renamed.get(path, path))
        return None if data is None else SourceFile(path, data)

    def rewritten_tests(self) -> dict[str, bytes | None]:
        """The new content of each test file that no longer has all of its old tests."""
        return {
            path: data
            for path, data in self.new.items()
            if path.endswith(".py") and not is_source(path)
            if not _tests(self.old.get(path)) <= _tests(data)
        }


def _tests(data: bytes | None) -> set[object]:
    """Each test's name with its decorators, which may hold its cases."""
    try:
        targets = list_targets(SourceFile("", data or b""))
    except CoderefineError:
        return set()
    tests = (target for target in targets if target.node.name.startswith("test"))
    return {(x.name, *map(names.shape, x.node.decorator_list)) for x in tests}


def since(root: Path, commit: str) -> Change:
    pairs = git.differences(root, commit)
    paths = {path for pair in pairs for path in pair if path} | set(git.untracked(root))
    # Large data is left as the working tree has it, for both versions.
    new: dict[str, bytes | None] = {}
    for path in sorted(paths):
        file = root / path
        if file.name.startswith(".env") or file.is_symlink() or "__pycache__" in file.parts:
            continue
        if not os.path.isfile(file):
            new[path] = None
        elif file.stat().st_size <= files.MAX_BYTES and not _in_environment(root, path):
            new[path] = files.read(root, path).data
    old = git.contents(root, commit, list(new))
    renamed = {now: was for was, now in pairs if was and now and was != now}
    # Git does not see a move until the new file is added.
    gone = {Path(x).name: x for x in new if new[x] is None and x not in renamed.values()}
    same = {old[x]: x for x in gone.values() if old[x]}
    for path in (x for x in new if old[x] is None and x not in renamed):
        if was := same.get(new[path] or b"") or gone.get(Path(path).name):
            renamed[path] = was
    return Change(old, new, renamed)


def _in_environment(root: Path, path: str) -> bool:
    return (root / path.partition("/")[0] / "pyvenv.cfg").exists()


def touched(
    root: Path, change: Change, options: Options, progress: Progress
) -> tuple[list[Target], list[Result]]:
    """The old targets to judge, and results for changes that leave nothing to run."""
    targets: dict[str, Target] = {}
    results: list[Result] = []
    exported: dict[str, set[str]] = {}
    for path, data in change.new.items():
        old, new = change.original(path), SourceFile(path, data or b"")
        if not old or not is_source(path, options.exclude) or path in change.renamed.values():
            continue
        try:
            before = {target.name: target for target in list_targets(old)}
        except CoderefineError as error:
            progress(Event(note=f"Left out, as the base cannot be read: {error}"))
            continue
        after = {target.name: target for target in list_targets(new)}
        for target in changes.changed_targets(old, new):
            if target.name not in before:
                progress(Event(note=f"{target.id} is new, so only its callers are judged."))
            elif _is_private(target) and _signature(target) != _signature(before[target.name]):
                note = f"{target.id} has new parameters, so only its callers are judged."
                progress(Event(note=note))
            else:
                targets[target.id] = before[target.name]
        results += _unjudged(before, after, new)
        exported[path] = changes.changed_names(old, new)
    for target in _importers(root, change, exported, options):
        targets.setdefault(target.id, target)
    chosen = [x for x in targets.values() if not is_excluded(x.id, options.exclude)]
    return chosen, [x for x in results if not is_excluded(x.target, options.exclude)]


def _unjudged(
    before: Mapping[str, Target], after: Mapping[str, Target], new: SourceFile
) -> Iterator[Result]:
    """These must not pass in silence: a public function that is gone, and a changed setter."""
    still_bound = names.bound(*new.tree.body)
    for name, target in before.items():
        if name in after:
            if _accessors(target) != _accessors(after[name]):
                reason = "Its setter or deleter changed, and those cannot be judged."
                yield result_of(target, Search(Verdict("skipped", reason)))
        elif not _is_private(target):
            verdict = Verdict("invalid", "It was removed or renamed, which breaks its callers.")
            if name.partition(".")[0] in still_bound:
                verdict = Verdict("skipped", "It was removed, or is now defined somewhere else.")
            yield result_of(target, Search(verdict))


def _accessors(target: Target) -> list[object]:
    return [
        names.shape(node)
        for holder in target.classes[-1:]
        for node in holder.body
        if isinstance(node, names.Function) and node.name == target.node.name
        if is_secondary(node) and "overload" not in ast.unparse(node.decorator_list[0])
    ]


def _importers(
    root: Path, change: Change, exported: Mapping[str, set[str]], options: Options
) -> Iterator[Target]:
    """Functions of other files that use a changed constant, class or helper."""
    modules: dict[str, set[str]] = {}
    for path, changed in exported.items():
        stem = Path(path).parent.name if path.endswith("__init__.py") else Path(path).stem
        modules.setdefault(stem, set()).update(x for x in changed if not x.startswith("."))
    words = [name.encode() for changed in modules.values() for name in changed]
    for path in walk(root) if words else ():
        if not is_source(path, options.exclude) or not os.path.isfile(root / path):
            continue
        try:
            file = change.original(path) if path in change.new else files.read(root, path)
            if file and any(word in file.data for word in words):
                kept = {x.name for x in list_targets(files.read(root, path))}
                yield from (x for x in changes.users(file, modules) if x.name in kept)
        except CoderefineError:
            continue


def _is_private(target: Target) -> bool:
    return any(x.startswith("_") and not x.endswith("__") for x in target.name.split("."))


def _signature(target: Target) -> object:
    return names.shape(target.node.args)
