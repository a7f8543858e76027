"""Judges patches and speeds up Python programs, and shows the evidence."""

from coderefine.errors import CoderefineError

__version__ = "0.1.0"
__all__ = ["CoderefineError", "Result", "optimize", "verify", "verify_patch"]

TYPE_CHECKING = False  # importing `typing` would slow every start of the command
if TYPE_CHECKING:
    from coderefine.jobs.api import optimize, verify, verify_patch
    from coderefine.report.result import Result
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'coderefine' has no attribute {name!r}")
        from coderefine.jobs import api

        return getattr(api, name)
