"""Varies an input's steps: what a caller, or the world, might do between and after them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from coderefine.guest.effects.output import QUIET
from coderefine.guest.values import iterators
from coderefine.judge.inputs import edits, recipes, related
from coderefine.judge.inputs.blocks import body_of, filled_blocks, with_fault
from coderefine.judge.inputs.callbacks import with_one_given_twice, with_one_that_raises
from coderefine.judge.inputs.closures import is_closure, uses_of_closures
from coderefine.judge.inputs.edits import Edit
from coderefine.judge.inputs.encores import encores
from coderefine.judge.inputs.faults import with_failing_collaborators
from coderefine.judge.inputs.interruptions import Interrupter
from coderefine.judge.inputs.keywords import Keywords
from coderefine.judge.inputs.layouts import overwritten, relaid
from coderefine.judge.inputs.mutate import Mutator
from coderefine.judge.inputs.observed import SEEN
from coderefine.judge.inputs.rewrite import Rewriter, Way, lengthened, with_defaults
from coderefine.judge.inputs.second_calls import SecondCalls
from coderefine.judge.inputs.shapes import Form, Learner, Shape
from coderefine.judge.inputs.steps import again_after, appended, inserted, once_more, repeated
from coderefine.judge.inputs.trials import Role, Step, Trial, names_in
from coderefine.judge.inputs.views import Part, Seen, parts_of
from coderefine.judge.inputs.walk import Addition, Example, Walker, assigned_by, renamed
from coderefine.wire.values import Node, Value

MAX_STEPS, MAX_REPEATED = 160, 4
MAX_PLANNED_EDITS = 24
WITH_BODY = 0.25  # the share of a context manager's calls whose block changes an argument
_QUIETLY = Step(f"import logging as _logging; _logging.root.setLevel({QUIET})", Role.WRITTEN)
# A machine's local time is often UTC, which would hide a patch that takes one for the other.
_IN_ANOTHER_ZONE = "import os, time as _time; os.environ['TZ'] = 'EST5EDT'; _time.tzset()"


class GlobalsWriter(NamedTuple):
    """A public function that changes its module's globals."""

    module: str
    name: str
    is_manager: bool  # so that it does so only once it is entered


