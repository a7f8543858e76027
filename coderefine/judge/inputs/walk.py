"""Steps that call the public members of what is at hand, with arguments that they really take."""

import ast
import builtins
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from coderefine.guest.values.kind import short
from coderefine.guest.values.objects import BASE
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.calls import call_step
from coderefine.judge.inputs.edits import bound_for
from coderefine.judge.inputs.mutate import CannotDraw, Mutator
from coderefine.judge.inputs.shapes import Form, Learner, Shape
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Part, Seen
from coderefine.source import names
from coderefine.wire import messages
from coderefine.wire.messages import Member
from coderefine.wire.values import Node, Value, nodes_in

Catalogue = Callable[[str], Sequence[Member]]  # by "module:Class" or "module:"

_KEYED = {
    "__getitem__": "{answer} = {place}[{key}]",
    "__setitem__": "{place}[{key}] = {value}",
    "__delitem__": "del {place}[{key}]",
    "__contains__": "{answer} = {key} in {place}",
    "get": "{answer} = {place}.get({key})",
}
_MAX_BORROWED = 6  # steps, with those that make its arguments


@dataclass
class Addition:
    steps: list[Step]
    data: dict[str, Value] = field(default_factory=dict)
    shapes: dict[str, Shape] = field(default_factory=dict)


class Example(NamedTuple):
    """A written step that calls a function, or a member of an object."""

    trial: Trial
    at: int
    name: str
    receiver: str  # a variable; empty for a function
    owner: str  # the receiver's class


def renamed(text: str, mapping: Mapping[str, str]) -> str:
    return _renamed(text, frozenset(mapping.items()))


@lru_cache(2000)  # the same few steps are chained again and again
def _renamed(text: str, pairs: frozenset[tuple[str, str]]) -> str:
    tree, mapping = ast.parse(text), dict(pairs)
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = mapping.get(node.id, node.id)
    return ast.unparse(tree)


@lru_cache(2000)
def assigned_by(text: str) -> frozenset[str]:
    return frozenset(names.bound(ast.parse(text)))


def _use_in(text: str) -> tuple[str, str] | None:
    """The name that a simple step calls, and the variable that it calls it on."""
    (statement, *_) = ast.parse(text).body
    places = getattr(statement, "targets", [])
    value = getattr(statement, "value", None)
    value = value.value if isinstance(value, ast.Await) else value
    for each in (x for x in (*places, value) if isinstance(x, ast.Subscript)):
        kinds = {ast.Load: "__getitem__", ast.Store: "__setitem__", ast.Del: "__delitem__"}
        return kinds[type(each.ctx)], ast.unparse(each.value)
    if not isinstance(value, ast.Call):
        return None
    receiver, _, name = ast.unparse(value.func).rpartition(".")
    return name, receiver


def examples_in(trial: Trial, seen: Seen) -> Iterator[Example]:
    held = seen.variables(len(trial.steps))
    for at, step in enumerate(trial.steps[: seen.steps]):
        name, receiver = _use_in(step.text) or ("", "")
        view = held.get(receiver)
        if type(view) is Node and view.tag == "object":
            yield Example(trial, at, name, receiver, view.detail)
        elif name and receiver not in held and not receiver.startswith(("self", "_")):
            yield Example(trial, at, name, "", "")


