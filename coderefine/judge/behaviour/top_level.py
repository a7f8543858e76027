"""Changes outside any function that neither the import shows nor a search is aimed at."""

import ast
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from coderefine.guest.values.kind import short
from coderefine.judge.behaviour import definitions
from coderefine.judge.behaviour.homes import Homes
from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.scope import Scope
from coderefine.judge.users import assigned_in
from coderefine.project.paths import is_source
from coderefine.source import changes, names, registering
from coderefine.source.modules import stem_of
from coderefine.source.patch import FileChange, functions_of
from coderefine.source.surface import Surface
from coderefine.source.target import Target
from coderefine.wire.messages import Inspect, Inspected, Module, Offer

_ENVIRONMENT = {"environ", "getenv"}
_WITHOUT_EFFECT = names.Import | names.Definition | ast.Pass | ast.Raise
_ACTING = ast.Expr | ast.Assign | ast.AugAssign
_READS_HINTS = ("get_type_hints", "eval_str", "pydantic", "msgspec", "cattrs", "dacite")
_COMPOUND = ast.If | ast.Try | ast.For | ast.While | ast.With | ast.Match


class TopLevel:
    def __init__(self, scope: Scope, surface: Surface, homes: Homes) -> None:
        self._scope, self._surface, self._homes = scope, surface, homes
        self._changes = {each.path: each for each in scope.changes}

    def request_for(self, module: Module) -> Inspect:
        """Of the patched tree."""
        expected = self._scope.modules.bound_by(module.path)
        return Inspect(module, self._conditional_lines(module.path), expected)

    def new_lambdas(self, functions: Sequence[Target]) -> Iterator[tuple[Target, ast.Lambda]]:
        """Those outside any function, each with the first of these that uses what holds it."""
        for change in self._changes.values():
            for statement, found in self._changed_lambdas(change):
                held = {x for name in _set_by(statement) for x in (name, f".{name}")}
                near = (each for each in functions if each.file.path == change.path)
                for user in islice((x for x in near if held & changes.uses(x.node)), 1):
                    yield from ((user, each) for each in found)

    def _changed_lambdas(self, change: FileChange) -> Iterator[tuple[ast.stmt, list[ast.Lambda]]]:
        statements = [x for x in change.added if isinstance(x, ast.stmt) and _lambdas_in(x)]
        more: Counter[object] = Counter()  # an old one is new where it stands once more
        for each in self._changes.values() if statements else ():
            more.update(map(names.shape, _lambdas_in(each.new.tree)))
            more.subtract(map(names.shape, _lambdas_in(each.old.tree)))
        for statement in statements:
            if found := [x for x in _lambdas_in(statement) if more[names.shape(x)] > 0]:
                yield statement, found

    def _conditional_lines(self, path: str) -> tuple[int, ...]:
        """Of new statements that importing the module need not run."""
        change = self._changes.get(path)
        branching = [x for x in change.added if isinstance(x, _COMPOUND)] if change else []
        if not branching:
            return ()
        known = {
            names.shape(x) for y in self._changes.values() for x in names.in_scope(y.old.tree.body)
        }
        statements = (x for each in branching for x in self._plain_statements(each, path))
        return tuple(each.lineno for each in statements if names.shape(each) not in known)

    def _plain_statements(self, node: ast.AST, path: str) -> Iterator[ast.stmt]:
        test = ast.unparse(node.test) if isinstance(node, ast.If) else ""
        # No program runs the first, and the workload's output shows what the second does.
        if test.endswith("TYPE_CHECKING") or ("__main__" in test and self._is_run(path)):
            return
        inner = names.in_scope([node])
        yield from (x for x in inner if not isinstance(x, _COMPOUND | _WITHOUT_EFFECT))

    def _is_run(self, path: str) -> bool:
        """Whether the workload runs it as a program, itself or by way of its script."""
        command, modules = self._scope.options.workload or "", self._scope.modules
        scripts = (modules.file(x).text for x in modules.paths if x in command)
        texts = (command, *(each for each in scripts if re.search("runpy|subprocess", each)))
        name = re.escape(stem_of(path.replace("__main__.py", "__init__.py")))
        return any(re.search(rf"\b{name}\b", each) for each in texts)

    def doubts(self, path: str, old: Inspected, new: Inspected) -> Iterator[Refusal]:
        untried = [*self._rebound(path, old, new), *self._uncertain_traits(path, old, new)]
        if (change := self._changes.get(path)) is not None:
            untried += [
                *self._not_run(change, new),
                *self._lambdas(change),
                *self._special_methods(change),
                *self._library_settings(change),
                *self._dropped_imports(old, new),
                *self._added_imports(old, new),
                *self._import_order(change),
                *self._hidden_hints(change),
                *self._unevaluated_hints(change),
                *self._dropped_variables(change),
                *definitions.untried(change),
            ]
        return (Refusal(Code.UNTRIED_CHANGE, path=path, what=each) for each in untried)

    def unread(self, entered: Collection[str]) -> Iterator[Refusal]:
        """A constant has a new value, and a function that reads it never ran."""
        for change in self._changes.values():
            was, now = assigned_in(change.removed), assigned_in(change.added)
            for name in sorted(x for x in was & now if change.redefined & {x, f".{x}"}):
                is_in_class = name not in change.redefined
                spelled = f"{stem_of(change.path)}.{name}"
                users = self._scope.users.get(f"{change.path}::{name}", ())
                for user in (each for each in users if each.id not in entered):
                    reads = name in changes.uses(user.node) or spelled in ast.unparse(user.node)
                    if _reads_own(user, name, change) if is_in_class else reads:
                        lead = f"`{name}` changed, and nothing ran `{user.name}`, which reads it"
                        yield Refusal(Code.UNSETTLED_LEAD, lead=lead)

    def shadows(self) -> Iterator[Refusal]:
        for path in sorted(self._changes.keys() - self._scope.modules.paths):
            name = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__")
            if name in sys.stdlib_module_names:
                what = f"a new module takes the place of Python's own `{name}`"
                yield Refusal(Code.UNTRIED_CHANGE, path=path, what=what)
            hidden = path.removesuffix("/__init__.py") + ".py"
            if (
                hidden in self._scope.modules.paths
                and self._scope.files.get(hidden, b"") is not None
            ):
                what = f"a new package takes the place of {hidden}, which is still there"
                yield Refusal(Code.UNTRIED_CHANGE, path=path, what=what)

    def _rebound(self, path: str, old: Inspected, new: Inspected) -> Iterator[str]:
        offers = {each.name: each for each in new.offers}
        for was in old.offers:
            now = offers.get(was.name, was)
            is_rebound = self._is_rebound(was, now) and not self._is_wrapped_anew(path, was)
            is_rebound = is_rebound or self._is_made_anew(path, was)
            if is_rebound and self._surface.has(path, was.name):
                yield f"`{was.name}` now stands for other code"

    def _is_wrapped_anew(self, path: str, was: Offer) -> bool:
        """By a decorator that the patch edits, and that is judged like any function."""
        edited = {edit.either.node.name for edit in self._scope.edits}
        *_, name = was.name.split(".")  # a subclass may only inherit it
        found = (x for x in functions_of(self._scope.modules.file(path)) if x.node.name == name)
        decorators = [x for each in found for x in each.node.decorator_list]
        return bool(edited & (names.used(*decorators) | names.attributes(*decorators)))

    def _is_made_anew(self, path: str, was: Offer) -> bool:
        """As with `check = one_of(...)`: a closure of the same code, about other values."""
        change = self._changes.get(path)
        makers = {short(x).partition(".<locals>")[0] for x in was.definition if ".<locals>" in x}
        if not change or not makers:
            return False
        if any(each.name in (was.name, *makers) for each in self._scope.watched):
            return False
        old, new = (_values_given(was.name, each) for each in (change.removed, change.added))
        return bool(new) and old != new

    def _is_rebound(self, was: Offer, now: Offer) -> bool:
        pairs = zip(was.definition, now.definition, strict=False)
        if len(was.definition) == len(now.definition) and all(
            self._homes.are_same(*each) for each in pairs
        ):
            return False
        watched = {each.name for each in self._scope.watched}
        edited = [f"{each.either.name}." for each in self._scope.edits]
        # A closure counts as its function, and a class is edited if one of its methods is.
        parts = (short(x).partition(".<locals>") for x in (*was.definition, *now.definition))
        is_edited = any(x.startswith(f"{name}.") for name, _, _ in parts for x in edited)
        return not (was.name in watched or (watched and is_edited))

    def _uncertain_traits(self, path: str, old: Inspected, new: Inspected) -> Iterator[str]:
        views = {each.words: each.view for each in new.traits}
        for was in (each for each in old.traits if not each.is_proof):
            if views.get(was.words, was.view) != was.view and self._surface.has(path, was.name):
                yield f"the patch changes {was.words}"

    def _not_run(self, change: FileChange, new: Inspected) -> Iterator[str]:
        for line in self._conditional_lines(change.path):
            if line not in new.lines:
                text = change.new.lines[line - 1].strip()
                yield f"importing it does not run line {line}, `{text}`"

    def _lambdas(self, change: FileChange) -> Iterator[str]:
        for statement, _ in self._changed_lambdas(change):
            used = {name.lstrip(".") for x in self._scope.watched for name in changes.uses(x.node)}
            for name in sorted(_set_by(statement) - used):
                is_old = not change.redefined.isdisjoint({name, f".{name}"})
                if is_old and self._surface.has(change.path, name):
                    yield f"a lambda in `{name}` changed"

    def _special_methods(self, change: FileChange) -> Iterator[str]:
        """Where something is watched, the search has to reach these like any new function."""
        added = (x.new for x in change.edits if x.new and not x.old and not x.new.classes)
        defined = {x.node.name for x in functions_of(change.old)}
        registered = (x for x in added if names.used(*x.node.decorator_list) & defined)
        for method in () if self._scope.watched else (*change.new_special_methods, *registered):
            yield f"`{method.name}` is new, and may be called though no code names it"

    def _library_settings(self, change: FileChange) -> Iterator[str]:
        """Such as `atexit.register(...)` or `logging.disable()`, whose mark is in the library."""
        libraries = set(self._from_libraries([*change.old.tree.body, *change.new.tree.body]))
        every = self._changes.values()
        for own, others, verb in (
            (change.removed, [x for each in every for x in each.added], "drops"),
            (change.added, [x for each in every for x in each.removed], "adds"),
        ):
            moved = set(map(names.shape, others))
            for node in (x for x in own if isinstance(x, _ACTING)):
                if registering.acted_on(node) & libraries and names.shape(node) not in moved:
                    yield f"the patch {verb} `{ast.unparse(node)}`, which acts on a library"

    def _from_libraries(self, body: list[ast.stmt]) -> Iterator[str]:
        for node in body:
            if isinstance(node, ast.Import):
                yield from (names.alias_name(x) for x in node.names if not self._is_ours(x.name))
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from () if self._is_ours(node.module or "") else names.bound(node)

    def _is_ours(self, module: str) -> bool:
        added = {each.path.removesuffix(".py").replace("/", ".") for each in self._changes.values()}
        return bool(self._scope.modules.find(module)) or module in added

    def _dropped_imports(self, old: Inspected, new: Inspected) -> Iterator[str]:
        """A module may be imported only so that it registers itself with another."""
        for path in sorted({*old.loaded} - {*new.loaded, *self._changes}):
            if any(registering.acts_on(self._scope.modules, path)):
                yield f"importing it no longer runs {path}, which acts on other modules"

    def _added_imports(self, old: Inspected, new: Inspected) -> Iterator[str]:
        for path in sorted({*new.loaded} - {*old.loaded, *self._changes}):
            body = self._scope.modules.file(path).tree.body
            imported = set(self._from_libraries(body))
            imported.update(name for name, _ in registering.acts_on(self._scope.modules, path))
            imported |= names.bound(*(each for each in body if isinstance(each, ast.Import)))
            acting = (
                x for x in body if isinstance(x, _ACTING) and registering.acted_on(x) & imported
            )
            for node in islice((x for x in acting if "NullHandler" not in ast.unparse(x)), 1):
                yield f"importing it now runs `{ast.unparse(node)}` in {path}"

    def _hidden_hints(self, change: FileChange) -> Iterator[str]:
        """A name that only a type checker sees is lost to whatever reads hints as it runs."""
        was, now = (_only_for_checkers(each.tree) for each in (change.old, change.new))
        hidden = (now - was) & names.bound(*change.old.tree.body)
        if not hidden:
            return
        fields = (x for each in definitions.classes_in(change.new.tree) for x in each.body)
        hints = " ".join(ast.unparse(x.annotation) for x in fields if isinstance(x, ast.AnnAssign))
        for name in sorted(hidden.intersection(re.findall(r"\w+", hints))):
            for reader in islice(self._scope.modules.mentioning(_READS_HINTS), 1):
                yield f"`{name}` is gone at run time, and {reader.path} may read hints that use it"

    def _unevaluated_hints(self, change: FileChange) -> Iterator[str]:
        """With `from __future__ import annotations`, code that reads a hint finds only its text."""
        was, now = (any(map(_defers_hints, each.tree.body)) for each in change.sides)
        if was == now or not change.old.text or not change.new.text:
            return
        verb = "are now kept as" if now else "are no longer"
        readers = self._scope.modules.mentioning(["__annotations__", "annotation", "fields"])
        for reader in (each for each in readers if is_source(each.path)):
            words = (changes.uses(each.node) for each in functions_of(reader))
            is_of_fields = any(".type" in each and each & {"fields", ".fields"} for each in words)
            if is_of_fields or names.attributes(reader.tree) & {"__annotations__", "annotation"}:
                yield f"hints {verb} text, and {reader.path} reads some"

    def _import_order(self, change: FileChange) -> Iterator[str]:
        for name in registering.reordered(self._scope.modules, change):
            yield f"modules that use `{name}` are imported in another order"

    def _dropped_variables(self, change: FileChange) -> Iterator[str]:
        nodes = (x for each in change.removed for x in ast.walk(each))
        for node in nodes:
            match node:
                case (
                    ast.Call(func=reader, args=[ast.Constant(str(key)), *_])
                    | ast.Subscript(value=reader, slice=ast.Constant(str(key)))
                ):
                    words = ast.unparse(reader).split(".")[-2:]
                    if _ENVIRONMENT.intersection(words) and not self._still_has(repr(key)):
                        yield f"it no longer reads the environment variable {key}"

    def _still_has(self, code: str) -> bool:
        return any(code in ast.unparse(each.new.tree) for each in self._changes.values())


