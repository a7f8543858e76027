"""All that a run has to report, and the JSON that `--json` prints of it and `report` reads."""

import json
from dataclasses import KW_ONLY, asdict, dataclass, field
from typing import Any

from coderefine.errors import CoderefineError
from coderefine.judge.verdict import Speedup
from coderefine.report.patch import patch
from coderefine.report.plain import rebuild
from coderefine.report.profile import ProfileResult
from coderefine.report.result import Result
from coderefine.report.steps import Salvaged, StepResult
from coderefine.source.parts import Files

SCHEMA = 1


@dataclass
class Document:
    results: list[Result] = field(default_factory=list)
    _: KW_ONLY
    patch: Result | None = None  # the verdict on the whole, where a patch was judged
    program: Speedup | None = None  # the whole workload's gain
    steps: list[StepResult] = field(default_factory=list)  # of a climb whose patch is kept
    profile: ProfileResult | None = None  # likewise
    salvaged: Salvaged | None = None
    # The patch's files, before and after, since a refused result has no diff. Not in the JSON.
    judged: tuple[Files, Files] = ({}, {})

    def diff(self) -> str:
        """Of the whole patch, kept or not."""
        return (self.patch and self.patch.diff) or patch(*self.judged).decode(errors="replace")

    def dump(self) -> str:
        optional = {
            "patch": self.patch and self.patch.to_json(),
            "program": self.program and asdict(self.program),
            "steps": [step.to_json() for step in self.steps],
            "profile": self.profile and asdict(self.profile),
            "salvaged": self.salvaged and self.salvaged.to_json(),
        }
        fields = {"schema": SCHEMA, "results": [result.to_json() for result in self.results]}
        return json.dumps(fields | {name: value for name, value in optional.items() if value})


def load_document(data: bytes, name: str) -> Document:
    """The results and, of a climb, its patch, steps and profile."""
    try:
        return _loaded(json.loads(data))
    except (ValueError, RecursionError) as error:
        raise CoderefineError(
            f"{name} is not what `coderefine --json` prints ({error}); write it again."
        ) from None


def _loaded(fields: Any) -> Document:
    if not isinstance(fields, dict) or not isinstance(fields.get("results"), list):
        raise ValueError("it has no list of results")
    if fields.get("schema") != SCHEMA:
        raise ValueError(f"its schema is {fields.get('schema')!r:.20}, not {SCHEMA}")
    document = Document([Result.from_json(each) for each in fields["results"]])
    if steps := fields.get("steps"):
        document.patch = Result.from_json(fields.get("patch"))
        document.steps = list(rebuild(tuple[StepResult, ...], steps))
        if profile := fields.get("profile"):
            document.profile = rebuild(ProfileResult, profile)
    return document