class Walker:
    def __init__(
        self,
        mutator: Mutator,
        catalogue: Catalogue,
        examples: Sequence[Example],
        has_leads: Callable[[], bool],
    ) -> None:
        self._mutator, self._catalogue, self._random = mutator, catalogue, mutator.random
        self._examples, self.has_leads = examples, has_leads
        self._forms: dict[tuple[str, str, str], Form] = {}

    def members(self, owner: str) -> list[str]:
        known = {each.name for each in self._catalogue(owner)}
        return sorted(known | {each.name for each in self._examples if each.owner == owner})

    def uses_elsewhere(self, trial: Trial, owner: str) -> list[list[Example]]:
        """What each other script does with an object of that class."""
        found: dict[str, list[Example]] = {}
        for each in self._examples:
            if each.owner == owner and each.trial.source is not trial.source:
                found.setdefault(each.trial.source.id, []).append(each)
        return list(found.values())

    def call(self, trial: Trial, part: Part, name: str) -> Addition | None:
        """`part` is an object; or, for a function, a node whose detail is "module:"."""
        owner = part.node.detail
        echoes = [*recipes.scalars_in(trial.data), *_keys_of(part.node)]
        self._mutator.begin(echoes, chance=0.7)
        examples = [x for x in self._examples if (x.owner, x.name) == (owner, name)]
        members = [each for each in self._catalogue(owner) if each.name == name]  # getter, setter
        ways: list[Callable[[], Addition | None]] = []
        if examples:
            ways.append(lambda: self.borrow(trial, self._random.choice(examples), part.place))
        if members:
            ways.append(lambda: self._by_hints(trial, part, self._random.choice(members)))
        if members and name in messages.OPERATORS:
            ways.append(lambda: self._with_peer(trial, part, name))
        if name in _KEYED:
            ways.append(lambda: self._by_key(trial, part, name))
        self._random.shuffle(ways)
        return next(filter(None, (way() for way in ways)), None)

    def borrow(
        self, trial: Trial, example: Example, place: str = "", *, as_written: bool = False
    ) -> Addition | None:
        """The example's step, with those that make its arguments."""
        steps, needed = [example.trial.steps[example.at]], set[str]()
        for step in example.trial.steps[: example.at + 1][::-1]:
            if not needed or assigned_by(step.text) & needed - {example.receiver}:
                steps[: not needed] = [step]
                needed |= step.names
        own = needed.intersection(example.trial.data.names).union(
            *(assigned_by(x.text) for x in steps)
        )
        is_foreign = getattr(example.trial.source, "file", None) != getattr(trial.source, "file", 0)
        if len(steps) > _MAX_BORROWED or (is_foreign and needed - own - {example.receiver}):
            return None
        mapping: dict[str, str] = {}
        for name in sorted(own - {example.receiver}):
            mapping[name] = trial.fresh(name.rstrip("0123456789"), mapping.values())
        addition = self._data_of(example.trial, mapping, 0 if as_written else 0.6)
        mapping[example.receiver] = place
        addition.steps = [Step(renamed(step.text, mapping), Role.ADDED) for step in steps]
        return addition

    def _data_of(self, source: Trial, mapping: Mapping[str, str], chance: float) -> Addition:
        addition = Addition([])
        for name, value in source.data.fields.items():
            if name in mapping and recipes.is_portable(value):
                shape = addition.shapes[mapping[name]] = source.shapes.get(name) or Shape()
                is_changed = self._random.random() < chance
                addition.data[mapping[name]] = (
                    self._mutator.mutate(value, shape, 1) if is_changed else value
                )
        return addition

    def _by_hints(self, trial: Trial, part: Part, member: Member) -> Addition | None:
        key = (part.node.detail, member.name, member.binding)
        is_bound = member.binding != messages.FUNCTION
        if key not in self._forms:
            hint = member.hint._replace(fields=(member.hint.fields or ())[is_bound:])
            self._forms[key] = Learner(self._mutator.constants, bound_for(trial.data)).call(
                hint, []
            )
        known, addition = self._forms[key], Addition([])
        shapes = known.fields or {}
        unknown = sorted(x for x in known.required if not shapes[x].is_known)
        if unknown and not self.has_leads():
            return None
        form = replace(known, fields=shapes | {x: self._guess(trial, part, x) for x in unknown})
        try:
            arguments = self._mutator.draw_form(form, Shape(), 0).fields
        except CannotDraw:
            return None
        given = {x.name: part.place for x in member.parameters[:is_bound]}
        for parameter, value in arguments.items():
            name = given[parameter] = trial.fresh(
                parameter.strip("_"), [*given.values(), *dir(builtins)]
            )
            addition.data[name], addition.shapes[name] = value, (form.fields or {})[parameter]
        module, _, owner = part.node.detail.partition(":")
        callee = member if is_bound else member._replace(name=f"{part.place}.{member.name}")
        text = call_step(callee, given, trial.fresh("answer"))
        role = Role.GUESSED if unknown else Role.ADDED
        addition.steps = [Step(text if owner else f"import {module}; {text}", role)]
        return addition

    def _with_peer(self, trial: Trial, part: Part, name: str) -> Addition:
        """Another object of its class, if the input has one; else the same again."""
        given = trial.data.fields.items()
        peers = [x for x, each in given if getattr(each, "detail", None) == part.node.detail]
        making = re.compile(rf"(\w+) = (?:\w+\.)*{re.escape(short(part.node.detail))}\(")
        peers += [found[1] for step in trial.steps if (found := making.match(step.text))]
        peer = self._random.choice([x for x in peers if x != part.place] or [part.place])
        return Addition(
            [Step(f"{trial.fresh('answer')} = {part.place}.{name}({peer})", Role.ADDED)]
        )

    def _guess(self, trial: Trial, part: Part, parameter: str) -> Shape:
        """With no hint: like what goes by that name nearby, or like any number or text there."""
        records = (x for each in (trial.data, part.node) for x in nodes_in(each) if x.names)
        named = [x.fields[parameter] for x in islice(records, 50) if parameter in x.names]
        plain = [each for each in named if recipes.is_plain(each) and each is not None]
        any_kind = [x for x in recipes.scalars_in(trial.data) if type(x) is not float]
        samples = plain or any_kind
        learner = Learner(self._mutator.constants, bound_for(trial.data))
        return learner.shape(self._random.sample(samples, min(len(samples), 1)))

    def _by_key(self, trial: Trial, part: Part, name: str) -> Addition | None:
        """A container takes keys and values like those that it holds, or was given."""
        keys = _keys_of(part.node) or [
            x for x in recipes.scalars_in(trial.data) if type(x) is not float
        ]
        if not keys:
            return None
        key, value, answer = (trial.fresh(stem) for stem in ("key", "item", "answer"))
        data = {
            key: self._random.choice(keys),
            value: self._random.choice(_values_of(part.node) or keys),
        }
        learner = Learner(self._mutator.constants, bound_for(trial.data))
        shapes = {each: learner.shape([data[each]]) for each in data}
        for each in (x for x in data if self._random.random() < 0.4):
            data[each] = self._mutator.mutate(data[each], shapes[each], 1)
        text = _KEYED[name].format(place=part.place, key=key, value=value, answer=answer)
        return Addition([Step(text, Role.ADDED)], data, shapes)


def _keys_of(node: Node) -> list[Value]:
    base = node.fields.get(BASE)
    if type(base) is not Node:
        return []
    if base.tag != "dict":
        return list(range(len(base.children)))[:10]
    return [
        key for key, _ in (pair.children for pair in base.children[:10]) if type(key) is not Node
    ]


def _values_of(node: Node) -> list[Value]:
    base = node.fields.get(BASE)
    return recipes.scalars_in(base) if type(base) is Node else []
