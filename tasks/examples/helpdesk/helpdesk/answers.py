"""What a customer is shown."""

from helpdesk.library import Library
from helpdesk.words import terms


def _overlap(sentence: str, question: str) -> int:
    return len([term for term in terms(sentence) if term in terms(question)])


def excerpt(body: str, question: str) -> str:
    """Return the first of the sentences that share most with the question."""
    return max(body.split(". "), key=lambda sentence: _overlap(sentence, question))


def answer(library: Library, question: str) -> str:
    titles = library.search(question)
    lines = [f"{title}: {excerpt(library.body(title), question)}" for title in titles]
    return "\n".join(lines) or "No article matches."
