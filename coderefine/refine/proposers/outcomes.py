"""Tells an author what an unproven patch lacks, and what came of its scenarios."""

import re
from collections.abc import Iterator

from coderefine.judge.verdict import Verdict
from coderefine.refine.proposers.protocol import Tried
from coderefine.refine.templates import fenced

_MOST_LINES = 25
_MOST_SCENARIOS = 10
_LONGEST = 1500  # characters of a reason or a script
# The judge's advice is for a person, who can add tests and give flags.
_FOR_A_PERSON = re.compile(
    r"; (leave it out, or )?(add (a )?tests?|raise --)\b.*|\. If no caller passes such input.*"
    r"|(?<=was found): --allow .*"
)
_WANT_INPUTS = (
    *("unreached-line", "unsettled-lead", "blind-spot", "too-few-inputs"),
    *("no-inputs", "guessed-inputs", "always-raises"),
)


def reason(verdict: Verdict) -> str:
    if verdict.missed:
        functions = ", ".join(dict.fromkeys(each.function for each in verdict.missed))
        return f"No input reached some changed lines of {functions}."[:_LONGEST]
    return for_author(verdict.reason)


def for_author(words: str) -> str:
    return _FOR_A_PERSON.sub(".", words)[:_LONGEST]


def remedy(verdict: Verdict, *, writes_scenarios: bool = False) -> Iterator[str]:
    lines = [
        f"- {x.function}: {f'`{x.arm}` in ' if x.arm not in ('', x.text) else ''}`{x.text}`"
        for x in verdict.missed
    ]
    yield from list(dict.fromkeys(lines))[:_MOST_LINES]
    if verdict.reason_code in _WANT_INPUTS:
        scenario = "write a scenario that runs it, " if writes_scenarios else ""
        yield (
            f"No difference was found. For each such place, {scenario}keep the original's own "
            "lines there unchanged, or drop that change. Leave the other changes as they are."
        )


def of_scenarios(tried: Tried) -> Iterator[str]:
    verdict = tried.verdict
    if verdict.dropped is None:
        return
    if verdict.missed:
        ran = "ran, and the two agreed, but it reached none of the lines above"
    elif verdict.name in ("faster", "not-faster", "unproven"):
        ran = "ran, and the two agreed"
    else:
        ran = "was accepted"
    dropped = {each.source: f"was dropped, as {each.why}" for each in verdict.dropped}
    for source in tried.scenarios[-_MOST_SCENARIOS:]:
        yield f"This scenario {dropped.get(source, ran)}:\n{fenced(source[:_LONGEST])}"
