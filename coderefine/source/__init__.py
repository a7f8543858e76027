"""Reads, measures and edits Python source without running it.

This package locates code with the standard `ast` and `tokenize`, and edits whole lines of the
original bytes. Importing libcst would cost `verify` a third of its time, it parses far too
slowly for `scan`, and its round trip loses bytes. The rules, which rewrite expressions, use it.
"""
