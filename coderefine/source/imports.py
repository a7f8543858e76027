"""Which of a candidate's imports are new and allowed, and where they go."""

import ast
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from coderefine.errors import InvalidCandidate
from coderefine.source import layout, names
from coderefine.source.candidate import Candidate
from coderefine.source.files import SourceFile
from coderefine.source.names import Import
from coderefine.source.target import Target


@dataclass(frozen=True)
class Imported:
    """One name of an import statement."""

    module: str  # with the leading dots of a relative import
    member: str | None
    alias: str | None

    @property
    def name(self) -> str:
        return self.alias or self.member or self.module.partition(".")[0]

    @property
    def standard(self) -> bool:
        return self.module.partition(".")[0] in sys.stdlib_module_names


def new_imports(target: Target, candidate: Candidate) -> list[Imported]:
    """Those that the file lacks, less the ones that only dropped code and hints used."""
    body = target.file.tree.body
    function = candidate.function
    code = [*function.decorator_list, *function.body, *candidate.helpers, *candidate.members]
    wanted, mentioned = names.used(*code), names.used(candidate.tree)
    plain = set(_imported(body))
    guarded = set(_imported(names.in_scope(body))) - plain
    fresh: list[Imported] = []
    for item in _imported(candidate.imports):
        if item in plain or item in fresh or Imported(item.module, "*", None) in plain:
            continue
        if item.member == "*":
            raise InvalidCandidate(f"It imports * from `{item.module}`; name what it needs.")
        if item.name not in wanted and (item.standard or item.name in mentioned or item in guarded):
            continue
        if any(_unguards(item, old, plain) for old in guarded):
            raise InvalidCandidate(
                f"It imports `{item.module}` unconditionally, which the file does only under a "
                "guard (`try`, `if` or TYPE_CHECKING)."
            )
        fresh.append(item)

    nested = _imported(x for part in code for x in ast.walk(part))
    _check_not_own([*fresh, *nested], target.file)
    _check_not_rebound(fresh, body)
    return fresh


def _check_not_own(items: list[Imported], file: SourceFile) -> None:
    for item in items:
        if _is_own(item, file) and item not in _imported(ast.walk(file.tree)):
            raise InvalidCandidate("It imports its own module, whose names are already in scope.")


def _check_not_rebound(fresh: list[Imported], body: list[ast.stmt]) -> None:
    if not fresh:
        return
    # `import os.path` beside `import os` binds the same module again, which is harmless.
    packages = {x.name for x in _imported(body) if not x.member and not x.alias}
    taken = names.bound(*body)
    for item in fresh:
        if item.name in taken and (item.member or item.alias or item.name not in packages):
            raise InvalidCandidate(
                f"Its import rebinds the existing name `{item.name}`; import it `as` another."
            )


def place_imports(target: Target, fresh: list[Imported]) -> list[tuple[int, str]]:
    """Text to insert, each with the number of lines that precede it."""
    lines, body = target.file.lines, target.file.tree.body
    above = [x for x in body if names.last_line(x) < target.first_line]
    existing = [x for x in above if isinstance(x, Import)]
    opening = names.without_docstring(body)
    leading = opening[: next(i for i, x in enumerate(opening) if not isinstance(x, Import))]
    standard = [x for x in leading if next(_imported([x])).standard]

    def before(node: ast.stmt) -> int:
        index = body.index(node)
        return layout.lines_above(lines, node, names.last_line(body[index - 1]) if index else 0)

    placed, top = [], before(opening[0])
    for item, text in _statements(fresh):
        later = [x for x in standard if _order(next(_imported([x]))) > _order(item)]
        if item.standard and later and layout.starts_line(lines, later[0]):
            placed.append((before(later[0]), text))
        elif item.standard and standard:
            placed.append((names.last_line(standard[-1]), text))
        elif existing and not (item.standard and leading):
            placed.append((names.last_line(existing[-1]), text))
        else:
            placed.append((top, text))
    if not standard and (on_top := [i for i, (place, _) in enumerate(placed) if place == top]):
        gap = "\n\n" if isinstance(opening[0], names.Definition) else "\n"
        placed.insert(on_top[-1] + 1, (top, gap))
    return placed


def _imported(nodes: Iterable[ast.AST]) -> Iterator[Imported]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (Imported(x.name, None, x.asname) for x in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from (Imported(module, x.name, x.asname) for x in node.names)


def _order(item: Imported) -> tuple[bool, bool, bool, str]:
    """As isort has it."""
    return item.module != "__future__", not item.standard, bool(item.member), item.module


def _statements(fresh: list[Imported]) -> Iterator[tuple[Imported, str]]:
    for item in sorted(fresh, key=_order):
        group = [x for x in fresh if x == item or (item.member and _order(x) == _order(item))]
        if item == group[0]:
            listed = ", ".join(
                (x.member or x.module) + (f" as {x.alias}" if x.alias else "") for x in group
            )
            yield item, (f"from {item.module} " if item.member else "") + f"import {listed}\n"


def _unguards(new: Imported, guarded: Imported, plain: set[Imported]) -> bool:
    if (new.module, new.member) == (guarded.module, guarded.member):
        return not any((x.module, x.member) == (new.module, new.member) for x in plain)
    if any(x.module == new.module for x in plain) or (new.standard and guarded.member):
        return False
    return f"{new.module}.".startswith(f"{guarded.module}.") or (
        not new.member and guarded.module.startswith(f"{new.module}.")
    )


def _is_own(item: Imported, file: SourceFile) -> bool:
    path = PurePosixPath(file.path).with_suffix("").parts
    own = path[:-1] if path[-1] == "__init__" else path
    dots = len(item.module) - len(item.module.lstrip("."))
    module = (*(path[:-dots] if dots else ()), *filter(None, item.module.split(".")))
    if item.standard and module != own:
        return False
    if item.member and (*module, item.member) == own[-len(module) - 1 :]:
        return True
    if not module or module != own[-len(module) :]:
        return False
    if item.member:  # else it is a package's submodule, or another library of the same name
        return item.member in names.bound(*file.tree.body)
    return len(module) > 1 or own[:-1] in ((), ("src",))
