"""What a model has asked to read or search for, and was told."""

from coderefine.model.protocol import count_tokens
from coderefine.refine.answers import Action, Answer
from coderefine.refine.listing import Listing

_MOST = 8  # answered in one turn
_TOO_MANY = f"Not answered: a reply may ask for {_MOST} things."
_NO_ROOM = "There is no room for this; ask for it again alone, or for the functions that you need."


class Readings:
    def __init__(self) -> None:
        self._told: dict[Action, str] = {}

    def answer(self, answer: Answer, listing: Listing) -> None:
        tools = {"read": listing.read, "search": listing.search}
        wanted = [x for x in answer.actions if x.name in tools]
        for at, action in enumerate(wanted[: 2 * _MOST]):
            self._told.pop(action, None)  # asked again, it is among the latest
            self._told[action] = tools[action.name](action.argument) if at < _MOST else _TOO_MANY

    def within(self, tokens: int) -> list[str]:
        """The latest that fit, each whole: one that is cut short misleads."""
        told: list[str] = []
        for action, text in reversed(self._told.items()):
            fits = count_tokens(text) <= tokens
            tokens -= count_tokens(text) if fits else 0
            told.insert(0, f"{action.name}: {action.argument}\n{text if fits else _NO_ROOM}")
        return told
