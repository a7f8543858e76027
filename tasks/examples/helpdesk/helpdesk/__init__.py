"""Finds the help articles that answer a question."""
