"""The Docker back end."""

from typing import Any

from .protocol import Policy, Sandbox, SandboxError


def connect() -> Any:
    raise SandboxError("The Docker sandbox is not built yet; use --sandbox native.")


def open_container(policy: Policy, image: str) -> Sandbox:
    raise SandboxError("The Docker sandbox is not built yet; use --sandbox native.")
