"""Imports the project's modules: to see what that does and offers, or to run inputs afterwards."""

from __future__ import annotations

import contextlib
import enum
import importlib.machinery
import inspect
import os
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any, Callable

from ..wire import messages
from ..wire.messages import Cost, Global, Imported, Inspect, Inspected, Load, Loaded, Offer
from . import deadlocks, forks, masks, names, pins, probes, project, steps, surroundings, traits
from .effects import databases
from .effects.effect import notes
from .effects.kinds import EFFECTS
from .encoder import Encoder, TooLarge
from .values.objects import converted

_MAX_GLOBAL_NODES = 3000  # of one value in a module that the patch does not change
_AT_IMPORT = ("stdout", "stderr", "logs", "warnings", "files", "environment", "process")
_PLUMBING = {*dir(object), "__module__", "__dict__", "__weakref__", "__slots__", "__annotations__"}


def watch_from_now() -> None:
    """Before the project is imported, so that it never holds the real clock, locks or drivers."""
    project.enter()
    project.use_temporary_folder("start")  # not the one that other guests empty for each input
    surroundings.watch()
    pins.install()
    deadlocks.watch()
    for effect in EFFECTS:
        effect.install()


def load(request: Load, send: forks.Send, stay: Callable[[], None]) -> None:
    from . import observer, timer  # noqa: F401 - so that no fork has to

    watch_from_now()
    search_path = (x.replace(masks.SCRATCH, project.setup.scratch) for x in request.search_path)
    sys.path += [path for path in search_path if path not in sys.path]
    costs, loaded = _time_bodies(), []
    for module in request.modules:
        sys.argv = [module.path]
        try:
            loaded.append(Imported(module.path, project.load(module).__name__, ()))
        except BaseException as error:
            send(surroundings.failure(error))
    send(Loaded(tuple(loaded), tuple(Cost(*x) for x in costs.items()), steps.peak_memory()))
    databases.preload()


def _time_bodies() -> dict[str, float]:
    """What each module's own statements cost, without compiling them or what they import."""
    loader: Any = importlib.machinery.SourceFileLoader
    execute, get_code = loader.exec_module, loader.get_code
    costs: dict[str, float] = {}
    excluded = [0.0]

    def timed(work: Callable[[], Any], name: str = "") -> Any:
        started, before = pins.cpu(), sum(excluded)
        try:
            return work()
        finally:
            spent = pins.cpu() - started
            if name:
                costs[name] = spent - (sum(excluded) - before)
            excluded[:] = [before + spent]

    def exec_module(source: Any, module: types.ModuleType) -> None:
        is_counted = project.in_project(source.path) or "-packages" in source.path
        timed(lambda: execute(source, module), module.__name__ * is_counted)

    loader.exec_module = exec_module
    loader.get_code = lambda source, name: timed(lambda: get_code(source, name))
    return costs


def inspect_module(request: Inspect, send: forks.Send) -> None:
    watch_from_now()
    effects = [each for each in EFFECTS if each.kind in _AT_IMPORT]
    for effect in effects:
        effect.open()
        effect.start(thorough=False)
    sys.argv = [request.module.path]
    notes.is_active = True
    try:
        with _lines_run(request) as lines:
            module = project.load(request.module)
    except BaseException as error:
        notes.is_active = False
        send(surroundings.failure(error))
        return
    notes.is_active = False
    done = [(x.kind, change.name, change.value) for x in effects for change in x.changes()]
    for effect in effects:
        effect.undo()
    output = masks.text_of(Encoder({}).whole(done))
    loaded = tuple(project.relative(project.file_of(each)) for each in project.source_modules())
    eager = set(vars(module))
    _ask_for(module, request.expected)
    reached = tuple(probes.reached)
    offers, found = tuple(_offers(module)), tuple(_globals())
    told = tuple(_traits(module, eager))
    send(Inspected(module.__name__, offers, found, output, reached, told, tuple(lines), loaded))


def _ask_for(module: types.ModuleType, expected: tuple[str, ...]) -> None:
    """A module's `__getattr__` may make a name only when it is first wanted."""
    own = vars(module)
    if "__getattr__" not in own:
        return
    for name in (*own.get("__all__", ()), *expected, "_no_such_name"):
        with contextlib.suppress(Exception):
            own[name] = getattr(module, name)
    with contextlib.suppress(Exception):
        dir(module)  # so that a new `__dir__` has run


@contextlib.contextmanager
def _lines_run(request: Inspect) -> Iterator[set[int]]:
    lines: set[int] = set()
    if not request.lines:  # tracing slows every call that the import makes
        yield lines
        return
    ending = os.sep + request.module.path

    def trace(frame: types.FrameType, event: str, _: Any) -> Any:
        if not frame.f_code.co_filename.endswith(ending):
            return None
        lines.update({frame.f_lineno}.intersection(request.lines) if event == "line" else ())
        return trace

    sys.settrace(trace)
    try:
        yield lines
    finally:
        sys.settrace(None)


def _is_data(value: Any) -> bool:
    is_code = hasattr(type(value), "__get__") or "__wrapped__" in names.attributes(value)
    is_typing = project.package_of(type(value)) in ("typing", "typing_extensions", "__future__")
    return not (
        is_code or is_typing or issubclass(type(value), (type, types.ModuleType, *names.ROUTINES))
    )


def _members(module: types.ModuleType) -> Iterator[tuple[str, Any]]:
    for name, value in list(vars(module).items()):
        if (
            not name.startswith("__")
            or name in vars(module).get("__all__", ())
            or name == "__version__"
        ):
            yield name, value
        if names.is_class(value) and project.is_project_class(value) and name[:2] != "__":
            yield from _members_of(name, value)


