"""The original of the functions that a patch changes: their inputs, and what they do on them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain, islice, product, zip_longest

from coderefine.errors import CoderefineError
from coderefine.judge.behaviour import seeds
from coderefine.judge.behaviour.given import given_scenarios, with_names_in_use
from coderefine.judge.behaviour.oracle import Oracle
from coderefine.judge.behaviour.stability import Stability
from coderefine.judge.coverage import Probes
from coderefine.judge.inputs.calls import Caller
from coderefine.judge.inputs.constants import constants_of
from coderefine.judge.inputs.doors import Door, doors_to
from coderefine.judge.inputs.scripts import Inline, Writer
from coderefine.judge.inputs.trials import Trial
from coderefine.judge.inputs.vary import GlobalsWriter
from coderefine.judge.recording import Recording, calls_in, failure_in, workload_request
from coderefine.judge.scope import Scope
from coderefine.judge.suite import DOCTEST, file_of, function_of
from coderefine.judge.trees.guests import Pending, Reply
from coderefine.judge.trees.tree import START_PATIENCE, Role, Tree, Watched
from coderefine.judge.trees.workspace import Workspace
from coderefine.judge.users import assigned_in
from coderefine.judge.verdict import Dropped
from coderefine.project.paths import is_source
from coderefine.source import mentions, names
from coderefine.source.heirs import Heir
from coderefine.source.patch import functions_of
from coderefine.source.surface import Surface
from coderefine.source.target import Target
from coderefine.wire.messages import (
    Collect,
    Collected,
    Describe,
    Failure,
    Inspect,
    Inspected,
    ListMembers,
    Load,
    Loaded,
    Member,
    Module,
)

MAX_CALLERS, MAX_SCRIPTS, MAX_SIBLINGS = 16, 40, 16
MAX_INSPECTED, MAX_NEIGHBOURS = 12, 6  # modules, besides those that change
SLOW_TEST = 2.0  # seconds
GENERATOR_PATIENCE = 20  # seconds
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")


class Original:
    """It outlives any one patch, and serves all that change the same functions."""

    def __init__(
        self, workspace: Workspace, scope: Scope, surface: Surface, recording: Recording
    ) -> None:
        self.scope, self.recording, self._surface = scope, recording, surface
        self._options, self._modules = workspace.options, scope.modules
        changed = [edit.old for edit in scope.edits if edit.old]
        self.probes = Probes(changed, [*scope.watched, *scope.called])
        probes = self.probes.for_guest(scope.watched, scope.called, self._options.assume)
        private = tuple(self._private_classes())
        self.watched = Watched(scope.paths, probes, private, self._rebound(), scope.converted)
        self.tree = Tree(workspace, self.watched, recording.tree)
        self.oracle = Oracle(self.tree)
        self.stability = Stability(self.oracle)
        self.counterexamples: list[Trial] = []
        self.catalogue = cache(self._catalogue)
        self._existing = [path for path in scope.paths if path in self._modules.paths]
        self.tree.inspector()  # it will be needed, even if all that it is asked now is remembered
        self.inspections = self.inspect(
            self.tree, self._existing[: len(scope.changes) + MAX_INSPECTED], self._request_for
        )

    def close(self) -> None:
        self.tree.close()

    @staticmethod
    def inspect(
        tree: Tree,
        paths: Sequence[str],
        request_for: Callable[[Module], Inspect],
    ) -> dict[str, Pending]:
        requests = {path: request_for(tree.module(path)) for path in paths}
        return {x: tree.once(tree.inspector, each, START_PATIENCE) for x, each in requests.items()}

    def _request_for(self, module: Module) -> Inspect:
        return Inspect(module, (), self._modules.bound_by(module.path))

    def inspect_again(self, path: str) -> list[Inspected]:
        """Under other hash seeds, to learn what changes by itself."""
        request = self._request_for(self.tree.module(path))
        pending = [self.tree.runner(Role(seed=x)).start(request, START_PATIENCE) for x in (1, 2)]
        return [found for each in pending for found in each.result().all(Inspected)]

    def _private_classes(self) -> Iterator[str]:
        for path in filter(is_source, self._modules.paths if self._options.private else ()):
            text = self._modules.read(path).decode("utf-8", "replace")
            for name in re.findall(r"(?m)^class (\w+)", text):
                yield from filter(self._surface.is_hidden, [f"{path}::{name}"])

    def _rebound(self) -> tuple[str, ...]:
        """Globals that the project's code or its tests assign to from inside a function."""
        near = (x for path in self.scope.paths for x in self._modules.imported_by(path))
        files = [self._modules.file(path) for path in {*self.scope.paths, *near}]
        constants = {x for file in files for x in assigned_in(file.tree.body)}
        found = set()
        for file in self._modules.mentioning([x for x in constants if not x.startswith("_")]):
            found.update(
                re.findall(r"\w+", " ".join(re.findall(r"(?m)^\s+global (.*)", file.text)))
            )
            found.update(re.findall(r"(?<!self)\.(\w+) [-+]?= ", file.text))
            found.update(re.findall(r"""(?:setattr|patch|object)\(.*?["'.](\w+)["']""", file.text))
        return tuple(sorted(found & constants))

    @cached_property
    def loaded(self) -> Reply:
        """Of importing the changed modules, as the project's own scripts do."""
        imports = self.recording.imports
        modules = []
        for module in map(self.tree.module, self._existing):
            seen = [each.name for each in imports if each.path == module.path]
            modules.append(module._replace(names=tuple(dict.fromkeys([*seen, *module.names]))))
        self.tree.load = Load(
            tuple(modules), tuple(dict.fromkeys(x for each in imports for x in each.search_path))
        )
        return self.tree.readiness()

    @cached_property
    def homes(self) -> dict[str, str]:
        """The name of each changed module that can be imported by itself, by its path."""
        loaded = self.loaded.first(Loaded)
        found = {each.path: each.name for each in loaded.modules} if loaded else {}
        if not found and self.loaded.all(Failure) and not self.reaching:
            path = " and ".join(self._existing[:2])
            raise CoderefineError(
                f"{path} fails to import under {self.tree.workspace.python} "
                f"({failure_in(self.loaded)}); "
                "fix that, or name the project's interpreter with --python."
            )
        return found

    @cached_property
    def reaching(self) -> set[str]:
        return self.recording.tests_reaching(self.scope.watched) & self.recording.suite.first.passed

    @cached_property
    def callers(self) -> list[Caller]:
        found = [self._caller(x, member) for x, member in self._described() if member]
        plain = [each for each in found if each.target.node.name not in _CONSTRUCTORS]
        edited = {edit.either.id for edit in self.scope.edits}
        met = {f"{x.id.rpartition('.')[0]}.__init__" for x in plain if x.target.classes}
        others = (x for x in found if x.id not in edited & met or not x.is_public)
        through = (self._through(x, door) for x in others for door in self._doors(x))
        return plain + [each for each in through if each.seeds and not each.is_guessed]

    def _described(self) -> list[tuple[Target, Member | None]]:
        subjects = [
            *[x for x in self.scope.subjects if x.file.path in self.homes][:MAX_CALLERS],
            *(x for x in self.scope.bystanders if x.file.path in self.homes),
        ]
        requests = [Describe(x.file.path, x.name, x.first_line) for x in subjects]
        pending = [self.tree.once(self.tree.server, each, 60) for each in requests]
        return [(x, y.result().first(Member)) for x, y in zip(subjects, pending, strict=True)]

    def _doors(self, caller: Caller) -> list[Door]:
        """An edited constructor is left out, if it is met in its methods' calls."""
        target, given = caller.target, [each.name for each in caller.member.parameters]
        if target.node.name == "__init__":
            owner, _, _ = target.name.rpartition(".")
            return [Door(owner, frozenset(given[:1]))] * caller.is_public
        if caller.is_public or target.node.name in _CONSTRUCTORS:
            return []
        if target.classes:
            classes = frozenset(self.scope.inheritors(target))
            return [Door(target.name, frozenset(), classes)] * bool(classes)
        return [x for x in doors_to(target, given) if self._surface.has(caller.home, x.name)]

    def _through(self, inner: Caller, door: Door) -> Caller:
        member = door.member(inner.member)
        caller = Caller(
            f"{inner.id} as {door.name}", inner.home, target=inner.target, member=member
        )
        caller.constants, caller.is_timed = inner.constants, inner.target.node.name != "__init__"
        calls = door.calls(self.recording.calls(inner.target))
        trials = seeds.add_calls(caller, self.oracle, calls, may_copy=False)
        if trials or not door.classes:
            seeds.settle(caller, self.oracle, trials)
        return caller

    @property
    def _may_copy(self) -> bool:
        """Whether the original's objects can stand for the patched tree's."""
        edits = [edit for edit in self.scope.edits if edit.old]
        is_built_alike = not any(x.either.node.name in _CONSTRUCTORS for x in edits)
        redefined = (name for change in self.scope.changes for name in change.redefined)
        return len(edits) <= 1 and is_built_alike and ".__slots__" not in redefined

    def _caller(self, target: Target, member: Member) -> Caller:
        caller = Caller(target.id, target.file.path, target=target, member=member)
        caller.is_public, caller.constants = self.scope.is_public(target), constants_of([target])
        if target.node.name not in _CONSTRUCTORS:
            recorded = self.recording.calls(target)
            trials = seeds.add_calls(caller, self.oracle, recorded, may_copy=self._may_copy)
            seeds.settle(caller, self.oracle, trials)
        return caller

    @cached_property
    def on_heirs(self) -> list[tuple[Heir, Caller]]:
        """The changed methods once more, on each subclass that overrides what they used."""
        found = []
        for heir, base in product(self.scope.heirs, self.callers):
            owner, _, _ = base.target.name.partition(".")
            if owner == heir.base and base.is_public and base.seeds and heir.path in self.homes:
                caller = Caller(base.id, base.home, target=base.target, member=base.member)
                caller.constants = constants_of([base.target, *heir.methods])
                recorded = [x for each in heir.methods for x in self.recording.calls(each)]
                label = f"{self.homes[heir.path]}:{heir.name}"
                if trials := seeds.on_subclass(caller, base, label, self.oracle, recorded):
                    seeds.settle(caller, self.oracle, trials)
                    caller.pool += seeds.in_turn(caller, base, self.oracle)
                found.append((heir, caller))
        return found

    def add_generated(self, caller: Caller, code: str) -> int:
        """Keep those of a script's calls that reach something new. Returns how many branches."""
        reply = self.recording.run_code(caller.home, code, GENERATOR_PATIENCE)
        trials = seeds.add_calls(caller, self.oracle, calls_in(reply, caller.target), may_copy=True)
        kept = [] if caller.is_guessed else [x for x in caller.seeds if x.data in caller.recorded]
        before = set() if caller.is_guessed else self.reached_by([*caller.seeds, *caller.pool])
        reached, count = set(before), len(kept)
        for trial in sorted(trials, key=lambda each: not self.oracle[each].has_returned):
            if self.oracle[trial].reached - reached or (
                caller.is_guessed and self.oracle[trial].has_returned
            ):
                reached |= self.oracle[trial].reached
                kept.append(trial)
        if len(kept) > count:
            seeds.settle(caller, self.oracle, kept)
        return sum(self.probes.places[at].is_branch for at in reached - before)

    def reached_by(self, trials: Sequence[Trial]) -> set[int]:
        return {at for each in trials for at in self.oracle[each].reached}

    def _catalogue(self, owner: str) -> list[Member]:
        return self.tree.once(self.tree.server, ListMembers(owner), 60).result().all(Member)

    @cached_property
    def writers(self) -> list[GlobalsWriter]:
        """In and near the changed modules."""
        near = (x for path in self.homes for x in sorted(self._modules.imported_by(path)))
        found = []
        for path in list(dict.fromkeys([*self.homes, *near]))[:MAX_NEIGHBOURS]:
            file = self._modules.file(path)
            state = assigned_in(file.tree.body)
            for module in (
                [self.homes[path]] if path in self.homes else self.tree.module(path).names[:1]
            ):
                writing = (
                    x
                    for x in functions_of(file)
                    if not x.classes and mentions.written_by(x) & state
                )
                found += [
                    GlobalsWriter(module, x.name, "contextmanager" in names.marks(x.node))
                    for x in writing
                    if self._surface.has(path, x.name)
                ]
        return found

    def choose_tests(self, ranked: Sequence[str]) -> Collect:
        """`ranked` are the tests that reach most of the patch, the best first."""
        if not self.tree.collect.tests:
            tests = self._best_tests(ranked)
            files = tuple(dict.fromkeys(map(file_of, tests)))
            idle = sorted(self.recording.suite.first.passed - self.reaching)
            siblings = {function_of(x): x for x in idle if file_of(x) in files}
            self.tree.collect = Collect(files, (*tests, *islice(siblings.values(), MAX_SIBLINGS)))
        return self.tree.collect

    def _best_tests(self, ranked: Sequence[str]) -> list[str]:
        """One case of each function in turn, so that none crowds out the others."""
        ended = self.recording.suite.first.tests
        every = dict.fromkeys([*ranked, *sorted(self.reaching)])
        usable = [x for x in every if x in self.reaching and not x.startswith(DOCTEST)]
        usable.sort(key=lambda each: ended[each].seconds > SLOW_TEST)
        cases: dict[str, list[str]] = {}
        for test in usable:
            cases.setdefault(function_of(test), []).append(test)
        turns = chain.from_iterable(zip_longest(*cases.values()))
        return list(islice(filter(None, turns), MAX_SCRIPTS))

    def _written_tests(self, *, reaching: bool) -> Iterator[list[Trial]]:
        """Each in every way that it can be written."""
        writer = Writer(self._modules, self._is_usable, self.scope.subjects)
        ready = self.tree.readiness(Role(has_tests=True)) if self.tree.collect.tests else None
        for test in ready.all(Collected) if ready else ():
            if (test.test in self.reaching) == reaching:
                has_shared = any(each.is_shared and each.is_simple for each in test.fixtures)
                ways = (x for x in Inline if has_shared or x is not Inline.SHARED)
                trials = filter(None, (writer.of_test(test, each) for each in ways))
                yield list({each.source.site: each for each in trials}.values())

    @cached_property
    def siblings(self) -> list[Trial]:
        """Tests beside the scenarios that run no changed code, but may change what it reads."""
        return [x for each in self._written_tests(reaching=False) for x in each[:1]]

    @cached_property
    def scenarios(self) -> list[Trial]:
        """As they were written. `choose_tests` comes first."""
        writer = Writer(self._modules, self._is_usable, self.scope.subjects)
        ways = list(self._written_tests(reaching=True))
        ways += [[each] for each in {x.source.id: x for x in self._other_scripts(writer)}.values()]
        return seeds.written(self.oracle, ways)

    def given(self, sources: Sequence[str]) -> tuple[list[Trial], tuple[Dropped, ...]]:
        """These belong to one patch, so they are not kept."""
        argv = workload_request(self.tree.workspace).argv if self._options.workload else ()
        is_usable = with_names_in_use(self._is_usable, self._modules, self._surface, argv[:1])
        return given_scenarios(sources, self.oracle, self._modules, is_usable)

    def _other_scripts(self, writer: Writer) -> Iterator[Trial]:
        subjects = [each for each in self.scope.subjects if each.file.path in self.homes]
        for function in subjects[:MAX_CALLERS]:
            yield from writer.of_doctests(function)
            for code in (each for each in self._options.call if function.node.name in each):
                with suppress(SyntaxError):
                    yield writer.of_code(code, code, function.file)
        if self._options.workload:
            script, *_ = workload_request(self.tree.workspace).argv
            if script in self._modules.paths and script not in self.scope.paths:
                yield writer.of_workload(self._modules.file(script))

    def _is_usable(self, path: str, name: str) -> bool:
        """Whether a scenario may name this: an attribute if no path, a module if no name."""
        target = self.scope.patch.target or ""
        if name and name in re.split(r"::|\.", target)[2:]:
            return True
        if not path or not is_source(path):
            return bool(path)
        return (
            self._surface.has(path, name)
            if name
            else self._surface.has_module(path) or target.startswith(path)
        )
