"""A loopback GitHub for one pull request of a real Git repository.

Where GitHub's API description is at hand, every request and response is checked against it. The
rules that it leaves out are enforced here: one hunk for a range, and the size of a body.
"""

import functools
import itertools
import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import jsonschema
from markdown_it import MarkdownIt

DESCRIPTION = Path(__file__).parents[3] / "shared/data/github-api/openapi.json"
TOKEN = "ghs_loopbacktoken"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
_REPOSITORY = "/repos/shop/shop"
_BLANKS = {"string": "", "integer": 1, "number": 1, "boolean": False, "array": []}


class Repository:
    def __init__(self, root):
        self.root = root
        root.mkdir()
        self.git("init", "-q", "-b", "main")

    def git(self, *args):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *who, "-c", "commit.gpgsign=false", "-c", "core.autocrlf=false", *args]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True).stdout

    def commit(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "-Af")
        self.git("commit", "-q", "--allow-empty", "-m", "change")
        return self.git("rev-parse", "HEAD").decode().strip()


@functools.cache
def _description():
    def plain(node):  # JSON Schema has no `nullable`
        if isinstance(node, list):
            return [plain(item) for item in node]
        if not isinstance(node, dict):
            return node
        node = {key: plain(value) for key, value in node.items()}
        return {"anyOf": [node, {"type": "null"}]} if node.get("nullable") is True else node

    return plain(json.loads(DESCRIPTION.read_bytes())) if DESCRIPTION.exists() else None


def _follow(node):
    while "$ref" in node:
        node = functools.reduce(dict.get, node["$ref"].split("/")[1:], _description())
    return node


def _complete(schema, value=...):
    """`value`, with a blank for each required field that the tests do not care about."""
    schema = _follow(schema)
    if "anyOf" in schema:
        return None if value in (..., None) else _complete(schema["anyOf"][0], value)
    if schema.get("type") == "object":
        value = dict.fromkeys(schema.get("required", ()), ...) | ({} if value is ... else value)
        # The description requires a label's `archived_at`, and does not describe it.
        fields = {key: {} for key in schema.get("required", ())} | schema["properties"]
        return {key: _complete(fields[key], item) for key, item in value.items()}
    if isinstance(value, list):
        return [_complete(schema["items"], item) for item in value]
    return schema.get("enum", [_BLANKS.get(schema.get("type"))])[0] if value is ... else value


def _check(schema, value):
    jsonschema.Draft4Validator({**schema, "components": _description()["components"]}).validate(
        value
    )


class Unprocessable(Exception):
    pass


