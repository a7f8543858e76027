"""Functions that are handed to the project, and mocks."""

from __future__ import annotations

import builtins
import contextlib
import functools
import re
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, Node, Value, dumps, loads, tag_of
from ..effects.callbacks import given_to_mock, noted
from ..effects.effect import NO_DIFFERENCE, waivers_for_calls
from .kind import AreAlike, Kind, Speller

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder

FAULT_MESSAGE = "a fault"  # tells an error that an input made on purpose from an accident
FAULT = f"RuntimeError({FAULT_MESSAGE!r})"
ASYNC, FAILS = "async", "fails"
_MAX_DEPTH = 3
_ITERATOR = re.compile(r"<(generator|itertools\.\w+|\w+iterator|map|filter|zip) object .*?at 0x")
_CALL = "mock call"
_DATA = (int, float, str, bytes, bool, type(None), list, tuple, dict)
# `args` and `_` are the parameters of the lambda that it stands in.
_CHOICE = "0 if ' at 0x' in repr(args) else {}(repr((*args, *_)).encode()) % {}"


def _error_in(quirks: str) -> str:
    return next((each for each in quirks.split() if each.endswith("Error")), "RuntimeError")


class Callbacks(Kind):
    """A `callback` picks one of its children by its arguments; with none, it is the identity.

    Its detail may say that it is a coroutine function, or that it raises, and what.
    A `lambda` is one that a test passed, by its source.
    """

    tags = ("callback", "lambda")

    def build(self, node: Node, builder: Builder) -> Any:
        made = eval(node.detail, {}) if node.tag == "lambda" else self._made_up(node, builder)
        return noted(made) if builder.is_watched else made

    def _made_up(self, node: Node, builder: Builder) -> Any:
        answers, quirks = node.children, node.detail or ""

        def callback(*args: Any, **kwargs: Any) -> Any:
            if FAILS in quirks:
                raise getattr(builtins, _error_in(quirks))(FAULT_MESSAGE)
            if not answers:
                return next(iter(args), None)
            text = repr((*args, *kwargs))
            at = 0 if " at 0x" in text else zlib.crc32(text.encode()) % len(answers)
            return builder.build(answers[at])

        @functools.wraps(callback)
        async def later(*args: Any, **kwargs: Any) -> Any:
            import asyncio

            return await asyncio.sleep(0, callback(*args, **kwargs))  # other tasks get a turn

        return later if ASYNC in quirks else callback

    def spell(self, node: Node, speller: Speller) -> str:
        if node.tag == "lambda":
            return f"noted({node.detail})"
        quirks = node.detail or ""
        if FAILS in quirks:
            answer = f"(_ for _ in ()).throw({_error_in(quirks)}({FAULT_MESSAGE!r}))"
        elif len(set(map(dumps, node.children))) > 1:
            choice = _CHOICE.format(speller.name("zlib:crc32"), len(node.children))
            answer = f"[{speller.items(node.children)}][{choice}]"
        else:
            answer = speller.items(node.children[:1]) or "args[0] if args else None"
        if ASYNC in quirks:
            answer = f"{speller.name('asyncio:sleep')}(0, {answer})"
        return f"noted(lambda *args, **_: {answer})"


class Mocks(Kind):
    """Its children are its calls, and then what was assigned to it."""

    tags = ("mock",)

    def handles(self, cls: type) -> bool:
        is_mock = hasattr(cls, "mock_calls") and hasattr(cls, "reset_mock")
        return is_mock and cls.__module__ in ("unittest.mock", "mock.mock")

    def encode(self, value: Any, encoder: Encoder) -> Node:
        encoder.only_seen()
        if encoder.is_mid_step:  # its calls are seen after the step, and may be very many
            return Node("mock", value._extract_mock_name())
        assigned = encoder.all(sorted(_assigned(value)))
        return Node("mock", None, [*(_call(x, encoder) for x in value.mock_calls), *assigned])

    def is_compared_whole(self, old: Node, new: Node) -> bool:
        return bool(old.detail == new.detail)

    def excuse(self, old: Node, new: Node, are_alike: AreAlike) -> str | None:
        pairs = zip(old.children, new.children)
        is_as_long = len(old.children) == len(new.children)
        if is_as_long and all(_is_same_call(x, y, are_alike) for x, y in pairs):
            return NO_DIFFERENCE
        return waivers_for_calls(old, new, raised=True)

    def part(self, node: Node, at: int, speller: Speller) -> str:
        return f"{ITSELF}.mock_calls"

    def spell(self, node: Node, speller: Speller) -> str:
        if not speller.is_brief:
            return super().spell(node, speller)
        return f"<mock {', '.join(_spelled(each, speller) for each in node.children)}>"


def _assigned(mock: Any, path: str = "") -> Iterator[str]:
    """With what was assigned to its attributes' own."""
    for name, each in vars(mock).items():
        if type(each) in _DATA and not name.startswith("_"):
            yield f"{path}{name} = {each!r}"
    for name, child in list(mock._mock_children.items()) if path.count(".") < _MAX_DEPTH else ():
        if Mocks().handles(type(child)) and not name.startswith("_"):
            yield from _assigned(child, f"{path}{name}.")


def _call(call: Any, encoder: Encoder) -> Value:
    """Its `repr`; or a node with that as its detail, and the view of its arguments as its child.

    That view was taken earlier, with labels of its own, so it stays text.
    """
    given = given_to_mock(call)
    if isinstance(given, str):
        return Node(_CALL, repr(call), encoder.all([given]))
    (text,) = encoder.all([f"{call!r} {given}" if given else repr(call)])
    return text


def _view_in(call: Node) -> str:
    return "".join(map(str, call.children))


def _is_same_call(old: Value, new: Value, are_alike: AreAlike) -> bool:
    if dumps(old) == dumps(new):
        return True
    if not tag_of(old) == tag_of(new) == _CALL:
        return False
    # A `repr` also tells an iterator's class, and the order of a set's items.
    was, now = (_ITERATOR.sub("", each.detail) for each in (old, new))
    is_told_alike = was == now or ('"set"' in _view_in(old) and sorted(was) == sorted(now))
    return is_told_alike and are_alike(_view_in(old), _view_in(new))


def _spelled(call: Value, speller: Speller) -> str:
    if tag_of(call) != _CALL:
        return str(call)
    name, _, _ = str(call.detail).partition("(")
    with contextlib.suppress(ValueError):  # a guest garbled it
        return f"{name}({speller.items(loads(_view_in(call)).children)})"
    return str(call.detail)
