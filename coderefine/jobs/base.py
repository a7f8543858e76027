"""Judges a change that someone else made, as one patch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from coderefine.jobs.change import Change, from_diff, since
from coderefine.jobs.outcome import Outcome
from coderefine.jobs.shelf import warm
from coderefine.jobs.store import Store
from coderefine.jobs.workload import check_module
from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.session import Session
from coderefine.judge.verdict import Verdict
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project import git
from coderefine.project.paths import is_excluded, relative
from coderefine.report.entries import result_of_patch
from coderefine.source.patch import Patch


class Proposal(NamedTuple):
    change: Change
    pyproject: bytes | None  # the base's, if the change edits it: a patch cannot excuse itself

    @classmethod
    def of(
        cls, root: Path, ref: str | None, diff: bytes | None, paths: Sequence[str]
    ) -> "Proposal":
        """The diff, or else the working tree against `ref`; only its part under `paths`, if any."""
        change = (
            since(root, git.merge_base(root, ref or "HEAD"))
            if diff is None
            else from_diff(root, diff)
        )
        for path in paths:
            if not any(_is_under(each, path) for each in change.new):  # it may come, or be gone
                relative(root, path, root)
        if paths:
            change = change.where(lambda name: any(_is_under(name, path) for path in paths))
        is_edited = "pyproject.toml" in change.old
        return cls(change, (change.old["pyproject.toml"] or b"") if is_edited else None)


def _is_under(name: str, path: str) -> bool:
    return Path(name).is_relative_to(path)


def verify_change(
    root: Path,
    change: Change,
    options: Options,
    progress: Progress,
    *,
    emit_tests: bool = False,
    salvage: bool = False,
    ask_model: bool = False,
) -> Outcome:
    """The outcome has no patch if nothing that runs has changed."""
    # Both trees have what is excluded as it is now, since the rest may need it.
    before = change.old | {
        x: data for x, data in change.new.items() if is_excluded(x, options.exclude)
    }
    patch = Patch({path: data for path, data in change.new.items() if data != before.get(path)})
    opaque = [path for path in change.opaque if not is_excluded(path, options.exclude)]
    verdict = None
    outcome = Outcome()
    if patch.files:
        # Only a critique can find code clearer, and there is none here.
        with Session(
            root, replace(options, goal="speed"), files=before, progress=progress
        ) as session:
            warm(session).start_runners()
            from coderefine.judge.judge import Judge

            check_module(session.workspace)
            judge = Judge(session, progress)
            if judge.is_needed(patch):
                if ask_model:
                    patch = replace(patch, scenarios=_scenarios(session, patch, progress))
                verdict = judge.judge(patch)
            if salvage and verdict:
                from coderefine.jobs.salvage import salvaged

                unjudged = {path: _unjudged(path, patch) for path in opaque}
                outcome = salvaged(session, patch, verdict, progress, unjudged)
    if opaque and (verdict is None or verdict.kept):
        verdict = _unjudged(opaque[0], patch)
        patch = Patch({**patch.files, **dict.fromkeys(opaque, b"")})
    if verdict is None:
        progress(Event(note="No function differs, nor anything else that runs."))
        return Outcome()
    whole, entries = result_of_patch(before, patch, verdict)
    store = Store(root, progress)
    for entry in entries:
        store.put(entry)
    outcome.results, outcome.patch, outcome.judged = entries, whole, (before, patch.files)
    if emit_tests and whole.reproducer:
        outcome.tests[whole.reproducer.path] = whole.reproducer.source
    elif emit_tests:
        progress(Event(note="No difference could be written as a test, so none was written."))
    return outcome


def _unjudged(path: str, patch: Patch) -> Verdict:
    from coderefine.judge.explain.verdicts import refused

    return refused(Refusal(Code.UNJUDGED_FILE, path=path), patch)


def names_model(given: Mapping[str, object]) -> bool:
    """Of flags or arguments. A configured model is there for `optimize`, and is not asked."""
    is_named = any(given.get(name) for name in ("model", "model_command", "replay"))
    return is_named and given.get("model") != "none"


def _scenarios(session: Session, patch: Patch, progress: Progress) -> tuple[str, ...]:
    from coderefine.model.choice import open_models
    from coderefine.refine import scenarios
    from coderefine.refine.tree import Tree

    modules, options = frozenset(session.modules.paths), session.options
    tree = Tree(session.workspace.copy.pristine, modules, lambda _: True, lambda _: True)
    # Closed before the judge starts, so that a local model takes nothing from the timing.
    with open_models(options, progress) as models:
        return scenarios.ask(models.writer, tree, patch.files, options, progress) if models else ()
