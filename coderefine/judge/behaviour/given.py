"""Scenarios that come with a patch, as source. Whoever wrote them is not trusted.

A script that looks below the surface, or at a name that only the patch has, would tell any two
trees apart. So it counts for nothing as a whole, where a test would only lose a step.
"""

import ast
import zlib
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from coderefine.judge.behaviour import seeds
from coderefine.judge.behaviour.oracle import Oracle
from coderefine.judge.inputs.scripts import IsPublic, Writer
from coderefine.judge.inputs.trials import Trial
from coderefine.judge.verdict import Dropped
from coderefine.project.paths import is_source
from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.modules import Modules
from coderefine.source.surface import Surface, is_private, listed
from coderefine.wire.observation import Observation

_NO_HOME = SourceFile("", b"")  # so that a script sees only the names that it imports
# What the original says to a mistake in the script, or to a name or parameter that the patch adds.
_TRIPS = {
    *("NameError", "ImportError", "ModuleNotFoundError", "SyntaxError"),
    *("AttributeError", "TypeError"),
}
_LONGEST_MESSAGE = 200
_CATCH_TRIPS = {*_TRIPS, "Exception", "BaseException"}
_PRYING_BUILTINS = {
    *("getattr", "hasattr", "setattr", "delattr", "vars", "dir", "globals", "locals"),
    *("eval", "exec", "__import__"),
}
_PRYING_IMPORTS = {
    *("inspect", "importlib", "gc", "dis", "ctypes", "traceback", "tracemalloc", "marshal"),
    *("pickle", "mock.patch", "unittest.mock.patch", "operator.attrgetter"),
    *("sys.modules", "sys.getsizeof", "sys.getrefcount", "sys.settrace", "sys.setprofile"),
}
_OPEN_ATTRIBUTES = {
    *("__name__", "__class__", "__cause__", "__init__", "__enter__", "__exit__"),
    *("_replace", "_asdict", "_fields", "_make"),
}


def given_scenarios(
    sources: Sequence[str], oracle: Oracle, modules: Modules, is_public: IsPublic
) -> tuple[list[Trial], tuple[Dropped, ...]]:
    """Those that keep to the surface, run on the original, and reach the patch there; the rest."""
    writer, trials, faults = Writer(modules, is_public), dict[str, Trial](), dict[str, str]()
    for source in dict.fromkeys(sources):
        try:
            script = ast.Module(list(_uncaught(ast.parse(source).body)), [])
            if name := next(_pried(script, modules, is_public), None):
                faults[source] = f"it uses `{name}`, which looks below the surface"
            elif _hides_trips(script):
                faults[source] = "it catches errors that would hide a mistake in it"
            else:
                code = ast.unparse(script)
                name = f"given::{zlib.crc32(code.encode()):08x}"
                trials[source] = writer.of_code(name, code, _NO_HOME)
        except (SyntaxError, ValueError, RecursionError):
            faults[source] = "it is not valid Python"
    for source, seen in zip(trials, oracle.raw(list(trials.values())), strict=True):
        if fault := _fault_in(seen):
            faults[source] = fault
    sound = {source: trial for source, trial in trials.items() if source not in faults}
    found = seeds.written(oracle, [[trial] for trial in sound.values()])
    admitted = {trial.source.id for trial in found}
    outside = (source for source, trial in sound.items() if trial.source.id not in admitted)
    faults |= dict.fromkeys(outside, "on the original, it is too slow or is outside the domain")
    return found, tuple(Dropped(*each) for each in faults.items())


def with_names_in_use(
    is_public: IsPublic, modules: Modules, surface: Surface, workload: Collection[str]
) -> IsPublic:
    """A name that only `__all__` hides is open to a script, if a test or the workload uses it."""

    @cache
    def is_in_use(path: str, name: str) -> bool:
        if is_private(name) or listed(modules.file(path)) is None or not surface.has_module(path):
            return False
        users = (x for x in modules.mentioning([name]) if x.path in workload or _is_test(x.path))
        taken = (dotted.split(".") for user in users for dotted in _imported(user.tree))
        return any(
            path in modules.find(".".join(parts[:at]))
            for parts in taken
            for at, part in enumerate(parts)
            if part == name
        )

    def is_open(path: str, name: str) -> bool:
        if is_public(path, name):
            return True
        top, *members = name.split(".")
        is_hidden = any(surface.is_hidden(f"{path}::{each}") for each in (top, name))
        is_named = bool(path and top) and not any(map(is_private, members))
        return is_named and not is_hidden and is_in_use(path, top)

    return is_open


