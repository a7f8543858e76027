"""Data that a script spells with no literal: an enum's member, and a list of objects."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest

from coderefine.judge.inputs.trials import Trial
from coderefine.source import names
from coderefine.source.files import SourceFile

Enums = Mapping[str, Sequence[str]]  # the members, by the name of their class
_BASES = ("Enum", "Flag", "Choices")


def enums_in(files: Iterable[SourceFile]) -> Enums:
    classes = (x for file in files for x in ast.walk(file.tree) if isinstance(x, ast.ClassDef))
    return {
        cls.name: sorted(names.bound(*(x for x in cls.body if isinstance(x, ast.Assign))))
        for cls in classes
        if any(ast.unparse(each).endswith(_BASES) for each in cls.bases)
    }


def with_other_members(trial: Trial, steps: int, enums: Enums) -> Iterator[Trial]:
    """At each mention in so many steps, in turn. Those that the script never names come first."""
    whole = " ".join(step.text for step in trial.steps)

    def others(at: int, cls: str, found: re.Match[str]) -> Iterator[Trial]:
        step = trial.steps[at]
        for member in sorted(enums[cls], key=lambda each: f"{cls}.{each}" in whole):
            text = step.text[: found.start()] + member + step.text[found.end() :]
            if text != step.text and not member.startswith("_"):
                yield trial.with_text(at, text)

    ways = [
        others(at, cls, found)
        for at, step in enumerate(trial.steps[:steps])
        for cls, members in enums.items()
        for found in re.finditer(rf"(?<=\b{cls}\.)\w+", step.text)
        if found.group() in members
    ]
    return filter(None, chain.from_iterable(zip_longest(*ways)))


def with_other_lists(trial: Trial, steps: int) -> Iterator[Trial]:
    """Each list such as `[first, second]`: empty, shorter, longer and reversed."""
    for at, step in enumerate(trial.steps[:steps]):
        tree = ast.parse(step.text)
        # One within another is likely a record, whose length is its shape.
        inner = [y for x in ast.walk(tree) for y in getattr(x, "elts", ())]
        lists = (x for x in ast.walk(tree) if isinstance(x, ast.List) and x not in inner)
        for node in [each for each in lists if each.elts]:
            items, texts = node.elts, []
            for way in (items[:0], items[1:], items[:1], [*items, *items[:1]], items[::-1]):
                node.elts = way if isinstance(node.ctx, ast.Load) else items
                texts.append(ast.unparse(tree))
            node.elts = items
            yield from (trial.with_text(at, x) for x in dict.fromkeys(texts) if x != step.text)
