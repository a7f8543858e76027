"""An input on which the original waits for ever is dropped at once."""

import pytest

MODULE = """\
import asyncio, queue, signal, socket, threading

{kind} doubled(number: int):
    if number {when}:
        {waiting}
    return number + number
"""
OWN_SERVER = 'own = socket.create_server(("127.0.0.1", 0))'


@pytest.mark.parametrize(
    ("kind", "waiting"),
    [
        ("async def", "await asyncio.Event().wait()"),
        ("def", "queue.Queue().get()"),
        ("def", "lock = threading.Lock(); lock.acquire(); lock.acquire()"),
        ("def", "signal.signal(signal.SIGVTALRM, signal.SIG_IGN); queue.Queue().get()"),
        ("def", f"{OWN_SERVER}; socket.create_connection(own.getsockname()).makefile().read()"),
    ],
)
def test_inputs_that_wait_for_nobody_do_not_use_up_the_time(judged, kind, waiting):
    module = MODULE.format(kind=kind, waiting=waiting, when="in range(-12, 0)")
    patched = module.replace("number + number", "2 * number")
    verdict = judged({"m.py": module}, {"m.py": patched}, compare_seconds=30)
    assert verdict.name == "same" and not verdict.evidence.out_of_time


def test_a_wait_for_another_thread_is_no_deadlock(judged):
    waiting = "done = threading.Event(); threading.Timer(0.08, done.set).start(); done.wait()"
    module = MODULE.format(kind="def", waiting=waiting, when="== 70")
    patched = module.replace("done.wait()", "done.wait(); number += 1")
    assert judged({"m.py": module}, {"m.py": patched}).name == "differs"
