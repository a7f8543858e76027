"""Edits that change no behaviour. Each kind offers only those that it can show to be harmless."""

from tasks.edits import extract, inline, move, rename

KINDS = {
    "rename": rename.edits,
    "extract": extract.edits,
    "inline": inline.edits,
    "move": move.edits,
}
