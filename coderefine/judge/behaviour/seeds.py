"""Finds the inputs that everything else is varied from, by trying them on the original."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, permutations, product, takewhile
from statistics import median

from coderefine.judge.behaviour.oracle import WRONG_TYPE, Oracle, misses_a_table
from coderefine.judge.inputs import calls, recipes
from coderefine.judge.inputs.calls import SMALL_BUDGET, Caller
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.edits import bound_for
from coderefine.judge.inputs.graphs import graphs_in
from coderefine.judge.inputs.guess import guessed_calls
from coderefine.judge.inputs.loaded import with_documents
from coderefine.judge.inputs.mutate import CannotDraw, Mutator
from coderefine.judge.inputs.pace import Pace
from coderefine.judge.inputs.scale import Scaler
from coderefine.judge.inputs.scripts import Script
from coderefine.judge.inputs.shapes import Learner
from coderefine.judge.inputs.steps import chained
from coderefine.judge.inputs.trials import RESULT, Origin, Role, Step, Trial
from coderefine.wire.messages import CLASS_METHOD, Adopt, Recorded
from coderefine.wire.observation import Observation
from coderefine.wire.values import Node, Value, dumps, nodes_in, record, tag_of

RECORDED_BUDGET, SLOW_BUDGET = 10.0, 2.0  # seconds, past which the original counts as hanging
RECORDED_SECONDS = 5.0  # for all of one function's recorded calls
EXAMPLES, MAX_PAIRS, MAX_SLOW = 6, 12, 3
_SETTING = re.compile(r"(self\.\w+) = ")
_NEEDS_CHECKING = {"object", "name", "reduced", "frame", "series", "array", "new"}


def adopted(
    oracle: Oracle, recorded: Sequence[Recorded], *, may_copy: bool = True
) -> list[Node | None]:
    """Each call's arguments as they are rebuilt best, or None if they cannot be."""
    found = [each.arguments for each in recorded]
    doubtful = [
        at for at, x in enumerate(found) if x and any(y.tag in _NEEDS_CHECKING for y in nodes_in(x))
    ]
    if doubtful:
        request = Adopt(tuple(recorded[at] for at in doubtful), may_copy)
        reply = oracle.tree.once(oracle.tree.server, request, 60).result()
        answers = [each.arguments for each in reply.all(Recorded)] + [None] * len(doubtful)
        for at, arguments in zip(doubtful, answers, strict=False):
            found[at] = arguments
    return found


def add_calls(
    caller: Caller, oracle: Oracle, recorded: Sequence[Recorded], *, may_copy: bool
) -> list[Trial]:
    """Objects that no constructor makes are used only if the patch cannot have changed how they
    are laid out, which `may_copy` says."""
    chosen = _distinct(recorded)
    found = [each and caller.renamed(each) for each in adopted(oracle, chosen, may_copy=may_copy)]
    usable = calls.relabelled(
        [x for x in found if x and (may_copy or not calls.is_copied_whole(x))]
    )
    if may_copy:
        raw = [caller.renamed(each.arguments) for each in chosen[:40] if each.arguments]
        caller.graphs += islice(graphs_in(raw), 2)
    trials = [caller.trial(each, Origin.REAL, RECORDED_BUDGET) for each in usable]
    trials = _admitted_in_time(oracle, trials)
    # One that trips has lost what its test set up, or passes by a decorator that supplies more.
    trials = [each for each in trials if oracle[each].touched or oracle[each].has_returned]
    if trials and all(misses_a_table(oracle[each].observation) for each in trials):
        caller.needs_set_up, trials = True, []
    is_lost = any(not oracle[x].has_returned and not _is_on_purpose(oracle, x) for x in trials)
    caller.is_partly_recorded |= is_lost or len(trials) < len(chosen)
    caller.is_partly_recorded |= any(each.arguments is None for each in recorded)
    return trials


def _distinct(recorded: Sequence[Recorded]) -> list[Recorded]:
    by_key = {dumps(each.arguments): each for each in recorded if each.arguments}
    arguments = [each.arguments for each in by_key.values() if each.arguments]
    return [by_key[dumps(each)] for each in calls.distinct(arguments)]


def _admitted_in_time(oracle: Oracle, trials: Sequence[Trial]) -> list[Trial]:
    """Evenly spread. A call that was quick in its test may be slow with every cache empty."""
    deadline, step = time.monotonic() + RECORDED_SECONDS, 1 + len(trials) // (2 * EXAMPLES)
    for start in range(step):
        oracle.admit(trials[start::step])
        if time.monotonic() > deadline:
            break
    return oracle.admit(list(filter(oracle.knows, trials)))


