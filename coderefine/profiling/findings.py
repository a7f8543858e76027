"""Waste that a profile shows. Each finding rests on a count and on a share of the time."""

from collections.abc import Iterator
from dataclasses import dataclass

from coderefine.profiling.profile import IMPORT, Frame, Function, Profile, Site
from coderefine.result import Finding

_WORTH_TELLING = 0.02  # of the time
_MAJOR = 0.10
_MANY_QUERIES = 10
_MANY_CALLS = 100
_REPEATS = 3  # calls for each distinct one
_ROW_BY_ROW = {
    f"pandas.{name}" for name in ("iterrows", "itertuples", "__getitem__", "__setitem__", "concat")
}
_APPLIES = ("pandas.apply", "pandas.map", "pandas.applymap")


@dataclass(frozen=True)
class Located:
    function: Function
    finding: Finding
    share: float


def findings(profile: Profile) -> list[Located]:
    """The costliest first."""
    kinds = (_queries, _repeated_calls, _patterns, _rows, _imports)
    found = [x for kind in kinds for x in kind(profile) if x.share >= _WORTH_TELLING]
    return sorted(found, key=lambda x: -x.share)


def _located(function: Function, line: int, kind: str, advice: str, share: float) -> Located:
    severity = "major" if share >= _MAJOR else "minor"
    advice = f"{advice} ({share:.0%} of the time)."
    return Located(function, Finding(line, kind, severity, advice, measured=True), share)


def _at(profile: Profile, site: Site, kind: str, advice: str) -> Iterator[Located]:
    if function := profile.function_at(site.path, site.line):
        share = profile.heat.get((site.path, site.line), 0)
        yield _located(function, site.line, kind, advice, share)


def _queries(profile: Profile) -> Iterator[Located]:
    for site in profile.counts.queries:
        if site.count >= _MANY_QUERIES:
            advice = f"One query runs {site.count:,} times; do it for all at once: `{site.what}`"
            yield from _at(profile, site, "repeated query", advice)


def _repeated_calls(profile: Profile) -> Iterator[Located]:
    for function, distinct in profile.counts.distinct.items():
        calls = profile.counts.calls[function]
        if calls >= _REPEATS * distinct:
            advice = (
                f"Its {calls:,} calls have only {distinct:,} different arguments, and the same "
                "ones always got the same answer; work each out once"
            )
            share = profile.total.get(function, 0)
            yield _located(function, function.first, "repeated call", advice, share)


def _patterns(profile: Profile) -> Iterator[Located]:
    for site in profile.counts.library:
        # A compiled pattern, too, calls some of the module's private functions.
        is_lookup = site.what.startswith("re.") and not site.what.startswith("re._")
        if is_lookup and site.count >= _MANY_CALLS:
            advice = (
                f"`{site.what}` compiles or looks up its pattern {site.count:,} times; compile it "
                "once"
            )
            yield from _at(profile, site, "regex in a loop", advice)


def _rows(profile: Profile) -> Iterator[Located]:
    for site in profile.counts.library:
        if site.what in _APPLIES or (site.what in _ROW_BY_ROW and site.count >= _MANY_CALLS):
            advice = f"`{site.what}` works a row at a time; work on whole columns"
            yield from _at(profile, site, "row by row", advice)


def _imports(profile: Profile) -> Iterator[Located]:
    for site in profile.counts.library:
        if site.what == IMPORT and (function := profile.function_at(site.path, site.line)):
            # Only the last link: each import of a chain holds the time of all that follow.
            share = profile.share(
                x for x in profile.stacks if x.owner == Frame(function, site.line)
            )
            advice = "Importing is slow here; if it is seldom needed, import it where it is used"
            yield _located(function, site.line, "slow import", advice, share)
