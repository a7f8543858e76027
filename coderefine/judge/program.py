"""Questions about the whole program rather than one patch."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from coderefine.errors import CoderefineError
from coderefine.judge import cores
from coderefine.judge.criteria import Refusal
from coderefine.judge.recording import WORKLOAD_PATIENCE, check_workload, workload_request
from coderefine.judge.session import Session
from coderefine.judge.suite import PATIENCE, whole_suite
from coderefine.judge.timing.race import Race
from coderefine.judge.timing.workload import Workload
from coderefine.judge.trees.guests import GuestLost
from coderefine.judge.trees.tree import Tree, Watched
from coderefine.judge.trees.workspace import Workspace
from coderefine.judge.verdict import Speedup
from coderefine.wire.messages import Spent


@contextmanager
def _tree(workspace: Workspace, paths: tuple[str, ...] = ()) -> Iterator[Tree]:
    try:
        with closing(Tree(workspace, Watched(paths))) as tree:
            yield tree
    except GuestLost as error:
        raise CoderefineError(f"The project's code ended the sandbox ({error}).") from None


def profile(workspace: Workspace) -> dict[tuple[str, int], float]:
    """Seconds by (path, first line) of function, over the workload or else the tests."""
    with cores.working(), _tree(workspace) as tree:
        if workspace.options.workload:
            reply = tree.runner().ask(
                workload_request(workspace)._replace(profile=True), WORKLOAD_PATIENCE
            )
            check_workload(reply)
        else:
            reply = tree.runner().ask(whole_suite(workspace)._replace(profile=True), PATIENCE)
        workspace.copy.tidy()
    return {(each.path, each.line): each.seconds for each in reply.all(Spent)}


def time_workload(session: Session, files: Mapping[str, bytes | None]) -> Speedup | None:
    """The whole workload, imports and all, without and with these files."""
    if not session.options.workload:
        return None
    paths = tuple(files)
    with (
        cores.timing(),
        _tree(session.workspace, paths) as old,
        session.patched(files, Watched(paths)) as new,
        suppress(Refusal),
    ):
        workload = Workload(old, new, None)
        workload.compare()
        race = Race((old, new), None, session.options.seed, workload.on_mismatch)
        race.run([workload.watch])
        return race.best.speedup
    return None
