"""Runs inside the sandbox, on the project's interpreter: standard library only, Python 3.9+."""
