"""Puts a difference into words, and into code that shows it."""

from collections.abc import Sequence

from coderefine.judge import compare
from coderefine.judge.compare import Difference
from coderefine.judge.domain import Domain
from coderefine.judge.inputs.recipes import Recipe, bare, fields_of, tag_of
from coderefine.judge.spelling import Speller, spell_call, variable_for
from coderefine.judge.subject import Observation, Trial
from coderefine.judge.verdict import Counterexample

MAX_SHOWN = 240
_ASPECTS = {
    "result": "the result",
    "outcome": "the outcome",
    "raised": "the exception",
    "yielded": "what it yields",
    "pace": "how far it has read its input at each yield",
    "earlier": "an earlier result",
    "appendix": "the result",
    "callbacks": "the calls to its callback",
    "stdout": "what it prints",
    "stderr": "what it writes to stderr",
    "logs": "what it logs",
    "warnings": "its warnings",
    "files": "the files that it writes",
    "random": "its use of `random`",
}
_VERBS = {
    "yielded": "yields",
    "pace": "has read, by each yield,",
    "callbacks": "calls back",
    "stdout": "prints",
    "stderr": "writes",
    "logs": "logs",
    "warnings": "warns",
    "files": "writes",
    "random": "leaves `random` in state",
    "earlier": "leaves the earlier results as",
}
_QUALITIES = {"order": "the order of ", "type": "the type of ", "message": "the message of "}
_WHEN = {
    "again": " on a second call",
    "result": " after the caller edits an earlier result",
    "argument": " after the caller edits an argument",
    "global": " after a global changes",
}


def _cut(text: str) -> str:
    return text if len(text) <= MAX_SHOWN else text[: MAX_SHOWN - 1] + "…"


def aspect_of(difference: Difference, seen: Observation) -> str:
    kind, _, name = difference.field.partition(":")
    nouns = {"arg": f"the argument `{name}` afterwards", "global": f"the global `{name}`"}
    noun = _ASPECTS.get(kind) or nouns.get(kind, name)
    if difference.kind == "sharing":
        noun = f"which objects {noun} shares"
    if tag_of(difference.original) == "event" and difference.original[2] == difference.candidate[2]:
        noun = f"when, between its yields, it makes {noun}"
    when = _WHEN.get(seen.steps[difference.step][1].partition(" ")[0], "")
    return _QUALITIES.get(difference.kind, "") + noun + when


def error_text(error: Recipe) -> str:
    (kind, _), (message, cause, _) = error[1:]
    text = f"{kind.rpartition(':')[2]}({message!r})"
    return f"{text} from {cause}" if cause else text


def outcome_text(seen: Observation, step: int = 0, field: str = "outcome") -> str:
    fields = compare.fields(seen.steps[step])
    speller = Speller(brief=True, shared=compare.labels(seen.steps[step]))
    kind, _, name = field.partition(":")
    if kind in ("outcome", "result", "raised", "appendix"):
        if "raised" in fields:
            return _cut(f"raises {error_text(fields['raised'][2][0])}")
        if "yielded" not in fields or kind == "result":
            return _cut(f"returns {speller.spell(fields['result'][2][0])}")
        field = kind = "yielded"
    parts = fields[field][2] if field in fields else []
    if name:
        now = ", ".join(map(speller.spell, parts))
        return _cut(f"leaves {name} as {now}" if parts else f"leaves {name} alone")
    shown = [_part(each, speller) for each in parts[:40]]
    count = f" ({len(parts)} in all)" if len(parts) > 3 else ""
    return _cut(f"{_VERBS.get(kind, kind)} {', '.join(shown) or 'nothing'}") + count


def _part(part: Recipe, speller: Speller) -> str:
    if tag_of(part) == "file":
        return f"{part[1]}: {part[2][0]!r}"
    if tag_of(part) != "event":
        return speller.spell(part)
    if len(part[2]) == 2 and type(part[2][1]) is list:
        return f"{part[2][0]}{speller.spell(part[2][1])}"
    return " ".join([*map(str, part[2][:-1]), speller.spell(part[2][-1])])


