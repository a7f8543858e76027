"""How simple a version is, and whether that makes it `clearer`."""

import difflib
from dataclasses import asdict, replace

from coderefine.judge.criteria import Code
from coderefine.judge.verdict import Verdict
from coderefine.result import Critique
from coderefine.source.measure import Measures, measure
from coderefine.source.target import Target, list_targets

AGREEMENT = 6  # the critique's readability score, where the original stands at 5
_TOO_DEEP = 99
_WORDS = {"length": "lines", "poor_names": "poor names"}


def alone(target: Target) -> Measures:
    return _measure(target.code)


def _measure(code: str) -> Measures:
    try:
        return measure(code)
    except RecursionError:  # deeper than radon can walk, so at least not simple
        return Measures(_TOO_DEEP, _TOO_DEEP, code.count("\n"), 0)


def measures(original: Target, version: Target) -> Measures:
    """With its new helpers: moving code out of the target does not make it go away."""
    old = {target.name for target in list_targets(original.file)}
    helpers = [target for target in list_targets(version.file) if target.name not in old]
    return _measure("\n".join(target.code for target in [version, *helpers]))


def change_size(original: Target, version: Target) -> int:
    """Lines added or removed, plus complexity: what a reviewer has to take in."""
    diff = difflib.unified_diff(original.file.lines, version.file.lines, n=0)
    changed = sum(line.startswith(("+", "-")) for line in list(diff)[2:])
    return changed + measures(original, version).complexity


def gain(original: Target, version: Target) -> float:
    """Above zero when simpler. A line counts for less than a branch, a level or a poor name."""
    old, new = alone(original), measures(original, version)
    return sum(_drops(old, new)) + (old.length - new.length) / 4


def is_simpler(original: Target, version: Target) -> bool:
    """Worse by no measure but length, and better on the whole."""
    drops = _drops(alone(original), measures(original, version))
    return min(drops) >= 0 and gain(original, version) > 0


def _drops(old: Measures, new: Measures) -> tuple[int, int, int]:
    return (
        old.complexity - new.complexity,
        old.nesting - new.nesting,
        old.poor_names - new.poor_names,
    )


def changes(original: Target, version: Target) -> str:
    old, new = asdict(alone(original)), asdict(measures(original, version))
    moved = [f"{_WORDS.get(x, x)} {old[x]} → {new[x]}" for x in old if old[x] != new[x]]
    return ", ".join(moved) or "no change in complexity, nesting, length or names"


def decide(
    original: Target, version: Target, verdict: Verdict, critique: Critique | None
) -> Verdict:
    """The verdict under the readability goal, given the judge's on behaviour and speed."""
    if not verdict.kept:
        return verdict
    moved = changes(original, version)
    if not is_simpler(original, version):
        name, reason = "not-faster", f"It behaves the same, but is not simpler: {moved}."
    elif critique is None or critique.readability is None:
        name = "unproven"
        reason = f"It is simpler ({moved}), but no critique scored it; try --critic-model."
    elif critique.readability < AGREEMENT:
        name = "not-faster"
        reason = (
            f"It measures simpler ({moved}), but the critique finds it no easier to read "
            f"({critique.readability} of 10)."
        )
    else:
        name, reason = "clearer", f"It behaves the same, is not slower, and is simpler: {moved}."
    return replace(
        verdict,
        name=name,
        reason=reason,
        reason_code="clearer" if name == "clearer" else Code.NOT_CLEARER.text,
    )
