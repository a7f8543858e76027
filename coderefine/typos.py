"""Finds the name that a mistyped one was meant to be."""

import difflib
from collections.abc import Collection

# One wrong letter in five. At difflib's own 0.6, `--same` passes for `--samples`.
_LIKENESS = 0.8


def meant(word: str, names: Collection[str]) -> str | None:
    """None unless `word` is a slip of the keys for one of `names`."""
    by_letters = {_plain(name): name for name in names}
    word = _plain(word)
    # In a short word, two swapped letters are already too unlike.
    swaps = (word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(len(word) - 1))
    near = [swap for swap in swaps if swap in by_letters]
    near += difflib.get_close_matches(word, by_letters, n=1, cutoff=_LIKENESS)
    return by_letters[near[0]] if near else None


def _plain(name: str) -> str:
    return name.lstrip("-").lower().replace("_", "-")
