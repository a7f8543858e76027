"""Runs a command under limits."""
