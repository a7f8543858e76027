"""Runs in the sandbox, on the project's interpreter. Standard library only; Python 3.9 and later.

The host imports only `values`, `effects` and `encoder`, to make, compare and spell values.
"""