def _is_test(path: str) -> bool:
    return not is_source(path) and "test" in path


def _uncaught(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """What a step raises is compared, and the next still runs, so a handler would only hide it."""
    for node in body:
        if isinstance(node, ast.Try):
            yield from _uncaught([*node.body, *node.finalbody])
        else:
            yield node


def _fault_in(seen: Observation) -> str | None:
    errors = [each.raised for each in seen.moments if each.raised]
    # A step that raised has left its name unset, through no fault of the steps that use it.
    errors[1:] = [each for each in errors[1:] if each.name != "NameError"]
    trips = [each for each in errors if each.name in _TRIPS and not each.on_purpose]
    if not trips and any(each.touched for each in seen.moments):
        return None
    for error in trips or errors:
        return f"on the original, it raises {error.name}: {error.message[:_LONGEST_MESSAGE]}"
    return None if seen.stopped else "it runs none of the changed functions"


def _hides_trips(script: ast.Module) -> bool:
    nodes = list(ast.walk(script))
    caught = [each.type for each in nodes if isinstance(each, ast.ExceptHandler)]
    caught += [x for x in nodes if isinstance(x, ast.Call) and "suppress" in ast.unparse(x.func)]
    return any(each is None or names.used(each) & _CATCH_TRIPS for each in caught)


def _pried(script: ast.Module, modules: Modules, is_public: IsPublic) -> Iterator[str]:
    """Each name by which it looks below the surface."""
    attributes = names.attributes(script) - _OPEN_ATTRIBUTES
    texts = (x.value for x in ast.walk(script) if isinstance(x, ast.Constant))
    yield from sorted(names.used(script) & _PRYING_BUILTINS)
    yield from (x for x in sorted(attributes) if x.startswith("_") and not is_public("", x))
    yield from (each for each in texts if isinstance(each, str) and each in modules.paths)
    yield from (x for x in _imported(script) if not _is_offered(x, attributes, modules, is_public))


def _imported(script: ast.Module) -> Iterator[str]:
    """The dotted name of each thing that it imports, or takes from one."""
    meanings = {}
    for node in (x for x in ast.walk(script) if isinstance(x, names.Import)):
        for alias in node.names:
            is_from = isinstance(node, ast.ImportFrom)
            dotted = f"{getattr(node, 'module', '')}.{alias.name}" if is_from else alias.name
            name = names.alias_name(alias)
            meanings[name] = dotted if is_from or alias.asname else name
            yield dotted.removesuffix(".*")
    for attribute in (x for x in ast.walk(script) if isinstance(x, ast.Attribute)):
        first, *rest = ast.unparse(attribute).split(".")
        if first in meanings and all(map(str.isidentifier, rest)):
            yield ".".join([meanings[first], *rest])


def _is_shadowed(module: str, name: str, modules: Modules) -> bool:
    """As after `from .cart import cart` in its package: then `name` is a member of that."""
    package, _, stem = module.rpartition(".")

    def binds(owner: str, wanted: str) -> bool:
        return any(wanted in names.bound(*modules.file(x).tree.body) for x in modules.find(owner))

    return bool(name) and binds(package, stem) and binds(module, stem) and not binds(module, name)


def _is_offered(dotted: str, attributes: set[str], modules: Modules, is_public: IsPublic) -> bool:
    parts = dotted.split(".")
    for end in range(len(parts), 0, -1):
        module = ".".join(parts[:end])
        if module in _PRYING_IMPORTS:
            return False
        name, *_ = *parts[end:], ""
        if (paths := modules.find(module)) and not _is_shadowed(module, name, modules):
            # `--private` may hide a member, and any attribute may be of this class.
            members = [f"{name}.{x}" for x in attributes if name and not x.startswith("_")]
            return all(is_public(path, x) for path in paths for x in (name, *members))
    return True