def on_subclass(
    caller: Caller, base: Caller, label: str, oracle: Oracle, recorded: Sequence[Recorded]
) -> list[Trial]:
    """The base's calls, on an object that is made in the same way, as `recorded` shows, or bare."""
    given = (x.fields.get("self") for x in adopted(oracle, recorded[:40]) if x)
    real = [x for x in given if type(x) is Node and (x.tag, x.detail) == ("new", label)][:2]
    found: list[Node] = []
    for call in (each.data for each in base.seeds[:EXAMPLES]):
        me = call.fields.get("instance")
        if base.member.binding == CLASS_METHOD:
            owner = dict.fromkeys(call.names[:1], Node("name", label))
            found.append(recipes.with_fields(call, call.fields | owner))
        elif type(me) is Node and me.tag in ("new", "object"):
            alike = Node(me.tag, label, me.children, me.names, me.label)
            ways = (alike, *(real or [record("new", label, {})]))
            found += (recipes.with_fields(call, call.fields | {"instance": x}) for x in ways)
    trials = oracle.admit([caller.trial(each, seconds=SLOW_BUDGET) for each in found])
    return [each for each in trials if oracle[each].touched]


def in_turn(caller: Caller, base: Caller, oracle: Oracle) -> list[Trial]:
    """A call on a subclass before and after one on its base, which may share state with it."""
    pairs = product(caller.seeds[:EXAMPLES], base.seeds[:EXAMPLES])
    return oracle.admit([chained(each) for pair in pairs for each in (pair, pair[::-1])])


def one_after_another(callers: Sequence[Caller]) -> Iterator[Trial]:
    """Two functions of one module may share what they keep, most of all for the same arguments."""
    pairs = (x for x in permutations(callers, 2) if len({each.home for each in x}) == 1)
    for first, second in islice(pairs, MAX_PAIRS):
        for trial in first.seeds[:EXAMPLES:2]:
            data = trial.data
            wanted = sorted(second.form.required, key=list(second.form.fields or ()).index)
            is_alike = any(_tags(x.data, wanted) == _tags(data, data.names) for x in second.seeds)
            same = Node(data.tag, None, data.children, wanted)
            for other in [second.trial(same)] if is_alike else second.seeds[:1]:
                yield replace(chained([trial, other, trial]), origin=Origin.MADE)


def _tags(call: Node, parameters: Sequence[str]) -> list[object]:
    values = map(call.fields.get, parameters)
    return [(tag_of(each), getattr(each, "detail", None)) for each in values]


def _is_on_purpose(oracle: Oracle, trial: Trial) -> bool:
    return any(each.raised and each.raised.on_purpose for each in oracle[trial].moments)


def settle(caller: Caller, oracle: Oracle, trials: list[Trial]) -> None:
    """Learn the shape of its calls from these; with none, find some from its hints, or guess."""
    caller.recorded = [each.data for each in trials]
    caller.seeds, caller.pool, caller.is_guessed = trials, [], False
    caller.form, caller.is_guessed = caller.form_for(caller.constants)
    # Where a call shares an object, changing one place changes both; so also start from copies.
    twins = filter(None, (recipes.unshared(each.data) for each in trials[:40]))
    caller.seeds = oracle.admit([caller.trial(x, seconds=1.0) for x in twins]) + trials
    is_hopeless = caller.needs_set_up or (caller.is_guessed and caller.is_partly_recorded)
    if not trials and not is_hopeless:
        caller.seeds = _examples(caller, oracle)
        caller.form, _ = caller.form_for(caller.constants)
    results = {tag_of(oracle[each].variables(1).get(RESULT)) for each in caller.seeds[:10]}
    caller.uses = next((uses for tag, uses in calls.USES.items() if tag in results), ())
    again = [caller.trial(each.data, each.origin, each.seconds) for each in caller.seeds]
    caller.seeds = oracle.admit(again)
    seconds = [oracle[each].seconds for each in caller.seeds]
    caller.budget = min(1.0, max(SMALL_BUDGET, 4 * median(seconds or [0])))
    caller.scalers = _scalers(caller, oracle)


def _examples(caller: Caller, oracle: Oracle) -> list[Trial]:
    mutator = Mutator(caller.constants, "examples")
    try:
        drawn = [
            mutator.draw_record(caller.form, tame=True) for _ in range(30 * (not caller.is_guessed))
        ]
    except CannotDraw:
        drawn = []
    required = [each.name for each in caller.hint.fields or () if each.required]
    quick = list(map(caller.trial, guessed_calls(required) if caller.is_guessed else drawn))
    trials = [each for each in oracle.admit(quick) if oracle[each].has_returned]
    if not trials:  # perhaps it is slow on any input, which is why we are here
        caller.pace = Pace()
        hung = list(filter(oracle.hung, quick))[:MAX_SLOW]
        slow = [replace(each, seconds=SLOW_BUDGET, is_surveyed=True) for each in hung]
        trials = [each for each in oracle.admit(slow) if oracle[each].has_returned]
        oracle.forget(quick)
    trials.sort(key=lambda each: -len(oracle[each].reached))
    return trials[: 1 if caller.is_guessed else EXAMPLES]


