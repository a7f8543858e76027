"""The articles, and how well each matches a question."""

import math

from helpdesk.words import terms


class Library:
    def __init__(self) -> None:
        self._bodies: dict[str, str] = {}
        self._terms: dict[str, list[str]] = {}

    def add(self, title: str, body: str) -> None:
        """Add an article, or replace the one that has this title."""
        self._terms[title] = terms(f"{title} {body}")
        self._bodies[title] = body

    def body(self, title: str) -> str:
        return self._bodies[title]

    def _rarity(self, term: str) -> float:
        holders = sum(1 for found in self._terms.values() if term in found)
        return math.log(1 + len(self._terms) / (1 + holders))

    def _score(self, title: str, question: str) -> float:
        score = 0.0
        for term in terms(question):
            score += self._terms[title].count(term) * self._rarity(term)
        return score

    def search(self, question: str, most: int = 3) -> list[str]:
        """Return the titles of the best matches, best first."""
        scores = {title: self._score(title, question) for title in self._terms}
        matches = [title for title in scores if scores[title] > 0]
        return sorted(matches, key=lambda title: -scores[title])[:most]
