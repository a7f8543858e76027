"""The native back end on macOS: a `sandbox-exec` profile, and the check that it holds."""

import json
import os
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from .protocol import Sandbox
from .running import run

_PROFILE = """
(version 1)
(deny default)
(allow process-fork process-exec file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
    (sysctl-name-prefix "kern.os") (sysctl-name "kern.version" "kern.hostname" "kern.argmax"
    "kern.maxfilesperproc" "kern.usrstack64" "kern.sysv.semmns"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* file-write-data (literal "/dev/null" "/dev/zero"))
(allow file-read* file-map-executable
    (literal "/" "/dev/random" "/dev/urandom" "/private/etc/passwd" "/private/etc/localtime"
        "/private/etc/apache2/mime.types" "/private/etc/ssl/cert.pem"
        "/private/etc/ssl/openssl.cnf")
    (subpath "/bin" "/usr/bin" "/usr/lib" "/usr/share" "/System/Library" "/System/Cryptexes"
        "/System/Volumes/Preboot/Cryptexes" "/Library/Frameworks" "/Library/Developer"
        "/private/var/db/dyld" "/private/var/db/timezone" "/opt/homebrew/Cellar"
        "/opt/homebrew/lib" "/usr/local/Cellar" "/usr/local/lib" "/opt/local/lib"))
(allow file-read* file-write* file-map-executable (subpath (param "SCRATCH")))
"""

_TRIAL = """
import json, socket, sys
def denied(action):
    try:
        action()
    except OSError:
        return True
    return False
open("inside", "w").close()
print(json.dumps({
    "write": denied(lambda: open(sys.argv[1] + "/written", "w")),
    "read": denied(lambda: open(sys.argv[1] + "/private")),
    "connection": denied(lambda: socket.create_connection(("127.0.0.1", int(sys.argv[2])), 5)),
}))
"""


def wrapper(scratch: Path, readable: Sequence[str]) -> list[str]:
    """What goes before a command. Paths travel as parameters, so none can alter the profile."""
    profile = _PROFILE
    parameters = ["-D", f"SCRATCH={os.path.realpath(scratch)}"]
    for number, path in enumerate(readable):
        profile += f'(allow file-read* file-map-executable (subpath (param "READ{number}")))\n'
        parameters += ["-D", f"READ{number}={path}"]
    return ["/usr/bin/sandbox-exec", *parameters, "-p", profile]


def self_check(sandbox: Sandbox, scratch: Path, outside: Path) -> str | None:
    """What is wrong with the sandbox, if anything. The tool is deprecated, so it is tried."""
    (outside / "private").touch()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        argv = [sys.executable, "-I", "-c", _TRIAL, str(outside), str(listener.getsockname()[1])]
        done = run(sandbox, argv, scratch, {}, timeout=30)
    if done.status != 0:
        return f"a trial failed: {done.stderr.strip()[-200:]}"
    allowed = [action for action, denied in json.loads(done.stdout).items() if not denied]
    return f"a trial {' and '.join(allowed)} outside it was not denied" if allowed else None
