"""Runs inputs on both trees, and looks for a difference."""
