"""Requests to a test's own server: writes must match, and reads may shrink."""

import pytest

CLIENT = """\
import json
from urllib.request import Request, urlopen

def _ask(url, body=None):
    with urlopen(Request(url, body, {"Shop": "north"})) as answer:
        return json.load(answer)

class Stock:
    def __init__(self, url):
        self._url = url

    def both(self):
        return _ask(self._url)["nuts"] + _ask(self._url)["bolts"]

    def order(self, names):
        for name in names:
            _ask(self._url, name.encode())
"""
TESTS = """\
import http.server, json, threading
import pytest
from stock import Stock

@pytest.fixture
def url():
    counts = {"nuts": 3, "bolts": 4}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(counts).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.001,), daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/"
    server.shutdown()
    server.server_close()

def test_stock(url):
    stock = Stock(url)
    assert stock.both() == 7
    stock.order(["nuts", "bolts"])
"""
TWICE = 'return _ask(self._url)["nuts"] + _ask(self._url)["bolts"]'
SUM = '\n        return counts["nuts"] + counts["bolts"]'
KEPT = 'counts = self._counts = getattr(self, "_counts", None) or _ask(self._url)'


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        (TWICE, "counts = _ask(self._url)" + SUM, "same"),
        pytest.param(TWICE, KEPT + SUM, "differs", marks=pytest.mark.slow),
        ("in names:", "in dict.fromkeys(names):", "differs"),
        pytest.param("north", "south", "differs", marks=pytest.mark.slow),
        pytest.param("name.encode()", "name.upper().encode()", "differs", marks=pytest.mark.slow),
    ],
    ids=[
        "one read for two",
        "a read that is never made again",
        "a write left out",
        "a header",
        "a body",
    ],
)
def test_requests(judged, old, new, name):
    files = {"stock.py": CLIENT, "test_stock.py": TESTS}
    verdict = judged(files, {"stock.py": CLIENT.replace(old, new)})
    assert (verdict.name, bool(verdict.reproducer)) == (name, name == "differs")
