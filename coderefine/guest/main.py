"""The guest's server: reads the host's requests, and answers each from a fork."""

from __future__ import annotations

import gc
import importlib
import os
import sys
from typing import Any, NoReturn

from ..wire import codec, messages
from . import forks, probes, project
from .effects.postgres import checkpoint

# Imported when first asked for: most guests need only a few.
_OPERATIONS = {
    messages.Adopt: ("adopt", "adopt"),
    messages.Collect: ("sites", "collect"),
    messages.Describe: ("members", "describe"),
    messages.ExpectWorkload: ("scripts", "expect_workload"),
    messages.Inspect: ("importing", "inspect_module"),
    messages.ListMembers: ("members", "list_members"),
    messages.Load: ("importing", "load"),
    messages.LookForState: ("timer", "look_for_state"),
    messages.Observe: ("observer", "observe"),
    messages.RunCode: ("scripts", "run_code"),
    messages.RunTests: ("suites", "run_tests"),
    messages.RunWorkload: ("scripts", "run_workload"),
    messages.Setup: ("probes", "set_up"),
    messages.Time: ("timer", "take_sample"),
    messages.Trace: ("timer", "trace_lines"),
}
# These change the server itself, so that every later fork starts from what they loaded.
_IN_SERVER = (messages.Setup, messages.Load, messages.Collect)
MAX_STAYING = 10  # a search goes to and fro between tests, and shared processes and lone ones


def main(*, for_tests: bool = False) -> None:
    requests = forks.take_over_pipes()
    sys.path.remove("")
    if for_tests:
        importlib.import_module(f"{__package__}.suites").preload()
    probes.set_up(codec.decode(requests.readline().decode(), trusted=True))
    probes.install()
    if project.setup.postgres_port:
        checkpoint.install()
    _serve()


def _serve() -> NoReturn:
    staying: dict[object, forks.Answerer] = {}  # by the requests that each can answer
    while order := forks.read_order():
        request = order.request
        name, function = _OPERATIONS[type(request)]
        module = importlib.import_module(f"{__package__}.{name}")
        getattr(module, "prepare", _nothing)(request)
        gc.freeze()  # or each fork's first collection would copy every page
        gc.enable()
        if isinstance(request, _IN_SERVER):
            _answer_here(getattr(module, function), order)
        kind = getattr(module, "kind_of", _nothing)(request)
        if answerer := staying.pop(kind, None):
            answerer.fork.pass_on()
        else:
            answerer = forks.Answerer(getattr(module, function))
        if answerer.finish():
            staying[kind] = answerer
        if len(staying) > MAX_STAYING:
            staying.pop(next(iter(staying))).dismiss()
        getattr(module, "when_idle", _nothing)(request)
    os._exit(0)


def _nothing(request: Any) -> None:
    """A module may have a `prepare`, for work that its forks should not each do again; a
    `when_idle`, for after the reply; and if its forks stay, a `kind_of`, which is equal for the
    requests that one fork can answer."""


def _answer_here(operation: Any, order: forks.Order) -> NoReturn:
    def send(message: Any) -> None:
        forks.tell_host(b"=" + order.token + codec.encode(message).encode() + b"\n")

    def stay() -> NoReturn:
        forks.tell_host(b"!done\n")
        _serve()

    checkpoint.forget()
    operation(order.request, send, stay)
    stay()
