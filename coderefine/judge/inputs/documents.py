"""Varies nested dicts that have no fixed keys, such as schemas and configuration.

The tests that reach a patch hold few of the keys that matter. The others in their files hold more.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from coderefine.guest.encoder import Encoder
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.steps import again_after, repeated
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Part, Seen, parts_of
from coderefine.judge.inputs.walk import Addition
from coderefine.source.files import SourceFile
from coderefine.wire.values import Node, Value, dumps, tag_of

FEWEST_KEY_SETS = 12  # with fewer kinds of dict, they are records, whose keys must stay
MAX_DONORS, MAX_NODES = 70, 60
MAX_KEYS, MAX_PLACES, MAX_TEXTS = 8, 3, 8


def _keys(value: Value) -> frozenset[str]:
    return frozenset(recipes.fields_of(value) if tag_of(value) == "dict" else ())


def _literals(file: SourceFile) -> Iterator[Node]:
    for node in (each for each in ast.walk(file.tree) if isinstance(each, ast.Dict)):
        with suppress(Exception):  # no literal, or too large a one
            yield Encoder({}, recipe=True, limit=MAX_NODES).whole(ast.literal_eval(node))


class Documents:
    def __init__(self, files: Iterable[SourceFile]) -> None:
        found = sorted((x for file in files for x in _literals(file)), key=lambda x: len(dumps(x)))
        self._donors: list[Node] = []  # the smallest that has each key
        self._known: frozenset[str] = frozenset()
        outer = frozenset[str]().union(*(_keys(x) for x in found if _inner_keys(x)))
        is_recursive = any(_inner_keys(each) & outer for each in found)
        for each in found * (is_recursive and len(set(map(_keys, found))) >= FEWEST_KEY_SETS):
            self._donors += [each] * (not _keys(each) <= self._known)
            self._known |= _keys(each)

    def _parts(self, variables: Iterable[tuple[str, Value]]) -> list[Part]:
        every = (x for name, value in variables for x in parts_of(name, value))
        return [each for each in every if _keys(each.node) & self._known]

    def grafts(self, trial: Trial) -> Iterator[Trial]:
        """With each donor in place of an inner document."""
        for name, value in trial.data.fields.items():
            inner = [x.place for x in self._parts([(name, value)]) if x.node is not value]
            for key in (x for x in _keys(value) if f"{name}[{x!r}]" in inner[:1]):
                for donor in self._donors[:MAX_DONORS]:
                    fields = recipes.fields_of(value) | {key: donor}
                    yield trial.varied(None, {name: recipes.with_fields(value, fields)})

    def plantings(self, trial: Trial, seen: Seen, words: Sequence[str]) -> Iterator[Trial]:
        """The caller adds a key that the code names, and looks again."""
        keys = [each for each in words if each.lstrip("$@").isidentifier()][:MAX_KEYS]
        given = (each for each in recipes.scalars_in(trial.data) if type(each) is str)
        texts = list(dict.fromkeys(["", *given]))[:MAX_TEXTS]
        held = seen.variables(len(trial.steps))
        places = self._parts((x, held[x]) for x in trial.data.names if x in held)
        for at in seen.touched[-1:]:
            used = {x for step in repeated(trial, at).steps for x in step.names}
            # Only an object that outlives the step can remember the old document.
            is_lasting = any(tag_of(held[x]) == "object" for x in used & held.keys() - {"self"})
            for place, node in places[: MAX_PLACES * is_lasting]:
                for key in (each for each in keys if each not in _keys(node)):
                    made = trial
                    for text in texts:
                        edit = Step(f"{place}[{key!r}] = {text!r}", Role.EDIT_ARGUMENT)
                        made = again_after(made, at, Addition([edit]))
                    yield made


def _inner_keys(document: Node) -> frozenset[str]:
    return frozenset[str]().union(*map(_keys, recipes.fields_of(document).values()))
