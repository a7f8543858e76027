"""Objects of any other class, as pickling would take them apart."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, Node, dumps
from .. import names, project
from .kind import Kind, Speller
from .objects import IMMUTABLE_HOMES

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder


class Reduced(Kind):
    tags = ("reduced",)
    _PARTS = ("make", "args", "state", "items", "pairs")

    def handles(self, cls: type) -> bool:
        return True

    def is_mutable(self, value: Any) -> bool:
        by_identity = getattr(type(value), "__hash__", None) in (None, object.__hash__)
        return by_identity and project.package_of(type(value)) not in IMMUTABLE_HOMES

    def encode(self, value: Any, encoder: Encoder) -> Node:
        try:
            parts = value.__reduce_ex__(2)
        except Exception:
            return self._shown(value, encoder)
        if isinstance(parts, str):
            return Node("name", f"{getattr(value, '__module__', 'builtins')}:{parts}")
        make, args, state, items, pairs = (*parts, None, None, None)[: len(self._PARTS)]
        whole = (make, args, state, list(items or ()), list(pairs or ()))
        return Node("reduced", names.label(type(value)), encoder.all(whole))

    def _shown(self, value: Any, encoder: Encoder) -> Node:
        """A few that cannot be pickled still tell all that they hold."""
        for method in ("hexdigest", "getstate"):
            if project.package_of(type(value)).startswith("_") and hasattr(value, method):
                encoder.only_seen()
                told = {f"{ITSELF}.{method}()": getattr(value, method)()}
                return encoder.fields("opaque", type(value).__name__, told)
        if type(value).__name__ == "Struct":
            return encoder.fields("new", "struct:Struct", {"format": value.format})
        return encoder.opaque(value)

    def build(self, node: Node, builder: Builder) -> Any:
        make, args, state, items, pairs = builder.all(node.children)
        made = make(*args)
        if state is not None and hasattr(made, "__setstate__"):
            made.__setstate__(state)
        elif state is not None:
            for part in state if isinstance(state, tuple) else (state,):
                for name, value in (part or {}).items():
                    object.__setattr__(made, name, value)
        for item in items:
            made.append(item)
        for key, value in pairs:
            made[key] = value
        return made

    def part(self, node: Node, at: int, speller: Speller) -> str:
        return f"{ITSELF}.__reduce_ex__(2)[{at}]"

    def spell(self, node: Node, speller: Speller) -> str:
        make, args, *rest = node.children
        if dumps(rest) == dumps([None, Node("list"), Node("list")]):
            return f"{speller.spell(make)}({speller.items(args.children)})"
        return super().spell(node, speller)
