"""Puts what the judge found into words, and into code that shows it."""
