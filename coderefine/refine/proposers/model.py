"""A large model proposes: it sees the profile, may read the project, and edits any source file."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial

from coderefine.errors import CoderefineError, InvalidCandidate
from coderefine.model.protocol import (
    Message,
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
from coderefine.refine import answers, critique, edits, places, scenarios, templates
from coderefine.refine.answers import Answer
from coderefine.refine.budget import Budget
from coderefine.refine.listing import Listing
from coderefine.refine.proposers.briefing import Briefing
from coderefine.refine.proposers.drafts import Drafts
from coderefine.refine.proposers.protocol import Decline, Proposal, Review, Task
from coderefine.refine.proposers.readings import Readings
from coderefine.source.parts import Files, Parts

_TURNS = 6  # requests for one proposal or draft: reading, and mending edits that do not apply
_MOST_SCENARIOS = 8
_REPLY_TOKENS = 8000  # kept free, or a quarter of a smaller context
_CODE_TOKENS = 24_000  # past this, more code costs more than it tells
_SHRINKS = 4
_READING_SHARE = 0.6  # of a prompt; more would crowd out the profile and the hottest code
_NO_EDIT = "The reply held no edit; put a file's path on a line, and its code in a block below."


class ModelProposer:
    def __init__(self, models: Models, options: Options, budget: Budget) -> None:
        self._models, self._options, self._budget = models, options, budget
        self._author = f"model:{models.writer.traits.name}"
        self._readings = [Readings() for _ in range(options.samples)]

    def propose(self, task: Task) -> Iterator[Proposal | Decline]:
        """Waits for all samples before it yields one, so that none runs while one is timed."""
        every = {sample: Drafts(task, self._options) for sample in range(self._options.samples)}
        futures: dict[int, Future[Proposal | Decline | None]] = {}
        going = every
        while going:
            futures |= {n: in_background(partial(self._converse, x, n)) for n, x in going.items()}
            going = {n: x for n, x in going.items() if not futures[n].exception() and x.waiting}
            for sample, drafts in going.items():
                drafts.measure()
                if not drafts.view.current:  # what was read has changed
                    self._readings[sample] = Readings()
        errors = [future.exception() for future in futures.values()]
        # Whatever went wrong afterwards, a sound draft is worth its verdict.
        offers = [
            (None if future.exception() else future.result()) or every[sample].sound
            for sample, future in futures.items()
        ]
        yield from filter(None, offers)
        excused = (RequestFailed,) if all(errors) else (RequestFailed, NotRecorded)
        for error in (x for x in errors if x and not isinstance(x, excused)):
            raise error

    def examine(self, task: Task, proposal: Proposal) -> Review:
        tree, files = task.tree, proposal.files
        values = Briefing(task, self._options).values()
        if not self._options.tells_measurements:
            values["feedback"] = ""
        values["candidate"] = templates.fenced(tree.diff(files), "diff")
        values["context"] = scenarios.surface_near(tree, files, self._options)
        schema = critique.schema(small=False, refused=False, scripts=scenarios.MOST)
        request = Request((), task.place.id, "critique", task.round, proposal.sample, schema)
        changed = [change.id for change in Parts(tree.read, files).changes]
        code = partial(Listing(tree).of, changed)
        with suppress(NotRecorded, OutOfTime, PromptTooLong, RequestFailed):
            reply = self._ask(self._models.critic, "patch-critique", task, values, code, request)
            scripts = scenarios.scripts(critique.scenarios_in(reply.text))
            return Review(critique.read(reply.text, "", None), scripts)
        return Review()

    def _converse(self, drafts: Drafts, sample: int) -> Proposal | Decline | None:
        """None too if it has left a draft to be measured."""
        task, readings = drafts.view, self._readings[sample]
        if drafts.sound and self._budget.spent():
            return None
        values = Briefing(task, self._options).values() | {"drafts": drafts.instructions}
        purpose = "refine" if task.current else "propose"
        tools = answers.TOOLS + (answers.DRAFTING_TOOLS if task.rehearse else ())
        request = Request((), task.place.id, purpose, task.round, sample, tools=tools)
        mending: list[Message] = []
        problem = "It went on reading, and never made an edit."
        for turn in range(_TURNS):
            told = readings.within(int(_READING_SHARE * self._room(self._models.writer)))
            if turn == _TURNS - 1:
                told.append("There can be no more reading: edit or decline now.")
            values["context"] = "\n\n".join(told)
            request = replace(request, turn=drafts.count * _TURNS + turn)
            code = self._hot_code(task, values["context"])
            reply = self._ask(self._models.writer, "patch", task, values, code, request, mending)
            if reply.problem:
                problem = f"The reply {reply.problem}."
                break
            if not reply.text.strip():
                return None
            answer = answers.read(reply.text)
            try:
                offer = self._offer(drafts, answer, sample)
                if (
                    isinstance(offer, Proposal)
                    and offer.files
                    and self._wants_measuring(drafts, answer)
                ):
                    drafts.waiting = offer
                    return None
                if offer:
                    return offer
                readings.answer(answer, self._listing(task, _attempt(task)))
            except InvalidCandidate as error:
                problem = str(error)
                if mending:
                    break
                # Telling it at once costs a request; a round would also cost a critique.
                again = f"{problem} None of these edits was made; send them all again."
                mending = [Message("assistant", reply.text), Message("user", again)]
            if self._budget.spent():
                break
        return drafts.sound or Proposal(self._author, {}, problem=problem, sample=sample)

    def _wants_measuring(self, drafts: Drafts, answer: Answer) -> bool:
        is_new = answer.edits or answer.arguments("revert")
        is_asked = answer.arguments("measure") and not answer.arguments("submit")
        return bool(is_new and is_asked) and drafts.may_measure and not self._budget.spent()

    def _listing(self, task: Task, files: Files) -> Listing:
        """The heat is that of the code before any attempt."""
        has_heat = self._options.tells_measurements and not files
        return Listing(task.tree.with_files(files), task.profile if has_heat else None)

    def _hot_code(self, task: Task, readings: str) -> Callable[[int], str]:
        wanted = (
            places.worth_reading(task.place.id, task.profile),
            places.all_that_ran(task.profile),
        )
        hot, rest = ([x for x in y if task.tree.in_reach(x.partition("::")[0])] for y in wanted)
        return partial(self._listing(task, {}).of, hot, filler=rest, known=readings)

    def _offer(self, drafts: Drafts, answer: Answer, sample: int) -> Proposal | Decline | None:
        """None if it wants to read first. Raises InvalidCandidate."""
        task, scripts = drafts.view, scenarios.scripts(answer.scenarios, _MOST_SCENARIOS)
        current = task.current
        is_mending = current and not current.verdict.kept
        # A mend says what it mends, but a step's reason must say why it is faster.
        why = current.proposal.why if current and is_mending and not answer.edits else answer.prose
        why = next(filter(None, answer.arguments("submit")), why)
        offer = partial(Proposal, self._author, why=why, sample=sample, scenarios=scripts)
        if answer.edits or answer.arguments("revert"):
            proposal = drafts.whole(offer(_patch(drafts, answer)))
            if proposal.files or not (answer.arguments("decline") or answer.arguments("done")):
                return proposal
        elif answer.arguments("read") or answer.arguments("search"):
            return None
        elif sound := drafts.sound:
            why = why if answer.arguments("submit") else sound.why
            return replace(sound, why=why, scenarios=(*sound.scenarios, *scripts))
        elif scripts and is_mending:
            return drafts.whole(offer(_attempt(task)))
        return self._decline(task, answer)

    def _decline(self, task: Task, answer: Answer) -> Decline:
        for name in answer.arguments("focus"):
            path, _, function = name.partition(" ")[0].strip("`").partition("::")
            better = f"{task.tree.resolve(path)}::{function}"
            if not task.tree.target(better):
                raise InvalidCandidate(f"There is no function {name}; name one as FILE.py::NAME.")
            return Decline(f"It would rather work on {better}.", better)
        for action in (x for x in answer.actions if x.name in ("decline", "done")):
            reason = action.argument or answer.prose
            return Decline(reason, everywhere=action.name == "done")
        raise InvalidCandidate(_NO_EDIT)

    def _room(self, model: Model) -> int:
        """For a prompt, in tokens."""
        context = model.traits.context_tokens
        share = 2 if model.traits.thinks else 4
        return context - (self._options.reply_tokens or min(_REPLY_TOKENS, context // share))

    def _ask(
        self,
        model: Model,
        template: str,
        task: Task,
        values: dict[str, str],
        code_within: Callable[[int], str],
        request: Request,
        after: Sequence[Message] = (),
    ) -> Reply:
        """Send as much code as fits. Then the examples and the history go; the place never does."""
        turns = templates.load(template, False, self._options)
        room = self._room(model)

        def filled(code: str) -> Request:
            messages = (*templates.fill(turns, values | {"code": code}), *after)
            return replace(request, messages=messages)

        for _ in range(_SHRINKS):
            spare = room - count_tokens(filled("").text())
            asked = filled(code_within(min(spare * 9 // 10, _CODE_TOKENS)))
            if (size := count_tokens(asked.text())) <= room:
                try:
                    return model.ask(asked)
                except PromptTooLong:
                    room = size * 2 // 3
            elif turns != (bare := templates.without_examples(turns)):
                turns, values = bare, values | {"history": "", "workload": ""}
            else:
                values = values | {"profile": "", "context": values.get("context", "")[-room:]}
        raise PromptTooLong(
            f"{task.place.name} does not fit whole in the context of {model.traits.name}; raise "
            "--context-tokens if it has more, or use --prompt-style compact."
        )


def _attempt(task: Task) -> Files:
    return task.current.proposal.files if task.current else {}


def _patch(drafts: Drafts, answer: Answer) -> Files:
    """Edits go on top of the attempt that is being improved or, if they fit only there, without."""
    (tree, attempt), home = drafts.groundwork, drafts.view.place.file.path
    start = tree.with_files(edits.reverted(tree, attempt, answer.arguments("revert")))
    try:
        edited = edits.apply(start, answer.edits, home)
    except InvalidCandidate as error:
        try:
            edited = edits.apply(drafts.view.tree, answer.edits, home)
        except InvalidCandidate:
            raise error from None
    files = tree.changes_to(edited)
    tree.check(files)
    with suppress(CoderefineError):
        files = edits.with_forgotten_imports(tree, files)
    return files
