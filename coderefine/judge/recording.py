"""Gathers real calls of the target: from tests, doctests, the workload and `--call`."""

import os
import shlex
from dataclasses import dataclass, replace
from typing import Any

from coderefine.errors import CoderefineError
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.recipes import Recipe
from coderefine.judge.subject import SITES, Subject
from coderefine.judge.suite import ask_recording
from coderefine.judge.worker import Message, Reply
from coderefine.judge.workspace import Workspace

MAX_CALLS = 300
MAX_CHARACTERS = 500_000  # of their recipes together
HUGE_CALL = 30_000
MAX_WORKLOAD_CALLS = 2000
WORKLOAD_PATIENCE = 1800.0


@dataclass(frozen=True)
class Recorded:
    call: Recipe
    near: int | None  # a site in the test that made it
    history: Any  # how its `self` was made


def workload_request(workspace: Workspace) -> dict[str, Any]:
    text = workspace.options.workload or ""
    try:
        argv = [text] if (workspace.root / text).is_file() else shlex.split(text)
    except (ValueError, OSError) as error:
        raise CoderefineError(f"--workload cannot be read ({error}); check its quotes.") from None
    argv = argv[1:] if len(argv) > 1 and argv[0] in ("python", "python3") else argv
    if argv[:1] != ["-m"] or len(argv) < 2:
        script = os.path.relpath(workspace.root / "".join(argv[:1]), workspace.root)
        if script.startswith("..") or not (workspace.copy.folder / script).is_file():
            raise CoderefineError(f"--workload names {script}, which is not a file in the project.")
        argv[0] = script
    return {"kind": "workload", "argv": argv, "patience": WORKLOAD_PATIENCE}


def failure_of(reply: Reply) -> str | None:
    failure: str | None = reply.first("failure", str)
    return failure or (None if reply.status == "done" else f"it {reply.status}")


def check_workload(reply: Reply) -> None:
    if failure := failure_of(reply):
        raise CoderefineError(f"The workload failed in the sandbox ({failure}); fix it first.")


def _run(subject: Subject, **request: Any) -> Reply:
    line, modules = subject.target.def_line, subject.modules
    sites = subject.free_sites
    reply = ask_recording(subject.root, sites, record=True, line=line, modules=modules, **request)
    subject.workspace.copy.restore(keep_new=True)
    return reply


def run_workload(subject: Subject) -> list[Message]:
    reply = _run(subject, keep=MAX_WORKLOAD_CALLS, **workload_request(subject.workspace))
    check_workload(reply)
    return reply.messages


def run_code(subject: Subject, code: str, patience: float) -> Reply:
    return _run(subject, kind="code", code=code, patience=patience)


def run_calls(subject: Subject) -> list[Message]:
    """Those of `--call` that mention this target."""
    messages = []
    for code in subject.workspace.options.call:
        reply = run_code(subject, code, 120)
        failure = failure_of(reply)
        if failure and subject.target.node.name in code and not reply.first("call", list):
            raise CoderefineError(f"--call {code!r} failed ({failure}); fix it.")
        messages += reply.messages
    return messages


def calls_in(subject: Subject, messages: list[Message]) -> list[Recorded]:
    """The calls among a run's messages. Also notes how that run imported the module."""
    found = []
    for message in messages:
        name, path = message.get("module"), message.get("path")
        if isinstance(name, str) and isinstance(path, list) and name != "__main__":
            subject.modules = list(dict.fromkeys([name, *subject.modules]))
            subject.import_path = [each for each in path if isinstance(each, str)]
        call, near = message.get("call"), message.get("near")
        if _is_call(call) and near in (None, *range(SITES)):
            found.append(Recorded(call, near, message.get("history")))
    return found


def _is_call(call: Any) -> bool:
    well_formed = isinstance(call, list) and recipes.is_well_formed(call)
    return well_formed and call[0] == "call" and call[1] in (None, *range(SITES))


def distinct(calls: list[Recorded]) -> list[Recorded]:
    """At most MAX_CALLS, evenly spread, but with every one that holds a site. Of the huge ones,
    which can each take seconds to build and compare, only the smallest few."""
    keyed = {recipes.key(each.call): each for each in calls}
    spent = 0
    for key in sorted((key for key in keyed if len(key) > HUGE_CALL), key=len):
        if spent and spent + len(key) > MAX_CHARACTERS:
            del keyed[key]
        spent += len(key)
    unique, text = list(keyed.values()), sum(map(len, keyed))
    step = max(-(-len(unique) // MAX_CALLS), min(text // MAX_CHARACTERS, len(unique) // 20))
    return [each for at, each in enumerate(unique) if at % step == 0 or each.call[1] is not None]


def adopted(subject: Subject, calls: list[Recorded]) -> list[Recorded | None]:
    """Each call as it is rebuilt best, or None if it cannot be."""
    found: list[Recorded | None] = list(calls)
    groups: dict[tuple[int, int], list[int]] = {}
    for at, each in enumerate(calls):
        tags = {recipes.tag_of(part) for part in recipes.walk(each.call)}
        if tags & {"object", "live", "name", "reduced", "frame", "series", "array"}:
            site = subject.site_of(each.call)
            groups.setdefault((site, at if "live" in tags else -1), []).append(at)
    for (site, _), members in groups.items():
        items = [{"call": calls[at].call, "history": calls[at].history} for at in members]
        reply = subject.root.ask("adopt", site=site, patience=30, inputs=items)
        for at, message in zip(members, reply.messages, strict=False):
            call, near = message.get("call"), calls[at].near
            if _is_call(call):
                found[at] = replace(calls[at], call=call)
            elif near is not None and near != site:  # it needs something that its test set up
                moved = Recorded(["call", near, calls[at].call[2]], None, calls[at].history)
                found[at] = adopted(subject, [moved])[0]
            else:
                found[at] = None
    return found
