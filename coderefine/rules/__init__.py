"""Rules that find algorithmic waste in a function and, where they can, rewrite it."""

from coderefine.rules.engine import candidates, findings, scan_file

__all__ = ["candidates", "findings", "scan_file"]
