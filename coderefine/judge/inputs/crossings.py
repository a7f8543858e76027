"""Goes on from one test with what another does to the same objects, and then asks again.

A forgotten invalidation needs a read, that very write and the read once more. Tests seldom do all
three, but one of them knows how to read and another how to write.
"""

import re
import zlib
from collections.abc import Iterable, Iterator

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.flatten import SERVING
from coderefine.judge.inputs.steps import appended, once_more
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Seen
from coderefine.judge.inputs.walk import Addition, assigned_by, renamed
from coderefine.wire.values import dumps

MAX_TAKEN, MAX_ASKED = 24, 4  # steps
MADE_UP = re.compile(r"(value|data|_manager)\d+")
_IMPORTING = re.compile(r"(import|from) [^;]*")
_UNSAFE = re.compile(rf"patch|Thread|attr\(.*'_|{SERVING.pattern}")
_STORING = re.compile(r"(\w+)\.[\w.]+ \S?= ")


def crossed(trial: Trial, seen: Seen, other: Trial) -> Trial | None:
    """Both are scripts as they were written."""
    if other.source.id == trial.source.id or not other.source.is_public or not seen.touched:
        return None
    start = trial.varied(trial.steps[: max(seen.touched) + 1])
    addition = _taken(start, other)
    if not 0 < len(addition.steps) <= MAX_TAKEN or not are_safe(other.steps, other):
        return None
    # The last first, since an earlier one may be a write that mends it.
    return once_more(appended(start, addition), *reversed(seen.touched[-MAX_ASKED:]))


def are_safe(steps: Iterable[Step], script: Trial) -> bool:
    """Whether none of them may reach below the surface, or rebind what belongs to a module."""
    texts = [each.text for each in steps]
    owners = {found[1] for found in map(_STORING.match, texts) if found}
    is_own = owners <= {"self"}.union(*map(variables_of, script.steps))
    return is_own and not any(map(_UNSAFE.search, texts))


def _meanings(trial: Trial) -> Iterator[tuple[Step, str]]:
    """Each step, with a text that is the same for one that does the same under other names."""
    known = {name: _word(dumps(value)) for name, value in trial.data.fields.items()}
    for step in trial.steps:
        made = variables_of(step)
        meaning = _word(renamed(step.text, dict.fromkeys(made, "_") | known))
        known |= dict.fromkeys(made, meaning)
        yield step, meaning


def _word(text: str) -> str:
    return f"_{zlib.crc32(text.encode()):x}"


def variables_of(step: Step) -> list[str]:
    """Those that it assigns, and that can be given other names."""
    words = dict.fromkeys(re.findall(r"\w+", step.text))
    return [each for each in words if each in assigned_by(step.text) and each in step.names]


def _taken(trial: Trial, other: Trial) -> Addition:
    """The other's steps, less those that this script has made too, such as a shared fixture's."""
    done: dict[str, list[list[str]]] = {}  # the variables of each step with that meaning
    for step, meaning in _meanings(trial):
        done.setdefault(meaning, []).append(variables_of(step))
    held = {x for step in trial.steps for x in variables_of(step) if not MADE_UP.fullmatch(x)}
    addition, mapping, shared = Addition([]), dict[str, str](), set[str]()

    def rename(name: str) -> str:
        mapping[name] = trial.fresh(name.rstrip("0123456789"), mapping.values())
        return mapping[name]

    for name, value in other.data.fields.items():
        addition.data[rename(name)] = recipes.relabelled(value, recipes.APART)
        addition.shapes.update({mapping[name]: other.shapes[name]} if name in other.shapes else {})
    for step, meaning in _meanings(other):
        made = variables_of(step)
        is_namesake = bool(made) and held.issuperset(made) and shared.isdisjoint(step.names)
        if done.get(meaning) or is_namesake:
            ours = done[meaning].pop(0) if done.get(meaning) else made
            mapping.update(zip(made, ours, strict=False))
            shared.update(made)
        else:
            for name in (each for each in made if each not in mapping):
                rename(name)
            addition.steps.append(Step(renamed(step.text, mapping), Role.ADDED))
    is_idle = all(_IMPORTING.fullmatch(step.text) for step in addition.steps)
    return Addition([]) if is_idle else addition
