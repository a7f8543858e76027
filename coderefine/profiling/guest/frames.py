"""Names for frames that lie outside the project."""

from __future__ import annotations

from types import FrameType


def library_name(frame: FrameType) -> str:
    """As `re.match` or `pandas.iterrows`; every part of the import system is `import`."""
    if frame.f_code.co_filename.startswith("<frozen importlib"):
        return "import"
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return f"{package}.{frame.f_code.co_name}"
