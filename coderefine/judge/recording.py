"""Runs the original's tests, workload and `--call`s once, noting the calls of some functions."""

from collections.abc import Collection, Sequence
from functools import cached_property

from coderefine.errors import CoderefineError
from coderefine.judge.coverage import Probes, key_of
from coderefine.judge.left_out import advice_on
from coderefine.judge.suite import Suite
from coderefine.judge.trees.guests import Reply
from coderefine.judge.trees.tree import Tree, Watched
from coderefine.judge.trees.workspace import Workspace
from coderefine.project.workload import workload_argv
from coderefine.source.target import Target
from coderefine.wire.messages import (
    Failure,
    Imported,
    Recorded,
    RunCode,
    RunWorkload,
    WorkloadEnded,
)

WORKLOAD_PATIENCE, CALL_PATIENCE = 1800.0, 120.0  # seconds


def workload_request(workspace: Workspace) -> RunWorkload:
    return RunWorkload(
        tuple(workload_argv(workspace.copy.folder, workspace.options.workload or ""))
    )


def failure_in(reply: Reply) -> str:
    failure = reply.first(Failure)
    return "; ".join(filter(None, [failure.text, advice_on(failure)])) if failure else reply.trouble


def check_workload(reply: Reply) -> WorkloadEnded:
    ended = reply.first(WorkloadEnded)
    if failure_in(reply) or not ended:
        raise CoderefineError(
            f"The workload failed in the sandbox ({failure_in(reply)}); fix it first."
        )
    return ended


class Recording:
    def __init__(
        self,
        workspace: Workspace,
        functions: Sequence[Target],
        paths: Sequence[str],
        *,
        is_brief: bool = False,
    ) -> None:
        """`is_brief` leaves out the workload's large calls, which only a candidate is timed on."""
        self.is_brief = is_brief
        self.functions, self._probes = functions, Probes((), functions)
        probes = self._probes.for_guest(functions, functions, ())
        self.tree = Tree(workspace, Watched(tuple(paths), probes))
        self.suite = Suite(self.tree, functions)

    def close(self) -> None:
        self.tree.close()

    def _numbers(self, functions: Collection[Target]) -> set[int]:
        return {at for at, place in enumerate(self._probes.places) if place.function in functions}

    def tests_reaching(self, functions: Collection[Target]) -> set[str]:
        return self.suite.first.reaching(self._numbers(functions))

    def run_by_workload(self) -> set[str]:
        ended = self._workload.first(WorkloadEnded)
        return self._probes.functions(ended.reached if ended else ())

    @cached_property
    def _workload(self) -> Reply:
        workspace = self.tree.workspace
        if not workspace.options.workload:
            return Reply()
        request = workload_request(workspace)._replace(record=True, is_brief=self.is_brief)
        reply = self.tree.once(self.tree.runner, request, WORKLOAD_PATIENCE).result()
        check_workload(reply)
        return reply

    @cached_property
    def _given(self) -> list[Reply]:
        replies = []
        for code in self.tree.workspace.options.call:
            named = [each for each in self.functions if each.node.name in code]
            for path in dict.fromkeys(each.file.path for each in named or self.functions[:1]):
                reply = self.run_code(path, code, CALL_PATIENCE)
                if named and failure_in(reply) and not reply.first(Recorded):
                    raise CoderefineError(f"--call {code!r} failed ({failure_in(reply)}); fix it.")
                replies.append(reply)
        return replies

    def run_code(self, path: str, code: str, patience: float) -> Reply:
        reply = self.tree.runner().ask(RunCode(self.tree.module(path), code), patience)
        self.tree.workspace.copy.tidy()
        return reply

    @property
    def imports(self) -> list[Imported]:
        """How the scripts imported the functions' modules."""
        return [
            x for reply in (self.suite.first.reply, self._workload) for x in reply.all(Imported)
        ]

    def calls(self, function: Target) -> list[Recorded]:
        replies = (self.suite.first.reply, *self._given, self._workload)
        return [x for reply in replies for x in calls_in(reply, function)]

    def workload_calls(self, function: Target) -> list[Recorded]:
        return calls_in(self._workload, function)


def calls_in(reply: Reply, function: Target) -> list[Recorded]:
    key = key_of(function)
    return [each for each in reply.all(Recorded) if each.function == key]
