"""The failures that coderefine reports on purpose."""


class CoderefineError(Exception):
    """A mistake that the user can fix. The message is one sentence with the cause and the fix."""


class InvalidCandidate(CoderefineError):
    """The candidate is not a usable replacement. The judge turns this into `invalid`."""
