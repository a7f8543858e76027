"""Queries a seeded inventory of machines. Run it from the root of jmespath 1.0.1."""

import hashlib
import random
import sys

sys.path.insert(0, ".")
import jmespath

draw = random.Random(1)
QUERIES = [
    "racks[].machines[?state == 'up' && cores > `{}`].name[]",
    "racks[].machines[].{{name: name, size: sum(disks[].size), big: cores >= `{}`}}",
    "sort_by(racks[].machines[], &cores)[-{}:].name",
    "racks[*].machines[?contains(tags, 'web')].[name, length(tags), disks[0].size > `{}`]",
    "max_by(racks[].machines[] | [?cores != `{}`], &length(disks)).name",
]


def machine(number):
    return {
        "name": f"m{number}",
        "state": draw.choice(["up", "up", "down"]),
        "cores": draw.choice([2, 4, 8, 16, 32]),
        "tags": draw.sample(["web", "db", "cache", "batch"], 2),
        "disks": [{"size": draw.randrange(1, 9) * 100} for _ in range(draw.randrange(1, 4))],
    }


inventory = {"racks": [{"machines": [machine(10 * x + y) for y in range(10)]} for x in range(8)]}
digest = hashlib.sha256()
for _ in range(900):
    query = draw.choice(QUERIES).format(draw.randrange(1, 40))
    digest.update(repr(jmespath.search(query, inventory)).encode())
print(digest.hexdigest())
