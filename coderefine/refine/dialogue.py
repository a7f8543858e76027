"""Asks the models about one target, within their context and the search's budget."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from coderefine.model import replies
from coderefine.model.protocol import (
    Model,
    Models,
    NotRecorded,
    OutOfTime,
    PromptTooLong,
    Reply,
    Request,
    RequestFailed,
    count_tokens,
    in_background,
)
from coderefine.options import Options
from coderefine.refine import critique, extract, templates
from coderefine.refine.budget import Budget
from coderefine.refine.history import Narrator
from coderefine.refine.step import Offer, Step
from coderefine.refine.templates import fenced
from coderefine.result import Critique, Finding
from coderefine.source.context import context
from coderefine.source.target import Target

_GOALS = {"speed": "faster", "readability": "easier to read"}
_CRITIQUE_TOKENS = 160
_SCRIPT_TOKENS = 300
_SMALL_CONTEXT = 4096  # tokens; with no more, a model gets compact prompts
_SHRINKS = 4  # shorter prompts tried after a server has refused one as too long
_THINKING_TOKENS = 8192  # kept free for a thinking model, where a shorter prompt can spare them

Values = dict[str, str]


def is_compact(model: Model, options: Options) -> bool:
    small = model.traits.small or model.traits.context_tokens <= _SMALL_CONTEXT
    return small if options.prompt_style == "auto" else options.prompt_style == "compact"


class Dialogue:
    def __init__(self, target: Target, models: Models, options: Options, budget: Budget):
        self._target, self._models = target, models
        self._options, self._budget = options, budget
        self._contexts: dict[int, int] = {}  # by model: what its server turned out to allow
        self._values = {
            "name": target.name,
            "goal": _GOALS[options.goal],
            "code": fenced(target.code),
            "context": fenced(context(target)),
        }
        for purpose in ("propose", "critique", "refine", "inputs"):
            templates.load(purpose, False, options)  # a faulty one is reported before any work

    def write(
        self, round: int, findings: Sequence[Finding], current: Step | None, steps: Sequence[Step]
    ) -> Iterator[Offer]:
        """One round's candidates: refinements of `current`, or without it proposals.

        There are none if every request failed.
        """
        model = self._models.writer
        narrator = self._narrator(model)
        code = current.offer.code if current else ""
        values = self._values | {
            "candidate": fenced(code),
            "feedback": narrator.feedback(current) if current else narrator.original(findings),
        }
        others = [step for step in steps if step is not current]
        request = Request(
            (),
            self._target.id,
            "refine" if current else "propose",
            round,
            expected_tokens=count_tokens(max(self._target.code, code, key=len)) * 3 // 2 + 150,
        )
        histories = list(narrator.histories(others))
        for sample, reply in self._ask(model, request, values, histories, self._options.samples):
            if reply.problem:
                remedy = self._budget.remedy(reply.problem, self._models.writer.traits)
                self._budget.lose(f"A reply {reply.problem}; {remedy}.")
            elif not replies.without_reasoning(reply.text).strip():
                self._budget.lose(
                    f"{model.traits.name} sent an empty reply; run again, or use another model."
                )
                continue
            code, why = ("", "") if reply.problem else extract.extract(self._target, reply.text)
            yield Offer(f"model:{model.traits.name}", code, round, sample, why, reply.problem)

    def critique(self, step: Step) -> Critique | None:
        """None if the critic had nothing readable to say, or could not take in the prompt."""
        assert step.version
        model = self._models.critic
        narrator, measures = self._narrator(model), self._options.tells_measurements
        values = self._values | {
            "candidate": fenced(critique.numbered(step.offer.code)),
            "feedback": narrator.feedback(step) if measures else "",
        }
        request = Request(
            (),
            self._target.id,
            "critique",
            step.offer.round,
            step.offer.sample,
            critique.schema(narrator.compact, measures and not step.verdict.kept),
            _CRITIQUE_TOKENS,
        )
        reply = self._ask_once(model, request, values)
        return critique.read(reply.text, step.offer.code, step.version) if reply else None

    def generator(self, round: int, unreached: Sequence[int], example: str | None) -> str:
        """A script that calls the target; "" if the model wrote none."""
        lines = self._target.file.lines
        notes = [f"- not reached: `{lines[row - 1].strip()}`" for row in unreached[:10]]
        notes += [f"- a real call: {example[:500]}"] if example else []
        values = self._values | {"feedback": "\n".join(notes)}
        request = Request((), self._target.id, "inputs", round, expected_tokens=_SCRIPT_TOKENS)
        reply = self._ask_once(self._models.writer, request, values)
        return extract.script(reply.text, cut=reply.problem is not None) if reply else ""

    def _narrator(self, model: Model) -> Narrator:
        return Narrator(self._target, self._options, is_compact(model, self._options))

    def _ask_once(self, model: Model, request: Request, values: Values) -> Reply | None:
        """For a reply that the search can do without."""
        try:
            return dict(self._ask(model, request, values)).get(0)
        except (NotRecorded, OutOfTime, PromptTooLong):
            return None

    def _ask(
        self,
        model: Model,
        request: Request,
        values: Values,
        histories: Sequence[str] = (),
        samples: int = 1,
    ) -> Iterator[tuple[int, Reply]]:
        """Waits for all replies before it yields one, and yields those that came before failing."""
        ask = partial(self._fit_and_ask, model, values, histories)
        futures = [
            in_background(partial(ask, replace(request, sample=request.sample + sample)))
            for sample in range(samples)
        ]
        errors = [future.exception() for future in futures]
        answered = {n: x.result() for n, x in enumerate(futures) if not errors[n]}
        yield from answered.items()
        for error in errors:
            is_lost = isinstance(error, RequestFailed)  # which the budget has noted
            if error and not is_lost and not (answered and isinstance(error, NotRecorded)):
                raise error

    def _fit_and_ask(
        self, model: Model, values: Values, histories: Sequence[str], request: Request
    ) -> Reply:
        """Send the longest form of the prompt that fits. The function itself is never cut."""
        template = templates.load(request.purpose, self._narrator(model).compact, self._options)
        bare = templates.without_examples(template)
        # The newest attempt's feedback is worth more than the examples and the context.
        told = [history for history in histories if history] or [""]
        forms = [(template, {"history": history}) for history in told]
        forms += [(bare, {"history": told[-1]}), (bare, {"history": told[-1], "context": ""})]
        forms += [(bare, {"history": "", "context": ""})]

        reply_room = self._options.reply_tokens or request.expected_tokens
        thinking_room = _THINKING_TOKENS if model.traits.thinks else 0
        thinking_room = min(thinking_room, model.traits.context_tokens // 2)
        refusals = 0
        for number, (turns, cuts) in enumerate(forms, 1):
            request = replace(request, messages=templates.fill(turns, values | cuts))
            size = count_tokens(request.text())
            kept_free = reply_room if number == len(forms) else max(reply_room, thinking_room)
            room = self._contexts.get(id(model), model.traits.context_tokens - kept_free)
            if size > room or refusals > _SHRINKS:
                continue
            try:
                return self._budget.ask(model, request)
            except PromptTooLong:
                self._contexts[id(model)] = size * 3 // 4
                refusals += 1
        raise PromptTooLong(
            f"{self._target.name} does not fit whole in the context of {model.traits.name}; "
            f"{self._way_to_fit(model, size + request.expected_tokens)}."
        )

    def _way_to_fit(self, model: Model, needed: int) -> str:
        if id(model) in self._contexts:  # the server refused it, which no estimate of ours mends
            lower = "lower --reply-tokens, " if self._options.reply_tokens else ""
            return f"{lower}enlarge the context on the server, or use a model with a larger one"
        if self._options.reply_tokens and needed <= model.traits.context_tokens:
            return "lower --reply-tokens, which leaves the prompt no room"
        return "use a model with a larger context, or raise --context-tokens if this one has it"
