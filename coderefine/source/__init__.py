"""Reads, measures and edits Python source without running it.

This package locates code with the standard `ast` and `tokenize`, and edits whole lines of the
original bytes. Importing libcst would cost `verify` a third of its time, it parses far too
slowly for `scan`, and its round trip loses bytes. The rules, which rewrite expressions, use it.
"""

import ast
import sys
import threading
from functools import wraps
from typing import Any


def _take_turns_to_parse() -> None:
    """Two threads in `ast.parse` at once can end in a SystemError (CPython's gh-106905).

    It is replaced for all, since Hypothesis parses too, in a thread of ours.
    """
    parse, lock = ast.parse, threading.RLock()

    @wraps(parse)
    def in_turn(*arguments: Any, **keywords: Any) -> Any:
        with lock:
            return parse(*arguments, **keywords)

    ast.parse = in_turn


if sys.version_info < (3, 11, 8) or (3, 12) <= sys.version_info < (3, 12, 2):
    _take_turns_to_parse()