class Hub:
    def __init__(self, repository, base, head):
        self.repository, self.base, self.head = repository, base, head
        self.fork = self.read_only = self.patchless = self.rejects_reviews = False
        self.author = BOT
        self.title, self.labels = "A change", []
        self.page_size = 100
        self.reviews, self.comments, self.issue_comments = [], [], []
        self.requests = []
        self.interruptions = []  # (method, status, headers, body), each served once
        self._violations = []
        self._ids = itertools.count(1)

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.hub = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/api/v3"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()
        assert not self._violations

    @property
    def writes(self):
        return [method for method, _ in self.requests if method != "GET"]

    def accept(self, comment):
        """The file as it is after a click on the comment's suggestion."""
        (block,) = (x for x in MarkdownIt().parse(comment["body"]) if x.info == "suggestion")
        lines = self.repository.git("show", f"{self.head}:{comment['path']}").splitlines(True)
        first = comment.get("start_line") or comment["line"]
        lines[first - 1 : comment["line"]] = [block.content.encode()]
        return b"".join(lines)

    def add(self, place, user, **fields):
        place.append({"id": next(self._ids), "user": user, **fields})
        return place[-1]

    def answer(self, method, address, token, body):
        self.requests.append((method, address))
        if self.interruptions and self.interruptions[0][0] == method:
            return self.interruptions.pop(0)[1:]
        if token != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        parts = urlsplit(address)
        path, query = parts.path.removeprefix("/api/v3"), dict(parse_qsl(parts.query))
        forbidden = 403, {}, {"message": "Resource not accessible by integration"}
        if path == "/user":  # not in the excerpt of the description
            return forbidden if self.author == BOT else (200, {}, self.author)
        if method != "GET" and self.read_only:
            return forbidden
        try:
            operation = self._check_request(method, path, query, body)
            try:
                status, data = self._route(method, path.removeprefix(_REPOSITORY), body)
            except Unprocessable as error:
                status, data = 422, {"message": "Unprocessable Entity", "errors": [str(error)]}
            headers = {}
            if isinstance(data, list):
                size = min(int(query.get("per_page", 30)), self.page_size)
                page = int(query.get("page", 1))
                if len(data) > page * size:
                    link = f"{self.url}{path}?per_page={size}&page={page + 1}"
                    headers["Link"] = f'<{link}>; rel="next"'
                data = data[(page - 1) * size : page * size]
            if operation and data is not None:
                response = _follow(operation["responses"][str(status)])
                schema = response["content"]["application/json"]["schema"]
                _check(schema, data := _complete(schema, data))
            return status, headers, data
        except Exception as error:
            self._violations.append(f"{method} {path}: {error!r:.500}")
            return 400, {}, {"message": "see the test's failure"}

    def _check_request(self, method, path, query, body):
        if not _description():
            return None
        (operation,) = (
            methods[method.lower()]
            for pattern, methods in _description()["paths"].items()
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", pattern), path)
            and method.lower() in methods
        )
        assert set(query) <= {_follow(x)["name"] for x in operation["parameters"]}
        if "requestBody" in operation:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            _check(schema, body)
            assert set(body) <= set(schema["properties"])
        return operation

    def _route(self, method, path, body):
        if body and len(body["body"]) > 65_536:
            raise Unprocessable("Body is too long")
        match method, path.split("/")[1:]:
            case "GET", ["pulls", "7"]:
                head = {"sha": self.head, "repo": {"id": 2 if self.fork else 1}}
                base = {"sha": self.base, "repo": {"id": 1}}
                labels = [{"name": name} for name in self.labels]
                return 200, {"head": head, "base": base, "title": self.title, "labels": labels}
            case "GET", ["pulls", "7", "files"]:
                return 200, self._files()
            case "GET", ["pulls", "7", "comments"]:
                return 200, self.comments
            case "GET", ["issues", "7", "comments"]:
                return 200, self.issue_comments
            case "POST", ["issues", "7", "comments"]:
                return 201, self.add(self.issue_comments, self.author, **body)
            case "POST", ["pulls", "7", "reviews"]:
                return 200, self._review(body)
            case "PATCH" | "DELETE", [kind, "comments", number]:
                place = self.comments if kind == "pulls" else self.issue_comments
                (comment,) = (x for x in place if x["id"] == int(number))
                if method == "DELETE":
                    place.remove(comment)
                    return 204, None
                comment.update(body)
                return 200, comment
        return 404, {"message": "Not Found"}

    def _files(self):
        span = f"{self.base}...{self.head}"
        files = []
        for name in self.repository.git("diff", "--name-only", "-z", span).split(b"\0")[:-1]:
            diff = self.repository.git("diff", span, "--", name).decode(errors="replace")
            files.append({"filename": name.decode()})
            if "\n@@" in diff and not self.patchless:
                files[-1]["patch"] = diff[diff.index("\n@@") + 1 :]
        return files

    def _hunk_of(self, path, line):
        """Counted line by line, which is not how the product does it."""
        patch = next((x.get("patch", "") for x in self._files() if x["filename"] == path), "")
        for row in patch.split("\n"):
            if row.startswith("@@"):
                hunk, number = row, int(re.search(r"\+(\d+)", row)[1]) - 1
            elif row.startswith((" ", "+")) and (number := number + 1) == line:
                return hunk
        raise Unprocessable("Line could not be resolved")

    def _review(self, review):
        assert (review["event"], review["commit_id"]) == ("COMMENT", self.head)
        if self.rejects_reviews or not review["body"]:
            raise Unprocessable("Review is invalid")
        for draft in review["comments"]:
            assert draft["side"] == "RIGHT" and "position" not in draft
            hunk = self._hunk_of(draft["path"], draft["line"])
            if "start_line" in draft:
                assert draft["start_side"] == "RIGHT" and draft["start_line"] < draft["line"]
                if self._hunk_of(draft["path"], draft["start_line"]) != hunk:
                    raise Unprocessable("Start line must be part of the same hunk as the line")
            if len(draft["body"]) > 65_536:
                raise Unprocessable("Body is too long")
        for draft in review["comments"]:
            self.add(self.comments, self.author, **draft)
        return self.add(self.reviews, self.author, body=review["body"])


class _Handler(BaseHTTPRequestHandler):
    def handle_one(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, data = self.server.hub.answer(
            self.command, self.path, self.headers["Authorization"], json.loads(sent or "null")
        )
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if data is not None:
            self.wfile.write(data if isinstance(data, bytes) else json.dumps(data).encode())

    do_GET = do_POST = do_PATCH = do_DELETE = handle_one

    def log_message(self, *args):
        pass
