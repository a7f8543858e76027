"""Words the verdict on a pull request's own patch."""

from collections.abc import Iterator

from coderefine.github.remarks import fits
from coderefine.report import markup, words
from coderefine.report.result import Result

_MAX_FAILED_TESTS = 3
# These leave room in one comment for all the rest.
_MAX_REPRODUCER_BYTES = 20_000
_MAX_QUOTED_CHARACTERS = 1_000


def verdict_comment(patch: Result | None, head: str, command: str) -> str:
    """`command` repeats the verdict in a checkout of `head`."""
    if patch is None:
        return f"### coderefine: nothing to judge\n\n{head[:7]} changes nothing that runs."
    heading = f"### coderefine: `{patch.verdict}`, {'kept' if patch.kept else 'not kept'}"
    facts = "\n".join(f"- **{label}:** {markup.text(fact)}" for label, fact in _facts(patch))
    footer = f"Judged at {head[:7]}. To repeat it: {markup.text(f'`{command}`')}"
    parts = [heading, markup.text(patch.reason), facts, *_difference(patch), footer]
    return "\n\n".join(filter(None, parts))


def _facts(patch: Result) -> Iterator[tuple[str, str]]:
    if timing := patch.timing:
        yield "Speed-up", f"{timing}, {words.before_and_after(timing)}"
    evidence = patch.evidence
    if evidence.inputs or evidence.tests:
        yield "Tested", words.tested(evidence)
    yield from words.caveats(evidence)
    yield from words.concessions(evidence)
    if patch.waivers:
        yield "To accept", f"`--allow {','.join(patch.waivers)}`, or `allow` on the base branch"


def _difference(patch: Result) -> Iterator[str]:
    if patch.counterexample:
        yield _quoted(patch.counterexample)
    for test in patch.failed_tests[:_MAX_FAILED_TESTS]:
        yield _quoted(f"{test.name}\n{test.message}")
    if not patch.reproducer:
        return
    source = markup.block("python", patch.reproducer.source)
    if fits(source, _MAX_REPRODUCER_BYTES):
        name = markup.text(f"`{patch.reproducer.path}`")
        yield f"This test, {name}, passes on the base and fails here:\n\n{source}"
    else:  # half a test is no use
        yield "The reproducer is too long to show; add `--emit-tests` to the command below."


def _quoted(text: str) -> str:
    cut = "…" if len(text) > _MAX_QUOTED_CHARACTERS else ""
    return markup.block("text", text[:_MAX_QUOTED_CHARACTERS] + cut)
