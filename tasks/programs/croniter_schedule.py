"""Plans the runs of seeded cron jobs. Run it from the root of croniter 6.0.0."""

import hashlib
import random
import sys
from datetime import UTC, datetime, timedelta

sys.path.insert(0, "src")
from croniter import croniter

draw = random.Random(1)
FIELDS = [
    ["0", "30", "*/5", "*/15", "7,37", "10-20"],
    ["*", "*", "2", "9-17", "*/6", "0,12"],
    ["*", "*", "*", "1", "1,15", "L"],
    ["*", "*", "*", "*", "jan-jun", "*/3"],
    ["*", "*", "*", "mon-fri", "0", "sat,sun"],
]

digest = hashlib.sha256()
for _ in range(400):
    line = " ".join(map(draw.choice, FIELDS))
    start = datetime(2024, 1, 1, tzinfo=draw.choice([None, UTC]))
    start += timedelta(minutes=draw.randrange(500_000))
    job = croniter(line, start)
    coming = [job.get_next(datetime) for _ in range(20)]
    last = croniter(line, start).get_prev(datetime)
    digest.update(
        repr((croniter.is_valid(line), coming, last, croniter.match(line, last))).encode()
    )
print(digest.hexdigest())
