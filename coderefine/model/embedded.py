"""The embedded model: llama.cpp's server in a child process, started when first asked."""

import importlib.util
import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.judge import cores
from coderefine.model import weights
from coderefine.model.address import Address
from coderefine.model.apis import Answer, Api, Json, Tuning
from coderefine.model.endpoint import Endpoint
from coderefine.model.keys import quote
from coderefine.model.protocol import ModelError, OutOfTime, Reply, Request, RequestFailed, Traits
from coderefine.model.retry import Passing
from coderefine.options import Options
from coderefine.progress import Event, Progress

INSTALL = "pip install '.[local]' in coderefine's clone"
CONTEXT_TOKENS = 4096
TIMEOUT = 900.0
_PACKAGES = ("xllamacpp", "huggingface_hub", "gguf", "safetensors", "ml_dtypes", "platformdirs")
_MOST_THREADS = 8  # writing is bound by memory, and more threads only wait for each other


def installed() -> bool:
    return all(importlib.util.find_spec(package) for package in _PACKAGES)


class Embedded:
    def __init__(self, choice: str | None, options: Options, progress: Progress) -> None:
        if not installed():
            raise CoderefineError(f"The embedded model is not installed; run {INSTALL}.")
        self._choice, self._progress = choice, progress
        self._options = replace(options, model_timeout=options.model_timeout or TIMEOUT)
        self._process: subprocess.Popen[bytes] | None = None
        self._endpoint: Endpoint | None = None
        self._one_at_a_time = threading.Lock()
        self._closed = False

    @property
    def traits(self) -> Traits:
        name = Path(weights.known(self._choice)).name
        return Traits(name, self._options.context_tokens or CONTEXT_TOKENS, small=True)

    def ask(self, request: Request) -> Reply:
        with self._one_at_a_time, cores.working():
            try:
                self._endpoint = self._endpoint or self._start()
                return self._endpoint.ask(request)
            except (OutOfTime, ModelError):
                died = self._endpoint and self._process and self._process.poll() is not None
                self._stop()  # it may still be writing, and must not be while anything is timed
                if died:
                    raise ModelError(
                        "The embedded model's server died, probably for lack of memory; free "
                        "4 GB or lower --context-tokens."
                    ) from None
                raise

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _start(self) -> Endpoint:
        try:
            file = weights.fetch(self._choice, self._progress)
        except CoderefineError as error:
            raise ModelError(str(error)) from error
        if self._closed:
            raise OutOfTime
        self._progress(Event(step=f"loading {self.traits.name}"))
        key = secrets.token_urlsafe(32)
        settings = {
            "weights": str(file),
            "key": key,
            "context_tokens": self.traits.context_tokens,
            "threads": _threads(),
        }
        with tempfile.TemporaryFile() as log:
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("serve.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                # Threads that spin while they wait make it several times slower on a busy machine.
                env={"GOMP_SPINCOUNT": "1000", **os.environ},
                start_new_session=True,  # Ctrl-C is ours to handle
            )
            assert process.stdin and process.stdout
            process.stdin.write(json.dumps(settings).encode() + b"\n")
            process.stdin.flush()
            address = process.stdout.readline().decode().strip()
            if not address:
                log.seek(0)
                raise _load_failure(file, log.read())
        self._progress(Event(step=f"asking {self.traits.name}"))
        return _Llama(self.traits, Address(f"{address}/v1"), key, self._options, self._progress)

    def _stop(self) -> None:
        process, self._process = self._process, None
        endpoint, self._endpoint = self._endpoint, None
        if process:
            with process:
                process.kill()
        if endpoint:
            endpoint.close()


class _Llama(Endpoint):
    """Our own server, which takes the settings that a small model needs."""

    def _body(self, api: Api, tuning: Tuning, request: Request) -> Json:
        # Its first answer is its best guess; later ones have to differ from it.
        first = request.round == 1 and request.sample == 0
        body: Json = {
            "temperature": 0.0 if first or request.schema else 0.7,
            "seed": hash((self._options.seed, request.round, request.sample)) % 2**31,
        }
        # Thinking would use up the cap, and a draft in it would meet the stop.
        if self._options.reasoning_effort in (None, "none"):
            body["chat_template_kwargs"] = {"enable_thinking": False}
            body["max_tokens"] = request.expected_tokens
            body["stop"] = ["\n```\n"]  # what it says after the code is slow and no use
        return body | super()._body(api, tuning, request)

    def _negotiate(self, request: Request) -> Answer:
        try:
            return super()._negotiate(request)
        except Passing as error:  # a child of ours does not come back by being waited for
            raise RequestFailed(f"{error.cause}; run again.") from None


def _threads() -> int:
    usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return min(len(usable) or os.cpu_count() or 1, _MOST_THREADS)


def _load_failure(file: Path, log: bytes) -> ModelError:
    if b"libgomp" in log:
        return ModelError("The embedded model needs OpenMP; install libgomp1 (or libgomp).")
    lines = log.decode(errors="replace").strip().splitlines() or ["it stopped without a word"]
    line = next((line for line in lines if "error" in line.lower()), lines[-1])
    return ModelError(
        f"The embedded model could not load {file} ({quote(line.rpartition(': ')[2])}); delete "
        "the file if it is damaged, or name another with --model local:FILE.gguf."
    )
