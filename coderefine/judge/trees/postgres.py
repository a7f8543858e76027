"""A throw-away PostgreSQL: where its programs are, and the scripts that make and start one.

The port and the names are fixed, since each guest has a network of its own. So the two trees see
the same address, and it never shows up as a difference.
"""

import re
import shutil
from pathlib import Path

from coderefine.errors import CoderefineError

_HOST, _PORT, _USER, _DATABASE = "127.0.0.1", "5432", "postgres", "coderefine"
_PASSWORD = "postgres"  # any is accepted, but settings modules insist on one
VARIABLES = {
    "DATABASE_URL": f"postgresql://{_USER}:{_PASSWORD}@{_HOST}:{_PORT}/{_DATABASE}",
    "PGHOST": _HOST,
    "PGPORT": _PORT,
    "PGUSER": _USER,
    "PGPASSWORD": _PASSWORD,
    "PGDATABASE": _DATABASE,
}

# Debian and Red Hat keep the server off PATH.
_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin")
_SETTINGS = {
    "listen_addresses": _HOST,
    "port": _PORT,
    "unix_socket_directories": "",
    "dynamic_shared_memory_type": "mmap",
    "shared_buffers": "32MB",
    # Nothing has to survive, and neither the disk nor background work should disturb a timing.
    "fsync": "off",
    "synchronous_commit": "off",
    "full_page_writes": "off",
    "autovacuum": "off",
    "jit": "off",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "wal_init_zero": "off",
    "max_wal_size": "64MB",
}
_FLAGS = " ".join(f"-c {name}={value}" for name, value in _SETTINGS.items())

# The scripts run in the sandbox. $1 is the programs' folder, or empty for the image's; $2 is the
# template; $3 is one server's data.
_FIND = f"""
set -e
for each in "$1" {" ".join(f"/{folder}" for folder in _FOLDERS)}; do
    if [ -x "$each/initdb" ]; then PATH="$each:$PATH"; [ -z "$1" ] || break; fi
done
command -v initdb >/dev/null || {{ echo "the image has no PostgreSQL server" >&2; exit 1; }}
"""
MAKE_TEMPLATE = f"""{_FIND}
initdb -D "$2" -U {_USER} -A trust -E UTF8 --no-sync --wal-segsize=1
echo 'CREATE DATABASE {_DATABASE}' | postgres --single -D "$2" {_FLAGS} -c exit_on_error=on postgres
"""
START = f"""{_FIND}
cp -R "$2" "$3"
chmod 700 "$3"
exec postgres -D "$3" {_FLAGS}
"""
# As pg_ctl does: the port opens before the server accepts queries. $1 is the server's data.
AWAIT = 'until grep -qs ^ready "$1/postmaster.pid"; do sleep 0.02; done'


def installed() -> Path:
    """The folder of this machine's server programs: those on PATH, or else the newest."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    found = [x for pattern in _FOLDERS for x in Path("/").glob(pattern) if (x / "initdb").exists()]
    if not found:
        raise CoderefineError(
            "--service postgres needs PostgreSQL's server, which is not installed; install it "
            "(`apt install postgresql`), or put its `initdb` on PATH."
        )
    return max(found, key=lambda folder: [int(x) for x in re.findall(r"\d+", str(folder))])


def readable(programs: Path) -> list[Path]:
    """What the server needs beside the system's folders. `~/.local/share` holds much else."""
    prefix = programs.parent
    share = "share/postgresql" if prefix.name == ".local" else "share"
    return [programs, prefix / "lib", prefix / share]
