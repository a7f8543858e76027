"""Tells a class or function that the patch moved from another that only has the same name."""

import ast

from coderefine.guest.values.kind import short
from coderefine.judge.scope import Scope
from coderefine.project.paths import is_source
from coderefine.source import names
from coderefine.source.surface import Surface, is_private


class Homes:
    """Names are as the guests give them: "module:qualified.name"."""

    def __init__(self, scope: Scope, surface: Surface) -> None:
        self._modules, self._surface = scope.modules, surface
        self._still_defined = {x.path: _defined(x.new.tree) for x in scope.changes}

    def is_public(self, name: str) -> bool:
        """Whether it is the project's, and on the surface."""
        module, _, attribute = name.partition(":")
        return any(self._surface.has(path, attribute) for path in self._modules.find(module))

    def is_of_tests(self, name: str) -> bool:
        module, _, _ = name.partition(":")
        return any(not is_source(path) for path in self._modules.find(module))

    def is_known_to_users(self, name: str) -> bool:
        module, _, _ = name.partition(":")
        return self.is_public(name) if self._modules.find(module) else not is_private(short(name))

    def are_namesakes(self, old: str, new: str) -> bool:
        """As are `math.sqrt` and `cmath.sqrt`. One that left its old file has merely moved."""
        if old == new or short(old) != short(new) or not all(":" in x for x in (old, new)):
            return False
        module, _, _ = old.partition(":")
        outermost, *_ = parts = short(old).split(".")
        paths = self._still_defined.keys() & self._modules.find(module)
        has_left = any(outermost not in self._still_defined[path] for path in paths)
        return not has_left and not any(map(is_private, parts))

    def are_same(self, old: str, new: str) -> bool:
        return short(old) == short(new) and not self.are_namesakes(old, new)


def _defined(module: ast.Module) -> set[str]:
    """Without what it may import instead, as where a definition is only the fallback."""
    imports = (each for each in names.in_scope(module.body) if isinstance(each, names.Import))
    assigning = (each for each in module.body if isinstance(each, ast.Assign))
    aliases = (each for each in assigning if isinstance(each.value, ast.Attribute | ast.Name))
    return names.bound(*module.body) - names.bound(*imports, *aliases)
