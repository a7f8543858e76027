"""Decides whether a candidate may replace its target. Private."""