def describe(
    domain: Domain,
    trials: Sequence[Trial],
    difference: Difference,
    original: Observation,
    candidate: Observation,
) -> Counterexample:
    """The difference lies in the last of the trials."""
    texts = [
        outcome_text(each, difference.step, difference.field) for each in (original, candidate)
    ]
    parts = (difference.original, difference.candidate)
    for at, (seen, part) in enumerate(zip((original, candidate), parts, strict=True)):
        if difference.kind == "sharing":
            texts[at] += _sharing(seen, difference, part)
        elif tag_of(part) == "event":
            texts[at] += f"; number {difference.path} comes while item {part[1]} is asked for"
        elif difference.path and (len(texts[at]) > 80 or texts[0] == texts[1]):
            spelled = Speller(brief=True, shared=compare.labels(seen.steps[difference.step]))
            texts[at] += f"; {difference.path} is {_cut(spelled.spell(part))}"
    labels = [step[1] for step in original.steps[: difference.step + 1]]
    code = script(domain, trials, labels)
    return Counterexample(code, texts[0], texts[1], aspect_of(difference, original))


def _sharing(seen: Observation, difference: Difference, part: Recipe) -> str:
    step = seen.steps[difference.step]
    label = next((n for n, each in compare.labels(step).items() if each is part), None)
    subject = difference.path or "it"
    if label is None:
        return f"; {subject} is a new object"
    for name, each in compare.fields(step).items():
        if label in compare.labels(each) and name.startswith("arg:"):
            whole = each[2][0][:2] == ["label", label]
            return f"; {subject} is {'' if whole else 'part of '}the argument `{name[4:]}` itself"
        if label in compare.labels(each) and name == "earlier":
            return f"; {subject} is the very object that the earlier call gave"
    return f"; {subject} is an object that appears twice"


def script(domain: Domain, trials: Sequence[Trial], labels: Sequence[str] = ("",)) -> str:
    """Code that makes these calls. `labels` are those of the last trial's steps."""
    speller = Speller()

    def call(given: dict[str, str]) -> str:
        return spell_call(domain.target.name, domain.binding, domain.parameters, given)

    def spelled(recipe: Recipe) -> dict[str, str]:
        return {name: speller.spell(value) for name, value in fields_of(recipe).items()}

    for trial in trials[:-1]:
        speller.lines.append(call(spelled(trial.call)))
    last = trials[-1]
    given = spelled(last.call)
    if len(labels) > 1:
        for name, text in given.items():
            if not text.startswith("iter(") and not text.isidentifier():
                given[name] = variable_for(name)
                speller.lines.append(f"{given[name]} = {text}")
    for label in labels[1:]:
        speller.lines.append(("earlier = " if label in ("again", "result") else "") + call(given))
        if label == "result":
            speller.lines.append("getattr(earlier, 'clear', list)()  # the caller edits the result")
        elif label == "argument":
            given = _edit_arguments(last, given, speller)
        elif label.startswith("global "):
            speller.lines.append(label.removeprefix("global "))
    return "\n".join([*speller.lines, call(given)])


def _edit_arguments(trial: Trial, given: dict[str, str], speller: Speller) -> dict[str, str]:
    before, edited = fields_of(trial.call), {}
    for name, value in fields_of(trial.then).items():
        edited[name] = place = given.get(name, variable_for(name))
        if name not in before or not place.isidentifier():
            edited[name] = speller.spell(value)
        else:
            _edit(place, bare(before[name]), bare(value), speller)
    return edited


def _edit(place: str, old: Recipe, new: Recipe, speller: Speller) -> None:
    """Statements that turn `old` into `new` in place, as the guest did."""
    tag = tag_of(new) if tag_of(old) == tag_of(new) else ""
    if old == new:
        return
    if (
        tag in ("new", "object")
        and fields_of(old).keys() == fields_of(new).keys()
        and "<history>" not in fields_of(new)
    ):
        for name, value in fields_of(new).items():
            _edit(f"{place}.{name}", bare(fields_of(old)[name]), bare(value), speller)
        return
    text = speller.spell(new)
    if tag in ("list", "array"):
        speller.lines.append(f"{place}[:] = {text}")
    elif tag in ("dict", "set"):
        speller.lines.append(f"{place}.clear(); {place}.update({text})")
    else:
        speller.lines.append(f"{place} = {text}")
