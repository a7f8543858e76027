"""Refuses, before anything is run, candidates that cannot be an answer."""

import ast
import re

from coderefine.errors import InvalidCandidate
from coderefine.refine.step import Offer
from coderefine.source import names
from coderefine.source.splice import splice
from coderefine.source.target import Target, find_target

_BLANK_TO_FILL = re.compile(
    r"(answer|code|solution|implementation|logic) (goes )?here\b"
    r"|rest of (the )?(code|function|method)\b",
    re.I,
)
_PLACEHOLDER = "It is a placeholder, not a working function; write the whole body."


class Screen:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._seen = {hash(names.shape(target.file.tree)): "the original"}

    def admit(self, offer: Offer, number: int) -> Target:
        """The candidate in its file. Raises InvalidCandidate, in words meant for the model too."""
        target = self._target
        if offer.problem:
            raise InvalidCandidate(f"The reply {offer.problem}.")
        if not offer.code.strip():
            raise InvalidCandidate(
                f"The reply held no code; write `{target.name}` in a code block."
            )
        if any(x[0] not in target.code for x in _BLANK_TO_FILL.finditer(offer.code)):
            raise InvalidCandidate(_PLACEHOLDER)
        version = find_target(splice(target, offer.code), target.name)
        if is_stub(version.node) and not is_stub(target.node):
            raise InvalidCandidate(_PLACEHOLDER)
        # Whole files are compared, so that comments, layout and unused extras make no difference.
        shape = hash(names.shape(version.file.tree))
        if shape in self._seen:
            raise InvalidCandidate(f"It repeats {self._seen[shape]}; try a different approach.")
        self._seen[shape] = f"attempt {number}"
        return version


def is_stub(function: names.Function) -> bool:
    body = names.without_docstring(function.body)
    return any(map(_is_ellipsis, names.in_scope(body))) or all(map(_does_nothing, body))


def _is_ellipsis(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr | ast.Return) and getattr(node.value, "value", None) is ...


def _does_nothing(node: ast.stmt) -> bool:
    unwritten = isinstance(node, ast.Raise) and "NotImplementedError" in names.used(node)
    return unwritten or isinstance(node, ast.Pass) or names.is_text(node)
