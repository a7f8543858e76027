"""The command, but content with fewer inputs that agree.

Agreement is dear to show, and what a test needs a search to find, it finds long before it stops.
"""

import importlib
import sys

COUNTS = {
    "search.ENOUGH_CALLS": 150,
    "search.ROUND_CALLS": 120,
    "search.DRAWS": 5,
    "search.ENOUGH_SCENARIOS": 50,
    "search.PATCH_SCENARIOS": 50,
    "search.LONG_HISTORIES": 24,
    "search.ROUND_SCENARIOS": 30,
    "behaviour.scenario_search.PLATEAU": 15,
    "timing.stopwatch.PAIRS_OF_GUESTS": 2,
}


def lessen(assign=setattr):
    for place, count in COUNTS.items():
        module, _, name = place.rpartition(".")
        module = importlib.import_module(f"coderefine.judge.{module}")
        assert getattr(module, name) >= count
        assign(module, name, count)


if __name__ == "__main__":
    from coderefine.cli.main import main

    lessen()
    sys.exit(main())
