"""A patch in HTML: its verdict, a climb's steps and profile, the diff, and what it changes."""

from collections.abc import Iterator, Sequence

from coderefine.report import words
from coderefine.report.blocks import attempts, badge, evidence, pairs, reasons, reproducer, speedup
from coderefine.report.diffs import unified
from coderefine.report.document import Document
from coderefine.report.elements import Html, prose, tag
from coderefine.report.profile import ProfileResult
from coderefine.report.result import Result
from coderefine.report.steps import Salvaged, StepResult


def patch_page(whole: Result, document: Document) -> list[Html | None]:
    diff, profile, salvaged = document.diff(), document.profile, document.salvaged
    return [
        _verdict("The patch", whole),
        _section("Steps", *_steps(document.steps)),
        _section("Profile", *_profile(profile)) if profile and profile.rows else None,
        _section("Diff", unified(diff)) if diff else None,
        _section("Functions", *(_entries(whole, x) for x in words.by_search(document.results))),
        _verdict("Salvaged", salvaged.result, *_salvaged(salvaged)) if salvaged else None,
    ]


def _section(title: str, *parts: Html) -> Html | None:
    return tag("section", tag("h2", title), *parts) if parts else None


def _verdict(title: str, result: Result, *more: Html) -> Html:
    has_headline = result.kept and result.timing
    return tag(
        "section",
        tag("h2", title, " ", badge(result.verdict)),
        tag("p", speedup(result.timing), class_="headline") if has_headline else None,
        *(() if words.is_only_timing(result) else reasons(result)),
        *evidence(result),
        *reproducer(result),
        *more,
    )


def _bar(share: float, label: str, kind: str) -> Html:
    """`share` is from 0 to 1."""
    return tag("div", label, class_=f"bar {kind}", style=f"--share: {share:.1%}")


def _steps(steps: Sequence[StepResult]) -> Iterator[Html]:
    if len(steps) > 1:
        yield tag("p", words.ABOUT_STEPS, class_="quiet")
    for number, step in enumerate(steps, 1):
        yield _step(number, step)


def _step(number: int, step: StepResult) -> Html:
    return tag(
        "article",
        tag("h3", f"Step {number}"),
        None if step.share is None else _bar(step.share, words.share(step), "after"),
        prose("p", step.reason),
        pairs(words.step_facts(step)),
        tag("details", tag("summary", "Its diff"), unified(step.diff)) if step.diff else None,
        class_="step",
    )


def _profile(profile: ProfileResult) -> Iterator[Html]:
    rows = words.profile_rows(profile)
    longest = max(seconds for _, pair in rows for seconds in pair) or 1

    def row(name: str, pair: Sequence[float]) -> Html:
        bars = (
            tag("td", _bar(seconds / longest, words.sampled(seconds), kind))
            for seconds, kind in zip(pair, ("before", "after"), strict=True)
        )
        return tag("tr", prose("td", name), *bars)

    yield tag("p", words.about_profile(profile), class_="quiet")
    heads = tag("tr", *(tag("th", name) for name in words.PROFILE_HEADS))
    yield tag("table", heads, *(row(*each) for each in rows), class_="list profile")


def _entries(whole: Result, group: Sequence[Result]) -> Html:
    """What they share with the whole patch is not said again."""
    names = [
        tag("span", tag("code", x.target), " ", _outcome(whole, x), class_="name") for x in group
    ]
    first, *_ = group
    details = [*(reasons(first) if whole.kept and not first.kept else ()), *attempts(first)]
    if not details:
        return tag("div", *names, class_="entry")
    return tag("details", tag("summary", *names), *details)


def _outcome(whole: Result, entry: Result) -> Html:
    aside = words.aside(whole, entry)
    return tag("span", aside, class_="quiet") if aside else badge(entry.verdict)


def _salvaged(salvaged: Salvaged) -> Iterator[Html]:
    for fault in salvaged.faults:
        yield tag("h3", "At fault: ", tag("code", fault.change), " ", badge(fault.verdict))
        yield prose("p", fault.reason)
        yield tag("pre", fault.counterexample)
    if salvaged.result.diff:
        yield tag("h3", "What is kept")
        yield unified(salvaged.result.diff)
