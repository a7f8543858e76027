"""Short stand-ins for what only has to be told from its like."""

import zlib
from itertools import chain

from .observation import VARIABLE, Fact, Moment, Observation


def digest(text: str) -> str:
    data = text.encode("utf-8", "backslashreplace")
    return f"{len(data):x}-{zlib.crc32(data):x}-{zlib.adler32(data):x}"


def digested(seen: Observation) -> Observation:
    """With one fact for each moment; but a blind spot is weighed by the facts beside it."""

    def brief(moment: Moment) -> Moment:
        if moment.blind_spots or not moment.facts:
            return moment
        text = "\0".join(chain.from_iterable(moment.facts))
        return Moment(moment.raised, (Fact(VARIABLE, "", f'"{digest(text)}"'),), (), moment.touched)

    moments, ending = (tuple(map(brief, each)) for each in (seen.moments, seen.ending))
    return seen._replace(moments=moments, ending=ending)