def _scalers(caller: Caller, oracle: Oracle) -> list[Scaler]:
    good = [each for each in caller.seeds if oracle[each].has_returned]
    good.sort(key=lambda each: (-len(oracle[each].reached), -min(each.size, 30)))
    scalers = [Scaler(x.data, caller.form, set(caller.constants.strings)) for x in good[:40]]
    growing = [each for each in scalers if each.size]
    return [each for each in growing if each.size > 1] or growing  # one item, cycled, is no mix


def written(oracle: Oracle, ways: Sequence[Sequence[Trial]]) -> list[Trial]:
    """For each script, the first way of writing it that runs, with its surroundings' data."""
    waiting, found = [list(each) for each in ways if each], list[Trial]()
    while waiting:
        trials = [each.pop(0) for each in waiting]
        observations = oracle.raw(trials)
        for trial, seen, rest in zip(trials, observations, waiting, strict=True):
            if any(each.touched for each in seen.moments) and not (rest and _is_unfit(trial, seen)):
                found.append(cleaned := _cleaned(trial, seen))
                if cleaned.key == trial.key:
                    oracle.note(cleaned, seen)
                rest.clear()
        waiting = [each for each in waiting if each]
    return [each for each in oracle.admit(found) if oracle[each].touched]


def _is_unfit(trial: Trial, seen: Observation) -> bool:
    """It trips before it comes to changed code, or a fixture is shared since it is slow."""
    early = takewhile(lambda each: not each.touched, seen.moments)
    is_slow = getattr(trial.source, "remakes_shared", False) and seen.seconds > SMALL_BUDGET
    return is_slow or any(each.raised and not each.raised.on_purpose for each in early)


def _cleaned(trial: Trial, seen: Observation) -> Trial:
    """Without the steps that only an assertion's own variables would let run."""
    script = trial.source
    assert isinstance(script, Script)
    errors = [each.raised.name if each.raised else "" for each in seen.moments]
    pairs = zip(trial.steps, errors, strict=False)
    usable = [step for step, error in pairs if error not in ("NameError", "SyntaxError")]
    trial = with_documents(trial, seen, usable)
    steps = trial.steps
    script.expected = frozenset(errors).difference(WRONG_TYPE)
    given = seen.survey.given.fields if seen.survey and seen.survey.given else {}
    extra = {
        x: each
        for x, each in given.items()
        if x in script.own and each is not None and recipes.is_plain(each)
    }
    remade = tuple(found[1] + "." for step in steps if (found := _SETTING.match(step.text)))
    canned = [(x, each) for x, each in given.items() if "." in x and not f"{x}.".startswith(remade)]
    for place, value in ((x, each) for x, each in canned if recipes.is_plain(each)):
        name = trial.fresh("canned", extra)
        extra[name], steps = value, (Step(_refilling(place, name, value), Role.WRITTEN), *steps)
    script.steps = steps
    return replace(trial, steps=steps, data=record("data", None, extra | trial.data.fields))


def _refilling(place: str, name: str, value: Value) -> str:
    """In place where that can be done, since the project's objects may hold it already."""
    if place.endswith(".side_effect"):
        return f"{place} = {name}"
    if tag_of(value) in ("dict", "set"):
        return f"{place}.clear(); {place}.update({name})"
    if tag_of(value) == "list":
        return f"{place}[:] = {name}"
    holder, _, field = place.rpartition(".")
    if field == "return_value" or holder == "self":
        return f"{place} = {name}"
    return f"vars({holder})[{field!r}] = {name}"  # a table of cases is often frozen


def with_shapes(
    trials: Iterable[Trial], constants: Constants, clues: Sequence[Value]
) -> list[Trial]:
    """Each piece of data may also be like any other of its type in any of these scenarios."""
    trials = list(trials)
    every = [*clues, *(value for trial in trials for value in trial.data.children)]
    alike: dict[str, list[Value]] = {}
    for value in every:
        alike.setdefault(tag_of(value), []).append(value)

    def shaped(trial: Trial) -> Trial:
        learner = Learner(constants, bound_for(trial.data))
        shapes = {name: learner.shape([value]) for name, value in trial.data.fields.items()}
        for form in (
            x for shape in shapes.values() for x in shape.forms if x.tag in ("str", "bytes")
        ):
            form.values += alike[form.tag][:: 1 + len(alike[form.tag]) // 60]
        return replace(trial, shapes=shapes)

    return list(map(shaped, trials))
