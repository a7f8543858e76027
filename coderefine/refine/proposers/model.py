"""A large model proposes: it sees the profile, may read the project, and edits any source file."""

from collections.abc import Callable, Iterator, Sequence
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
from coderefine.refine.proposers.protocol import Decline, Proposal, Review, Task
from coderefine.source.parts import Files, Parts

_TURNS = 6  # requests for one proposal: reading, and mending edits that do not apply
_MOST_SCENARIOS = 8
_MOST_ACTIONS = 8  # answered in one turn
_REPLY_TOKENS = 8000  # kept free, or a quarter of a smaller context
_CODE_TOKENS = 24_000  # past this, more code costs more than it tells
_SHRINKS = 4
_NO_EDIT = "The reply held no edit; put a file's path on a line, and its code in a block below."


class ModelProposer:
    def __init__(self, models: Models, options: Options, budget: Budget) -> None:
        self._models, self._options, self._budget = models, options, budget
        self._author = f"model:{models.writer.traits.name}"
        self._readings: dict[int, dict[str, str]] = {}  # by sample: what it asked, and was told

    def propose(self, task: Task) -> Iterator[Proposal | Decline]:
        """Waits for all samples before it yields one, so that none runs while one is timed."""
        samples = range(self._options.samples)
        futures = [in_background(partial(self._converse, task, sample)) for sample in samples]
        errors = [future.exception() for future in futures]
        offers = [x.result() for x, error in zip(futures, errors, strict=True) if not error]
        yield from filter(None, offers)
        for error in filter(None, errors):
            if not isinstance(error, RequestFailed) and not (
                offers and isinstance(error, NotRecorded)
            ):
                raise error

    def examine(self, task: Task, proposal: Proposal) -> Review:
        briefing, tree, files = Briefing(task, self._options), task.tree, proposal.files
        values = briefing.values() | ({} if briefing.measures else {"feedback": ""})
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

    def _converse(self, task: Task, sample: int) -> Proposal | Decline | None:
        readings = self._readings.setdefault(sample, {})
        values = Briefing(task, self._options).values()
        purpose = "refine" if task.current else "propose"
        request = Request((), task.place.id, purpose, task.round, sample, tools=answers.TOOLS)
        mending: list[Message] = []
        problem = "It went on reading, and never made an edit."
        for turn in range(_TURNS):
            told = [f"{asked}\n{answer}" for asked, answer in readings.items()]
            if turn == _TURNS - 1:
                told.append("There can be no more reading: edit or decline now.")
            values["context"] = "\n\n".join(told)
            request = replace(request, turn=turn)
            code = self._hot_code(task, values["context"])
            reply = self._ask(self._models.writer, "patch", task, values, code, request, mending)
            if reply.problem:
                return Proposal(self._author, {}, "", f"The reply {reply.problem}.", sample=sample)
            if not reply.text.strip():
                return None
            answer = answers.read(reply.text)
            try:
                if offer := self._offer(task, answer, sample):
                    return offer
                readings |= _read(self._listing(task, _attempt(task)), answer)
            except InvalidCandidate as error:
                problem = str(error)
                if mending:
                    break
                # Telling it at once costs a request; a round would also cost a critique.
                again = f"{problem} None of these edits was made; send them all again."
                mending = [Message("assistant", reply.text), Message("user", again)]
            if self._budget.spent():
                break
        return Proposal(self._author, {}, problem=problem, sample=sample)

    def _listing(self, task: Task, files: Files) -> Listing:
        """The heat is that of the code before any attempt."""
        has_heat = Briefing(task, self._options).measures and not files
        return Listing(task.tree.with_files(files), task.profile if has_heat else None)

    def _hot_code(self, task: Task, readings: str) -> Callable[[int], str]:
        wanted = (
            places.worth_reading(task.place.id, task.profile),
            places.all_that_ran(task.profile),
        )
        hot, rest = ([x for x in y if task.tree.in_reach(x.partition("::")[0])] for y in wanted)
        return partial(self._listing(task, {}).of, hot, filler=rest, known=readings)

    def _offer(self, task: Task, answer: Answer, sample: int) -> Proposal | Decline | None:
        """None if it wants to read first. Raises InvalidCandidate."""
        scripts = scenarios.scripts(answer.scenarios, _MOST_SCENARIOS)
        current = task.current
        is_mending = current and not current.verdict.kept
        # A mend says what it mends, but a step's reason must say why it is faster.
        why = current.proposal.why if current and is_mending and not answer.edits else answer.prose
        offer = partial(Proposal, self._author, why=why, sample=sample, scenarios=scripts)
        if answer.edits or answer.arguments("revert"):
            return offer(_patch(task, answer))
        if answer.arguments("read") or answer.arguments("search"):
            return None
        if scripts and is_mending:
            return offer(_attempt(task))
        for name in answer.arguments("focus"):
            path, _, function = name.partition(" ")[0].strip("`").partition("::")
            better = f"{task.tree.resolve(path)}::{function}"
            if not task.tree.target(better):
                raise InvalidCandidate(f"There is no function {name}; name one as FILE.py::NAME.")
            return Decline(self._author, f"It would rather work on {better}.", better)
        for action in answer.actions:
            reason = action.argument or answer.prose
            return Decline(self._author, reason, everywhere=action.name == "done")
        raise InvalidCandidate(_NO_EDIT)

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
        context = model.traits.context_tokens
        share = 2 if model.traits.thinks else 4
        room = context - (self._options.reply_tokens or min(_REPLY_TOKENS, context // share))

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


def _read(listing: Listing, answer: Answer) -> dict[str, str]:
    tools = {"read": listing.read, "search": listing.search}
    wanted = [x for x in answer.actions if x.name in tools]
    too_many = f"Not answered: a reply may ask for {_MOST_ACTIONS} things."
    return {
        f"{x.name}: {x.argument}": tools[x.name](x.argument) if at < _MOST_ACTIONS else too_many
        for at, x in enumerate(wanted[: 2 * _MOST_ACTIONS])
    }


def _patch(task: Task, answer: Answer) -> Files:
    """Edits go on top of the attempt that is being improved or, if they fit only there, without."""
    tree, home = task.tree, task.place.file.path
    start = tree.with_files(edits.reverted(tree, _attempt(task), answer.arguments("revert")))
    try:
        edited = edits.apply(start, answer.edits, home)
    except InvalidCandidate as error:
        try:
            edited = edits.apply(tree, answer.edits, home)
        except InvalidCandidate:
            raise error from None
    files = tree.changes({path: edited.read(path) for path in {*tree.files, *edited.files}})
    tree.check(files)
    with suppress(CoderefineError):
        files = edits.with_forgotten_imports(tree, files)
    return files
