"""Functions that are handed to the project, and mocks."""

from __future__ import annotations

import builtins
import contextlib
import functools
import zlib
from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, Node, dumps, loads
from ..effects.callbacks import given_in, mock_call, noted
from .kind import Kind, Speller

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder

FAULT = "RuntimeError('a fault')"
ASYNC, FAILS = "async", "fails"
_DATA = (int, float, str, bytes, bool, type(None), list, tuple, dict)
_CHOICE = "0 if ' at 0x' in repr(args) else {}(repr(args).encode()) % {}"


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
                raise getattr(builtins, _error_in(quirks))("a fault")
            if not answers:
                return next(iter(args), None)
            text = repr(args)
            at = 0 if " at 0x" in text else zlib.crc32(text.encode()) % len(answers)
            return builder.build(answers[at])

        @functools.wraps(callback)
        async def later(*args: Any, **kwargs: Any) -> Any:
            return callback(*args, **kwargs)

        return later if ASYNC in quirks else callback

    def spell(self, node: Node, speller: Speller) -> str:
        if node.tag == "lambda":
            return f"noted({node.detail})"
        quirks = node.detail or ""
        if FAILS in quirks:
            answer = f"(_ for _ in ()).throw({_error_in(quirks)}('a fault'))"
        elif len(set(map(dumps, node.children))) > 1:
            choice = _CHOICE.format(speller.name("zlib:crc32"), len(node.children))
            answer = f"[{speller.items(node.children)}][{choice}]"
        else:
            answer = speller.items(node.children[:1]) or "args[0] if args else None"
        if ASYNC in quirks:
            answer = f"{speller.name('asyncio:sleep')}(0, {answer})"
        return f"noted(lambda *args, **_: {answer})"


class Mocks(Kind):
    tags = ("mock",)

    def handles(self, cls: type) -> bool:
        is_mock = hasattr(cls, "mock_calls") and hasattr(cls, "reset_mock")
        return is_mock and cls.__module__ in ("unittest.mock", "mock.mock")

    def encode(self, value: Any, encoder: Encoder) -> Node:
        encoder.only_seen()
        if encoder.is_mid_step:  # its calls are seen after the step, and may be very many
            return Node("mock", value._extract_mock_name())
        held = sorted((x, y) for x, y in vars(value).items() if type(y) in _DATA and x[:1] != "_")
        assigned = (f"{name} = {each!r}" for name, each in held)
        return Node("mock", None, encoder.all([*map(mock_call, value.mock_calls), *assigned]))

    def part(self, node: Node, at: int, speller: Speller) -> str:
        return f"{ITSELF}.mock_calls"

    def spell(self, node: Node, speller: Speller) -> str:
        if not speller.is_brief:
            return super().spell(node, speller)
        calls = []
        for call, view in map(given_in, node.children):
            with contextlib.suppress(ValueError):  # it has no view
                call = f"{call.partition('(')[0]}({speller.items(loads(view).children)})"
            calls.append(call)
        return f"<mock {', '.join(calls)}>"
