"""Where the bot's words go: to the pull request if they may, and otherwise to the log."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from coderefine.github.client import Client, Refused
from coderefine.github.post import Moved, Poster
from coderefine.github.pull import Pull, hunks
from coderefine.github.remarks import Remark
from coderefine.github.review import as_text, place
from coderefine.progress import Event, Progress
from coderefine.report.text import count

MOVED = "The pull request has a newer commit, so nothing is posted; its own run will review it."


class Audience(Protocol):
    printed: list[str]

    def tell_verdict(self, prefix: str, comment: str | None) -> None:
        """None withdraws an earlier verdict."""

    def tell_review(
        self, prefix: str, remarks: Sequence[Remark], general: Mapping[str, str | None]
    ) -> None: ...


class Printout:
    """For a branch with no pull request."""

    def __init__(self) -> None:
        self.printed: list[str] = []

    def tell_verdict(self, prefix: str, comment: str | None) -> None:
        self.printed += [comment] if comment else []

    def tell_review(
        self, prefix: str, remarks: Sequence[Remark], general: Mapping[str, str | None]
    ) -> None:
        every_line = {x.path: [range(1, len(x.target.file.lines) + 1)] for x in remarks}
        self.printed.append(as_text(place(remarks, every_line), general.values()))


class PullRequest:
    def __init__(self, client: Client, pull: Pull, progress: Progress, *, dry_run: bool) -> None:
        self.printed: list[str] = []
        self._client = client
        self._pull = pull
        self._progress = progress
        self._dry_run = dry_run

    def tell_verdict(self, prefix: str, comment: str | None) -> None:
        self._post(prefix, lambda poster: poster.post_general({"verdict": comment}))
        self.printed += [comment] if comment else []  # a failed check's log should say why

    def tell_review(
        self, prefix: str, remarks: Sequence[Remark], general: Mapping[str, str | None]
    ) -> None:
        comments = place(remarks, hunks(self._client, self._pull) if remarks else {})

        def post(poster: Poster) -> None:
            poster.post(comments)
            poster.post_general(general)

        number = len(comments) + sum(map(bool, general.values()))
        if self._post(prefix, post) and number:
            name = f"{self._pull.repository}#{self._pull.number}"
            self.printed.append(f"{name} has {count(number, 'comment')} from coderefine.")
        elif MOVED not in self.printed:
            self.printed.append(as_text(comments, general.values()))

    def _post(self, prefix: str, post: Callable[[Poster], None]) -> bool:
        if self._dry_run:
            return False
        try:
            post(Poster(self._client, self._pull, prefix))
        except Moved:
            self.printed.append(MOVED)
            return False
        except Refused as refusal:
            if refusal.status != 403:
                raise
            # Forks and Dependabot get a read-only token, which is no reason to fail their checks.
            why = "A fork's token cannot comment." if self._pull.from_fork else str(refusal)
            self._progress(Event(note=f"Nothing was posted. {why}"))
            return False
        return True
