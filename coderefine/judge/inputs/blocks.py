"""Fills a `with` block: with a call on its object, and with the same `with` once more."""

import re
import textwrap
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from coderefine.guest.values.callbacks import FAULT
from coderefine.judge.inputs.steps import inserted
from coderefine.judge.inputs.trials import Role, Step, Trial, names_in
from coderefine.judge.inputs.views import Part, Seen
from coderefine.judge.inputs.walk import Addition, Example, Walker

MAX_MEMBERS = 10
_ENTERING = re.compile(r".+ = (await )?(\w+)\.__a?enter__\(\)")


class _Block(NamedTuple):
    header: str  # "with store.transaction()"
    body: int  # the number of the step after the one that enters it
    leaving: str  # the text of the step that leaves it


def with_fault(text: str) -> str:
    """If the step leaves a block, it does so as if the body had raised."""
    return text.replace("exit__(None, None, None)", f"exit__(RuntimeError, {FAULT}, None)")


def body_of(trial: Trial) -> tuple[int, frozenset[str]]:
    """Where the first block's body begins, and the names that its manager is made from."""
    for at, step in enumerate(trial.steps):
        if "enter__()" in step.text and (entering := _ENTERING.fullmatch(step.text)):
            _, manager = entering.groups()
            making = (x.names for x in trial.steps[:at] if x.text.startswith(f"{manager} = "))
            return at + 1, next(making, frozenset())
    return 0, frozenset()


def filled_blocks(trial: Trial, seen: Seen, walker: Walker) -> Iterator[Trial]:
    """Of the first block that changed code enters or leaves. Either `with` may raise."""
    block = next(_blocks(trial, seen), None)
    if not block:
        return
    used = names_in(f"{block.header}: pass")
    owners = [each for each in seen.objects(block.body) if each.place in used][:1]
    members = [(x, name) for x in owners for name in walker.members(x.node.detail)[:MAX_MEMBERS]]

    def call(within: Trial, member: tuple[Part, str] | None) -> Addition:
        return (member and walker.call(within, *member)) or Addition([])

    for member in (None, *members):
        first = call(trial, member)
        plain = inserted(trial, block.body, first)
        second, at = call(plain, member), block.body + len(first.steps)
        nested = (
            inserted(plain, at, _inner(plain, block, second, raises=x)) for x in (False, True)
        )
        for each, raises in product((plain, *nested), (False, True)):
            yield _raising(each, block) if raises else each
    for owner in owners:
        uses = (x for x in walker.uses_elsewhere(trial, owner.node.detail) if len(x) > 1)
        yield from (_across(trial, block, owner, x, walker) for x in islice(uses, MAX_MEMBERS))


def _across(trial: Trial, block: _Block, owner: Part, uses: list[Example], walker: Walker) -> Trial:
    """Another test's calls: the first within the block, and the rest after it."""
    for number, example in enumerate(uses[:MAX_MEMBERS]):
        if addition := walker.borrow(trial, example, owner.place, as_written=True):
            trial = inserted(trial, len(trial.steps) if number else block.body, addition)
    return trial


def _blocks(trial: Trial, seen: Seen) -> Iterator[_Block]:
    texts = [step.text for step in trial.steps[: seen.steps]]
    for at, entering in enumerate(map(_ENTERING.fullmatch, texts)):
        if not entering:
            continue
        is_async, manager = entering.groups()
        made = (
            x.removeprefix(f"{manager} = ") for x in texts[:at] if x.startswith(f"{manager} = ")
        )
        ends = (x for x, text in enumerate(texts) if re.search(rf"\b{manager}\.__a?exit__", text))
        making, end = next(made, None), next(ends, None)
        if making and end and {at, end} & set(seen.touched):
            yield _Block(f"{'async ' * bool(is_async)}with {making}", at + 1, texts[end])


def _inner(trial: Trial, block: _Block, body: Addition, *, raises: bool) -> Addition:
    """One step, so that nothing is left which was never entered."""
    lines = [*(step.text for step in body.steps), *[f"raise {FAULT}"] * raises] or ["pass"]
    text = f"{block.header} as {trial.fresh('inner')}:\n" + textwrap.indent(
        "\n".join(lines), "    "
    )
    return Addition([Step(text, Role.ADDED)], body.data, body.shapes)


def _raising(trial: Trial, block: _Block) -> Trial:
    return trial.varied(
        x._replace(text=with_fault(x.text)) if x.text == block.leaving else x for x in trial.steps
    )
