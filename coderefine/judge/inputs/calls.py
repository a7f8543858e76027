"""Calls of one function: from its recorded arguments and its hints."""

import keyword
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from inspect import Parameter

from coderefine.guest.values import iterators
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.graphs import Graph
from coderefine.judge.inputs.pace import Pace
from coderefine.judge.inputs.scale import Scaler
from coderefine.judge.inputs.shapes import Form, Learner, Shape
from coderefine.judge.inputs.trials import RESULT, Origin, Role, Source, Step, Trial
from coderefine.source import names
from coderefine.source.patch import PLAIN_DECORATORS
from coderefine.source.target import Target
from coderefine.wire import messages
from coderefine.wire.messages import Hint, Member
from coderefine.wire.values import REF, Node, Value, dumps, nodes_in, tag_of

MAX_CALLS = 300
MAX_CHARACTERS = 500_000  # of their recipes together
USUAL_CALL, HUGE_CALL = 5000, 30_000
SMALL_BUDGET = 0.04  # seconds that a made-up call may take a quick original
SMALL, MEDIUM, DEEP, LARGE = 50, 500, 1200, 5000  # items; DEEP is past Python's recursion limit
LARGE_BUDGET = 4.0

_RESERVED = {RESULT, "again", "next", "list", "noted", "instance"}
LEAVE = "__exit__(None, None, None)"
# How a caller goes on with each kind of lazy result. What is left of it is used up at the end.
USES = {
    iterators.LAZY: ("first = next({}, None)", "second = next({}, None)"),
    iterators.ASYNC_LAZY: ("first = await {}.__anext__()",),
    iterators.MANAGER: ("entered = {}.__enter__()", "left = {}." + LEAVE),
    iterators.ASYNC_MANAGER: (
        "entered = await {}.__aenter__()",
        "left = await {}.__aexit__(None, None, None)",
    ),
}


@dataclass(eq=False, kw_only=True)
class Caller(Source):
    target: Target
    member: Member
    recorded: list[Node] = field(default_factory=list)
    is_partly_recorded: bool = False  # whether some real calls cannot be rebuilt
    needs_set_up: bool = False  # whether they all lack tables, which only a scenario makes
    seeds: list[Trial] = field(default_factory=list)  # recorded calls, or else examples
    pool: list[Trial] = field(default_factory=list)  # made for earlier patches
    graphs: list[Graph] = field(default_factory=list)
    scalers: list[Scaler] = field(default_factory=list)  # of the calls that show most
    form: Form = field(default_factory=lambda: Form("call", fields={}))
    constants: Constants = field(default_factory=Constants)
    is_guessed: bool = False
    is_timed: bool = True
    uses: tuple[str, ...] = ()
    budget: float = SMALL_BUDGET
    pace: Pace = field(default_factory=Pace)
    _scaled: dict[object, Trial | None] = field(default_factory=dict)

    def variable(self, parameter: str) -> str:
        if parameter == "self":
            return "instance"
        top, _, _ = self.member.name.partition(".")
        is_taken = parameter in (top, *_RESERVED) or parameter.startswith("_")
        return f"given_{parameter.strip('_')}" if is_taken else parameter

    @cached_property
    def is_wrapped(self) -> bool:
        return not names.marks(self.target.node) <= set(PLAIN_DECORATORS)

    def renamed(self, arguments: Node) -> Node:
        return Node("call", None, arguments.children, list(map(self.variable, arguments.names)))

    @property
    def hint(self) -> Hint:
        fields = (x._replace(name=self.variable(x.name)) for x in self.member.hint.fields or ())
        return self.member.hint._replace(fields=tuple(fields))

    @property
    def has_unvaried_data(self) -> bool:
        """Such as a stream or a copied object. A scenario can vary what it is made from."""
        parts = (x for each in self.seeds for x in Shape([self.form]).unvaried(each.data))
        return any(is_copied_whole(each.data) for each in self.seeds) or any(map(_is_data, parts))

    def form_for(self, constants: Constants) -> tuple[Form, bool]:
        """The shape of a call, and whether part of it is a guess."""
        learner = Learner(constants)
        examples = [each.data for each in self.seeds if self.is_guessed]
        return learner.call(self.hint, self.recorded or examples), learner.guessed

    def trial(
        self, call: Node, origin: Origin = Origin.MADE, seconds: float = 0, form: Form | None = None
    ) -> Trial:
        given = {x.name: self.variable(x.name) for x in self.member.parameters}
        given = {parameter: name for parameter, name in given.items() if name in call.names}
        # A wrapper sees whether an argument comes by position or by name.
        is_other_way = self.is_wrapped and origin is Origin.MADE and not len(dumps(call)) % 3
        member = _without_defaults(self.member) if is_other_way else self.member
        steps = [Step(call_step(member, given, RESULT), Role.CALL)]
        steps += [Step(use.format(RESULT), Role.USE) for use in self.uses]
        shapes = (form or self.form).fields or {}
        return Trial(self, call, tuple(steps), origin, seconds or self.budget, shapes)

    def scaled(
        self, scaler: Scaler, size: int, modes: Sequence[str], *, exact: bool = False
    ) -> list[Trial]:
        """Kept, since a large call takes longer to make than most take to run."""
        for mode in (each for each in modes if (scaler, size, each, exact) not in self._scaled):
            call = scaler.scaled(size, mode, exact=exact)
            self._scaled[scaler, size, mode, exact] = call and self.trial(
                call, Origin.SCALED, budget_at(size)
            )
        return list(filter(None, (self._scaled[scaler, size, mode, exact] for mode in modes)))

    def afford(self, count: int) -> int:
        """So many inputs, or as many fewer as the original is slow, or its calls are large."""
        smallest = min((len(each.data_key) for each in self.seeds), default=0)
        return max(4, round(count / max(self.budget / SMALL_BUDGET, smallest / USUAL_CALL)))


