"""Moves a function to a new private module, and imports it where it was."""

import ast
import builtins
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

import libcst as cst

from coderefine.source import names
from coderefine.source.modules import Modules, stem_of
from coderefine.source.target import Target
from tasks.edits import scopes
from tasks.edits.syntax import Edit, Syntax

_BUILTINS = {each for each in vars(builtins) if not each.startswith("_")}


def edits(function: Target, modules: Modules) -> Iterator[Edit]:
    file, node = function.file, function.node
    is_in_package = str(PurePosixPath(file.path).with_name("__init__.py")) in modules.paths
    # A script cannot import from its package; and code that asks where a function lives can tell.
    minds_its_place = "__main__" in file.text or "__module__" in file.text
    if function.classes or node.decorator_list or minds_its_place or not is_in_package:
        return
    if not scopes.is_plain(function) or scopes.binders(file, node.name) != [node]:
        return
    imports = [_import_of(name, function, modules) for name in sorted(names.used(node))]
    if None not in imports:
        yield Edit(node, partial(_made, function, list(filter(None, imports)), modules))


def _import_of(name: str, function: Target, modules: Modules) -> str | None:
    """What gives the new module this name: "" for a built-in, and None if nothing safely can.

    Nothing of the project is imported there, so there can be no cycle, and no stale copy of a
    global that is rebound.
    """
    match scopes.binders(function.file, name):
        case []:
            return "" if name in _BUILTINS else None
        case [ast.Import() | ast.ImportFrom(level=0) as node] if node.lineno < function.first_line:
            aliases = [each for each in node.names if names.alias_name(each) == name]
        case _:
            return None
    homes = [node.module or ""] if isinstance(node, ast.ImportFrom) else [x.name for x in aliases]
    is_ours = any(modules.find(each.partition(".")[0]) for each in homes)
    is_patched = any(modules.mentioning([f"{stem_of(function.file.path)}.{name}"]))
    if not aliases or is_ours or is_patched:
        return None
    start = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
    return f"{start}import {', '.join(map(ast.unparse, aliases))}"


def _made(function: Target, imports: list[str], modules: Modules) -> dict[str, bytes]:
    file, name, syntax = function.file, function.node.name, Syntax(function.file)
    old = syntax.find(function.node, cst.FunctionDef)
    stem = scopes.fresh(f"_{name.strip('_')}_impl", " ".join([file.text, *modules.paths]))
    future = [x for x in file.tree.body if getattr(x, "module", "") == "__future__"]
    heading = map(cst.parse_statement, [*map(ast.unparse, future), *imports])
    new = cst.Module([*heading, old], default_indent=syntax.module.default_indent)
    stand_in = cst.parse_statement(f"from .{stem} import {name}")
    return {
        file.path: syntax.replaced({old: [stand_in.with_changes(leading_lines=old.leading_lines)]}),
        str(PurePosixPath(file.path).with_name(f"{stem}.py")): new.bytes.lstrip(b"\n"),
    }
