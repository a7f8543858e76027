"""What a class does by the language's own rules, with no line of the project running.

Dropping `frozen=True` or adding `__len__` changes no function that a search could aim at. Each
trait is an expression, so that a reproducer can ask the very same question.
"""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterator
from typing import NamedTuple

from . import names

_ORDERINGS = {"<": "__lt__", "<=": "__le__", ">": "__gt__", ">=": "__ge__"}
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "|": "or", "&": "and"}


class Question(NamedTuple):
    """In both texts, {0} stands for the class."""

    words: str
    expression: str
    may_become: bool | None = None  # an answer that only adds to what callers can do
    is_proof: bool = True


def questions_about(cls: type) -> Iterator[Question]:
    yield Question("whether {0} can be hashed", "callable({0}.__hash__)", True)
    yield Question("whether {0} is compared by identity", "{0}.__eq__ is object.__eq__")
    for sign, method in _ORDERINGS.items():
        yield Question(f"whether {{0}} lacks `{sign}`", f"{{0}}.{method} is object.{method}", False)
    yield Question("whether {0} lacks a `repr`", "{0}.__repr__ is object.__repr__", False)
    for sign, name in _OPERATORS.items():
        if hasattr(cls, f"__{name}__"):
            yield Question(f"whether `{sign}=` alters {{0}}", f"hasattr({{0}}, '__i{name}__')")
    yield Question(
        "whether an empty {0} is false because it has a length",
        "hasattr({0}, '__len__') and not hasattr({0}, '__bool__')",
        False,
    )
    matched = "bool(getattr({0}, '__match_args__', ()))"
    yield Question("whether `case` can take {0} apart by position", matched, True)
    yield Question("the abstract methods of {0}", "sorted(getattr({0}, '__abstractmethods__', ()))")
    if not names.functions_in(cls.__setattr__):  # the project's own is judged by running it
        yield Question("whether {0} takes assignments", "{0}.__setattr__ is object.__setattr__")
    if issubclass(cls, enum.Enum):
        yield Question("the members of {0}", "[(x.name, x.value) for x in {0}]")
    if dataclasses.is_dataclass(cls):
        yield from _about_fields(cls)


def _is_generated(cls: type, name: str) -> bool:
    method = getattr(cls, name)
    return method is not getattr(object, name) and not names.functions_in(method)


def _about_fields(cls: type) -> Iterator[Question]:
    fields = "[x for x, y in {0}.__dataclass_fields__.items() if y."
    if _is_generated(cls, "__eq__"):
        yield Question("the fields by which {0} is compared", fields + "compare and x[0] != '_']")
        # One more private field does no harm if it follows from the others, as no cache does.
        words = "how many fields `==` compares in {0}"
        yield Question(words, f"len({fields}compare])", is_proof=False)
    if _is_generated(cls, "__repr__"):
        yield Question("the fields that {0} shows", fields + "repr]")
    for each in dataclasses.fields(cls):
        if callable(each.default_factory) and not names.is_private(each.name):
            made = f"{{0}}.__dataclass_fields__[{each.name!r}].default_factory()"
            yield Question(f"the default of {{0}}.{each.name}", made)
