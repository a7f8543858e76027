"""An editable install hides a folder or a data file that a wheel would lack."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_wheel_holds_every_file_of_the_source():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]

    def folder(package):
        return ROOT / package.replace("coderefine.sandbox", "sandbox").replace(".", "/")

    patterns = [(each, "*.py*") for each in settings["packages"]]
    patterns += [(x, pattern) for x, each in settings["package-data"].items() for pattern in each]
    shipped = {file for package, pattern in patterns for file in folder(package).glob(pattern)}
    files = (x for top in ("coderefine", "sandbox") for x in (ROOT / top).rglob("*") if x.is_file())
    assert {each for each in files if "__pycache__" not in each.parts} - shipped == set()