def _without_defaults(member: Member) -> Member:
    return member._replace(parameters=tuple(x._replace(default=None) for x in member.parameters))


def budget_at(size: int) -> float:
    return 0.3 if size <= SMALL else 1.0 if size <= MEDIUM else LARGE_BUDGET


def call_step(member: Member, given: dict[str, str], result: str) -> str:
    """A statement that calls it. `given` has an expression for each parameter, `self` included."""
    parts, callee = _arguments(member, given), member.name
    if member.binding != messages.FUNCTION and parts:
        *owners, name = member.name.split(".")
        if owners and name.startswith("__") and not name.endswith("__"):
            name = f"_{owners.pop().lstrip('_')}{name}"
        me, *parts = parts
        callee = f"{me}.{name}"
    if member.binding == messages.SETTER:
        return f"{callee} = {', '.join(parts)}"
    call = callee if member.binding == messages.PROPERTY else f"{callee}({', '.join(parts)})"
    return f"{result} = {'await ' * member.is_async}{call}"


def _arguments(member: Member, given: dict[str, str]) -> list[str]:
    parts, is_by_position = [], True
    has_rest = any(
        x.kind == Parameter.VAR_POSITIONAL and x.name in given for x in member.parameters
    )
    for name, kind, default in member.parameters:
        is_optional = default is not None and kind != Parameter.POSITIONAL_ONLY and not has_rest
        if name not in given:
            is_by_position = is_by_position and kind > Parameter.POSITIONAL_OR_KEYWORD
        elif kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            parts.append("*" * (1 + (kind == Parameter.VAR_KEYWORD)) + given[name])
        elif is_by_position and kind != Parameter.KEYWORD_ONLY and not is_optional:
            parts.append(given[name])
        elif not keyword.iskeyword(name):
            parts.append(f"{name}={given[name]}")
    return parts


def distinct(calls: Sequence[Node]) -> list[Node]:
    """At most MAX_CALLS, evenly spread. Of the huge ones, which can each take seconds to build
    and compare, only the smallest few."""
    keyed = {dumps(each): each for each in calls}
    spent = 0
    for key in sorted((key for key in keyed if len(key) > HUGE_CALL), key=len):
        if spent and spent + len(key) > MAX_CHARACTERS:
            del keyed[key]
        spent += len(key)
    unique, text = list(keyed.values()), sum(map(len, keyed))
    step = max(1, -(-len(unique) // MAX_CALLS), min(text // MAX_CHARACTERS, len(unique) // 20))
    return unique[::step]


def _is_data(recipe: Value) -> bool:
    """Not a function or a class; but an enum's member is."""
    if tag_of(recipe) == "name":
        _, _, name = recipe.detail.partition(":")
        return "." in name
    return type(recipe) is Node and recipe.tag not in (REF, "lambda")


def is_copied_whole(call: Node) -> bool:
    """Whether it holds an object that is given by its attributes, not made by its constructor."""
    return any(each.tag == "object" for each in nodes_in(call))


def relabelled(calls: Sequence[Node]) -> list[Node]:
    return [recipes.relabelled(call, 100_000 * at) for at, call in enumerate(calls, 1)]
