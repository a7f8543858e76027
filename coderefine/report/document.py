"""The JSON document that `--json` prints, and that `report` reads back."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

from coderefine.errors import CoderefineError
from coderefine.judge.verdict import Speedup
from coderefine.report.result import Result

SCHEMA = 1


def dump_results(
    results: Sequence[Result],
    program: Speedup | None = None,
    patch: Result | None = None,
    **more: object,
) -> str:
    """What `--json` prints. `program` is the whole workload's gain."""
    document: dict[str, Any] = {"schema": SCHEMA, "results": [x.to_json() for x in results]}
    if patch:
        document["patch"] = patch.to_json()
    if program:
        document["program"] = dataclasses.asdict(program)
    return json.dumps(document | {name: value for name, value in more.items() if value})


def load_results(data: bytes, name: str) -> list[Result]:
    """After a climb, the last is for its whole patch."""
    try:
        document = json.loads(data)
        if not isinstance(document, dict) or not isinstance(document.get("results"), list):
            raise ValueError("it has no list of results")
        if document.get("schema") != SCHEMA:
            raise ValueError(f"its schema is {document.get('schema')!r:.20}, not {SCHEMA}")
        whole = [document.get("patch")] if document.get("steps") else []
        return [Result.from_json(fields) for fields in document["results"] + whole]
    except (ValueError, RecursionError) as error:
        raise CoderefineError(
            f"{name} is not what `coderefine --json` prints ({error}); write it again."
        ) from None