def _set_by(statement: ast.stmt) -> set[str]:
    return names.bound(statement) | names.altered(statement)


def _reads_own(method: Target, name: str, change: FileChange) -> bool:
    """Whether it reads that changed constant of its own class."""
    lines = {x.lineno for x in change.removed if isinstance(x, ast.stmt) and name in names.bound(x)}
    is_own = any(x.lineno in lines for cls in method.classes[-1:] for x in cls.body)
    return is_own and method.file.path == change.path and name in names.attributes(method.node)


def _defers_hints(statement: ast.stmt) -> bool:
    is_future = getattr(statement, "module", "") == "__future__"
    return is_future and "annotations" in names.bound(statement)


def _values_given(name: str, statements: Iterable[ast.AST]) -> list[object]:
    assigning = (x for x in statements if isinstance(x, ast.Assign | ast.AnnAssign))
    return [names.shape(x.value) for x in assigning if x.value and name in names.bound(x)]


def _only_for_checkers(tree: ast.Module) -> set[str]:
    guards = (each for each in tree.body if isinstance(each, ast.If))
    hidden = (x for x in guards if ast.unparse(x.test).endswith("TYPE_CHECKING"))
    return {name for each in hidden for name in names.bound(*each.body) - names.bound(*each.orelse)}


def _lambdas_in(node: ast.AST) -> list[ast.Lambda]:
    return [each for each in ast.walk(node) if isinstance(each, ast.Lambda)]
