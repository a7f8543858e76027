"""Follows differences in private state to the public members that read it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from coderefine.judge.behaviour.compare import Lead
from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.inputs.trials import Trial
from coderefine.judge.inputs.vary import Varier
from coderefine.judge.inputs.views import Part
from coderefine.judge.inputs.walk import Catalogue
from coderefine.wire import messages
from coderefine.wire.values import Node

TRIES = 12  # for each reader, each time


class Leads:
    def __init__(
        self,
        comparison: Comparison,
        catalogue: Catalogue,
        changed: Collection[str],
        compared: Collection[str],
    ) -> None:
        """`changed` names the changed functions, whose own lines have to be reached anyway.

        `compared` are those of them whose decorators' state needs no other reader: they are public,
        so their own repeated calls show it, and the patch leaves the decorators as they were.
        """
        self._comparison, self._catalogue, self._changed = comparison, catalogue, changed
        self._compared = compared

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

    def _calling(
        self, varier: Varier, lead: Lead, reader: str, trials: Sequence[Trial]
    ) -> Iterator[Trial]:
        module, _, owner = lead.owner.partition(":")
        for trial in [*trials, *trials]:
            parts = [Part(module, Node("name", lead.owner))]
            if owner:
                every = varier.objects(trial, self._comparison.oracle[trial])
                parts = [each for each in every if each.node.detail == lead.owner]
            yield from filter(None, (varier.through(trial, part, [reader]) for part in parts[:2]))


_ASKED = (messages.PROPERTY, messages.SETTER)
