"""Splicing a candidate in makes a patch."""

from collections.abc import Callable

from coderefine.errors import InvalidCandidate
from coderefine.refine.proposers.protocol import Proposal
from coderefine.refine.screen import Screen
from coderefine.refine.step import Offer
from coderefine.source.files import SourceFile
from coderefine.source.target import Target

# Formats a target's replacement, in its file, as the project formats its own code.
Tidy = Callable[[Target, SourceFile], SourceFile]


def proposal_of(place: Target, offer: Offer, tidy: Tidy) -> Proposal:
    try:
        file = tidy(place, Screen(place).admit(offer, 0).file)
    except InvalidCandidate as error:
        return Proposal(offer.author, {}, offer.why, str(error), offer.code, offer.sample)
    return Proposal(offer.author, {file.path: file.data}, offer.why, None, offer.code, offer.sample)
