"""Uses an object in the middle of its own work: while its iterator is half used, or from inside a
callback. Each needs several things at once, so they are planned and not left to chance."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from coderefine.guest.values import iterators
from coderefine.judge.inputs.keywords import Keywords, with_keywords
from coderefine.judge.inputs.shrink import without_a_keyword
from coderefine.judge.inputs.steps import appended, inserted, repeated
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Part, Seen
from coderefine.judge.inputs.walk import Addition, Walker, assigned_by
from coderefine.wire.values import Value, tag_of

MAX_MEMBERS, MAX_CALLBACKS, MAX_INNER = 10, 2, 12
DRAWS = 2  # of each member's arguments
_CALLABLE = ("callback", "lambda", "function", "mock")
_COLLECTING = ("append", "add", "extend")  # `log.append` is a test's usual listener
_ON_AN_OBJECT = re.compile(r"\w+ = \w+(\.\w+)+\(.*\)")
_BEGINNING = "{first} = next({held}, None) if hasattr({held}, '__next__') else None"
# It does so on every call, so that a step which only sets it off again is outside the domain.
_REENTERING = """\
def {name}(*args, **kwargs):
{body}
    return ({callback})(*args, **kwargs)"""


class Interrupter:
    def __init__(self, walker: Walker, keywords: Keywords) -> None:
        self._walker, self._keywords = walker, keywords

    def interruptions(self, trial: Trial, seen: Seen, at: int) -> Iterator[Trial]:
        """`at` is a step that ran changed code."""
        used = trial.steps[at].names - assigned_by(trial.steps[at].text)
        for owner in [each for each in seen.objects(at + 1) if each.place in used][:1]:
            yield from self._beside_an_iterator(trial, at, owner)
            yield from self._while_half_used(trial, seen, at, owner)
        yield from self._from_a_callback(trial, seen, at)

    def _calls(self, trial: Trial, owner: Part) -> Iterator[Addition]:
        """Of each member: with the arguments that were drawn, and with its defaults."""
        for name in self._walker.members(owner.node.detail)[:MAX_MEMBERS]:
            if addition := self._walker.call(trial, owner, name):
                *making, call = addition.steps
                for text in dict.fromkeys([call.text, _with_defaults(call.text)]):
                    yield replace(addition, steps=[*making, call._replace(text=text)])

    def _beside_an_iterator(self, trial: Trial, at: int, owner: Part) -> Iterator[Trial]:
        """Each member is asked before the step, and what it gave is begun on, and kept."""
        iterating = Addition([Step(f"{trial.fresh('items')} = iter({owner.place})", Role.ADDED)])
        for addition in (*self._calls(trial, owner), iterating):
            for held in assigned_by(addition.steps[-1].text):
                text = _BEGINNING.format(first=trial.fresh("begun"), held=held)
                addition.steps.append(Step(text, Role.USE))
                yield inserted(trial, at, addition)

    def _while_half_used(self, trial: Trial, seen: Seen, at: int, owner: Part) -> Iterator[Trial]:
        """The step gave an iterator. One item is taken, then each member is called in each way."""
        held = seen.variables(at + 1)
        made = assigned_by(trial.steps[at].text)
        for name in (x for x in made if tag_of(held.get(x)) == iterators.LAZY):
            first = Step(f"{trial.fresh('begun')} = next({name}, None)", Role.USE)
            begun = trial.varied([*trial.steps[: at + 1], first])
            for addition in (x for _ in range(DRAWS) for x in self._calls(begun, owner)):
                yield (called := appended(begun, addition))
                options = with_keywords(called, len(called.steps), self._keywords)
                yield from (each for _, each in islice(options, 2))

    def _from_a_callback(self, trial: Trial, seen: Seen, at: int) -> Iterator[Trial]:
        """A callback takes a step of its own, whenever it is called."""
        held = seen.variables(len(trial.steps))
        callbacks = dict.fromkeys(x for step in trial.steps[: at + 1] for x in _given(step, held))
        owners = [each for each in seen.objects(at + 1) if each.place.isidentifier()]
        written = [Addition([x]) for x in trial.steps if _ON_AN_OBJECT.fullmatch(x.text)]
        for callback in islice((x for x in callbacks if "lambda" not in x), MAX_CALLBACKS):
            # As a bound method is, this is a new object each time, and equal to the last.
            yield trial.varied(_passing(trial.steps, callback, f"{callback}.__call__"))
        for callback in islice(callbacks, MAX_CALLBACKS * bool(owners)):
            calls = [x for owner in owners[:2] for x in self._calls(trial, owner)]
            for addition in [*calls[:MAX_INNER], *written[-MAX_INNER:]]:
                made = _reentering(trial, callback, addition)
                yield appended(made, repeated(made, len(made.steps) - len(trial.steps) + at))


def _with_defaults(text: str) -> str:
    shorter = next(iter(without_a_keyword(text)), None)
    return _with_defaults(shorter) if shorter else text


def _arguments(tree: ast.AST) -> Iterator[ast.expr]:
    for call in (each for each in ast.walk(tree) if isinstance(each, ast.Call)):
        if ast.unparse(call.func) != "noted":
            yield from (*call.args, *(each.value for each in call.keywords))


def _given(step: Step, held: dict[str, Value]) -> Iterator[str]:
    """The callbacks that it passes."""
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


def _passing(steps: Sequence[Step], callback: str, name: str) -> list[Step]:
    trees = (ast.parse(step.text) for step in steps)
    texts = (ast.unparse(_Passing(tree, callback, name).visit(tree)) for tree in trees)
    return [step._replace(text=text) for step, text in zip(steps, texts, strict=True)]


def _reentering(trial: Trial, callback: str, addition: Addition) -> Trial:
    name, inner = trial.fresh("calling_back"), trial.fresh("inside")
    *_, last = steps = _passing(addition.steps, callback, name)
    lines = [*(x.text for x in steps), *(f"{inner}.append({x})" for x in assigned_by(last.text))]
    body = textwrap.indent("\n".join(lines), "    ")
    text = _REENTERING.format(name=name, body=body, callback=callback)
    opening = [Step(f"{inner} = []", Role.ADDED), Step(text, Role.ADDED)]
    steps = [*opening, *_passing(trial.steps, callback, name)]
    whole = inserted(trial, 0, Addition(opening, addition.data, addition.shapes))
    return whole.varied(steps)
