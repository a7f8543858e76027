"""Runs a command under limits."""

from .choice import KINDS, choose, look_ahead, open_sandbox
from .container import connect as connect_to_docker
from .protocol import Completed, Limits, Overflow, Policy, Process, Sandbox, SandboxError
from .running import run
from .session import unlock_folders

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
    "connect_to_docker",
    "look_ahead",
    "open_sandbox",
    "run",
    "unlock_folders",
]
