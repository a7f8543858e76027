"""Runs in the sandbox, on the project's interpreter. Standard library only; Python 3.9 and later.

The host imports only `values` and `effects`, to compare and spell what they have encoded.
"""
