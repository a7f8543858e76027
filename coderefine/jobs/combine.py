"""Joins results that were each judged against the original project."""

from collections.abc import Iterable, Mapping

from coderefine.report.result import Result
from coderefine.source.files import SourceFile
from coderefine.source.splice import splice
from coderefine.source.target import find_target


def combine(before: Mapping[str, bytes], winners: Iterable[Result]) -> dict[str, bytes]:
    """Each changed file with all its winners in it. Raises InvalidCandidate if two collide."""
    after: dict[str, bytes] = {}
    for winner in winners:
        path = winner.path
        if path not in after and winner.data is not None:
            after[path] = winner.data
        else:
            file = SourceFile(path, after.get(path, before[path]))
            after[path] = splice(find_target(file, winner.name), winner.code).data
    return after
