"""What a patch touches: the changed functions, their users, and where they meet the surface."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import PurePosixPath

from coderefine.judge.users import Users
from coderefine.options import Options
from coderefine.project.paths import is_excluded, is_source
from coderefine.source import mentions, names, registering, state
from coderefine.source.files import SourceFile
from coderefine.source.heirs import Heir, heirs, subclasses
from coderefine.source.modules import Modules, stem_of
from coderefine.source.patch import Edit, FileChange, Patch, Reader, change_of, functions_of
from coderefine.source.surface import Surface, is_private
from coderefine.source.target import Target, role_of

MAX_USERS = 40  # of what changed outside any function
MAX_CALLERS = 4  # public callers of one private function that are called, and timed, in its place
MAX_BYSTANDERS = 8
MAX_HEIRS = 4

# No running program reads these, unless its code names them.
_PROSE = (".md", ".rst", ".txt", ".pyi", ".typed", ".lock", ".png", ".svg", ".jpg", ".in")
_BUILT = ("build", "dist")
_COMPILED = (".c", ".cpp", ".h", ".pyx", ".pxd", ".rs", ".so")


class Scope:
    def __init__(
        self, patch: Patch, read: Reader, modules: Modules, surface: Surface, options: Options
    ) -> None:
        """`read`, `modules` and `surface` are the original's."""
        self.patch, self.modules, self._surface, self.options = patch, modules, surface, options
        self.files = {path: data for path, data in patch.files.items() if data != read(path)}
        named, _, _ = (patch.target or "").partition("::")
        python = [path for path in self.files if path.endswith(".py")]
        self.tests = [x for x in self.files if x != named and _belongs_to_tests(x)]
        sources = [x for x in python if is_source(x) and x != named]
        found = (change_of(x, read(x), self.files[x]) for x in sources)
        self.changes = [x for x in found if x or any(registering.reordered(modules, x))]
        if named:
            self.changes.append(self._of_target(named, read(named), patch.files[named]))
        self.data = [x for x in self.files if x not in (*python, *self.tests)]
        self.edits = [edit for change in self.changes for edit in change.edits]

    def _of_target(self, path: str, old: bytes | None, new: bytes | None) -> FileChange:
        """A candidate is judged even if it only rewords the target."""
        change = change_of(path, old, new)
        if all(edit.either.id != self.patch.target for edit in change.edits):
            was, now = (  # a property's getter and setter share a name
                {role_of(x.node): x for x in functions_of(file) if x.id == self.patch.target}
                for file in (change.old, change.new)
            )
            change.edits.extend(Edit(was[role], now.get(role)) for role in was)
        return change

    @property
    def changes_behaviour(self) -> bool:
        """Whether anything that runs has changed."""
        return bool(self.changes or self.read_data or self.unjudged)

    def is_importable(self, path: str) -> bool:
        """In the patched tree, where a package may have taken a module's place."""
        package = path.removesuffix(".py") + "/__init__.py"
        return self.files.get(path, b"") is not None or self.files.get(package) is not None

    def is_public(self, function: Target) -> bool:
        if function.id in (self.patch.target, *self.patch.named):
            return True
        return self._surface.has(function.file.path, function.name)

    def inheritors(self, method: Target) -> list[str]:
        """The public classes that have this method of a private one."""
        if len(method.classes) != 1 or self._surface.is_hidden(method.id):
            return []
        base, _, name = method.name.partition(".")
        found = (x for x in subclasses(self.modules, base) if is_source(x.path))
        return [x.node.name for x in found if self._surface.has(x.path, f"{x.node.name}.{name}")]

    @cached_property
    def read_data(self) -> dict[str, list[SourceFile]]:
        """Each changed data file that the code names, and the modules that do."""
        found = {}
        for path in self.data:
            readers = self.modules.mentioning([PurePosixPath(path).name])
            if sources := [each for each in readers if is_source(each.path)]:
                found[path] = sources
        return found

    @cached_property
    def unjudged(self) -> list[str]:
        """Changed files that may alter what runs, in ways that cannot be followed."""

        def is_in_package(path: str) -> bool:
            folders = PurePosixPath(path).parents[:-1]
            return any(f"{folder}/__init__.py" in self.modules.paths for folder in folders)

        unread = (x for x in self.data if x not in self.read_data and not x.endswith(_PROSE))
        found = (x for x in unread if x.endswith(_COMPILED) or is_in_package(x))
        misnamed = filter(self._is_only_named_like_other_code, self.files)
        return [x for x in (*found, *misnamed) if not is_excluded(x, self.options.exclude)]

    def _is_only_named_like_other_code(self, path: str) -> bool:
        """As `shop/ab_test.py` is, or a package called `dist`, if the project's code imports it."""
        folder, (top, *_) = PurePosixPath(path).parent, path.split("/")
        is_named = (self.patch.target or "").startswith(f"{path}::")
        is_built = top in _BUILT and f"{top}/__init__.py" in self.modules.paths
        is_among_source = is_built or is_source(f"{folder}/module.py")
        if not path.endswith(".py") or is_source(path) or is_named or not is_among_source:
            return False
        near = (x.path for x in self.modules.mentioning([stem_of(path)]) if is_source(x.path))
        return any(path in self.modules.imported_by(each) for each in near if "test" not in each)

    @cached_property
    def users(self) -> dict[str, list[Target]]:
        """Unchanged functions, by what they use that changed outside any function."""
        users = Users(self.modules, self.changes, self._surface)
        found = {what: each for change in self.changes for what, each in users.of_change(change)}
        for path, readers in self.read_data.items():
            found[path] = [x for file in readers for x in users.of_data(file, path)]
        changed = {edit.either.id for edit in self.edits}
        return {
            what: [x for x in each if x.id not in changed][:MAX_USERS]
            for what, each in found.items()
        }

    def only_makes(self, function: Target) -> bool:
        """Whether it is private, makes a global or wrapper on import, and no function calls it."""
        name = function.node.name
        is_decorator = mentions.makes_functions(function) and not self.is_public(function)
        if function.id not in self.users and not is_decorator:
            return False
        files = (each for each in self.modules.mentioning([name]) if is_source(each.path))
        bodies = (each.node for file in files for each in functions_of(file) if each != function)
        return not any(
            name in names.used(*x.body) - names.bound(*x.body) | names.attributes(*x.body)
            for x in bodies
        )

    @cached_property
    def watched(self) -> list[Target]:
        """The original's functions whose running is running the patch."""
        old = [edit.old for edit in self.edits if edit.old]
        users = [each for found in self.users.values() for each in found]
        return list(dict.fromkeys([*old, *users, *self._overridden()]))

    def _overridden(self) -> Iterator[Target]:
        """Methods that a new one may now answer for, or whose objects it acts on unasked."""
        for change in self.changes:
            owners = {x.name.rpartition(".")[0] for x in change.new_special_methods}
            yield from (x for x in functions_of(change.old) if x.name.rpartition(".")[0] in owners)
        added = {x.new.node.name for x in self.edits if x.new and not x.old and x.new.classes}
        for file in self.modules.mentioning(added - {"__init__"}):
            if is_source(file.path):
                yield from (x for x in functions_of(file) if x.classes and x.node.name in added)

    @cached_property
    def subjects(self) -> list[Target]:
        """The original's functions to call directly: the public ones first."""
        gone = {x.old.id for x in self.edits if x.old and not x.new and not self.is_public(x.old)}
        nearest = (x for each in self._callers for x in each[:MAX_CALLERS])
        found = (*self.watched, *nearest, *self._decorated)
        every = [each for each in found if each.id not in gone]
        wanted = (x for x in every if not is_excluded(x.id, self.options.exclude))
        named = [each for each in every if each.id == self.patch.target]
        return sorted(dict.fromkeys([*named, *wanted]), key=lambda each: not self.is_public(each))

    @property
    def called(self) -> list[Target]:
        return [*self.subjects, *self.bystanders]

    @cached_property
    def bystanders(self) -> list[Target]:
        """Further public functions that the patch may upset. They are called, but not timed."""
        attributes = set().union(*mentions.relaid(self.edits).values())
        slotted = (each.path for each in self.changes if ".__slots__" in each.redefined)
        reflecting = (x for path in slotted for x in mentions.reflecting(self.modules, path))
        intruders = filter(_is_ours, (*mentions.intruders(self.modules, attributes), *reflecting))
        sharing = (x for each in self.readers.values() for x in each[:MAX_BYSTANDERS])
        found = [
            *(x for each in intruders for x in self._on_surface(each)[:MAX_CALLERS]),
            *(x for each in self._callers for x in each),
            *(x for each in sharing for x in self._on_surface(each)[:1]),
        ]
        known = {each.id for each in self.subjects}
        new = {x.id: x for x in found if x.id not in known}
        wanted = [x for x in new.values() if not is_excluded(x.id, self.options.exclude)]
        return wanted[:MAX_BYSTANDERS]

    @cached_property
    def readers(self) -> dict[str, list[Target]]:
        """Of the private state that changed code writes, from outside its class or module."""
        found = state.outside_readers(self.modules, self.edits)
        return {name: list(filter(_is_ours, each)) for name, each in found.items()}

    @cached_property
    def converted(self) -> tuple[str, ...]:
        """Attributes that are properties in one tree, as "path::Class.name"."""
        return tuple(sorted({x for each in self.changes for x in state.converted(each)}))

    @cached_property
    def heirs(self) -> list[Heir]:
        found = (each for each in heirs(self.modules, self.changes) if is_source(each.path))
        return [each for each in found if self._surface.has(each.path, each.name)][:MAX_HEIRS]

    @cached_property
    def _decorated(self) -> list[Target]:
        """Public functions that a changed decorator wraps: that is where users meet it."""
        makers = {x.node.name for x in self.watched if mentions.makes_functions(x)}
        files = (each for each in self.modules.mentioning(makers) if is_source(each.path))
        found = (
            each
            for file in files
            for each in functions_of(file)
            if any(makers & (names.used(x) | names.attributes(x)) for x in each.node.decorator_list)
        )
        return list(filter(self.is_public, found))[:MAX_CALLERS]

    @cached_property
    def _callers(self) -> list[list[Target]]:
        """For each private function that is watched."""
        return [self._on_surface(each) for each in self.watched if not self.is_public(each)]

    def _on_surface(self, function: Target) -> list[Target]:
        if self.is_public(function):
            return [function]
        found = mentions.public_callers(self.modules, function, self.is_public)
        return list(islice(filter(_is_ours, found), MAX_CALLERS + MAX_BYSTANDERS))

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """Of the modules that change, whose import may, or that hold a watched function."""
        changed = [change.path for change in self.changes]
        changed += (x for each in self.changes for x in (*self._cycles(each), *self._relays(each)))
        others = (each.file.path for each in (*self.watched, *self.called))
        return tuple(dict.fromkeys([*changed, *others, *(heir.path for heir in self.heirs)]))

    def _cycles(self, change: FileChange) -> Iterator[str]:
        """Those that it newly imports, and that import it. They may fail if they come first."""
        was, now = (set(registering.imported_in_order(self.modules, x)) for x in change.sides)
        for path in sorted(now - was):
            imported = registering.imported_in_order(self.modules, self.modules.file(path))
            if is_source(path) and change.path in imported:
                yield path

    def _relays(self, change: FileChange) -> Iterator[str]:
        """Packages that offer its names without naming them in an import, if those changed."""
        was, now = (names.bound(*each.tree.body) for each in change.sides)
        if all(map(is_private, was ^ now)):
            return
        for path in (f"{x}/__init__.py" for x in PurePosixPath(change.path).parents[:-1]):
            text = self.modules.file(path).text if path in self.modules.paths else ""
            if stem_of(change.path) in text and ("import *" in text or "def __getattr__" in text):
                yield path


def _is_ours(function: Target) -> bool:
    return is_source(function.file.path)


def _belongs_to_tests(path: str) -> bool:
    *folders, _ = path.split("/")
    is_scaffolding = path in ("setup.py", "noxfile.py") or path.startswith(("build/", "dist/"))
    is_test_module = path.endswith(".py") and not is_source(path) and not is_scaffolding
    return is_test_module or bool({"tests", "test"} & set(folders))
