"""Varies the steps that a script was written with: their order, number and keywords."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, permutations

from coderefine.judge.inputs import edits, recipes
from coderefine.judge.inputs.flatten import SERVING
from coderefine.judge.inputs.keywords import Keywords, with_keywords
from coderefine.judge.inputs.mutate import Mutator
from coderefine.judge.inputs.shapes import Learner, Shape
from coderefine.judge.inputs.shrink import without_a_keyword
from coderefine.judge.inputs.steps import (
    again_after,
    earliest,
    inserted,
    repeated,
    replaced,
    with_twin,
)
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Seen
from coderefine.judge.inputs.walk import Addition, Example, Walker, assigned_by, renamed
from coderefine.wire.values import Node, tag_of

Way = Callable[[Trial, Seen, int], Trial | None]  # the number is of a step that ran changed code


def with_defaults(trial: Trial, seen: Seen) -> Iterator[Trial]:
    """Each keyword left out in turn, where a step runs changed code."""
    for at in seen.touched:
        for text in without_a_keyword(trial.steps[at].text):
            yield trial.with_text(at, text)


def lengthened(trial: Trial) -> Iterator[Trial]:
    """A step that links one name to an earlier one now does so by way of a third."""
    data, earlier = trial.data.fields, set[str]()
    for at, step in enumerate(trial.steps):
        texts = sorted(x for x in step.names & data.keys() if type(data[x]) is str)
        for one, other in permutations(texts * (len(texts) == 2), 2):
            if data[other] in earlier and step.text.count("(") == 1:
                between = trial.fresh("between")
                steps = [step._replace(text=renamed(step.text, {x: between})) for x in (one, other)]
                shapes = {between: trial.shapes.get(one) or Shape()}
                yield replaced(trial, at, Addition(steps, {between: data[one] + "2"}, shapes))
        earlier.update(data[each] for each in texts)


class Rewriter:
    def __init__(
        self, mutator: Mutator, walker: Walker, examples: Sequence[Example], keywords: Keywords
    ) -> None:
        self._mutator, self._walker, self._random = mutator, walker, mutator.random
        self._examples, self._keywords = examples, keywords

    def ways(self) -> list[Way]:
        """Those that pay more often are listed twice."""
        often = [self._rearranged, self._read_early, self._with_borrowed, self._in_a_loop]
        return [*often * 2, *[self._against_a_default] * 2, self._with_other_keyword, self.twinned]

    def _rearranged(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        steps = list(trial.steps)
        serving = [x for x, step in enumerate(steps) if SERVING.search(step.text)]
        first = min(max(serving, default=-2) + 2, len(steps) - 1)  # past the thread's start too
        one, other = (self._random.randrange(first, len(steps)) for _ in range(2))
        way = self._random.choice(("drop", "repeat", "move"))
        step = steps[one] if way == "repeat" else steps.pop(one)
        steps[max(one, other) : max(one, other)] = [step] * (way != "drop")
        return trial.varied(steps) if steps else None

    def _read_early(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        """What is read before a change, as well as after it, shows a stale cache."""
        return inserted(trial, self._random.randint(earliest(trial, at), at), repeated(trial, at))

    def twinned(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        """Two objects may come to share what was one's own."""
        made = {name for step in trial.steps[:at] for name in assigned_by(step.text)}
        found = [each.place for each in seen.objects(len(trial.steps)) if each.place in made]
        used = [each for each in found if each in trial.steps[at].names]
        return with_twin(trial, self._random.choice(used or found)) if found else None

    def _with_borrowed(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        examples = [each for each in self._examples if not each.receiver]
        addition = self._walker.borrow(trial, self._random.choice(examples)) if examples else None
        return again_after(trial, at, addition) if addition else None

    def _in_a_loop(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        """One step many times over, with other keys: tables grow, and entries collide."""
        step, data = trial.steps[at], trial.data.fields
        # If only the making of its argument takes data, that is looped too: objects come and go.
        making = [] if step.names & data.keys() else trial.steps[: earliest(trial, at)][-1:]
        used = step.names.union(*(each.names for each in making))
        keys = sorted(x for x in used & data.keys() if tag_of(data[x]) in ("int", "str"))
        if not keys or any("\n" in each.text for each in (*making, step)):
            return None
        key, many, each = self._random.choice(keys), trial.fresh("many"), trial.fresh("_each")
        stride, count = self._random.choice((1, 1, 3, 8, 16)), self._random.choice((3, 6, 13, 40))
        numbers = [stride * x for x in range(count)] + [
            self._random.randrange(20) for _ in range(4)
        ]
        is_text = type(data[key]) is str and self._random.random() < 0.5
        values = Node("list", None, [f"{data[key]}{x}" for x in numbers] if is_text else numbers)
        if type(data[key]) is str and not is_text and not self._takes_numbers(trial):
            return None
        *body, last = (renamed(x.text, {key: each}) for x in (*making, step))
        text = "\n    ".join([f"for {each} in {many}:", *body, self._chained(last, seen, at)])
        shape = Learner(self._mutator.constants, edits.bound_for(values)).shape([values])
        return inserted(
            trial, at + 1, Addition([Step(text, Role.ADDED)], {many: values}, {many: shape})
        )

    def _takes_numbers(self, trial: Trial) -> bool:
        return any(type(each) is int for each in recipes.scalars_in(trial.data))

    def _chained(self, text: str, seen: Seen, at: int) -> str:
        """`new = old.set(…)` goes on from `new`, if that is another of the same class."""
        found = re.fullmatch(r"(\w+) = (\w+)(\..*)", text)
        held = seen.variables(at + 1)
        classes = (
            {getattr(held.get(name), "detail", name) for name in found.group(1, 2)} if found else ()
        )
        return found.expand(r"\1 = \1\3") if found and len(classes) == 1 else text

    def _with_other_keyword(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        """An optional argument left out, or given as another test gives it."""
        at = self._random.choice((at, self._random.randint(0, at)))
        step = trial.steps[at]
        ways = [Addition([step._replace(text=x)]) for x in without_a_keyword(step.text)]
        callee = re.match(r"\w+ = (?:await )?([\w.]+)\(", step.text)
        alike = [x for x in self._examples if callee and callee.group(1).endswith(x.name)]
        for example in self._random.sample(alike, min(len(alike), 8)):
            ways += filter(None, [self._with_keywords_of(trial, step, example)])
        return replaced(trial, at, self._random.choice(ways)) if ways else None

    def _against_a_default(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        ways = [each for _, each in islice(with_keywords(trial, at + 1, self._keywords), 30)]
        return self._random.choice(ways) if ways else None

    def _with_keywords_of(self, trial: Trial, step: Step, example: Example) -> Addition | None:
        addition = self._walker.borrow(trial, example, "_")
        if not addition:
            return None
        mine, theirs = ast.parse(step.text), ast.parse(addition.steps.pop().text)
        call, other = (
            next((x for x in ast.walk(each) if isinstance(x, ast.Call)), None)
            for each in (mine, theirs)
        )
        new = (
            [x for x in other.keywords if x.arg not in [y.arg for y in call.keywords]]
            if call and other
            else []
        )
        if not call or not new:
            return None
        call.keywords.append(self._random.choice(new))
        addition.steps.append(step._replace(text=ast.unparse(mine)))
        return addition
