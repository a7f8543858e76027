"""The results for a patch: one for the whole, and an entry for each part that it changes."""

import dataclasses
import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from coderefine.errors import CoderefineError
from coderefine.judge.criteria import Code
from coderefine.judge.verdict import Verdict
from coderefine.project.paths import is_source
from coderefine.report.patch import file_diff, patch
from coderefine.report.result import WHOLE, Result, complexity_of
from coderefine.source.names import Import
from coderefine.source.patch import Patch, change_of
from coderefine.source.target import Target


def result_of_patch(
    before: Mapping[str, bytes | None], change: Patch, verdict: Verdict
) -> tuple[Result, list[Result]]:
    """The result for the whole, and an entry for each function or file that it changes."""
    after = {path: data for path, data in change.files.items() if data != before.get(path)}
    whole = Result.of_verdict(WHOLE, verdict)
    entries = [x for path, data in after.items() for x in _entries(path, before.get(path), data)]
    entries = (
        entries
        or [_Entry(path) for path in after if path.endswith(".py") and is_source(path)]
        or [_Entry(path) for path in after]
    )
    others = set(verdict.functions) - {each.name for each in entries}
    deciding = [x for x in entries if x.name in verdict.functions or (others and not x.old)]
    results = [
        dataclasses.replace(
            whole if each in (deciding or entries) else _beside(whole),
            target=each.name,
            in_patch=True,
            **each.fields(is_kept=whole.kept),
        )
        for each in entries
    ]
    if whole.kept:
        whole = dataclasses.replace(whole, diff=patch(before, after).decode(errors="replace"))
    return whole, results


class _Entry(NamedTuple):
    name: str
    old: Target | None = None
    new: Target | None = None

    def fields(self, *, is_kept: bool) -> dict[str, Any]:
        if not self.old:
            return {}
        file = self.old.file
        found: dict[str, Any] = {
            "original": self.old.code,
            "source_sha256": hashlib.sha256(file.data).hexdigest(),
        }
        if self.new:
            found |= {"code": self.new.code, "lines": (self.old.first_line, self.new.first_line)}
        if self.new and is_kept:
            found["diff"] = file_diff(file, self.new.file.data)
            found["complexity"] = complexity_of(self.old.code, self.new.code)
        return found


def _entries(path: str, old: bytes | None, new: bytes | None) -> list[_Entry]:
    if not is_source(path):
        return []
    try:
        change = change_of(path, old, new)
    except CoderefineError:
        return [_Entry(path)]
    edited = {x.old.id: _Entry(x.old.id, x.old, x.new) for x in change.edits if x.old}
    is_outside = change.redefined and not all(
        isinstance(x, Import) for x in (*change.removed, *change.added)
    )
    if is_outside or (change and not edited and old is not None):
        return [*edited.values(), _Entry(path)]
    return list(edited.values())


def _beside(whole: Result) -> Result:
    """For a part that the verdict did not turn on."""
    if whole.verdict in ("same", "not-faster"):
        return whole
    if whole.kept:
        code, reason = Code.SAME, "It behaves the same; the gain comes from the rest of the patch."
    else:
        code, reason = Code.PART_OF_REFUSED, "Another part of the patch was refused."
    return Result(
        target="",
        verdict=code.verdict,
        kept=whole.kept,
        reason=reason,
        reason_code=code.text,
        evidence=whole.evidence,
    )
