"""Makes the verdict from what the stages found."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any

from coderefine.judge import cores
from coderefine.judge.behaviour.stability import Found
from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.explain import counterexamples, reasons, refutation
from coderefine.judge.explain.reproducers import Reproducers
from coderefine.judge.recording import workload_request
from coderefine.judge.timing.size_classes import to_trace
from coderefine.judge.timing.stopwatch import InputWatch
from coderefine.judge.verdict import Counterexample, HotLine, Missed, Verdict
from coderefine.source.patch import Patch
from coderefine.wire import observation

if TYPE_CHECKING:
    from coderefine.judge.stages import Stages


def kept(stages: "Stages", *, final: bool) -> Verdict:
    race, verdict = stages.speed.race, _measured(stages, Code.SAME)
    if stages.bar is None:
        reason = reasons.same(verdict.evidence.tests, verdict.evidence.left_out)
        is_slower = any(each.loses for each in race.outcome()) and stages.session.options.same
        speedup = next(
            (x.speedup for x in race.outcome() if x.loses and is_slower), verdict.speedup
        )
        verdict = replace(verdict, reason=reason, slower=is_slower, speedup=speedup)
    else:
        wins = [each.speedup for each in race.outcome() if each.wins]
        scaled_from = min(x.size for x in wins) if all(x.scaled for x in wins) else None
        reason = reasons.faster(race.best.speedup, scaled_from, race.overhead())
        verdict = replace(
            verdict,
            name="faster",
            reason_code=Code.FASTER.text,
            reason=reason,
            functions=_gainers(stages),
        )
    return _concealed(
        replace(verdict, confirmed=final, hot_lines=() if final else _hot_lines(stages)),
        stages.session.workspace.conceal,
    )


def refused(refusal: Refusal, patch: Patch, stages: "Stages | None" = None) -> Verdict:
    code, details = refusal.code, refusal.details
    reason = reasons.sentence(refusal, "candidate" if patch.target else "patch")
    if stages is None:
        return Verdict(code.verdict, reason, reason_code=code.text)
    verdict = _measured(stages, code)
    losses = (
        [each.speedup for each in stages.speed.race.outcome() if each.loses]
        if verdict.speedup
        else []
    )
    verdict = replace(
        verdict,
        reason=reason,
        speedup=details.get("speedup") or next(iter(losses), verdict.speedup),
        slower=bool(losses),
        failed_tests=details.get("failed", ()),
        waivers=details.get("waivers", ()),
        functions=_culprits(stages, refusal),
        missed=tuple(Missed(x.function, x.text, x.arm) for x in details.get("others", ())),
        hot_lines=_hot_lines(stages) if code.verdict == "not-faster" else (),
    )
    session = stages.session
    paths = [*session.workspace.paths, *patch.files]
    writer = Reproducers((stages.original.recording.tree, stages.tree), session.modules, paths)
    with cores.working():
        verdict = replace(verdict, **_shown(stages, refusal, patch, writer))
    if writer.symptom and code in (Code.DIFFERS, Code.WORKLOAD_DIFFERS) and not stages.scope.tests:
        refutation.remember(session, verdict, writer.symptom)
    return _concealed(verdict, session.workspace.conceal)


def _measured(stages: "Stages", code: Code) -> Verdict:
    files = {path: data for path, data in stages.scope.patch.files.items() if data is not None}
    return Verdict(
        code.verdict,
        "",
        files=files,
        evidence=stages.evidence(),
        reason_code=code.text,
        dropped=stages.search.scenarios.dropped,
        **stages.speed.figures(),
    )


def _shown(stages: "Stages", refusal: Refusal, patch: Patch, writer: Reproducers) -> dict[str, Any]:
    """The counterexample; and for a patch, the reproducer. A candidate's is a call to paste."""
    details, session = refusal.details, stages.session
    if refusal.code is Code.WORKLOAD_DIFFERS:
        argv = workload_request(session.workspace).argv
        example = Counterexample(
            " ".join(["python", *argv]),
            details["original"],
            details["patched"],
            "the workload's output",
        )
        return {
            "counterexample": example,
            "reproducer": None if patch.target else writer.of_program(argv),
        }
    found: Found | None = details.get("found")
    if not found:
        return {}
    home = stages.original.homes.get(found.trial.source.home, "") if found.trial.source.home else ""
    is_call = bool(patch.target) and not found.trial.source.is_scenario
    if not found.differences:
        what = details.get("what", "gives another result when repeated")
        has_hung = found.patched.stopped == observation.HUNG and not is_call
        return {
            "counterexample": counterexamples.describe_crash(found, home, what),
            "reproducer": writer.of_hang(found, home) if has_hung else None,
        }
    found, reproducer = (found, None) if is_call else writer.of_difference(found, home)
    return {"counterexample": counterexamples.describe(found, home), "reproducer": reproducer}


def _gainers(stages: "Stages") -> tuple[str, ...]:
    trials, original = stages.speed.race.best.size_class.trials, stages.original
    ran = (
        original.probes.functions(original.reached_by(trials))
        if trials
        else original.recording.run_by_workload()
    )
    return tuple(sorted(ran))


def _culprits(stages: "Stages", refusal: Refusal) -> tuple[str, ...]:
    details = refusal.details
    if (found := details.get("found")) and "place" not in details:
        ran = stages.original.probes.functions(found.original.reached)
        return tuple(sorted(ran | stages.probes.functions(found.patched.reached)))
    if place := details.get("place"):
        every = (x for edit in stages.scope.edits for x in edit if x and x.file.path == place.path)
        return tuple({x.id: None for x in every if x.first_line <= place.line <= x.last_line})
    return (details["name"],) if "::" in details.get("name", "") else ()


def _hot_lines(stages: "Stages") -> tuple[HotLine, ...]:
    """Of a candidate, for the critique."""
    edits = (x for x in stages.scope.edits if x.new and x.new.id == stages.scope.patch.target)
    oracle = stages.original.oracle
    for size_class in to_trace(oracle, stages.classes):
        for _, new in edits:
            assert new
            with cores.working():
                return InputWatch(oracle, size_class, None).hot_lines(stages.tree, new)
    return ()


def _concealed(verdict: Verdict, conceal: Callable[[str], str]) -> Verdict:
    found: Verdict = _without_secrets(verdict, conceal)
    return found


def _without_secrets(value: Any, conceal: Callable[[str], str]) -> Any:
    """With `$NAME` for each value of `--env`, which the project's code may have echoed."""
    if is_dataclass(value) and not isinstance(value, type):
        return replace(
            value,
            **{x.name: _without_secrets(getattr(value, x.name), conceal) for x in fields(value)},
        )
    if type(value) is tuple:
        return tuple(_without_secrets(each, conceal) for each in value)
    return conceal(value) if isinstance(value, str) else value
