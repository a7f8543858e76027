"""Reads seeded bookings and lists their repeats. Run it from the root of python-dateutil 2.9.0."""

import hashlib
import random
import sys
from datetime import datetime, timedelta

sys.path.insert(0, "src")
from dateutil import parser, relativedelta, rrule

draw = random.Random(1)
START = datetime(2021, 1, 1)
FORMS = [
    "%Y-%m-%dT%H:%M:%S",
    "%Y-%m-%d %H:%M:%S+02:00",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%B %d, %Y at %I:%M %p",
    "%m/%d/%Y %H:%M",
    "%d %b %Y",
]
RULES = ["FREQ=WEEKLY;BYDAY=MO,TH", "FREQ=MONTHLY;BYDAY=-1FR", "FREQ=DAILY;INTERVAL=3"]

digest = hashlib.sha256()
for number in range(4000):
    written = START + timedelta(minutes=draw.randrange(2_000_000))
    booked = parser.parse(written.strftime(draw.choice(FORMS)), default=START)
    due = booked + relativedelta.relativedelta(months=1, day=31)
    digest.update(f"{booked} {due}".encode())
    if number % 10 == 0:
        repeats = rrule.rrulestr(f"{draw.choice(RULES)};COUNT=20", dtstart=written)
        digest.update(repr(list(repeats)).encode())
print(digest.hexdigest())
