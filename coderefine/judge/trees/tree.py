"""One version of the project, with the guests that run it."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from coderefine.judge.trees import access, services
from coderefine.judge.trees.guests import DONE, Guest, Pending, Reply
from coderefine.judge.trees.workspace import RUNNER_SEED, Workspace
from coderefine.wire import codec, messages
from coderefine.wire.messages import Collect, Load, Module, Probe, Setup
from coderefine.wire.observation import Site

START_PATIENCE = 300.0  # seconds, for importing a project or collecting its tests


class Role(NamedTuple):
    """Which of a tree's guests is meant."""

    has_tests: bool = False  # whether it has collected them, and so can go to a site
    seed: int = 0  # the number of its hash seed
    is_probed: bool = True
    is_spare: bool = False  # for long work, which probes within loops would double
    is_inspector: bool = False

    @classmethod
    def at(cls, site: Site | None, seed: int = 0, *, is_probed: bool = True) -> "Role":
        return cls(site is not None, seed, is_probed)

    @property
    def hash_number(self) -> int:
        """Tests take the first two seeds in the other order; see RUNNER_SEED."""
        return self.seed ^ RUNNER_SEED if self.has_tests else self.seed


SPARE, TIMED = Role(is_spare=True), Role(is_probed=False)
_INSPECTOR, _RUNNER = Role(is_inspector=True), Role(has_tests=True)


class Watched(NamedTuple):
    """What the guests are to pay attention to."""

    paths: tuple[str, ...]  # of the changed modules
    probes: tuple[Probe, ...] = ()
    private: tuple[str, ...] = ()
    rebound: tuple[str, ...] = ()
    converted: tuple[str, ...] = ()


class Tree:
    def __init__(
        self, workspace: Workspace, watched: Watched, lender: "Tree | None" = None
    ) -> None:
        """`lender` is the tree of this workspace that runs the tests, if this one does not."""
        self.workspace, self.watched, self._lender = workspace, watched, lender or self
        folder = workspace.copy.folder
        imports = [access.imports_for(folder, path) for path in watched.paths or [""]]
        self._setup = Setup(
            root=str(workspace.root),
            copy=str(folder),
            scratch=str(workspace.scratch),
            front=tuple(dict.fromkeys(x for each in imports for x in each.front)),
            back=tuple(dict.fromkeys(each.back for each in imports)),
            changed=watched.paths,
            probes=watched.probes,
            private=watched.private,
            rebound=watched.rebound,
            converted=watched.converted,
            withheld=tuple(sorted(workspace.withheld)),
            postgres_port=services.postgres_port(workspace.options.service),
        )
        self.key = hashlib.sha256(ascii(watched).encode()).hexdigest()  # in the memory
        self.load, self.collect = Load(()), Collect((), ())  # how its guests get ready
        self._runners: dict[Role, Guest] = {}
        self._servers: dict[Role, tuple[Guest, Pending]] = {}

    def module(self, path: str) -> Module:
        return access.imports_for(self.workspace.copy.folder, path).module

    def _spawn(self, role: Role, *, for_tests: bool = False) -> Guest:
        return Guest(self.workspace, self._setup_for(role), role.hash_number, for_tests=for_tests)

    def _setup_for(self, role: Role) -> Setup:
        probes = self._setup.probes if role.is_probed else ()
        return self._setup._replace(probes=probes, is_spare=role.is_spare)

    def runner(self, role: Role = _RUNNER) -> Guest:
        """A guest that has imported nothing of the project."""
        if role not in self._runners:
            self._runners[role] = self._spawn(role, for_tests=role == _RUNNER)
        return self._runners[role]

    def inspector(self) -> Guest:
        """A runner that later becomes the first server."""
        return self.runner(_INSPECTOR)

    def server(self, role: Role = Role()) -> Guest:
        """A guest that runs inputs. It may still be getting ready when this returns."""
        if role not in self._servers:
            guest = self._runners.pop(_INSPECTOR, None) if role == Role() else None
            guest = guest or self._borrow(role) or self._spawn(role)
            request = self.collect if role.has_tests else self.load
            self._servers[role] = guest, guest.start(request, START_PATIENCE)
        guest, _ = self._servers[role]
        return guest

    def _borrow(self, role: Role) -> Guest | None:
        """An idle runner has pytest loaded, and much of our own code."""
        is_fit = role.hash_number == RUNNER_SEED and not self.workspace.options.service
        runners = self._lender._runners if is_fit else {}
        if _RUNNER not in runners or runners[_RUNNER].is_busy:
            return None
        guest = runners.pop(_RUNNER)
        guest.start(self._setup_for(role), START_PATIENCE)
        return guest

    def once(self, guest: Callable[[], Guest], request: object, patience: float) -> Pending:
        """Asks that guest, unless an earlier run has the answer."""
        memory, key = self.workspace.memory, (self.key, codec.encode(request))
        if lines := memory.get(*key):
            return Pending(None, patience, Reply(list(map(codec.decode, lines))))
        pending = guest().start(request, patience)
        memory.put(lambda: _lasting(pending.reply), *key)
        return pending

    def readiness(self, role: Role = Role()) -> Reply:
        self.server(role)
        _, pending = self._servers[role]
        return pending.result()

    def dismiss(self, roles: Sequence[Role]) -> None:
        _close([guest for guest, _ in (self._servers.pop(x) for x in roles if x in self._servers)])

    def recall(self) -> None:
        """End work that nobody waits for: nothing may run beside a timing."""
        servers = self._servers.items()
        self.dismiss([x for x, (guest, _) in servers if x in (SPARE, TIMED) and guest.is_observing])

    def close(self) -> None:
        _close([*self._runners.values(), *(guest for guest, _ in self._servers.values())])
        self._runners, self._servers = {}, {}


def _lasting(reply: Reply | None) -> list[str]:
    """Whatever failed may have failed by chance, or for want of something, so it is not kept."""
    if not reply or reply.status != DONE:
        return []
    has_failed = any(each.outcome == messages.FAILED for each in reply.all(messages.TestEnded))
    has_broken = any(
        isinstance(x, messages.Failure | messages.NotCollected) for x in reply.messages
    )
    if has_failed or has_broken:
        return []
    return list(map(codec.encode, reply.messages))


def _close(guests: Sequence[Guest]) -> None:
    for guest in guests:
        guest.dismiss()  # so that they end side by side
    for guest in guests:
        guest.close()
