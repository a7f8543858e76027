"""Times each function that a change touches, old against new, to find those that got slower."""

import os
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from coderefine import disk
from coderefine.errors import CoderefineError
from coderefine.jobs.change import Change
from coderefine.jobs.shelf import warm
from coderefine.judge.candidates import TargetJudge
from coderefine.judge.session import Session
from coderefine.judge.verdict import Verdict
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project.paths import is_excluded, is_source, walk
from coderefine.report.result import Result, result_of
from coderefine.source import changes, files, names
from coderefine.source.files import SourceFile
from coderefine.source.modules import stem_of
from coderefine.source.target import Target, list_targets


def time_change(
    root: Path, change: Change, targets: Sequence[Target], options: Options, progress: Progress
) -> Generator[Result, None, None]:
    """`targets` are the old versions, at their new paths."""
    groups: dict[str | None, list[Target]] = {}
    for target in targets:
        path = target.file.path
        groups.setdefault(path if path in change.renamed else None, []).append(target)
    for moved, group in groups.items():
        # Only the new tree imports a moved file by its new name, so the old text is put there.
        old = {**change.new, moved: group[0].file.data} if moved else change.old
        new = {path: data for path, data in change.new.items() if data != old.get(path)}
        with Session(root, options, files=old, progress=progress) as session:
            warm(session).expect(group)
            for target in group:
                progress(Event(target=target.id, done=targets.index(target), total=len(targets)))
                try:
                    judge = TargetJudge(session, target, progress=progress, whole_suite=False)
                    verdict = judge.time_change(new)
                except CoderefineError as error:
                    verdict = Verdict("skipped", str(error))
                disk.check_room()
                yield result_of(target, verdict)


def touched(root: Path, change: Change, options: Options) -> list[Target]:
    """The old version of each function that changed, or whose helpers or constants did."""
    targets: list[Target] = []
    for path, data in change.new.items():
        old, new = change.original(path), SourceFile(path, data or b"")
        if not old or not is_source(path, options.exclude) or path in change.renamed.values():
            continue
        try:
            before = {target.name: target for target in list_targets(old)}
        except CoderefineError:
            continue
        edited = (x for x in changes.changed_targets(old, new) if x.name in before)
        targets += [before[x.name] for x in edited if _takes_old_calls(before[x.name], x)]
        changed = {x for x in changes.changed_names(old, new) if not x.startswith(".")}
        targets += _importers(root, change, stem_of(path), changed, options)
    return list({x.id: x for x in targets if not is_excluded(x.id, options.exclude)}.values())


def _takes_old_calls(old: Target, new: Target) -> bool:
    is_private = any(x.startswith("_") and not x.endswith("__") for x in old.name.split("."))
    return not is_private or names.shape(old.node.args) == names.shape(new.node.args)


def _importers(
    root: Path, change: Change, module: str, changed: set[str], options: Options
) -> Iterator[Target]:
    """Functions of other files that use a changed constant, class or helper."""
    for path in walk(root) if changed else ():
        if not is_source(path, options.exclude) or not os.path.isfile(root / path):
            continue
        try:
            file = change.original(path) if path in change.new else files.read(root, path)
            if file and any(word.encode() in file.data for word in changed):
                kept = {x.name for x in list_targets(files.read(root, path))}
                yield from (x for x in changes.users(file, module, changed) if x.name in kept)
        except CoderefineError:
            continue