class Varier:
    def __init__(
        self,
        mutator: Mutator,
        walker: Walker,
        examples: Sequence[Example],
        writers: Sequence[GlobalsWriter],
        favoured: Collection[str],
        keywords: Keywords,
    ) -> None:
        """Members named in `favoured` are called most."""
        self._mutator, self._walker, self._random = mutator, walker, mutator.random
        self._writers, self._favoured = writers, favoured
        self._rewriter = Rewriter(mutator, walker, examples, keywords)
        self._interrupter = Interrupter(walker, keywords)
        self._second_calls = SecondCalls(mutator)

    def histories(self, trial: Trial, seen: Seen, world: Sequence[str]) -> Iterator[Trial]:
        """One of each kind, and each edit of the world."""
        at, *_ = [*seen.touched[-1:], 0] if trial.source.is_scenario else [0]
        yield once_more(trial, at)
        ways = [self._after_spoiling, self._after_edit, self._after_edit, self._while_lazy]
        ways += [self._while_lazy, self._with_fault, self._with_fault, self._with_closure]
        ways += [self._after_writer] * min(6, 2 * len(self._writers))
        ways += [self._rewriter.twinned] * trial.source.is_scenario
        ways += [self._after_distant_edit] * 6 * bool(seen.observation.reads)
        yield from filter(None, (way(trial, seen, at) for way in ways))
        yield from islice(with_defaults(trial, seen), 4 * trial.source.is_scenario)
        yield from islice(lengthened(trial), 4 * trial.source.is_scenario)
        for text in world:
            edited = appended(trial, Addition([Step(text, Role.EDIT_WORLD)]))
            # Any of these may have read what was changed; and an earlier one may write it anew.
            others = seen.touched[-MAX_REPEATED:-1] * trial.source.is_scenario
            earlier = [at, *reversed(others)] if others else []
            yield once_more(edited, *earlier, at)
            if trial.source.is_scenario:
                yield inserted(trial, at, Addition([Step(text, Role.EDIT_WORLD)]))

    def planned(self, trial: Trial, seen: Seen) -> Iterator[Trial]:
        """Uses that need several things at once, and so are planned."""
        yield from uses_of_closures(trial, seen)
        yield from relaid(trial, seen, self._mutator.constants.old_attributes)
        yield from overwritten(trial, seen)
        yield from with_failing_collaborators(trial, seen, self._mutator.constants.commands)
        if self._mutator.constants.mentions_local_time:
            yield inserted(trial, 0, Addition([Step(_IN_ANOTHER_ZONE, Role.EDIT_WORLD)]))
        if self._mutator.constants.mentions_log_level:
            yield inserted(trial, 0, Addition([_QUIETLY]))
        yield from islice(self._after_planned_edits(trial, seen), MAX_PLANNED_EDITS)
        if trial.source.is_scenario and self._walker.has_leads() and seen.is_whole:
            yield from encores(trial, seen)
        yield from with_one_given_twice(trial, seen)
        yield from filled_blocks(trial, seen, self._walker)
        for at in dict.fromkeys([*seen.touched[:1], *seen.touched[-1:]]):
            yield from self._interrupter.interruptions(trial, seen, at)
            yield from self._second_calls.of(trial, seen, at, has_leads=self._walker.has_leads())

    def in_any_setting(self, trial: Trial) -> Trial:
        """What matters only together with the right data, and so is added to a share of all."""
        return self._at_any_level(self._with_any_body(trial))

    def _with_any_body(self, trial: Trial) -> Trial:
        """A block may change what its manager was given, and will put back."""
        at, given = body_of(trial)
        if not given or self._random.random() > WITH_BODY:
            return trial
        held = {name: value for name, value in trial.data.fields.items() if name in given}
        addition = self._edit_of_any(trial, held, Role.EDIT_ARGUMENT)
        return inserted(trial, at, addition) if addition else trial

    def _at_any_level(self, trial: Trial) -> Trial:
        """Code that asks how much is logged has a way for when little is."""
        is_asked = self._mutator.constants.mentions_log_level
        if not is_asked or _QUIETLY in trial.steps or self._random.random() < 0.5:
            return trial
        return inserted(trial, 0, Addition([_QUIETLY]))

    def closure_called(self, trial: Trial, seen: Seen) -> Trial | None:
        return self._with_closure(trial, seen, 0)

    def again_after_edit(self, trial: Trial, edit: str) -> Trial:
        return again_after(trial, 0, Addition([Step(edit, Role.EDIT_WORLD)]))

    def vary(self, trial: Trial, seen: Seen, world: Sequence[str]) -> Trial | None:
        if not seen.is_whole:
            trial = trial.varied(trial.steps[: seen.steps])
        if len(trial.steps) > MAX_STEPS or not trial.steps:
            return None
        is_scenario = trial.source.is_scenario
        at = self._random.choice(seen.touched or [0]) if is_scenario else 0
        ways: list[Way] = [
            *(self._after_spoiling, self._after_edit, self._after_edit, self._while_lazy),
            lambda *_: self._in_other_world_while_lazy(trial, seen, at, world),
            *(self._with_fault, self._with_closure, self._after_writer),
            *[self.after_walk] * 4,
            lambda *_: self._in_other_world(trial, at, world),
        ]
        if is_scenario:
            ways += [*self._rewriter.ways(), *[self.after_walk] * 2]
            ways += [lambda *_: self._in_other_world(trial, at, world)] * 4
        self._mutator.begin(recipes.scalars_in(trial.data))
        found = (self._random.choice(ways)(trial, seen, at) for _ in range(6))
        return next(filter(None, found), None)

    def _addition(self, trial: Trial, edit: Edit, role: Role) -> Addition:
        name = trial.fresh("edited")
        steps = [Step(edit.text.replace(edits.NEW, name), role)]
        return Addition(steps, {name: edit.value}, {name: edit.shape or Shape()})

    def _after_planned_edits(self, trial: Trial, seen: Seen) -> Iterator[Trial]:
        """Only where the patch keeps new state, which is what could go stale."""
        if not (self._walker.has_leads() and seen.is_whole):
            return

        def again(start: Trial, edit: Edit) -> Trial:
            edited = appended(start, self._addition(start, edit, Role.EDIT_ARGUMENT))
            return once_more(edited, *seen.touched[-MAX_REPEATED:])

        for name, value in trial.data.fields.items():
            if filling := edits.filling(name, value):
                yield again(trial.varied(None, {name: value.with_children([])}), filling)
        parts = [x for x in seen.parts(len(trial.steps)) if not x.place.startswith(SEEN)]
        for part in parts:
            planned = edits.planned(part, parts, trial.data, self._mutator)
            yield from (again(trial, each) for each in planned)

    def _after_spoiling(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        held, made = seen.variables(len(trial.steps)), assigned_by(trial.steps[at].text)
        edit = edits.spoiling(
            [x for name in sorted(made & held.keys()) for x in parts_of(name, held[name])]
        )
        return edit and again_after(trial, at, self._addition(trial, edit, Role.EDIT_RESULT))

    def _edit(self, trial: Trial, seen: Seen, at: int, *, near: bool) -> Addition | None:
        """Of something that the step was given, or that was at hand before it."""
        step = trial.steps[at]
        held = seen.variables(at + 1 if near else len(trial.steps))
        given = [name for name in held if name not in assigned_by(step.text) and name != SEEN]
        if near or self._random.random() < 0.5:
            given = [name for name in given if name in step.names] or given
        return self._edit_of_any(trial, {name: held[name] for name in given}, Role.EDIT_ARGUMENT)

    def _edit_of_any(self, trial: Trial, held: Mapping[str, Value], role: Role) -> Addition | None:
        every = (x for name, value in held.items() for x in parts_of(name, value))
        parts = [each for each in every if each.node.tag in edits.EDITABLE]
        edit = edits.edit_of(self._random.choice(parts), self._mutator) if parts else None
        return edit and self._addition(trial, edit, role)

    def _after_distant_edit(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        """Data that the step was not given may be what a test's server answers from."""
        at = self._random.choice(
            [x.step for x in seen.observation.reads if x.step < seen.steps] or [at]
        )
        far = {x: y for x, y in trial.data.fields.items() if x not in trial.steps[at].names}
        addition = self._edit_of_any(trial, far, Role.EDIT_WORLD)
        return again_after(trial, at, addition) if addition else None

    def _after_edit(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        addition = self._edit(trial, seen, at, near=False)
        return again_after(trial, at, addition) if addition else None

    def _lazy_parts(self, seen: Seen, at: int) -> list[Part]:
        return [each for each in seen.parts(at + 1) if each.node.tag == iterators.LAZY]

    def _while_lazy(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        """A snapshot must not become a live view, nor the reverse."""
        if not self._lazy_parts(seen, at):
            return None
        owner = self._owner(trial, seen, at) if self._random.random() < 0.6 else None
        addition = self._any_call(trial, owner) if owner else self._edit(trial, seen, at, near=True)
        return inserted(trial, at + self._random.choice((1, 2)), addition) if addition else None

    def _in_other_world_while_lazy(
        self, trial: Trial, seen: Seen, at: int, world: Sequence[str]
    ) -> Trial | None:
        """What was read for each item must not be read once for all."""
        ways = [Addition([Step(text, Role.EDIT_WORLD)]) for text in world]
        ways += filter(None, [self._writing(trial)])
        is_lazy = ways and self._lazy_parts(seen, at)
        return inserted(trial, at + 2, self._random.choice(ways)) if is_lazy else None

    def _owner(self, trial: Trial, seen: Seen, at: int) -> Part | None:
        """An object that the step used."""
        used = trial.steps[at].names - assigned_by(trial.steps[at].text)
        found = [x for x in seen.parts(at + 1) if x.node.tag == "object" and x.place in used]
        return self._random.choice(found) if found else None

    def _any_call(self, trial: Trial, part: Part) -> Addition | None:
        members = self._walker.members(part.node.detail)
        return self._walker.call(trial, part, self._random.choice(members)) if members else None

    def _with_fault(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        """A `with` body that raises, a callback that does, or a generator that is left early."""
        ways = []
        for place, step in enumerate(trial.steps):
            text = with_one_that_raises(with_fault(step.text))
            if text != step.text:
                ways.append(trial.with_text(place, text))
        for part in [x for x in self._lazy_parts(seen, at) if x.place.isidentifier()][:2]:
            # Only a generator can be closed, so what is left of it afterwards is not looked at.
            text = f"{trial.fresh('taken')} = next({part.place}, None); "
            text += f"_ = getattr({part.place}, 'close', int)(); {part.place} = None"
            ways.append(trial.varied([*trial.steps[: at + 1], Step(text, Role.USE)]))
        return self._random.choice(ways) if ways else None

    def _with_closure(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        parts = seen.parts(len(trial.steps))
        closures = [x for x in parts if is_closure(x.node)]
        samples = recipes.scalars_in(trial.data) or [1]
        for place, node in self._random.sample(closures, min(len(closures), 1)):
            addition, learner = Addition([]), Learner(self._mutator.constants)
            for _ in range(node.detail):
                name, value = trial.fresh("argument", addition.data), self._random.choice(samples)
                shape = addition.shapes[name] = learner.shape([value])
                addition.data[name] = self._random.choice(
                    (value, self._mutator.mutate(value, shape, 1))
                )
            text = f"{trial.fresh('answer')} = {place}({', '.join(addition.data)})"
            addition.steps = [Step(text, Role.GUESSED)]
            return appended(trial, addition)
        return None

    def _after_writer(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        written = trial
        for _ in range(self._random.choice((1, 1, 3))):
            addition = self._writing(written)
            written = appended(written, addition) if addition else written
        return None if written is trial else once_more(written, at)

    def _writing(self, trial: Trial) -> Addition | None:
        if not self._writers:
            return None
        module, name, is_manager = self._random.choice(self._writers)
        addition = self._walker.call(trial, Part(module, Node("name", f"{module}:")), name)
        if addition and is_manager:
            *_, made = sorted(assigned_by(addition.steps[-1].text) - {module.partition(".")[0]})
            addition.steps.append(Step(f"_ = {made}.__enter__()", Role.ADDED))
        return addition

    def _in_other_world(self, trial: Trial, at: int, world: Sequence[str]) -> Trial | None:
        chosen = self._random.sample(
            list(world), min(len(world), self._random.choice((1, 1, 2, 3)))
        )
        addition = Addition([Step(text, Role.EDIT_WORLD) for text in chosen])
        is_before = trial.source.is_scenario and self._random.random() < 0.6
        if not chosen:
            return None
        return inserted(trial, at, addition) if is_before else again_after(trial, at, addition)

    def after_walk(self, trial: Trial, seen: Seen, at: int) -> Trial | None:
        """Go on from the end, with a few members of one object, and then with the changed ones."""
        parts = seen.objects(len(trial.steps))
        tops = [each for each in parts if each.place.isidentifier()]
        part = self._random.choice(self._random.choice((tops, tops, parts)) or parts or [None])
        walked = part and self._walked(trial, part)
        return walked and appended(
            walked, repeated(walked, at) if self._random.random() < 0.5 else Addition([])
        )

    def _walked(self, trial: Trial, part: Part) -> Trial | None:
        members = self._walker.members(part.node.detail)
        if not members:
            return None
        changed = [each for each in members if each in self._favoured]
        menu = self._random.sample(members, min(len(members), self._random.choice((1, 2, 4))))
        menu += [each for each in members if each == "__setitem__"] + changed[:2]
        names = self._random.choices(menu, k=self._random.choice((1, 2, 4, 10)))
        return self.through(
            trial, part, [*names, *self._random.sample(changed, min(2, len(changed)))]
        )

    def on_copy(self, trial: Trial, part: Part, way: str) -> Trial:
        """`way` is an expression that copies `{}`, with the module that it begins with."""
        name, (module, _, _) = trial.fresh("copied"), way.partition(".")
        step = Step(f"import {module}; {name} = {way.format(part.place)}", Role.ADDED)
        copied = appended(trial, Addition([step]))
        self._mutator.begin(recipes.scalars_in(trial.data))
        return self._walked(copied, Part(name, part.node)) or copied

    def on_edited_copy(self, trial: Trial, part: Part, at: int) -> Trial | None:
        """That step again, on what `dataclasses.replace` makes of its object."""
        edit = edits.edit_of(part, self._mutator) if part.place in trial.steps[at].names else None
        if not edit:
            return None
        name, change = trial.fresh("copied"), edit.text.removeprefix(f"{part.place}.")
        text = f"import dataclasses; {name} = dataclasses.replace({part.place}, {change})"
        trial = appended(trial, self._addition(trial, edit._replace(text=text), Role.ADDED))
        again = (
            Step(renamed(x.text, {part.place: name}), x.role) for x in repeated(trial, at).steps
        )
        return appended(trial, Addition(list(again)))

    def beside_earlier_self(self, trial: Trial, part: Part) -> Trial:
        """Whether it equals a copy from before it was used."""
        name, holders = trial.fresh("unused"), names_in(part.place)
        made = [at for at, step in enumerate(trial.steps, 1) if assigned_by(step.text) & holders]
        copying = Step(f"import copy; {name} = copy.deepcopy({part.place})", Role.ADDED)
        asking = Step(f"{trial.fresh('answer')} = {part.place} == {name}", Role.ADDED)
        return appended(
            inserted(trial, max(made, default=0), Addition([copying])), Addition([asking])
        )

    def through(self, trial: Trial, part: Part, members: Sequence[str]) -> Trial | None:
        start = trial
        for name in members:
            if addition := self._walker.call(trial, part, name):
                trial = appended(trial, addition)
        return None if trial is start else trial


def with_other_data(trial: Trial, mutator: Mutator, form: Form) -> Trial:
    joined = mutator.random.random() < 0.15 and related.renamed(trial.data, form, mutator)
    return trial.varied(None, (joined or mutator.mutate_record(trial.data, form)).fields)
