"""Brings the pull request's comments into line with a review, never saying a thing twice."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from coderefine.github.client import Client, Refused
from coderefine.github.pull import Pull, has_moved
from coderefine.github.remarks import digest
from coderefine.github.review import Comment, in_sequence
from coderefine.report.text import count

# The first line of every comment: the format's version, the project's folder, and the subject.
_MARK = "<!-- coderefine:1 {} {} -->\n"
_MARKED = re.compile(r"<!-- coderefine:1 (\w+) (\w+) -->")
_OTHERS, _WITHDRAWN = "others", "withdrawn"


class Moved(Exception):
    """The pull request has a newer head than the one that was judged."""


class Poster:
    def __init__(self, client: Client, pull: Pull, prefix: str) -> None:
        self._client = client
        self._pull = pull
        self._project = digest(prefix)  # a monorepo's jobs leave each other's comments alone
        self._repository = f"/repos/{pull.repository}"

    def post_general(self, general: Mapping[str, str | None]) -> None:
        """Keep one comment on the whole for each subject. Raises Moved, or Refused."""
        if has_moved(self._client, self._pull):
            raise Moved
        self._comment_on_the_whole(general)

    def post(self, comments: Sequence[Comment]) -> None:
        """Raises Moved, or Refused."""
        everyones = list(self._client.items(f"{self._pull.path}/comments"))
        ours = [old for old in everyones if self._subject(old) not in (None, _WITHDRAWN)]
        if has_moved(self._client, self._pull):
            raise Moved
        new = []
        for comment in (comment for comment in comments if comment.lines):
            old = next((old for old in ours if self._stands_for(old, comment)), None)
            if old:
                ours.remove(old)
                self._edit("pulls", old, self._marked(comment.remark.key, comment.body))
            else:
                new.append(comment)
        unplaced = [comment for comment in comments if not comment.lines]
        if new and not self._review(new):
            unplaced += new
        self._comment_on_the_whole({_OTHERS: in_sequence([x.remark for x in unplaced])})
        answered = {comment.get("in_reply_to_id") for comment in everyones}
        for old in ours:
            self._withdraw(old, keep_thread=old["id"] in answered)

    def _marked(self, subject: str, body: str) -> str:
        return _MARK.format(self._project, subject) + body

    def _subject(self, comment: dict[str, Any]) -> str | None:
        """None unless we wrote it. Anyone can copy the mark, and our token may edit anyone's."""
        mark, author = _MARKED.match(comment.get("body") or ""), comment.get("user") or {}
        if not mark or mark[1] != self._project or not author:
            return None
        return mark[2] if author["type"] == "Bot" or author["login"] == self._login else None

    @cached_property
    def _login(self) -> str | None:
        with suppress(Refused):  # a workflow's token belongs to no user
            return str(self._client.call("GET", "/user")["login"])
        return None

    def _stands_for(self, old: dict[str, Any], comment: Comment) -> bool:
        """Editing a comment cannot move it, and an outdated one has no line."""
        assert comment.lines
        last = old.get("line")
        place = (old["path"], old.get("start_line") or last, last)
        wanted = (comment.remark.path, comment.lines[0], comment.lines[-1])
        return self._subject(old) == comment.remark.key and place == wanted

    def _edit(self, kind: str, old: dict[str, Any], body: str) -> None:
        if old["body"] != body:
            path = f"{self._repository}/{kind}/comments/{old['id']}"
            self._client.call("PATCH", path, {"body": body})

    def _review(self, comments: Sequence[Comment]) -> bool:
        """Whether GitHub took it. One comment that it dislikes sinks them all."""
        drafts = []
        for comment in comments:
            assert comment.lines
            body = self._marked(comment.remark.key, comment.body)
            draft = {"path": comment.remark.path, "body": body}
            place = {"line": comment.lines[-1], "side": "RIGHT"}
            if len(comment.lines) > 1:
                place |= {"start_line": comment.lines[0], "start_side": "RIGHT"}
            drafts.append(draft | place)
        review = {
            "commit_id": self._pull.head,
            "event": "COMMENT",
            "body": f"coderefine measured {self._pull.head[:7]}, "
            f"and has {count(len(drafts), 'comment')} on speed.",
            "comments": drafts,
        }
        try:
            self._client.call("POST", f"{self._pull.path}/reviews", review)
        except Refused as refusal:
            if refusal.status != 422:
                raise
            if has_moved(self._client, self._pull):
                raise Moved from None
            return False
        return True

    def _comment_on_the_whole(self, general: Mapping[str, str | None]) -> None:
        path = f"{self._repository}/issues/{self._pull.number}/comments"
        everyones = list(self._client.items(path))
        for subject, text in general.items():
            old = next((x for x in everyones if self._subject(x) == subject), None)
            body = self._marked(subject, text or self._no_longer())
            if old:
                self._edit("issues", old, body)
            elif text:
                self._client.call("POST", path, {"body": body})

    def _withdraw(self, old: dict[str, Any], *, keep_thread: bool) -> None:
        try:
            if keep_thread:
                self._edit("pulls", old, self._marked(_WITHDRAWN, self._no_longer()))
            else:
                self._client.call("DELETE", f"{self._repository}/pulls/comments/{old['id']}")
        except Refused as refusal:
            if refusal.status != 404:  # someone else was quicker
                raise

    def _no_longer(self) -> str:
        return f"What coderefine said here no longer applies at {self._pull.head[:7]}."
