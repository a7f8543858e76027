"""Runs a command under limits."""

from .choice import KINDS, choose, open_sandbox
from .protocol import Completed, Limits, Overflow, Policy, Process, Sandbox, SandboxError
from .running import run

__all__ = [
    "KINDS",
    "Completed",
    "Limits",
    "Overflow",
    "Policy",
    "Process",
    "Sandbox",
    "SandboxError",
    "choose",
    "open_sandbox",
    "run",
]
