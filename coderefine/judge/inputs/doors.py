"""Public names through which a function is called, though no `def` has them."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from coderefine.source.target import Target
from coderefine.wire.values import Node, record


class Door(NamedTuple):
    """A class, for its constructor; an alias; or a `partial`."""

    name: str
    fixed: frozenset[str]  # the parameters that it gives by itself

    def narrowed(self, call: Node) -> Node:
        fields = {name: each for name, each in call.fields.items() if name not in self.fixed}
        return record(call.tag, call.detail, fields)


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
