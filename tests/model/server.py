"""A scripted OpenAI-compatible server on a loopback port.

    with Server([block(WRONG), block(RIGHT)]) as server:
        run("optimize", "shop.py::dedupe", "--model", "test", "--base-url", server.url)
        assert "dedupe([" in server.prompts("write")[1]

`replies` answer proposals and refinements in order, and the last one repeats; `critiques` and
`inputs` do the same for those requests. An entry is text, a `Raw` answer, or a function from the
request's body to either.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    body: object = ""  # text, or data to send as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)
    hang: bool = False  # never answer


def block(code, prose=""):
    return f"{prose}\n\n```python\n{code.strip()}\n```\n"


def critique(score=5, advice=None, stop=False, line=1, **more):
    finding = {"line": line, "kind": "review", "severity": "minor", "advice": advice}
    scores = dict.fromkeys(("correctness", "efficiency", "readability"), score)
    return json.dumps({**scores, "findings": [finding] if advice else [], "stop": stop, **more})


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return Raw({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})


def error(status, message, **headers):
    return Raw({"error": {"message": message}}, status, headers)


def kind_of(body):
    opening = (body.get("messages") or body["input"])[0]["content"]
    if {"response_format", "text"} & set(body) or opening.startswith("You review"):
        return "critique"
    return "inputs" if opening.startswith("You write calls") else "write"


class Server:
    def __init__(self, replies=("",), critiques=None, inputs=("",)):
        self.requests = []  # bodies, in the order they came
        self.keys = []
        self.paths = []
        self.headers = []
        self._scripts = {"write": replies, "critique": critiques or [critique()], "inputs": inputs}
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def bodies(self, kind):
        """The requests of one kind: "write", "critique" or "inputs"."""
        return [body for body in self.requests if kind_of(body) == kind]

    def prompts(self, kind="write"):
        """The last turn of each, which leaves out the worked examples."""
        return [body["messages"][-1]["content"] for body in self.bodies(kind)]

    def _answer(self, body, path, headers):
        with self._lock:
            script = self._scripts[kind_of(body)]
            entry = script[min(len(self.bodies(kind_of(body))), len(script) - 1)]
            self.requests.append(body)
            self.keys.append(headers.get("Authorization", "").removeprefix("Bearer "))
            self.paths.append(path)
            self.headers.append(headers)
        entry = entry(body) if callable(entry) else entry
        answer = entry if isinstance(entry, Raw) else completion(entry)
        if answer.hang:
            self._closing.wait()
        return answer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answer(body, self.path, self.headers)
        data = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        with suppress(OSError):  # the client may have given up
            self.send_response_only(answer.status)
            for name, value in {"Content-Type": "application/json", **answer.headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *args):
        pass
