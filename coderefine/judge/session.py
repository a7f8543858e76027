"""The original, and all that is known of it. It outlives any one patch."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from coderefine.judge.memory import Memory, Shelf
from coderefine.judge.trees.workspace import Workspace
from coderefine.options import Options
from coderefine.progress import Progress, silent
from coderefine.project.paths import is_excluded
from coderefine.project.snapshot import Snapshot
from coderefine.source.target import Target

# These are imported where they are used, so that `start_runners` need not wait for them.
if TYPE_CHECKING:
    from coderefine.judge.behaviour.old_inputs import RareInputs
    from coderefine.judge.original import Original
    from coderefine.judge.recording import Recording
    from coderefine.judge.scope import Scope
    from coderefine.judge.trees.tree import Tree, Watched
    from coderefine.source.modules import Modules
    from coderefine.source.patch import Patch
    from coderefine.source.surface import Surface


class Session:
    """For one thread at a time."""

    def __init__(
        self,
        root: Path,
        options: Options,
        *,
        files: Mapping[str, bytes | None] | None = None,
        snapshot: Snapshot | None = None,
        progress: Progress = silent,
    ) -> None:
        """The original is the snapshot, with `files` in place of its own (None removes one)."""
        self._stack, self._twin_stack, self.options = ExitStack(), ExitStack(), options
        self.workspace = self._stack.enter_context(
            Workspace(root, options, files=files, snapshot=snapshot, progress=progress)
        )
        self.root, self.snapshot = self.workspace.root, self.workspace.snapshot
        self._expected: list[Target] = []
        self._recording: Recording | None = None
        self._original: Original | None = None
        self._original_key: object = None
        self.refutations = Memory()  # apart from the rest, which takes long to read
        self.corpus = Memory()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        from concurrent.futures import ThreadPoolExecutor

        # Side by side, since each mostly waits: for its sandbox to end and its files to go.
        with ThreadPoolExecutor(1) as other, self._stack:
            closing_twin = other.submit(self._twin_stack.close)
        self.forget()
        closing_twin.result()

    @cached_property
    def modules(self) -> "Modules":
        from coderefine.source.modules import Modules

        return Modules(self.workspace.paths, self.workspace.copy.pristine)

    @cached_property
    def surface(self) -> "Surface":
        from coderefine.source.surface import Surface

        return Surface(self.modules, lambda name: is_excluded(name, self.options.private))

    @cached_property
    def rare_inputs(self) -> "RareInputs":
        from coderefine.judge.behaviour.old_inputs import RareInputs

        return RareInputs()

    def remember_on(self, shelf: Shelf) -> None:
        """Use what earlier runs left there, and add to it."""
        self.workspace.memory = Memory("original", shelf, self.workspace.conceal)
        self.refutations = Memory("refutations", shelf, self.workspace.conceal)
        self.corpus = Memory("corpus", shelf, self.workspace.conceal)

    def start_runners(self) -> None:
        """For a verdict that is wanted at once: pytest is slow to import, and so is the judge."""
        self._twin.start_runner()
        if self.refutations.is_empty and self.workspace.memory.is_empty:
            self.workspace.start_runner()

    def settle(self, *, is_sound: bool) -> None:
        """After a verdict. If the surroundings may have caused it, the next run starts afresh."""
        for memory in (self.workspace.memory, self.refutations, self.corpus):
            memory.save() if is_sound else memory.wipe()

    def forget(self) -> None:
        """End the original's guests. What is needed again is found out again."""
        self._drop_original()
        if self._recording:
            self._recording.close()
        self._recording = None

    def _drop_original(self) -> None:
        if self._original:
            self._original.close()
        self._original = None

    def expect(self, functions: Sequence[Target]) -> None:
        """These will be judged, so record their calls in the same run of the tests."""
        self._expected = list(functions)

    def scope(self, patch: "Patch") -> "Scope":
        from coderefine.judge.scope import Scope

        return Scope(patch, self.workspace.copy.pristine, self.modules, self.surface, self.options)

    def original(self, scope: "Scope") -> "Original":
        from coderefine.judge.original import Original
        from coderefine.judge.recording import Recording

        changed = frozenset(edit.old for edit in scope.edits if edit.old)
        key = (
            changed,
            frozenset(scope.watched),
            frozenset(scope.called),
            scope.paths,
            tuple(scope.heirs),
            scope.converted,
            scope.patch.target,
        )
        if self._original and key == self._original_key:
            return self._original
        self._drop_original()
        overriding = (each for heir in scope.heirs for each in heir.methods)
        functions = list(dict.fromkeys([*scope.watched, *scope.called, *overriding]))
        known, is_brief = self._recording, not scope.patch.target
        if not known or not set(functions) <= set(known.functions) or known.is_brief > is_brief:
            self.forget()
            wanted = list(dict.fromkeys([*functions, *self._expected]))
            paths = dict.fromkeys([*scope.paths, *(each.file.path for each in wanted)])
            is_brief = is_brief and bool(self.options.workload)
            known = self._recording = Recording(
                self.workspace, wanted, list(paths), is_brief=is_brief
            )
        self._original = Original(self.workspace, scope, self.surface, known)
        self._original_key = key
        return self._original

    @cached_property
    def _twin(self) -> Workspace:
        return self._twin_stack.enter_context(self.workspace.twin())

    @contextmanager
    def patched(self, files: Mapping[str, bytes | None], watched: "Watched") -> Iterator["Tree"]:
        """The second tree. Nothing of one patch is left there for the next."""
        from coderefine.judge.trees.tree import Tree

        self._twin.copy.borrow_bytecode(self.workspace.copy)
        with self._twin.changed(files), closing(Tree(self._twin, watched)) as tree:
            yield tree

    @contextmanager
    def beside(self, patched: "Tree", files: Mapping[str, bytes | None]) -> Iterator["Tree"]:
        """Another like that one, with files of its own, so that both can run inputs at once."""
        from coderefine.judge.trees.tree import Role, Tree

        with self.workspace.twin(files) as twin, closing(Tree(twin, patched.watched)) as tree:
            twin.copy.borrow_bytecode(patched.workspace.copy)
            tree.load, tree.collect = patched.load, patched.collect
            tree.server(Role(has_tests=bool(tree.collect.tests)))
            yield tree
