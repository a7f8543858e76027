import io
import json
import subprocess
import sys
import threading
import zipfile
from contextlib import ExitStack

import pytest

from coderefine.jobs.cluster import snapshot
from tests.model.server import Raw, Server, block

distributed = pytest.importorskip("distributed")


@pytest.mark.slow
def test_a_killed_workers_target_is_retried(cart, tmp_path):
    names = ("dedupe", "unique", "once")
    cart.write({"cart.py": "\n\n".join(cart.SLOW.replace("dedupe", name) for name in names)})
    answers = {name: cart.FAST.replace("dedupe", name) for name in names}
    answers["unique"] = "def unique(items):\n    return sorted(set(items))"
    answers["once"] = "def once(other):\n    return other"
    hold, held = threading.Event(), threading.Event()

    def reply(body):
        name = next(x for x in names if f"def {x}(" in body["messages"][-1]["content"])
        if name == "dedupe" and hold.is_set() and not held.is_set():
            held.set()
            return Raw(hang=True)
        return block(answers[name])

    with ExitStack() as stack:
        server = stack.enter_context(Server([reply]))
        command = ["optimize", *(f"cart.py::{name}" for name in names), "--json", "--fresh"]
        command += ["--model", "test", "--base-url", server.url, "--no-rules", "--rounds", "1"]

        cluster = stack.enter_context(
            distributed.LocalCluster(
                n_workers=0, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0"
            )
        )
        address, workers = cluster.scheduler_address, {}
        for name in "ab":
            argv = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--name", name]
            argv += ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1"]
            workers[name] = subprocess.Popen(argv, cwd=tmp_path, env=cart.env)
            stack.callback(workers[name].wait)
            stack.callback(workers[name].kill)
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)

        hold.set()
        process = cart.start(*command, "--scheduler", address)
        stack.callback(process.kill)
        assert held.wait(120)
        (busy,) = client.run_on_scheduler(
            lambda dask_scheduler: [
                task.processing_on.name
                for task in dask_scheduler.tasks.values()
                if "cart.py::dedupe" in task.key
            ]
        )
        workers[busy].kill()
        out, err = process.communicate(timeout=240)
    assert process.returncode == 0, err
    assert [x["verdict"] for x in json.loads(out)["results"]] == ["faster", "differs", "invalid"]


def test_workers_are_sent_no_secrets(cart):
    cart.write({".gitignore": "key.pem\n_version.py\n", ".env": "", "key.pem": ""})
    cart.write({"_version.py": ""}).commit()
    sent = zipfile.ZipFile(io.BytesIO(snapshot(cart.root))).namelist()
    assert sent == ["_version.py", "cart.py", "test_cart.py"]
