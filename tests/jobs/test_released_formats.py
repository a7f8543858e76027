"""What a released version wrote is still read, with nothing dropped."""

import json
from pathlib import Path

import pytest

RELEASED = Path(__file__).parents[1] / "data/0.1.0"
RESULTS = json.loads((RELEASED / "results.json").read_text())


def shaped_like(released, today):
    """`today` without the fields that were added since."""
    if isinstance(released, dict) and isinstance(today, dict):
        return {key: shaped_like(released[key], today[key]) for key in released}
    if isinstance(released, list) and isinstance(today, list):
        return [shaped_like(*pair) for pair in zip(released, today, strict=True)]
    return today


@pytest.mark.parametrize("source", ["store", "json"])
def test_report_shows_every_field_and_makes_the_same_patch(cart, source):
    files = [RELEASED / "results.json"] if source == "json" else []
    if source == "store":
        cart.write({".coderefine/results-1.sqlite": (RELEASED / "results-1.sqlite").read_bytes()})
    done = cart.run("report", *files, "--json", "--patch", "kept.patch")
    assert done.status == 0, done.err
    assert shaped_like(RESULTS, json.loads(done.out)) == RESULTS
    assert cart.read("kept.patch") == (RELEASED / "kept.patch").read_text()


def test_a_recording_replays_every_reply(cart):
    search = ("--no-rules", "--rounds", "2", "--replay", RELEASED / "recording.jsonl")
    [today] = cart.run("optimize", "cart.py::dedupe", *search, "--json").results
    [released] = RESULTS["results"]
    for field in ("verdict", "diff", "author", "prompt_tokens", "completion_tokens"):
        assert today[field] == released[field]
    fields = ("round", "verdict", "code", "critique")
    attempts = [{field: attempt[field] for field in fields} for attempt in released["attempts"]]
    assert shaped_like(attempts, today["attempts"]) == attempts
