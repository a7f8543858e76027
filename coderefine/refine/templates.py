"""Prompts are text files of `[system]`, `[user]` and `[assistant]` turns with `$names` in them."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template

from coderefine.errors import CoderefineError
from coderefine.model.protocol import Message
from coderefine.options import Options
from coderefine.reading import codec_of

FIELDS = (
    "name",
    "goal",
    "context",
    "code",
    "history",
    "candidate",
    "feedback",
    "profile",
    "workload",
    "drafts",
)
_OURS = Path(__file__).with_name("prompts")
_TURN = re.compile(r"^\[(system|user|assistant)\][ \t]*\n", re.M)
_LARGEST = 1 << 20


def load(purpose: str, compact: bool, options: Options) -> tuple[Message, ...]:
    """The template for this goal if there is one, else the general one; the user's first."""
    style = _OURS / ("compact" if compact else "full")
    folders = [*_user_folder(options), style, _OURS]
    for name in (f"{purpose}-{options.goal}.txt", f"{purpose}.txt"):
        for folder in folders:
            if (folder / name).is_file():
                return _read(folder / name)
    raise AssertionError(f"no template for {purpose}")


def fill(template: tuple[Message, ...], values: Mapping[str, str]) -> tuple[Message, ...]:
    """A paragraph is left out when all of its `$names` are empty."""
    known = {name: values.get(name, "") for name in FIELDS}

    def filled(text: str) -> str:
        parts = [(x, x.get_identifiers()) for x in map(Template, text.split("\n\n"))]
        wanted = (x for x, used in parts if not used or any(known[name] for name in used))
        return "\n\n".join(part.safe_substitute(known) for part in wanted)

    return tuple(Message(message.role, filled(message.content)) for message in template)


def without_examples(template: tuple[Message, ...]) -> tuple[Message, ...]:
    return (*(x for x in template[:-1] if x.role == "system"), template[-1])


def fenced(code: str, language: str = "python") -> str:
    if not code.strip():
        return ""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def _user_folder(options: Options) -> list[Path]:
    if not options.prompts:
        return []
    folder = Path(options.prompts)
    if not folder.is_dir():
        raise CoderefineError(f"There is no folder {folder}; give --prompts a folder of templates.")
    ours = sorted({file.name for file in _OURS.rglob("*.txt")})
    files = [folder / name for name in ours if (folder / name).exists()]
    if not files:
        raise CoderefineError(f"{folder} has no template; add one of {', '.join(ours)}.")
    for file in files:
        # A cloned project could otherwise have any file on this machine sent to the model.
        if not file.resolve().is_relative_to(folder.resolve()):
            raise CoderefineError(f"{file} links outside its folder; copy the template in.")
    return [folder]


def _read(file: Path) -> tuple[Message, ...]:
    try:
        if file.stat().st_size > _LARGEST:
            raise CoderefineError(f"The template {file} is over 1 MB; shorten it.")
        data = file.read_bytes()
    except OSError as error:
        raise CoderefineError(f"Cannot read {file} ({error.strerror}); check its mode.") from None
    try:
        text = data.decode(codec_of(data))
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    text = text.replace("\r\n", "\n")

    used = Template(text).get_identifiers()
    for name in used:
        if name not in FIELDS:
            near = difflib.get_close_matches(name, FIELDS, n=1)
            fix = f"did you mean ${near[0]}?" if near else "write $$ for a dollar sign."
            raise CoderefineError(f"The template {file} uses the unknown name ${name}; {fix}")
    opening, *rest = _TURN.split(text)
    turns = [("user", opening), *zip(rest[::2], rest[1::2], strict=True)]
    messages = tuple(Message(role, body.strip()) for role, body in turns if body.strip())
    if not {"code", "candidate"} & set(used) or messages[-1].role != "user":
        raise CoderefineError(
            f"The template {file} asks about no function; end it with a [user] turn that has $code."
        )
    return messages
