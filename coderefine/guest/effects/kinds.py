"""Every kind of effect, in the order in which their differences are reported."""

from __future__ import annotations

from . import callbacks, files, locks, mail, network, output, overlap, process, sqlite, variables
from .effect import Effect
from .loggers import Loggers
from .postgres.effect import PostgreSQL

GLOBALS, FILES = variables.Globals(), files.Files()
EFFECTS: tuple[Effect, ...] = (
    GLOBALS,
    callbacks.Callbacks(),
    callbacks.Reuse(),
    callbacks.MockOrder(),
    output.Stream("stdout", 1, "what it prints", "prints"),
    output.Stream("stderr", 2, "what it writes to stderr", "writes"),
    output.Logs(),
    Loggers(),
    output.Warnings(),
    sqlite.SQLite(GLOBALS),
    PostgreSQL(GLOBALS),
    FILES,
    network.Requests(),
    mail.Mail(),
    process.Environment(),
    process.Settings(),
    process.Randomness(),
    process.Children(),
    locks.Sleeps(),
    locks.Locks(),
    overlap.Overlap(),
    overlap.Tasks(),
)
DATABASES = (sqlite.SQLite.kind, PostgreSQL.kind)
BY_KIND = {effect.kind: effect for effect in EFFECTS}
