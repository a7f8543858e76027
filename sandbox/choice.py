"""Picks a back end and opens it."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from . import child, container, native
from .protocol import Policy, Sandbox, SandboxError

KINDS = ("auto", "native", "docker", "none")


def look_ahead(sandboxes: int) -> None:
    """Start the trial that `choose` would wait for, and get ready to open so many sandboxes."""
    if sys.platform != "win32":
        child.start_spares(1 + sandboxes)
    threading.Thread(target=_try_native, name="sandbox trial").start()


def _try_native() -> None:
    with suppress(OSError):  # `choose` will meet it again, where it can be reported
        native.obstacle()


def choose(kind: str) -> str:
    """The back end that `open_sandbox` would use. `auto` never means `none`."""
    if kind not in KINDS:
        raise SandboxError(f"There is no sandbox called {kind!r}; use one of {', '.join(KINDS)}.")
    if sys.platform == "win32":
        raise SandboxError(
            "Code cannot be run on Windows itself, which has no fork; "
            "work inside WSL2 or a Docker container."
        )
    if kind == "none":
        return kind
    if kind == "docker":
        container.connect().close()
        return kind
    obstacle = native.obstacle()
    if obstacle is None:
        return "native"
    if kind == "native":
        raise SandboxError(f"The native sandbox cannot be had ({obstacle}); use --sandbox docker.")
    try:
        return choose("docker")
    except SandboxError as error:
        raise SandboxError(
            f"The native sandbox cannot isolate here ({obstacle}). {error} For code that you "
            "trust, there is --sandbox none."
        ) from error


def open_sandbox(kind: str, policy: Policy, *, image: Callable[[], str] | None = None) -> Sandbox:
    """Start a sandbox, which the caller must close. `image` is called only if Docker is used."""
    name = choose(kind)
    if name == "native":
        return native.open_native(policy)
    if name == "none":
        return native.open_unconfined(policy)
    if image is None:
        raise SandboxError("The Docker sandbox needs an image; name one with --image.")
    return container.open_container(policy, image())
