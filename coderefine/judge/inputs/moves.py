"""Takes a script apart into moves: steps that can be made again, on another script's objects."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.crossings import MADE_UP, are_safe
from coderefine.judge.inputs.observed import MANAGER, SEEN
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.walk import assigned_by, renamed
from coderefine.source import names
from coderefine.wire.values import Value, record, tag_of

MAX_STEPS, MAX_TURNS = 6, 8  # of one move; of a loop
OWN = "self__"  # stands for `self.`, so that a test's attributes are variables like any other
_CALLEE = re.compile(r"\w+ = ([\w.]+)\(")
_INTO_A_RESULT = re.compile(r"\w+ = (\w+\()?value\d+[^(]*")
_NOTED = re.compile(rf"(?<== ){SEEN}\.append\((.*)\) or {SEEN}\[-1\]$")
_SIMPLE = ast.Assign | ast.AugAssign | ast.Delete | ast.Expr


class Move(NamedTuple):
    script: Trial
    steps: Sequence[Step]  # the last, after those that make its arguments
    held: dict[str, str]  # the other script's name for each variable that it finds there
    makes: str  # the one of those that it makes anew, if any


def with_variables(text: str) -> str:
    return re.sub(r"\bself\.", OWN, text)


def opened(script: Trial) -> Trial:
    """Also with what its loops and helpers do, as steps. It is for reading, and not to be run."""
    data, texts = script.data.fields, list[str]()
    for step in script.steps:
        text = with_variables(_NOTED.sub(r"\1", step.text))
        statement, *_ = ast.parse(text).body
        texts.append(text)
        for mapping in _turns(statement, data):
            inner = (x for x in getattr(statement, "body", ()) if isinstance(x, _SIMPLE))
            texts += (renamed(_assigning(each), mapping) for each in inner)
    steps = tuple(Step(text, Role.WRITTEN) for text in texts)
    return replace(script, steps=steps, data=record("data", None, data))


def _assigning(statement: ast.stmt) -> str:
    text = ast.unparse(statement)
    noted = re.fullmatch(rf"{SEEN}\.append\((.*)\)", text)
    return f"value0 = {noted[1] if noted else text}" if isinstance(statement, ast.Expr) else text


def _turns(statement: ast.stmt, data: dict[str, Value]) -> Iterator[dict[str, str]]:
    """For each time that its body runs, names for its variables, which are added to the data."""
    if isinstance(statement, ast.FunctionDef) and not names.parameters(statement):
        yield {}
    items = data.get(ast.unparse(statement.iter)) if isinstance(statement, ast.For) else None
    if not isinstance(statement, ast.For) or tag_of(items) not in ("list", "tuple"):
        return
    targets = list(map(ast.unparse, getattr(statement.target, "elts", [statement.target])))
    for item in getattr(items, "children", ())[: MAX_TURNS * all(map(str.isidentifier, targets))]:
        values = getattr(item, "children", ()) if hasattr(statement.target, "elts") else [item]
        mapping = {name: f"data0{len(data)}{at}" for at, name in enumerate(targets)}
        data.update(zip(mapping.values(), values, strict=False))
        yield mapping


def kind_of(step: Step) -> str:
    """What it calls, as a rule."""
    callee = _CALLEE.match(step.text)
    return MADE_UP.sub("", callee[1].rpartition(".")[-1] if callee else step.text)


def makers(script: Trial) -> dict[str, str]:
    """The kind of step that made each variable which the script gave a name."""
    return {x: maker for x, maker in _made(script) if not MADE_UP.fullmatch(x)}


def _made(script: Trial) -> Iterator[tuple[str, str]]:
    named = ((x, step) for step in script.steps for x in sorted(assigned_by(step.text)))
    return ((x, kind_of(step)) for x, step in named if x != SEEN)


def moves_of(script: Trial, theirs: dict[str, str]) -> Iterator[Move]:
    """`script` is opened, and `theirs` are the other script's makers."""
    by_maker = {maker: name for name, maker in reversed(theirs.items())}
    # Also what it gave no name, as in `make().get(key)`: a new object would have no history.
    held = {x: by_maker[maker] for x, maker in _made(script) if maker in by_maker}
    held |= {name: name for name in theirs}
    for at, step in enumerate(script.steps):
        steps, needed = [step], read_by(step)
        for earlier in reversed(script.steps[:at]):
            if (assigned_by(earlier.text) & needed) - held.keys():
                steps.insert(0, earlier)
                needed |= earlier.names
        data = (value for name, value in script.data.fields.items() if name in needed)
        is_usable = len(steps) <= MAX_STEPS and all(map(recipes.is_portable, data))
        is_safe = are_safe(steps, script) and not any(MANAGER in x.text for x in steps)
        if _acts(step) and SEEN not in assigned_by(step.text) and is_usable and is_safe:
            # `state = apply(state, event)` makes nothing anew.
            makes = sorted(held.keys() & assigned_by(step.text) - read_by(step))
            used = {x: each for x, each in held.items() if x in needed or x in makes}
            yield Move(script, steps, used, "".join(makes[:1]))


@lru_cache(2000)
def read_by(step: Step) -> frozenset[str]:
    return frozenset(names.used(ast.parse(step.text)))


def _acts(step: Step) -> bool:
    statement, *_ = ast.parse(step.text).body
    yields = any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(statement))
    return isinstance(statement, _SIMPLE) and not yields and not _INTO_A_RESULT.fullmatch(step.text)
