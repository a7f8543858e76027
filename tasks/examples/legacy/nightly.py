"""The nightly report, on a made-up log: python nightly.py [LINES]"""

import random
import sys

import weblog


def main(lines):
    rng = random.Random(7)
    addresses = [f"2001:db8::{n:x}" for n in range(lines // 3 + 1)]
    networks = [{"address": a, "country": rng.choice(["DE", "FR", "JP", "US"])} for a in addresses]
    log = [
        f"{rng.choice(addresses)} /page/{rng.randrange(200)} {rng.choice([200, 200, 404])} "
        f"{rng.randrange(9000)}"
        for _ in range(lines)
    ]
    hits = [weblog.parse(line) for line in log]
    print(len(weblog.visitors(hits)), "visitors")
    print(len(weblog.popular(hits, 8)), "popular pages")
    for country, size in sorted(weblog.traffic_by_country(hits, networks).items()):
        print(country, size, "bytes")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
