"""The functions that use what a patch changes outside any function, in whichever module."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from coderefine.project.paths import is_source
from coderefine.source import changes, mentions, names
from coderefine.source.files import SourceFile
from coderefine.source.modules import Modules, stem_of
from coderefine.source.patch import FileChange, functions_of
from coderefine.source.surface import Surface, passes_on
from coderefine.source.target import Target

_MAX_MODULES = 20  # that pass a changed constant on, or make their own from it
_LAYOUT = {".__slots__", ".__hash__", ".__match_args__"}


class Users:
    def __init__(self, modules: Modules, changes: Sequence[FileChange], surface: Surface) -> None:
        self._modules, self._changes, self._surface = modules, changes, surface

    def of_change(self, change: FileChange) -> Iterator[tuple[str, list[Target]]]:
        """By the id of what they use."""
        file, edited = change.old, [edit.old for edit in change.edits if edit.old]
        redefined = change.redefined - {each.name for each in edited}
        for name in sorted(redefined.union(self._private_records(change))):
            yield f"{change.path}::{name.lstrip('.')}", self._of_names(file, {name})
        # A public function's calls are compared, those on import among them.
        for function in (x for x in edited if not self._surface.has(change.path, x.name)):
            if made := mentions.made_on_import(file, [function]) - redefined:
                yield function.id, self._of_names(file, made)

    def of_data(self, file: SourceFile, path: str) -> list[Target]:
        def names_it(node: ast.AST) -> bool:
            texts = (x.value for x in ast.walk(node) if isinstance(x, ast.Constant))
            return any(isinstance(x, str) and x.endswith(PurePosixPath(path).name) for x in texts)

        loose = (x for x in file.tree.body if not isinstance(x, names.Function) and names_it(x))
        words = names.bound(*loose)
        readers = [each for each in functions_of(file) if names_it(each.node)]
        readers += self._of_names(file, words)
        return readers + self._of_names(file, mentions.made_on_import(file, readers))

    def _private_records(self, change: FileChange) -> Iterator[str]:
        """Their fields are read by methods that a decorator writes, and no trait is compared."""
        for cls in (x for x in change.old.tree.body if isinstance(x, ast.ClassDef)):
            is_changed = cls.decorator_list and any(each in change.removed for each in cls.body)
            if is_changed and not self._surface.has(change.path, cls.name):
                yield cls.name

    def _of_names(self, file: SourceFile, words: set[str]) -> list[Target]:
        if "*" in words:  # any name may have come with it
            return functions_of(file)
        words = changes.derived(file, words)
        found = [each for each in functions_of(file) if changes.uses(each.node) & words]
        found += [x for x in functions_of(file) if x.name in words]  # as in `f = cache(f)`
        found += [x for x in functions_of(file) if any(cls.name in words for cls in x.classes)]
        found += [x for x in functions_of(file) if x.classes and words & _LAYOUT]
        found = list(dict.fromkeys([*found, *self._elsewhere(file, words)]))
        if not found and any(x.lstrip(".") in file.text for x in words):
            return list(filter(mentions.looks_up_names, functions_of(file)))
        return [each for each in found if not self._has_its_own(each, words)] or found

    def _elsewhere(self, file: SourceFile, words: set[str]) -> Iterator[Target]:
        pending = {file.path: words}
        for at in range(_MAX_MODULES):
            for home, changed in list(pending.items())[at : at + 1]:
                for other in self._modules.mentioning({each.lstrip(".") for each in changed}):
                    if other.path != home and is_source(other.path):
                        used = changes.taken(other, stem_of(home), changed)
                        yield from changes.using(functions_of(other), used)
                        if further := _offered(other, used):
                            pending.setdefault(other.path, further)

    def _has_its_own(self, function: Target, words: set[str]) -> bool:
        """Whether all that it reads by those names are unchanged constants of its own class."""
        nodes = [x for change in self._changes for x in ast.walk(change.new.tree)]
        inherited = names.used(*(y for x in nodes if isinstance(x, ast.ClassDef) for y in x.bases))
        removed = {getattr(x, "lineno", 0) for change in self._changes for x in change.removed}
        own = {
            f"self.{name}"
            for owner in function.classes[-1:]
            if owner.name not in inherited | words
            for node in owner.body
            if isinstance(node, ast.Assign) and node.lineno not in removed
            for name in names.bound(node)
            if not changes.uses(node) & words
        }
        read = (x for x in ast.walk(function.node) if isinstance(x, ast.Name | ast.Attribute))
        used = {
            ast.unparse(x) for x in read if getattr(x, "id", f".{getattr(x, 'attr', '')}") in words
        }
        return bool(used) and used <= own and not words & _LAYOUT


def assigned_in(statements: Iterable[ast.AST]) -> set[str]:
    """The variables that they bind, as opposed to functions, classes and imports."""
    return names.bound(*(x for x in statements if isinstance(x, ast.Assign | ast.AnnAssign)))


def _offered(file: SourceFile, used: set[str]) -> set[str]:
    """Of those names of its own, the ones that another module may take from it."""
    assigned = assigned_in(file.tree.body)
    return {x for x in used if x in assigned or (x.isidentifier() and passes_on(file, x))}
