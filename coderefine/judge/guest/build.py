"""Builds fresh objects from recipes."""

from __future__ import annotations

import collections
import inspect
from collections.abc import Iterable
from typing import Any, Callable

from . import arrays, names, sites
from .stand_ins import Feed, Spy, pure_callback

Report = Callable[[str, Any], None]


def arrange(parameters: Iterable[Any], given: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """Positional and keyword arguments for values given by parameter name."""
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    skipped: list[Any] = []
    for parameter in parameters:
        name, kind = parameter.name, parameter.kind
        if name not in given:
            if kind <= parameter.POSITIONAL_OR_KEYWORD:
                skipped.append(parameter.default)
        elif kind == parameter.VAR_KEYWORD:
            kwargs.update(given[name])
        elif kind == parameter.VAR_POSITIONAL:
            args += [*skipped, *given[name]] if given[name] else []
        elif kind == parameter.KEYWORD_ONLY or (skipped and kind != parameter.POSITIONAL_ONLY):
            kwargs[name] = given[name]
        else:
            args += [*skipped, given[name]]
            skipped = []
    return args, kwargs


class Builder:
    """With `report`, callbacks and iterators are replaced by ones that notice their use."""

    def __init__(self, report: Report | None = None) -> None:
        self.report = report
        self.named: dict[int, str] = {}
        self.feeds: list[Feed] = []
        self.took_live = False  # whether an iterator that cannot be rebuilt was handed out
        self.labels: dict[int, Any] = {}

    def arguments(self, call: list[Any]) -> dict[str, Any]:
        arrays.arguments.clear()
        given = {}
        for _, name, (recipe,) in call[2]:
            value = self.build(recipe)
            if self.report:
                value = self._watched(name, value, self.report)
            given[name] = value
        return given

    def _watched(self, name: str, value: Any, report: Report) -> Any:
        cls = type(value)
        # To `inspect`, any object with a `__get__` is a routine.
        is_function = inspect.isroutine(value) and not names.written_in_python(cls)
        if is_function or cls.__module__ in ("functools", "operator"):
            return Spy(name, value, report) if callable(value) else value
        if cls.__module__ in ("builtins", "itertools") and hasattr(cls, "__next__"):
            self.took_live = True
            return self._feed(value)
        return value

    def _feed(self, items: Iterable[Any]) -> Feed:
        self.feeds.append(Feed(items))
        return self.feeds[-1]

    def build(self, recipe: Any, label: int | None = None) -> Any:
        if type(recipe) is not list:
            return recipe
        tag, detail, children = recipe
        if tag == "label":
            self.labels[detail] = made = self.build(children[0], detail)
            return made
        if tag in ("list", "dict", "object"):
            return self._filled(tag, detail, children, label)
        if tag == "new":
            return self._constructed(detail, children)
        if tag == "ref":
            return self.labels[detail]
        if tag == "name":
            found = names.look_up(detail)
            self.named[id(found)] = detail
            return found
        if tag == "live":
            return sites.live[detail[0]]
        return self._whole(tag, detail, [self.build(child) for child in children])

    def _filled(self, tag: str, detail: Any, children: list[Any], label: int | None) -> Any:
        """Objects that may contain themselves, and so exist before their content does."""
        build = self.build
        made: Any
        if tag == "list":
            made = []
        elif tag == "object":
            made, children = self._blank(names.look_up(detail), children)
        elif detail is None:
            made = {}
        else:
            made = getattr(collections, detail[0])()
            if len(detail) > 1 and detail[1]:
                made.default_factory = names.look_up(detail[1])
        if label is not None:
            self.labels[label] = made
        if tag == "list":
            made += [child if type(child) is not list else build(child) for child in children]
        elif tag == "dict":
            for _, _, (key, value) in children:
                key = build(key)
                made[key] = build(value)
        else:
            for kind, name, (value,) in children:
                _restore(made, kind, name, build(value))
        return made

    def _blank(self, cls: Any, children: list[Any]) -> tuple[Any, list[Any]]:
        base: Any = next(each for each in cls.__mro__ if not names.written_in_python(each))
        if base in (object, list, dict, set):
            return base.__new__(cls), children
        return base.__new__(cls, self.build(children[0][2][0])), children[1:]

    def _constructed(self, name: str, children: list[Any]) -> Any:
        cls = names.look_up(name)
        made = self._called(cls, [child for child in children if child[0] == "arg"])
        for tag, _, (calls,) in children:
            for _, method, arguments in calls[2] if tag == "history" else ():
                self._called(getattr(made, method), arguments)
        return made

    def _called(self, function: Any, arguments: list[Any]) -> Any:
        build = self.build
        given = {name: build(x) if type(x) is list else x for _, name, (x,) in arguments}
        key = getattr(function, "__func__", function)
        if key not in _parameters:
            found = list(inspect.signature(function).parameters.values())
            _parameters[key] = found, [x.name for x in found if x.kind <= x.POSITIONAL_OR_KEYWORD]
        parameters, positional = _parameters[key]
        if list(given) == positional:
            return function(*given.values())
        args, kwargs = arrange(parameters, given)
        return function(*args, **kwargs)

    def _whole(self, tag: str, detail: Any, items: list[Any]) -> Any:
        if tag in _SIMPLE:
            return _SIMPLE[tag](detail, items)
        if tag == "iter":
            return self._feed(items) if self.report else iter(items)
        if tag == "text":
            cls = names.look_up(detail)
            return getattr(cls, "fromisoformat", cls)(items[0])
        if tag == "reduced":
            return _unreduced(*items)
        return arrays.build(tag, detail, items)


_parameters: dict[Any, tuple[list[inspect.Parameter], list[str]]] = {}
_SIMPLE: dict[str, Callable[[Any, list[Any]], Any]] = {
    "tuple": lambda _, items: tuple(items),
    "set": lambda _, items: set(items),
    "frozenset": lambda _, items: frozenset(items),
    "deque": lambda maxlen, items: collections.deque(items, maxlen),
    "range": lambda _, items: range(*items),
    "bytes": lambda text, _: text.encode("latin-1"),
    "bytearray": lambda text, _: bytearray(text, "latin-1"),
    "bigint": lambda text, _: int(text, 16),
    "callback": lambda _, items: pure_callback(items),
}


def _restore(made: Any, kind: str, name: str, value: Any) -> None:
    if kind == "base":
        base: Any = type(value)
        (base.extend if base is list else base.update)(made, value)
    elif inspect.ismemberdescriptor(inspect.getattr_static(type(made), name, None)):
        object.__setattr__(made, name, value)
    else:
        names.attributes(made)[name] = value


def _unreduced(make: Any, args: Any, state: Any, items: list[Any], pairs: list[Any]) -> Any:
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
