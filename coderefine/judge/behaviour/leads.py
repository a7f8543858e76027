"""Follows differences in private state to the public members that read it."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import islice

from coderefine.judge.behaviour.compare import Lead
from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.coverage import ORIGINAL, Probes
from coderefine.judge.inputs.calls import Caller
from coderefine.judge.inputs.trials import Trial
from coderefine.judge.inputs.vary import Varier
from coderefine.judge.inputs.views import Part
from coderefine.judge.inputs.walk import Catalogue
from coderefine.judge.scope import Scope
from coderefine.project.paths import is_source
from coderefine.source import names, state
from coderefine.source.modules import Modules
from coderefine.source.surface import is_private
from coderefine.source.target import Target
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
        scope: Scope,
        catalogue: Catalogue,
        probes: Probes,
        tests_reaching: Callable[[Collection[Target]], set[str]],
    ) -> None:
        """The last three are the original's."""
        self._comparison, self._scope, self._catalogue = comparison, scope, catalogue
        self._probes, self._tests_reaching = probes, tests_reaching
        self._changed = {x.node.name for x in scope.watched}  # whose lines must be reached anyway
        # The state of an unchanged decorator on a public function shows in that function's calls.
        public = (x for x in scope.edits if x.keeps_decorators and scope.is_public(x.either))
        self._compared = {each.either.name for each in public}
        self._source_naming = cache(partial(_source_naming, scope.modules))  # it reads every module

    @cached_property
    def _writers(self) -> dict[str, set[str]]:
        return state.idle_writers(self._scope.changes)

    def readers(self, lead: Lead) -> list[str]:
        """With those that change what it is made from. Properties are left out: every object with
        private state is asked for those."""
        writers = self._writers.get(lead.attribute, set())
        wanted = {lead.attribute, *filter(is_private, writers)}
        members = (x for x in self._catalogue(lead.owner) if x.binding not in _ASKED)
        found = (x.name for x in members if x.name in writers or not wanted.isdisjoint(x.mentions))
        return [each for each in found if each not in self._changed]

    def unsettled(self) -> Iterator[str]:
        for lead, trace in list(self._comparison.tally.leads.items()):
            is_compared = lead.owner.endswith(":") and lead.name in self._compared
            readers = () if is_compared else self.readers(lead)
            missed = [each for each in readers if each not in trace.called]
            for reader in (*missed, *self._missed_outside(lead)):
                yield f"`{lead}` differs, and no input went on to call `{reader}`, which uses it"
        yield from self._missed_callers()
        for target in sorted(self._comparison.tally.unasked):
            yield f"the original asks a server for {target} where the patch does not"

    def _missed_outside(self, lead: Lead) -> Iterator[str]:
        """On a subclass's object the same state is another lead, so all of that name count."""
        traces = (y for x, y in self._comparison.tally.leads.items() if x.name == lead.name)
        entered = self._probes.functions(x for each in traces for x in each.reached)
        for reader in self._scope.readers.get(lead.attribute, ()):
            if reader in self._scope.called and reader.id not in entered:
                yield reader.name

    def _missed_callers(self) -> Iterator[str]:
        """Of a private function that answers its real calls otherwise."""
        tally = self._comparison.tally
        tried = self._probes.functions(tally.reached(ORIGINAL))
        tried.update(edit.either.id for edit in self._scope.edits)  # they must be reached anyway
        differing = (x for x, share in tally.shares.items() if share.disagrees_on_real)
        for helper in (each.target for each in differing if isinstance(each, Caller)):
            words_of = names.attributes if helper.classes else names.used
            for caller in (x for x in self._scope.called if helper.node.name in words_of(x.node)):
                if caller.id not in tried and not self._tests_reaching([caller]):
                    yield f"`{helper.name}` answers otherwise, and nothing ran `{caller.name}`"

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
