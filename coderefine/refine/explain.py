"""Two sentences on the winner: what changed, and what was measured."""

import re

from coderefine.judge.verdict import Baseline
from coderefine.refine import feedback, simplicity
from coderefine.refine.step import Step
from coderefine.source.target import Target

# A model's figures are guesses, in digits, in words or in big O.
_FIGURE = re.compile(
    r"(?<![\w.])\d|\bO\(|%|\b(twice|thrice|half|halves|doubles?|\w+fold|magnitude|percent"
    r"|(two|three|four|five|six|seven|eight|nine|ten|\w+ty|hundreds?|thousands?|millions?)"
    r"( of)? times|quadratic\w*|cubic|exponential\w*|linear\w*)\b",
    re.I,
)
_PATTER = re.compile(r"(here|sure|certainly|of course|okay|below|i |let me)", re.I)


def explain(original: Target, winner: Step, baseline: Baseline) -> str:
    assert winner.version
    cause = authors_words(winner.offer.why) or _what_changed(original, winner.version, baseline)
    verdict = winner.verdict
    if verdict.name != "faster" or not verdict.speedup:
        return f"{cause} Measured: {simplicity.changes(original, winner.version)}."
    effect = f"Measured: {verdict.speedup}"
    if verdict.growth and verdict.growth[0] != verdict.growth[1]:
        effect += f", with growth going from {verdict.growth[0]} to {verdict.growth[1]}"
    return f"{cause} {effect}."


def authors_words(prose: str) -> str | None:
    """The first plain sentence that claims no figure."""
    for part in re.split(r"(?<=[.!?])\s+|\n", prose[:2000]):
        sentence = part.strip(" *-#").removeprefix("Why:").strip(" *")
        fits = 20 <= len(sentence) <= 240 and sentence.endswith(".") and sentence.isprintable()
        if fits and not _FIGURE.search(sentence) and not _PATTER.match(sentence):
            return sentence
    return None


def _what_changed(original: Target, version: Target, baseline: Baseline) -> str:
    for hot in feedback.hottest(baseline.hot_lines):
        # A loop's heading may live on inside a comprehension.
        if (text := hot.text.strip().removesuffix(":")) not in version.code:
            return f"It does without `{text}`, which took {hot.share:.0%} of the time."
    old = {line.strip() for line in original.code.split("\n")}
    new = [x for line in version.code.split("\n") if (x := line.strip()) not in old]
    if new := [line for line in new if not line.startswith("#")]:
        return f"It does the same work by way of `{new[0]}`."
    return "It does the same work in fewer steps."
