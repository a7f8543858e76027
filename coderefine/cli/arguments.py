"""Turns settings into flags, and parsed flags into Options."""

from __future__ import annotations

import argparse
import os

from coderefine.options import Options
from coderefine.project.settings import SETTINGS, Setting

TYPE_CHECKING = False  # importing `typing` would slow `--help`
if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from coderefine.progress import Progress


def add_settings(
    parser: argparse.ArgumentParser, title: str, settings: Iterable[Setting]
) -> argparse._ArgumentGroup:
    """A flag that is not given stays None, so that configuration can fill it."""
    group = parser.add_argument_group(title)
    for setting in settings:
        flag, default = f"--{setting.key}", getattr(Options, setting.name)
        if setting.kind is bool:
            action = argparse.BooleanOptionalAction if default else "store_true"
            group.add_argument(flag, action=action, default=None, help=setting.help)
            continue
        group.add_argument(
            flag,
            dest=setting.name,
            action="append" if setting.kind is tuple else "store",
            metavar=setting.metavar or "|".join(setting.choices),
            help=setting.help + ("" if default in (None, ()) else f" (default: {default})"),
        )
    return group


def options_from(
    args: argparse.Namespace, root: Path, progress: Progress, *, pyproject: bytes | None = None
) -> Options:
    from coderefine.project.config import load_options
    from coderefine.project.paths import relative

    given = {}
    for name, setting in SETTINGS.items():
        value, flag = getattr(args, name, None), f"--{setting.key}"
        if value is None:
            continue
        # Paths in flags start from the current folder, and those in Options from the root.
        if name == "tests":
            parts = (path.partition("::") for path in value)
            value = [relative(root, path) + mark + test for path, mark, test in parts]
        elif name == "readable":
            value = [os.path.abspath(os.path.expanduser(path)) for path in value]
        elif name == "python" and os.sep in value:
            value = os.path.abspath(os.path.expanduser(value))
        given[name] = (
            setting.parse(value, flag) if isinstance(value, str) else setting.check(value, flag)
        )
    return load_options(root, given, progress, pyproject=pyproject)
