"""Scenarios that come with a patch, as source. Whoever wrote them is not trusted.

A script that looks below the surface, or at a name that only the patch has, would tell any two
trees apart. So it counts for nothing as a whole, where a test would only lose a step.
"""

import ast
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress

from coderefine.judge.behaviour import seeds
from coderefine.judge.behaviour.oracle import Oracle
from coderefine.judge.inputs.scripts import IsPublic, Writer
from coderefine.judge.inputs.trials import Trial
from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.modules import Modules
from coderefine.wire.observation import Observation

_NO_HOME = SourceFile("", b"")  # so that a script sees only the names that it imports
# What the original says to a mistake in the script, or to a name or parameter that the patch adds.
_TRIPS = {
    *("NameError", "ImportError", "ModuleNotFoundError", "SyntaxError"),
    *("AttributeError", "TypeError"),
}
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
) -> list[Trial]:
    """Those that keep to the surface, run on the original, and reach the patch there."""
    writer, trials = Writer(modules, is_public), []
    for source in dict.fromkeys(sources):
        with suppress(SyntaxError, ValueError, RecursionError):
            script = ast.Module(list(_uncaught(ast.parse(source).body)), [])
            if not _pries(script, modules, is_public) and not _hides_trips(script):
                code = ast.unparse(script)
                name = f"given::{zlib.crc32(code.encode()):08x}"
                trials.append(writer.of_code(name, code, _NO_HOME))
    pairs = zip(trials, oracle.raw(trials), strict=True)
    return seeds.written(oracle, [[trial] for trial, seen in pairs if not _trips(seen)])


def _uncaught(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """What a step raises is compared, and the next still runs, so a handler would only hide it."""
    for node in body:
        if isinstance(node, ast.Try):
            yield from _uncaught([*node.body, *node.finalbody])
        else:
            yield node


def _trips(seen: Observation) -> bool:
    errors = (each.raised for each in seen.moments if each.raised)
    return any(each.name in _TRIPS and not each.on_purpose for each in errors)


def _hides_trips(script: ast.Module) -> bool:
    nodes = list(ast.walk(script))
    caught = [each.type for each in nodes if isinstance(each, ast.ExceptHandler)]
    caught += [x for x in nodes if isinstance(x, ast.Call) and "suppress" in ast.unparse(x.func)]
    return any(each is None or names.used(each) & _CATCH_TRIPS for each in caught)


def _pries(script: ast.Module, modules: Modules, is_public: IsPublic) -> bool:
    attributes = names.attributes(script) - _OPEN_ATTRIBUTES
    texts = (x.value for x in ast.walk(script) if isinstance(x, ast.Constant))
    return (
        bool(names.used(script) & _PRYING_BUILTINS)
        or any(each.startswith("_") and not is_public("", each) for each in attributes)
        or any(isinstance(each, str) and each in modules.paths for each in texts)
        or not all(_is_offered(x, attributes, modules, is_public) for x in _imported(script))
    )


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


def _is_offered(dotted: str, attributes: set[str], modules: Modules, is_public: IsPublic) -> bool:
    parts = dotted.split(".")
    for end in range(len(parts), 0, -1):
        module = ".".join(parts[:end])
        if module in _PRYING_IMPORTS:
            return False
        if paths := modules.find(module):
            name, *_ = *parts[end:], ""
            # `--private` may hide a member, and any attribute may be of this class.
            members = [f"{name}.{x}" for x in attributes if name and not x.startswith("_")]
            return all(is_public(path, x) for path in paths for x in (name, *members))
    return True
