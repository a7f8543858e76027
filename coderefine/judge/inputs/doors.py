"""Public names through which a function is called, though no `def` has them."""

import ast
from collections.abc import Iterator, Sequence
from inspect import Parameter
from itertools import dropwhile, takewhile
from typing import NamedTuple

from coderefine.guest.values.kind import short
from coderefine.source.target import Target
from coderefine.wire.messages import FUNCTION, Member, Recorded
from coderefine.wire.values import record

_BY_KEYWORD = int(Parameter.KEYWORD_ONLY)


class Door(NamedTuple):
    """A class, for its constructor; an alias; a `partial`; or a private class's public heirs."""

    name: str
    fixed: frozenset[str]  # the parameters that it gives by itself
    classes: frozenset[str] = frozenset()  # those heirs

    def member(self, inner: Member) -> Member:
        fields = [each for each in inner.hint.fields or () if each.name not in self.fixed]
        if self.classes:  # its object is like those that were seen, and never of the private class
            fields[:1] = (each._replace(hints=None) for each in fields[:1])
            return inner._replace(hint=inner.hint._replace(fields=tuple(fields)))
        left = list(dropwhile(lambda each: each.name in self.fixed, inner.parameters))
        early = list(takewhile(lambda each: each.name not in self.fixed, left))
        # After one that is given by keyword, the rest must be.
        late = (x for x in left[len(early) :] if x.name not in self.fixed)
        parameters = (*early, *(x._replace(kind=max(x.kind, _BY_KEYWORD)) for x in late))
        hint = inner.hint._replace(fields=tuple(fields))
        return inner._replace(name=self.name, binding=FUNCTION, parameters=parameters, hint=hint)

    def calls(self, recorded: Sequence[Recorded]) -> list[Recorded]:
        """Those that could have come through it, with the arguments that are left to give."""
        found = []
        for each in recorded:
            given = each.arguments.fields if each.arguments else {}
            owner = short(getattr(next(iter(given.values()), None), "detail", ""))
            if each.arguments and (owner in self.classes or not self.classes):
                left = {name: x for name, x in given.items() if name not in self.fixed}
                found.append(each._replace(arguments=record("call", None, left)))
        return found


def doors_to(function: Target, parameters: Sequence[str]) -> Iterator[Door]:
    for statement in function.file.tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Name(function.name)):
                yield Door(name, frozenset())
            case ast.Assign(
                [ast.Name(name)], ast.Call(maker, [ast.Name(function.name), *args], keywords)
            ):
                if ast.unparse(maker).endswith(("partial", "cache")):
                    named = (each.arg or "" for each in keywords)
                    yield Door(name, frozenset([*parameters[: len(args)], *named]))
