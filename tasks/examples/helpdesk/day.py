"""A day's questions, on made-up articles: python day.py"""

import random

from helpdesk.answers import answer
from helpdesk.library import Library

rng = random.Random(7)
STEMS = "print bill ship reset export invit refund sync upload renew block import".split()
WORDS = [stem + ending for stem in STEMS for ending in ("", "s", "ed", "ing", "ations")]
WORDS += [f"error{code}" for code in range(400, 520)] + "the a to my of and how".split() * 6


def sentence(length):
    return " ".join(rng.choices(WORDS, k=length)).capitalize()


library = Library()
for number in range(60):
    library.add(f"Article {number}", ". ".join(sentence(10) for _ in range(5)))
for _ in range(25):
    print(answer(library, sentence(5) + "?"))