def _members_of(name: str, cls: type) -> Iterator[tuple[str, Any]]:
    # An Enum leaves its methods out of its `dir`.
    methods = (key for each in cls.__mro__ for key in vars(each) if not key.startswith("_"))
    for key in sorted({*dir(cls), *(methods if issubclass(cls, enum.Enum) else ())}):
        owner = next((each for each in cls.__mro__ if key in vars(each)), object)
        if project.is_project_class(owner) and (key not in _PLUMBING or _is_def(owner, key)):
            value = vars(owner)[key]
            yield f"{name}.{key}", value
            if names.is_class(value) and value.__qualname__ == f"{cls.__qualname__}.{key}":
                yield from _members_of(f"{name}.{key}", value)


def _is_def(owner: type, key: str) -> bool:
    return bool(names.functions_in(vars(owner)[key]))


def _offers(module: types.ModuleType) -> Iterator[Offer]:
    for name, value in _members(module):
        if any(map(names.is_private, name.split("."))) and "." in name:
            continue
        is_callable = not _is_data(value) and not issubclass(type(value), types.ModuleType)
        home = str(getattr(value, "__module__", "")) if is_callable else ""
        function = getattr(value, "__func__", value)
        bases = tuple(map(names.label, value.__mro__[1:])) if names.is_class(value) else ()
        is_async, definition = inspect.iscoroutinefunction(function), _definition(value)
        yield Offer(name, home, _parameters(function), is_async, bases, definition)
        if "." not in name and is_callable and names.functions_in(value):
            # What a decorator gave it, such as `cache_clear`.
            given = (key for key in dir(value) if not key.startswith("_"))
            yield from (Offer(f"{name}.{key}", "", None) for key in given)
    # What it inherits from a library still answers, once its own version is gone.
    for name, value in vars(module).items():
        if names.is_class(value) and project.is_project_class(value):
            yield from (
                Offer(f"{name}.{key}", "", None) for key in dir(value) if _is_foreign(value, key)
            )
            # Or its objects hold it.
            yield from (Offer(f"{name}.{key}", "", None) for key in sorted(converted(value)))


def _definition(value: Any) -> tuple[str, ...]:
    if names.is_class(value):
        return (names.label(value),)
    is_code = issubclass(type(value), names.ROUTINES) or (
        not _is_data(value) and names.functions_in(value)
    )
    layers = names.layers(value) if is_code else ()
    return tuple(names.label(x if isinstance(x, names.ROUTINES) else type(x)) for x in layers)


def _traits(module: types.ModuleType, eager: set[str]) -> Iterator[messages.Trait]:
    home = module.__name__
    exported = vars(module).get("__all__")
    for name, value in _members(module):
        if any(map(names.is_private, name.split("."))):
            continue
        if "." not in name:
            words = f"whether `from {home} import *` gives {name}"
            expression = f"{name!r} in getattr({home}, '__all__', vars({home}))"
            is_given = name in (eager if exported is None else exported)
            yield messages.Trait(name, words, expression, _view(is_given), _view(True))
        if names.is_class(value) and project.is_project_class(value):
            for words, asked, may_become, is_proof in traits.questions_about(value):
                with contextlib.suppress(Exception):  # a metaclass may answer as it likes
                    view = _view(eval(asked.format("cls"), {"cls": value}))
                    lenient = None if may_become is None else _view(may_become)
                    expression = asked.format(f"{home}.{name}")
                    yield messages.Trait(
                        name, words.format(name), expression, view, lenient, is_proof
                    )


def _is_foreign(cls: type, key: str) -> bool:
    owner = next((each for each in cls.__mro__ if key in vars(each)), object)
    return not project.is_project_class(owner)


def _parameters(function: Any) -> tuple[messages.Parameter, ...] | None:
    try:
        found = list(_as_wrapped(function))
    except Exception:
        return None
    return tuple(messages.Parameter(x.name, int(x.kind), default_of(x)) for x in found)


def _as_wrapped(function: Any) -> Iterable[inspect.Parameter]:
    """Its parameters, less the ways of giving them that the project's wrapper does not pass on."""
    declared = inspect.signature(function).parameters.values()
    is_ours = type(function) is types.FunctionType and function in names.functions_in(function)
    if not is_ours or "__wrapped__" not in vars(function):
        return declared
    own = names.parameters_of(function)
    if any(each.kind == each.VAR_KEYWORD for each in own):
        return declared
    if not any(each.kind == each.VAR_POSITIONAL for each in own):
        return own
    named = {each.name for each in own if each.kind != each.VAR_POSITIONAL}
    return [
        x if x.name in named or x.kind == x.VAR_POSITIONAL else x.replace(kind=x.POSITIONAL_ONLY)
        for x in declared
        if x.kind <= x.VAR_POSITIONAL or x.name in named
    ]


def default_of(parameter: inspect.Parameter) -> str | None:
    return None if parameter.default is parameter.empty else _view(parameter.default)


def _view(value: Any, limit: int = _MAX_GLOBAL_NODES) -> str:
    try:
        return masks.text_of(Encoder({}, limit=limit).whole(value))
    except TooLarge:
        return masks.text_of(
            f"{type(value).__name__} of {len(value) if hasattr(value, '__len__') else ''}"
        )
    except Exception as error:
        return masks.text_of(type(error).__name__)


def _globals() -> Iterator[Global]:
    for module in project.source_modules():
        path = project.relative(project.file_of(module))
        is_changed = path in project.setup.changed
        for name, value in _members(module) if is_changed else vars(module).items():
            # An unchanged module's data changes only by being filled, or by what it is made from.
            if not any(part.startswith("_") for part in name.split(".")) and _is_data(value):
                view = _view(value, 100 * _MAX_GLOBAL_NODES if is_changed else _MAX_GLOBAL_NODES)
                yield Global(path, module.__name__, name, view)
