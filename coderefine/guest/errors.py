"""What a caller could see of an exception."""

from __future__ import annotations

import dis
import functools
from types import CodeType

from ..wire.observation import Raised
from . import assertions, masks, names, project
from .values.callbacks import FAULT_MESSAGE
from .values.kind import per_class

_RAISE = dis.opmap["RAISE_VARARGS"]
_MAX_MESSAGE = 10_000


def is_on_purpose(error: BaseException) -> bool:
    """Whether a `raise` or `assert` in the project, or in a step, raised it or reworded it."""
    trace = error.__traceback__
    is_marked = type(error).__module__ == "builtins" and bool(names.attributes(error))
    while trace:
        frame = trace.tb_frame
        was_handled = frame.f_lasti != trace.tb_lasti and project.in_project(
            frame.f_code.co_filename
        )
        if was_handled and (is_marked or _rewords_errors(frame.f_code)):
            return True
        if not trace.tb_next:
            break
        trace = trace.tb_next
    if not trace:
        return False
    code = trace.tb_frame.f_code
    is_ours = project.in_project(code.co_filename) or code.co_filename == project.STEP
    is_raised = is_ours and code.co_code[trace.tb_lasti] == _RAISE
    return is_raised or error.args == (FAULT_MESSAGE,)


@functools.cache
def _rewords_errors(code: CodeType) -> bool:
    steps = list(dis.get_instructions(code)) if "args" in code.co_names else []
    stored = (
        y.argval
        for x, y in zip(steps, steps[1:])
        if y.opname == "STORE_ATTR" and "self" not in str(x.argval)
    )
    return "add_note" in code.co_names or "args" in stored


def is_all_in_message(error: BaseException) -> bool:
    """Whether its `args` add nothing to be compared, once its message has been."""
    may_hide = project.is_project_class(type(error)) or hasattr(error, "exceptions")
    return not may_hide or all(type(each) is str for each in error.args)


def message_of(error: BaseException) -> str:
    try:
        return masks.masked(str(error))[:_MAX_MESSAGE]
    except Exception:
        return "<unprintable>"


def raised(error: BaseException) -> Raised:
    if assertions.operands(error):  # which say more than its message does
        return Raised(names.label(type(error)), "", "", True)
    cause = error.__cause__
    told = f"{type(cause).__name__}: {message_of(cause)}" if cause else ""
    cls = type(error)
    return Raised(names.label(cls), message_of(error), told, is_on_purpose(error), _bases(cls))


@per_class
def _bases(cls: type) -> str:
    inherited = (x.__name__ for x in cls.__mro__ if not project.is_project_class(x))
    telling = sorted({*inherited} - {"BaseException", "object"})
    return ", ".join(telling) if project.is_project_class(cls) else ""
