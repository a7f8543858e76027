"""Reads a model's critique, whether it is JSON, part of some JSON, or free text."""

import json
import re
from typing import Any

from coderefine.model.replies import without_reasoning
from coderefine.result import Critique, Finding
from coderefine.source.target import Target

ASPECTS = ("correctness", "efficiency", "readability")
MOST_FINDINGS = 5
_LONGEST = 20_000  # characters read
_LONGEST_ADVICE = 400
_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)])[ \t]+(.+)|^[ \t]*(line \d+.+)", re.M | re.I)


def schema(small: bool, refused: bool, scripts: int = 0) -> dict[str, Any]:
    """For a small model the grammar also caps the length, since each word takes time.

    `refused` says that the critic is shown a verdict that does not keep the candidate.
    `scripts` is how many scenarios a large model may add.
    """

    def record(**properties: Any) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    def text(longest: int) -> dict[str, Any]:
        return {"type": "string", "maxLength": longest} if small else {"type": "string"}

    finding = record(
        line={"type": "integer"},
        kind=text(24),
        severity={"type": "string", "enum": ["major", "minor"]},
        advice=text(140),
    )
    scores = {aspect: {"type": "integer", "minimum": 1, "maximum": 10} for aspect in ASPECTS}
    findings = {"type": "array", "items": finding, "maxItems": 1 if small else MOST_FINDINGS}
    if not small:
        scenarios = {"type": "array", "items": {"type": "string"}, "maxItems": scripts}
        more = {"scenarios": scenarios} if scripts else {}
        return record(**scores, stop={"type": "boolean"}, findings=findings, **more)
    # Left free, a small model calls failing code finished, and invents a finding for good code.
    unfinished = record(**scores, stop={"const": False}, findings=findings)
    return (
        unfinished if refused else {"anyOf": [record(**scores, stop={"const": True}), unfinished]}
    )


def numbered(code: str) -> str:
    """The candidate as the critic sees it; `read` turns these numbers into the file's."""
    return "".join(f"{n} {line}\n" for n, line in enumerate(code.rstrip().split("\n"), 1))


def read(reply: str, code: str, version: Target | None) -> Critique | None:
    """None if the reply has neither a score nor a finding. A patch has no one `version`."""
    text = without_reasoning(reply)[:_LONGEST]
    objects = _objects(text)
    if whole := [x for x in objects if any(aspect in x for aspect in ASPECTS)]:
        scores = [_score(whole[-1].get(aspect)) for aspect in ASPECTS]
    else:
        scores = [_score(_after(aspect, r"-?\d+(?:\.\d+)?", text)) for aspect in ASPECTS]

    listed = next((x["findings"] for x in reversed(objects) if "findings" in x), None)
    if not isinstance(listed, list):
        listed = [x for x in objects if "advice" in x] or _bullets(text)
    found = [x for item in listed if (x := _finding(item, code, version))]
    if not found and not any(scores):
        return None
    stop = (_after("stop", "true|yes|false|no", text) or "").lower() in ("true", "yes")
    correctness, efficiency, readability = scores
    return Critique(correctness, efficiency, readability, tuple(found[:MOST_FINDINGS]), stop)


def scenarios_in(reply: str) -> list[object]:
    objects = _objects(without_reasoning(reply)[:_LONGEST])
    listed = next((x["scenarios"] for x in reversed(objects) if "scenarios" in x), None)
    return listed if isinstance(listed, list) else [listed]


def scores_told(critique: Critique) -> list[str]:
    """A line for a prompt, unless it has no score."""
    scores = ((aspect, getattr(critique, aspect)) for aspect in ASPECTS)
    words = ", ".join(f"{aspect} {score}" for aspect, score in scores if score)
    return [f"Critique, out of 10: {words}."] if words else []


def satisfied(critique: Critique, threshold: int, goal: str) -> bool:
    """Only the goal's aspect counts beside correctness: faster code need not read better too."""
    aspect = critique.readability if goal == "readability" else critique.efficiency
    scores = (critique.correctness, aspect)
    return critique.stop or all(score is not None and score >= threshold for score in scores)


def _objects(text: str) -> list[dict[str, Any]]:
    """Every complete JSON object, nested ones too: a cut-off reply may hold whole findings."""
    decoder = json.JSONDecoder(strict=False)
    found = []
    for opening in list(re.finditer(r'\{\s*"', text))[:100]:
        try:
            value, _ = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            continue
        found.append({key.lower(): item for key, item in value.items()})
    return found


def _after(name: str, value: str, text: str) -> str | None:
    pattern = rf"""\b{name}(?: score)?(?: is)?["'*\s:=|(]{{1,8}}(?:- )?({value})\b"""
    found = re.findall(pattern, text, re.I)
    return found[-1] if found else None


def _score(value: object) -> int | None:
    """A number outside the scale says that the model used another, so it is not guessed at."""
    if isinstance(value, dict):
        value = value.get("score")
    number = re.fullmatch(r"(\d{1,2}(?:\.\d+)?)(?: ?/ ?10)?", str(value))
    return round(float(number[1])) if number and 1 <= float(number[1]) <= 10 else None


def _bullets(text: str) -> list[str]:
    items = (bullet or bare for bullet, bare in _BULLET.findall(text))
    return [x for x in items if not re.match(rf"\W*({'|'.join(ASPECTS)}|stop)\b", x, re.I)]


def _finding(item: object, code: str, version: Target | None) -> Finding | None:
    if isinstance(item, str):
        line = _after("line", r"\d+", item)
        severity = "major" if "major" in item.lower() else "minor"
        item = {"advice": item, "line": line, "severity": severity}
    if not isinstance(item, dict):
        return None
    words = (item.get(key) for key in ("advice", "fix", "suggestion", "message", "description"))
    advice = _line_of(next((x for x in words if isinstance(x, str)), ""))[:_LONGEST_ADVICE]
    if not any(map(str.isalpha, advice)):
        return None
    severity = "major" if str(item.get("severity")).lower() == "major" else "minor"
    kind = _line_of(str(item.get("kind") or ""))[:40] or "review"
    row = _in_file(item.get("line"), code, version) if version else None
    return Finding(row, kind, severity, advice)


def _line_of(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _in_file(number: object, code: str, version: Target) -> int | None:
    lines = [line.strip() for line in code.split("\n")]
    if not re.fullmatch(r"[1-9][0-9]{0,5}", str(number)) or int(str(number)) > len(lines):
        return None
    index = int(str(number)) - 1
    if not (wanted := lines[index]):
        return None
    rows = [row for row, line in enumerate(version.file.lines, 1) if line.strip() == wanted]
    rows = [row for row in rows if version.first_line <= row <= version.last_line] or rows
    earlier = lines[:index].count(wanted)
    return rows[min(earlier, len(rows) - 1)] if rows else None
