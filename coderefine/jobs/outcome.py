"""Everything that one run produced."""

from collections.abc import Callable
from dataclasses import dataclass, field

from coderefine.report.document import Document
from coderefine.report.result import Result

# Told of each result as soon as it is known, so that a run which is cut short loses none.
OnResult = Callable[[Result], None]


def ignore(result: Result) -> None:
    """OnResult for callers that want only the outcome."""


@dataclass
class Outcome(Document):
    # Each file that the kept results change, as it was read and as it was judged.
    # None stands for a file that is not there.
    before: dict[str, bytes | None] = field(default_factory=dict)
    after: dict[str, bytes | None] = field(default_factory=dict)
    tests: dict[str, str] = field(default_factory=dict)  # a pytest file for each target

    def model_failure(self) -> str | None:
        """Why the model failed, if it did and the run has nothing to show."""
        if any(result.kept for result in self.results):
            return None
        return next((x.model_error for x in self.results if x.model_error), None)
