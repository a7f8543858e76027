"""Tidies a seeded list of people's names. Run it from the root of nameparser 1.1.3."""

import hashlib
import random
import sys

sys.path.insert(0, ".")
from nameparser import HumanName

draw = random.Random(1)
TITLES = ["", "", "", "Dr. ", "Mrs. ", "Prof. ", "Lt. Col. ", "Mr. and Mrs. "]
GIVEN = ["Ana", "Bo", "Chloé", "Dmitri", "Eve", "Farid", "Grace", "Hiro", "J. R.", "Mary Kate"]
MIDDLE = ["", "", "Q. ", "Xavier ", '"Doc" ', "(Red) "]
STEMS = ["Ash", "Berg", "Cal", "Dun", "El", "Fair", "Gold", "Hart", "Ing", "Kirk", "Lang", "Mor"]
ENDS = ["ton", "ley", "ford", "man", "son", "wood", "ini", "ez", "ski", "by"]
PARTICLES = ["", "", "", "", "van der ", "de la ", "Mc", "O'"]
SUFFIXES = ["", "", "", " Jr.", " III", ", PhD", ", M.D."]


def name():
    given = f"{draw.choice(TITLES)}{draw.choice(GIVEN)} {draw.choice(MIDDLE)}"
    family = draw.choice(PARTICLES) + draw.choice(STEMS) + draw.choice(ENDS)
    text = draw.choice([given + family, given + family, f"{family}, {given}".strip()])
    return draw.choice([str, str, str.lower, str.upper])(text + draw.choice(SUFFIXES))


digest = hashlib.sha256()
for _ in range(5000):
    person = HumanName(name())
    person.capitalize()
    digest.update(repr((str(person), person.initials(), person.as_dict())).encode())
print(digest.hexdigest())
