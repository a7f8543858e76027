"""Which model the options name, and whether it works."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.model import command, embedded, endpoint, recording, weights
from coderefine.model.address import base_url
from coderefine.model.keys import public_url, redact
from coderefine.model.protocol import Message, Model, Models, Reply, Request, Traits
from coderefine.options import Options
from coderefine.progress import Event, Progress

_HOW_TO_GET_ONE = f"for a model, run {embedded.INSTALL} or name one with --model"


@contextmanager
def open_models(options: Options, progress: Progress) -> Iterator[Models | None]:
    """The models of a run, or None for the rules alone. Nothing starts until it is asked."""
    with ExitStack() as stack:
        models = _choose(options, progress, stack)
        if models is None:
            _do_without(options, progress)
        if models and options.record:
            if options.replay and Path(options.replay).resolve() == Path(options.record).resolve():
                raise CoderefineError("--record would overwrite --replay; give it another name.")
            recorder = stack.enter_context(closing(recording.Recorder(options.record, models)))
            models = replace(
                models,
                writer=recording.Recorded(models.writer, recorder),
                critic=recording.Recorded(models.critic, recorder),
            )
        if models and options.show_prompts:
            writer, critic = _Shown(models.writer, progress), _Shown(models.critic, progress)
            models = replace(models, writer=writer, critic=critic)
        yield models


def describe(options: Options) -> str:
    """What would be used, in words, without starting it."""
    if options.agent_command:
        return f"the agent {Path(command.words(options.agent_command, '--agent-command')[0]).name}"
    if options.replay:
        return f"the replies recorded in {options.replay}"
    name = _writer(options)
    if name == "none":
        return "the rules alone" + ("" if options.model else f"; {_HOW_TO_GET_ONE}")
    if options.model_command:
        writer = f"the command {Path(command.words(options.model_command)[0]).name}"
    else:
        writer = _describe(name, options)
    if options.critic_model:
        return f"{writer}, with {_describe(options.critic_model, options)} as critic"
    return writer


def check(options: Options, progress: Progress) -> str:
    """Ask each model for one word. Raises CoderefineError with the fix."""
    with ExitStack() as stack:
        models = _choose(options, progress, stack)
        if models is None:
            return "no model is needed"
        if options.replay:
            return "the recording can be read"
        request = Request((Message("user", "Reply with the word OK."),), expected_tokens=8)
        models.writer.ask(request)
        if models.critic is not models.writer:
            models.critic.ask(request)
        return f"{models.writer.traits.name} answered"


def _writer(options: Options) -> str:
    """The writer's name; with --model-command, anything but "none" means the command."""
    if options.model or options.model_command:
        return options.model or "command"
    if options.base_url:
        raise CoderefineError("--base-url needs the name of a model on that server; add --model.")
    return "local" if embedded.installed() else "none"


def _choose(options: Options, progress: Progress, stack: ExitStack) -> Models | None:
    if options.replay:
        models = recording.replay(options.replay)
        note = f"This is a replay of {options.replay}: no model is asked, and all is judged afresh."
        progress(Event(note=note))
        return models
    name = _writer(options)
    if name == "none":
        return None
    writer: Model
    if options.model_command:
        writer = stack.enter_context(closing(command.Command(options.model_command, options)))
    else:
        writer = _open(name, options, progress, stack)
    if options.critic_model == "none":
        raise CoderefineError("--critic-model none names no model; use --feedback execution.")
    if not options.critic_model or (options.critic_model == name and not options.model_command):
        return Models(writer, writer)
    return Models(writer, _open(options.critic_model, options, progress, stack))


def _open(name: str, options: Options, progress: Progress, stack: ExitStack) -> Model:
    kind, _, choice = name.partition(":")
    if kind == "local":
        return stack.enter_context(closing(embedded.Embedded(choice or None, options, progress)))
    return stack.enter_context(closing(endpoint.open_endpoint(name, options, progress)))


def _describe(name: str, options: Options) -> str:
    kind, _, choice = name.partition(":")
    if kind != "local":
        return f"{name} at {public_url(base_url(options))}"
    if not embedded.installed():
        return "the embedded model, which is not installed"
    return f"the embedded model, {weights.known(choice or None)}"


def _do_without(options: Options, progress: Progress) -> None:
    if options.goal == "readability":
        raise CoderefineError(f"--goal readability needs a model's critique; {_HOW_TO_GET_ONE}.")
    if not options.rules and not options.start:
        raise CoderefineError(f"With --no-rules and no model, nothing proposes; {_HOW_TO_GET_ONE}.")
    if options.record:
        raise CoderefineError(f"There is no model to --record; {_HOW_TO_GET_ONE}.")
    if not options.model:
        progress(Event(note=f"Using the rules alone; {_HOW_TO_GET_ONE}."))


@dataclass(frozen=True)
class _Shown:
    model: Model
    progress: Progress

    @property
    def traits(self) -> Traits:
        return self.model.traits

    def ask(self, request: Request) -> Reply:
        title = f"{request.purpose}, round {request.round}, sample {request.sample + 1}"
        schema = f"\n\n[reply schema]\n{json.dumps(request.schema)}" if request.schema else ""
        self._show(f"--- to {self.traits.name} ({title}) ---\n{request.text()}{schema}")
        reply = self.model.ask(request)
        self._show(f"--- from {self.traits.name} ({title}) ---\n{reply.text}")
        return reply

    def _show(self, text: str) -> None:
        self.progress(Event(note=redact(text)))
