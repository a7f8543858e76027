import runpy
from pathlib import Path


def test_the_flag_reference_is_current():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "flags.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run scripts/flags.py"
