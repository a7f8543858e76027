"""Builds fresh objects from recipes."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Iterable
from typing import Any

from ..wire.values import REF, Node, Value
from . import values


class Builder:
    def __init__(self, *, watched: bool = False) -> None:
        """If `watched`, callbacks and iterators are made so that they notice their use."""
        self.is_watched = watched
        self.labelled: dict[int, Any] = {}
        self.named: dict[int, str] = {}  # the objects that were looked up, not built
        self.classes: dict[str, Any] = {}  # by name, since thousands of objects may share one

    def variables(self, data: Node) -> dict[str, Any]:
        return dict(zip(data.names, self.all(data.children)))

    def all(self, recipes: Iterable[Value]) -> list[Any]:
        return [self.build(each) if type(each) is Node else each for each in recipes]

    def build(self, recipe: Value) -> Any:
        if type(recipe) is not Node:
            return recipe
        if recipe.tag == REF:
            return self.labelled[recipe.detail]
        made = values.kind_for(recipe).build(recipe, self)
        return self.remember(recipe, made) if recipe.label else made

    def remember(self, recipe: Node, made: Any) -> Any:
        """An object that may contain itself is remembered before it is filled."""
        if recipe.label:
            self.labelled[recipe.label] = made
        return made


class FreshBuilder(Builder):
    """For a recipe that is built again and again: even a string remembers its hash."""

    def all(self, recipes: Iterable[Value]) -> list[Any]:
        return [self.build(x) if type(x) in (Node, str) else x for x in recipes]

    def build(self, recipe: Value) -> Any:
        return (recipe + " ")[:-1] if type(recipe) is str else Builder.build(self, recipe)


def preload(inputs: tuple[str, ...]) -> None:
    """Import in the server what each of its forks would need to build these."""
    for kind in (x for x in values.KINDS if x.library and x.library not in sys.modules):
        if any(f'"t":"{tag}"' in text for text in inputs for tag in kind.tags):
            with contextlib.suppress(ImportError):
                importlib.import_module(kind.library)
