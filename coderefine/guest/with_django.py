"""Does for a project's tests what `manage.py test` would, unless pytest is set up to."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import os
import re

from . import project

_CONFIGURATION = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "conftest.py")
_CONFIGURES = re.compile(r"DJANGO_SETTINGS_MODULE|--ds\b|settings\.configure\(")


def _is_configured() -> bool:
    for name in (*_CONFIGURATION, "tests/conftest.py"):
        with contextlib.suppress(OSError), open(name, errors="replace") as file:
            if _CONFIGURES.search(file.read()):
                return True
    return False


def set_up() -> tuple[str, ...]:
    """Returns the further names of files that hold tests."""
    has_plugin = bool(importlib.util.find_spec("pytest_django"))
    if not os.path.exists("manage.py") or (has_plugin and _is_configured()):
        return ()
    with contextlib.suppress(Exception):  # the tests will say what is wrong
        project.set_up_django()
        if not has_plugin and not _is_configured():
            runner = importlib.import_module("django.test.runner").DiscoverRunner
            runner = runner(verbosity=0, interactive=False)
            runner.setup_test_environment()
            runner.setup_databases()
    return ("tests.py",)
