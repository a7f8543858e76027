"""Which pull request is meant, and what GitHub says of it."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.github.client import Client
from coderefine.github.placement import hunks_of

_REPOSITORY = re.compile(r"\w[\w.-]*/(?!\.\.?$)[\w.-]+", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40,64}")


@dataclass(frozen=True)
class Pull:
    repository: str  # OWNER/NAME
    number: int
    head: str
    base: str  # the tip of the base branch
    from_fork: bool
    title: str
    labels: tuple[str, ...]

    @property
    def path(self) -> str:
        return f"/repos/{self.repository}/pulls/{self.number}"


def identify(repository: str | None, number: int | None) -> tuple[str, int, str | None]:
    """The flags, or else the Actions event. Also the head that the event was about."""
    head = None
    if number is None and (event_file := os.environ.get("GITHUB_EVENT_PATH")):
        try:
            event = json.loads(Path(event_file).read_bytes())["pull_request"]
            number, head = int(event["number"]), str(event["head"]["sha"])
        except (OSError, ValueError, KeyError, TypeError):
            raise CoderefineError(
                "This workflow's event names no pull request; run it on `pull_request`, "
                "or pass --pr."
            ) from None
    repository = repository or os.environ.get("GITHUB_REPOSITORY")
    if not repository or number is None:
        raise CoderefineError(
            "Name a pull request with --repo OWNER/NAME --pr NUMBER, or a branch with --base REF."
        )
    if not _REPOSITORY.fullmatch(repository):
        raise CoderefineError(f"--repo must be OWNER/NAME, not {repository!r:.80}.")
    return repository, number, head


def fetch(client: Client, repository: str, number: int) -> Pull:
    answer = client.call("GET", f"/repos/{repository}/pulls/{number}")
    try:
        head, base = answer["head"], answer["base"]
        if not (_COMMIT.fullmatch(head["sha"]) and _COMMIT.fullmatch(base["sha"])):
            raise client.not_github()
        from_fork = not head["repo"] or head["repo"]["id"] != base["repo"]["id"]  # or deleted
        title = str(answer.get("title") or "")
        labels = tuple(str(label["name"]) for label in answer.get("labels") or ())
    except (KeyError, TypeError):
        raise client.not_github() from None
    return Pull(repository, number, head["sha"], base["sha"], from_fork, title, labels)


def has_moved(client: Client, pull: Pull) -> bool:
    return fetch(client, pull.repository, pull.number).head != pull.head


def hunks(client: Client, pull: Pull) -> dict[str, list[range]]:
    """The lines that may be commented on. A large diff has no patch, and so has none."""
    files = client.items(f"{pull.path}/files")
    return {file["filename"]: hunks_of(file.get("patch") or "") for file in files}
