"""Patches that an author has run and profiled, in seconds, before it hands one to the judge."""

from dataclasses import replace

from coderefine.judge.verdict import Verdict
from coderefine.options import Options
from coderefine.refine import places
from coderefine.refine.proposers.protocol import Proposal, Task, Tried
from coderefine.refine.tree import Tree
from coderefine.source.parts import Files

MOST = 6  # for one proposal
_LONGEST_REASON = 300
_OFFER = (
    "Work in drafts, as you would with a profiler at hand. Add the line `measure: now` to your "
    "edits, and they are not judged yet: the tests and the workload are run on them, and you get "
    "the new profile and code to go on from. That takes seconds, and a draft can be reverted, so "
    "measure an idea rather than guess its worth. Once the large costs are gone, each small one "
    "is a larger share: go on until a draft gains under 3% ({left} left). A reply with edits and "
    "no such line goes to the judge, together with your drafts and their scenarios."
)
_HAND_IN = (
    "To hand in the drafts as they are, answer `submit: why the whole patch is faster`, in one "
    "sentence, with any further scenarios. Any other answer hands them in too, unless it has "
    "`revert: all`."
)
_NONE_LEFT = "No more drafts can be measured; what you answer now goes to the judge."


class Drafts:
    """Those of one proposal. Each builds on the one before."""

    def __init__(self, task: Task, options: Options) -> None:
        self._task, self._options = task, options
        # What the author is shown: sound drafts are in its tree, and a refused one is its attempt.
        self.view = task
        self.count = 0
        self.waiting: Proposal | None = None  # to be measured
        self.sound: Proposal | None = None  # the latest on which the tests and the workload agreed
        self._scenarios: tuple[str, ...] = ()

    @property
    def may_measure(self) -> bool:
        return bool(self._task.rehearse) and self.count < MOST

    @property
    def instructions(self) -> str:
        if not self._task.rehearse:
            return ""
        offer = _OFFER.format(left=MOST - self.count) if self.may_measure else _NONE_LEFT
        return f"{offer} {_HAND_IN}" if self.sound else offer

    @property
    def groundwork(self) -> tuple[Tree, Files]:
        """The patch that the next edits go on top of, and the tree to which it is reverted."""
        if self.view.current:
            return self.view.tree, self.view.current.proposal.files
        return self._task.tree, self.sound.files if self.sound else {}

    def whole(self, proposal: Proposal) -> Proposal:
        """From a patch on `groundwork`'s tree to one on the task's, with all the scenarios."""
        tree, _ = self.groundwork
        edited = tree.with_files(proposal.files)
        return replace(
            proposal,
            files=self._task.tree.changes_to(edited),
            scenarios=tuple(dict.fromkeys([*self._scenarios, *proposal.scenarios])),
            is_drafted=bool(self.sound),
        )

    def measure(self) -> None:
        draft, task, self.waiting = self.waiting, self._task, None
        assert draft and task.rehearse
        self.count, self._scenarios = self.count + 1, draft.scenarios
        tree, outcome = task.tree.with_files(draft.files), task.rehearse(draft.files)
        if isinstance(outcome, Verdict):
            shown = replace(draft, files=self.view.tree.changes_to(tree))
            refused = Tried(len(task.attempts) + 1, task.round, shown, outcome)
            self.view = replace(self.view, current=refused)
            return
        note = (
            f"- Draft {self.count}, in the code above. The tests pass and the workload's output is "
            f"the same; one run went from about {self.view.profile.seconds:.2g} s to "
            f"{outcome.seconds:.2g} s. {' '.join(draft.why.split())[:_LONGEST_REASON]}"
        )
        self.view = replace(
            self.view,
            tree=tree,
            profile=outcome,
            findings=places.all_findings(
                tree, outcome, static=self._options.rules, on_workload=True
            ),
            earlier=[*self.view.earlier, note],
            current=None,
        )
        self.sound = replace(draft, why=(self.sound or draft).why, is_drafted=True)
