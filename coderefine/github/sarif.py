"""Remarks as SARIF 2.1.0, for code scanning and reviewdog."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from coderefine import __version__
from coderefine.github.remarks import Remark
from coderefine.model.keys import redact
from coderefine.report import markup
from coderefine.report.text import printable


@dataclass(frozen=True)
class _Rule:
    level: str
    summary: str
    description: str
    help: str


_RULES = {
    "faster": _Rule(
        "note",
        "A version that behaves the same was measured to be faster",
        "A replacement for this function passed the tests, agreed with it on every input that was "
        "tried, and was faster when the two were timed side by side.",
        "Read the replacement and the inputs that it was measured on, and apply it if they are "
        "like yours. To silence this, put `# coderefine: skip` above the function.",
    ),
    "slower": _Rule(
        "warning",
        "The function was measured to be slower than at the base",
        "This function and its version at the base were timed side by side on the same inputs, "
        "and this one was slower.",
        "Look for the work that the change added. If the slow-down is intended, dismiss this or "
        "put `# coderefine: skip` above the function.",
    ),
}


def sarif(remarks: Sequence[Remark]) -> bytes:
    rules = [
        {
            "id": kind,
            "shortDescription": {"text": rule.summary},
            # GitHub requires these two, though SARIF does not.
            "fullDescription": {"text": rule.description},
            "help": {"text": rule.help},
            "defaultConfiguration": {"level": rule.level},
        }
        for kind, rule in _RULES.items()
    ]
    run = {
        "tool": {"driver": {"name": "coderefine", "version": __version__, "rules": rules}},
        "results": [_result(remark) for remark in remarks],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=1).encode()


def _result(remark: Remark) -> dict[str, Any]:
    change = remark.replacement()
    lines = change.lines if change else remark.lines
    file = {"uri": quote(os.fsencode(remark.path))}
    region = {"startLine": lines[0], "endLine": lines[-1]}
    plain = printable(redact(" ".join(remark.paragraphs())))
    # reviewdog posts the Markdown, and adds the fix as a suggestion.
    rich = "\n\n".join(remark.paragraphs(markup.text)) if change else remark.body()
    result: dict[str, Any] = {
        "ruleId": remark.kind,
        "level": _RULES[remark.kind].level,
        "message": {"text": re.sub(r"[\[\]]", r"\\\g<0>", plain), "markdown": rich},
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": region}}],
        "partialFingerprints": {"coderefine/v1": remark.key},
    }
    if change:
        # A region without columns ends before its last line's newline.
        edit = {"deletedRegion": region, "insertedContent": {"text": change.text[:-1]}}
        result["fixes"] = [
            {
                "description": {"text": "Use the version that was judged"},
                "artifactChanges": [{"artifactLocation": file, "replacements": [edit]}],
            }
        ]
    return result
