"""What is worth knowing about the original before any candidate: its hot lines and its growth."""

from contextlib import suppress

from coderefine.judge import counterexamples, turns
from coderefine.judge.domain import Domain
from coderefine.judge.inputs.mutate import CannotDraw, Mutator
from coderefine.judge.refusal import Refusal
from coderefine.judge.size_classes import size_classes
from coderefine.judge.stability import Stability
from coderefine.judge.stopwatch import Stopwatch, growth
from coderefine.judge.subject import Trial, Version
from coderefine.judge.verdict import Baseline, HotLine

INPUTS = 120


def warm_up(domain: Domain) -> None:
    """Run the original on some inputs. They stay in the pool for the first candidate."""
    mutator = Mutator(
        domain.form, domain.constants, (domain.subject.workspace.options.seed, "pool")
    )
    calls = []
    for number in range(0 if domain.pool else domain.afford(INPUTS)):
        with suppress(CannotDraw):
            parent = mutator.random.choice(domain.seeds) if domain.seeds and number % 4 else None
            calls.append(mutator.mutate_call(parent.call) if parent else mutator.draw_call())
    trials = [Trial(call, "made", domain.budget) for call in calls]
    domain.pool += domain.admit(trials[:30] if any(each.is_live for each in trials) else trials)


def hot_lines(domain: Domain, version: Version) -> tuple[HotLine, ...]:
    with turns.working():
        classes = size_classes(domain)
        # Large enough for the growing part to show, and small enough to be traced whole.
        fitting = [c for c in classes if sum(domain.outcome(t).seconds for t in c.trials) < 0.004]
        return Stopwatch(domain).hot_lines(version, (fitting or classes[:1])[-1]) if classes else ()


def survey(domain: Domain, stability: Stability) -> Baseline:
    with turns.working():
        warm_up(domain)
        stability.check([*domain.seeds, *domain.pool])
        scaled = [each for each in size_classes(domain) if each.scaled]
    if domain.obstacle:
        return Baseline(skipped=f"It {domain.obstacle}, an effect that cannot be compared.")
    if stability.doubt:
        return Baseline(skipped=stability.doubt)
    grows = None
    if len(scaled) == 2:
        with turns.timing(), suppress(Refusal):
            sample = Stopwatch(domain).sample
            grows = growth(*((c.length, sample(domain.original, c, None).seconds) for c in scaled))
    probes = enumerate(domain.original.probes)
    unreached = {p.line for at, p in probes if at not in domain.reached and p.kind != "branch"}
    returned = [each for each in domain.seeds if domain.outcome(each).returned]
    return Baseline(
        needs_inputs=domain.guessed or not returned or (bool(unreached) and not domain.recorded),
        unreached=tuple(sorted(unreached)),
        hot_lines=hot_lines(domain, domain.original),
        growth=grows,
        example=None if domain.guessed else _example(domain, returned),
    )


def _example(domain: Domain, trials: list[Trial]) -> str | None:
    for trial in sorted(trials, key=lambda each: -len(domain.outcome(each).reached))[:10]:
        code = counterexamples.script(domain, [trial])
        if len(code) < 300 and not trial.is_live:
            return f"{code} {counterexamples.outcome_text(domain.outcome(trial))}"
    return None
