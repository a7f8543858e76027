"""The guest's root process. It never imports the project: it forks, or hands work to a site."""

from __future__ import annotations

import gc
import os
import sys

from . import adopt, hints, hot_lines, loader, observe, plans, runner, sites, timer, wire

IN_ROOT: dict[str, wire.Operation] = {
    "load": runner.load,
    "plan": plans.plan,
    "ready": lambda request, send: None,
    "run": runner.run,
}


def main() -> None:
    requests = os.fdopen(os.dup(0), "rb")
    wire.private_fds += [os.dup(1), requests.fileno()]
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    sites.prepare()
    sites.operations.update(
        adopt=adopt.adopt,
        hints=hints.hints,
        hot_lines=hot_lines.hot_lines,
        observe=observe.observe,
        time=timer.time_calls,
        carries=timer.carries,
    )
    loader.setup.update(wire.loads(requests.readline().decode()))
    del sys.path[0]
    gc.freeze()  # it was off while we imported
    gc.enable()
    for line in requests:
        number, _, body = line.partition(b" ")
        if number != b"-":
            sites.forward(int(number), body)
            continue
        request = wire.loads(body.partition(b" ")[2].decode())
        if request.get("kind") == "tests":
            runner.preload()
        fork = wire.Fork(IN_ROOT)
        fork.start(body)
        fork.relay()
        sites.claim(request.get("parks", ()))
    os._exit(0)
