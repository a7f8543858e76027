"""Finds the embedded model's weights, downloading and converting them once."""

import io
import re
import shutil
from pathlib import Path
from typing import Any

from coderefine.errors import CoderefineError
from coderefine.progress import Event, Progress

DEFAULT = "HuggingFaceTB/SmolLM3-3B"
FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# What `local` may have fetched before, best first: an upgrade must not need the network.
_KEPT = (DEFAULT, "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF", FALLBACK)
_PREFERRED = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")


class _Refused(CoderefineError):
    """The hub answered, and will not hand out this repository."""


def known(choice: str | None) -> str:
    """The weights that `choice`, the text after `local:`, stands for, without asking the hub."""
    return choice or next((name for name in _KEPT if _cached(name).exists()), DEFAULT)


def fetch(choice: str | None, progress: Progress) -> Path:
    """The GGUF file for a repository, a file's path, or None for the default."""
    name = known(choice)
    if name.lower().endswith(".gguf"):
        file = Path(name).expanduser()
        if not file.is_file():
            raise CoderefineError(f"There is no file {name}; check the path after `local:`.")
        return file
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise CoderefineError(
            f"`local:{name}` names no weights; write local:OWNER/REPOSITORY or local:FILE.gguf."
        )
    try:
        return _from_hub(name, progress)
    except _Refused:
        if choice or name != DEFAULT:
            raise
    progress(Event(note=f"The model hub refused {DEFAULT}, so {FALLBACK} is used."))
    return _from_hub(FALLBACK, progress)


def _cached(repository: str) -> Path:
    from platformdirs import user_cache_path

    # The number is the version of this folder's layout and of the conversion.
    return user_cache_path("coderefine") / "models-1" / f"{repository.replace('/', '--')}.gguf"


def _from_hub(repository: str, progress: Progress) -> Path:
    file = _cached(repository)
    if file.exists():
        return file

    import httpx2
    from filelock import FileLock
    from huggingface_hub.errors import HfHubHTTPError

    parts = file.with_suffix(".parts")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        progress(Event(step=f"fetching {repository}"))
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():  # else another run fetched it while we waited
                _build(repository, parts, progress).replace(file)
                shutil.rmtree(parts)
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403, 404):
            raise _Refused(
                f"The model hub refused {repository} (HTTP {status}); check the name, set "
                "HF_TOKEN if it is gated, or use --model local:FILE.gguf."
            ) from error
        raise CoderefineError(
            f"The model hub answered HTTP {status} for {repository}; try again later."
        ) from error
    except (httpx2.HTTPError, OSError, RuntimeError) as error:
        cause = str(error).partition("\n")[0][:150] or type(error).__name__
        raise CoderefineError(
            f"Could not fetch {repository} ({cause}); check the network and the free space in "
            f"{file.parent}, or use --model local:FILE.gguf."
        ) from error
    return file


def _build(repository: str, parts: Path, progress: Progress) -> Path:
    from huggingface_hub import list_repo_files

    from coderefine.model import convert

    names = list_repo_files(repository)
    if ready := best_file(names):
        return _download(repository, ready, parts, progress)
    tensors = [name for name in names if name.endswith(".safetensors") and "/" not in name]
    if not tensors or not set(convert.DESCRIPTIONS) <= set(names):
        raise CoderefineError(
            f"{repository} holds no single-file GGUF model; name a repository that does, or use "
            "--model local:FILE.gguf."
        )
    for name in {*convert.DESCRIPTIONS, convert.TEMPLATE}.intersection(names):
        _download(repository, name, parts, progress)
    convert.check(parts, repository)
    for name in tensors:
        _download(repository, name, parts, progress)
    out = parts / "converted.gguf"
    progress(Event(step=f"converting {repository}, once"))
    convert.convert(parts, out, lambda done, total: progress(Event(done=done, total=total)))
    return out


def best_file(names: list[str]) -> str | None:
    """The repository's GGUF file nearest to four bits, leaving out shards and vision parts."""
    whole = [
        name
        for name in names
        if name.lower().endswith(".gguf") and not re.search(r"-\d+-of-\d+\.|mmproj", name)
    ]
    preferred = (name for kind in _PREFERRED for name in whole if kind in name.lower())
    return next(preferred, whole[0] if whole else None)


def _download(repository: str, name: str, parts: Path, progress: Progress) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        """Sends the hub client's progress to ours, and draws nothing."""

        def __init__(self, *args: Any, **settings: Any) -> None:
            super().__init__(*args, **settings | {"file": io.StringIO(), "disable": False})

        def display(self, *args: Any, **settings: Any) -> None:
            if self.total:
                progress(Event(done=int(self.n), total=int(self.total)))

    progress(Event(step=f"downloading {repository}, once"))
    return Path(hf_hub_download(repository, name, local_dir=parts, tqdm_class=Bar))
