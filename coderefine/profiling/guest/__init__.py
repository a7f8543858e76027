"""Runs in the sandbox, on the project's interpreter: the standard library only, Python 3.9."""
