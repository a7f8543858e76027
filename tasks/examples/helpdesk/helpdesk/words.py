"""Turns text into the terms that are searched for."""

import re

_STOP_WORDS = "a an and are as at be by can do for from how i in is it my of on or the to with"
_ENDINGS = ("ations", "ation", "ings", "ing", "ies", "ed", "es", "s")


def _is_stop_word(word: str) -> bool:
    return word in _STOP_WORDS.split()


def _stem(word: str) -> str:
    for ending in _ENDINGS:
        if re.search(f"^.{{3,}}{ending}$", word):
            return word[: -len(ending)]
    return word


def terms(text: str) -> list[str]:
    """Return the stems of the words that carry meaning, in order."""
    words = re.findall("[a-z0-9]+", text.lower())
    return [_stem(word) for word in words if not _is_stop_word(word)]
