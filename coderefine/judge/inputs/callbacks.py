"""Finds the callbacks that steps pass, and puts others in their place."""

import ast
from collections.abc import Iterator, Sequence
from itertools import islice

from coderefine.guest.values.callbacks import FAULT
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Seen
from coderefine.wire.values import Value, tag_of

MAX_CALLBACKS = 2  # of one input, that are made to call back
_CALLABLE = ("callback", "lambda", "function", "mock")
_COLLECTING = ("append", "add", "extend")  # `log.append` is a test's usual listener
_RAISING = f"lambda *_, **__: (_ for _ in ()).throw({FAULT})"


def _arguments(tree: ast.AST) -> Iterator[ast.expr]:
    for call in (each for each in ast.walk(tree) if isinstance(each, ast.Call)):
        if ast.unparse(call.func) != "noted":
            yield from (*call.args, *(each.value for each in call.keywords))


def given_by(steps: Sequence[Step], held: dict[str, Value]) -> list[str]:
    """The callbacks that they pass, each once."""
    return list(dict.fromkeys(x for step in steps for x in _given(step, held)))


def _given(step: Step, held: dict[str, Value]) -> Iterator[str]:
    for node in _arguments(ast.parse(step.text)) if "\n" not in step.text else ():
        text = ast.unparse(node)
        is_collecting = isinstance(node, ast.Attribute) and node.attr in _COLLECTING
        if text.startswith("noted(") or is_collecting or tag_of(held.get(text)) in _CALLABLE:
            yield text


class _Passing(ast.NodeTransformer):
    def __init__(self, tree: ast.AST, callback: str, name: str) -> None:
        self._old = [each for each in _arguments(tree) if ast.unparse(each) == callback]
        self._name = name

    def visit(self, node: ast.AST) -> ast.AST:
        return ast.Name(self._name) if node in self._old else self.generic_visit(node)


def passing(steps: Sequence[Step], callback: str, name: str) -> list[Step]:
    trees = (ast.parse(step.text) for step in steps)
    texts = (ast.unparse(_Passing(tree, callback, name).visit(tree)) for tree in trees)
    return [step._replace(text=text) for step, text in zip(steps, texts, strict=True)]


def with_one_that_raises(text: str) -> str:
    """The step, with the first of its callbacks that does not raise yet replaced."""
    tree, raising = ast.parse(text), ast.parse(_RAISING, mode="eval").body
    for call in (each for each in ast.walk(tree) if isinstance(each, ast.Call)):
        if ast.unparse(call.func) == "noted" and ast.unparse(raising) not in ast.unparse(call):
            call.args = [raising]
            return ast.unparse(tree)
    return text


def with_one_given_twice(trial: Trial, seen: Seen) -> Iterator[Trial]:
    """The very same function, as a listener that is subscribed twice. Repeating a step that spells
    it out would give another."""
    held, steps = seen.variables(len(trial.steps)), trial.steps[: max(seen.touched, default=0)]
    found = ((at, x) for at, step in enumerate(steps) for x in _given(step, held))
    for at, callback in islice(found, MAX_CALLBACKS):
        name = trial.fresh("listener")
        giving = passing([steps[at]], callback, name) * 2
        naming = Step(f"{name} = {callback}", Role.ADDED)
        yield trial.varied([*steps[:at], naming, *giving, *trial.steps[at + 1 :]])
