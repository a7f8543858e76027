"""How the project leaves its loggers set up. Anyone can ask for one by name, so none is private."""

from __future__ import annotations

import functools
import logging
from collections.abc import Iterable
from typing import Any

from .effect import Change, Effect, notes
from .output import ALL_LEVELS, is_logged_by_project

_SETTINGS = ("level", "propagate", "disabled")
_LISTS = ("handlers", "filters")
_EDITING = ("addHandler", "removeHandler", "addFilter", "removeFilter")
# A module that is now imported later adds its NullHandler later, which changes nothing.
_COUNT = "sum(type(each) is not logging.NullHandler for each in {})"


def _saved(logger: logging.Logger) -> dict[str, Any]:
    lists = {name: list(getattr(logger, name)) for name in _LISTS}
    return {**{name: getattr(logger, name) for name in _SETTINGS}, **lists}


def _shown(value: Any) -> Any:
    return sum(type(x) is not logging.NullHandler for x in value) if type(value) is list else value


class Loggers(Effect):
    """The root's level is one of the process's settings."""

    kind, aspect, verb = "loggers", "{name}", "leaves it as"
    watch, unwatch = ALL_LEVELS, "logging.root.setLevel(real_level)"

    def __init__(self) -> None:
        self._before: dict[logging.Logger, dict[str, Any]] = {}
        self._foreign: dict[logging.Logger, dict[str, Any]] = {}  # edited by a step or a library

    def open(self) -> None:
        # Told of each edit, since a look at every logger after every step would cost too much.
        cls: Any = logging.Logger
        for name in (*_EDITING, "__setattr__"):
            setattr(cls, name, self._noting(getattr(cls, name)))

    def _noting(self, edit: Any) -> Any:
        @functools.wraps(edit)
        def noted(logger: logging.Logger, *args: Any, **kwargs: Any) -> Any:
            is_made = "manager" in vars(logger)  # which the root never has
            if notes.is_active and is_made:
                known = self._before if is_logged_by_project() else self._foreign
                known.setdefault(logger, _saved(logger))
            return edit(logger, *args, **kwargs)

        return noted

    def changes(self) -> Iterable[Change]:
        for logger in sorted(self._before, key=lambda each: each.name):
            for name, now in _saved(logger).items():
                if _shown(now) != _shown(self._before[logger][name]):
                    place = f"logging.getLogger({logger.name!r}).{name}"
                    place = _COUNT.format(place) if name in _LISTS else place
                    words = f"the number of {name}" if name in _LISTS else f"`{name}`"
                    yield Change(f"{words} of the logger `{logger.name}`", _shown(now), place)

    def undo(self) -> bool:
        while self._before:
            logger, saved = self._before.popitem()
            vars(logger).update(saved)
            logger.setLevel(logger.level)  # which empties what loggers remember of levels
        foreign, self._foreign = self._foreign, {}
        return all(_saved(logger) == saved for logger, saved in foreign.items())
