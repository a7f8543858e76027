"""Follows differences in private state to the public members that read it."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from itertools import islice

from coderefine.judge.behaviour.compare import Lead
from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.inputs.trials import Trial
from coderefine.judge.inputs.vary import Varier
from coderefine.judge.inputs.views import Part
from coderefine.judge.inputs.walk import Catalogue
from coderefine.project.paths import is_source
from coderefine.source.modules import Modules
from coderefine.wire import messages
from coderefine.wire.values import Node

TRIES = 12  # for each reader, each time
_PICKLED, _DEEP, _SHALLOW = "pickle.loads(pickle.dumps({}))", "copy.deepcopy({})", "copy.copy({})"
_PICKLING = ("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__getnewargs__")
# Each way of copying an object, and the words by which source that names its class relies on it.
_COPYING = {
    _PICKLED: (*_PICKLING, "pickle", "shelve", "multiprocessing", "ProcessPoolExecutor", "joblib"),
    _DEEP: (*_PICKLING, "__deepcopy__", "deepcopy"),
    _SHALLOW: ("__copy__",),
}


class Leads:
    def __init__(
        self,
        comparison: Comparison,
        catalogue: Catalogue,
        changed: Collection[str],
        compared: Collection[str],
        modules: Modules,
    ) -> None:
        """`changed` names the changed functions, whose own lines have to be reached anyway.

        `compared` are those of them whose decorators' state needs no other reader: they are public,
        so their own repeated calls show it, and the patch leaves the decorators as they were.
        """
        self._comparison, self._catalogue, self._changed = comparison, catalogue, changed
        self._compared = compared
        self._source_naming = cache(partial(_source_naming, modules))  # it reads every module

    def readers(self, lead: Lead) -> list[str]:
        """Properties are left out: every object with private state is asked for those."""
        attribute = lead.name.rpartition(".")[-1]
        members = (x for x in self._catalogue(lead.owner) if x.binding not in _ASKED)
        return [x.name for x in members if attribute in x.mentions and x.name not in self._changed]

    def unsettled(self) -> Iterator[str]:
        for lead, trace in list(self._comparison.tally.leads.items()):
            is_compared = lead.owner.endswith(":") and lead.name in self._compared
            readers = () if is_compared else self.readers(lead)
            for reader in (each for each in readers if each not in trace.called):
                yield f"`{lead}` differs, and no input went on to call `{reader}`, which reads it"
        for target in sorted(self._comparison.tally.unasked):
            yield f"the original asks a server for {target} where the patch does not"

    def follow(self, varier: Varier) -> None:
        for lead, trace in list(self._comparison.tally.leads.items()):
            for reader in self.readers(lead):
                trials = self._calling(varier, lead, reader, trace.trials[::-1])
                self._comparison.check(list(islice(trials, TRIES)))
        by_class = {x.owner: y.trials for x, y in self._comparison.tally.leads.items()}
        for owner in (each for each in by_class if not each.endswith(":")):
            self._comparison.check(list(self._as_a_whole(varier, owner, by_class[owner])))

    def _holders(self, owner: str, trials: Sequence[Trial]) -> Iterator[tuple[Trial, Part]]:
        module, _, name = owner.partition(":")
        for trial in [*trials, *trials]:
            parts = [Part(module, Node("name", owner))]
            if name:
                every = self._comparison.oracle[trial].objects(len(trial.steps))
                parts = [each for each in every if each.node.detail == owner]
            yield from ((trial, part) for part in parts[:2])

    def _calling(
        self, varier: Varier, lead: Lead, reader: str, trials: Sequence[Trial]
    ) -> Iterator[Trial]:
        holders = self._holders(lead.owner, trials)
        return filter(None, (varier.through(trial, part, [reader]) for trial, part in holders))

    def _as_a_whole(self, varier: Varier, owner: str, trials: Sequence[Trial]) -> Iterator[Trial]:
        """Copying and `==` may read all of an object's state, and name none of it."""
        # Tests that copy it need no help: they are scenarios.
        text = self._source_naming(owner)
        ways = [way for way, words in _COPYING.items() if any(each in text for each in words)]
        is_replaced = "dataclass" in text and "replace(" in text
        for trial, part in islice(self._holders(owner, trials[::-1]), TRIES // 2):
            yield from (varier.on_copy(trial, part, way) for way in ways)
            for at in self._comparison.oracle[trial].touched[-1:] * is_replaced:
                yield from filter(None, [varier.on_edited_copy(trial, part, at)])
            if any(each.name == "__eq__" for each in self._catalogue(owner)):
                yield varier.beside_earlier_self(trial, part)


def _source_naming(modules: Modules, owner: str) -> str:
    *_, name = re.split("[:.]", owner)
    return "\n".join(each.text for each in modules.mentioning([name]) if is_source(each.path))


_ASKED = (messages.PROPERTY, messages.SETTER)
