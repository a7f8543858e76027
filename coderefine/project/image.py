"""The image that the Docker sandbox runs: the user's, or one with the project's dependencies."""

import hashlib
import io
import posixpath
import re
import sys
import tarfile
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from coderefine.errors import CoderefineError
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.reading import codec_of
from coderefine.sandbox import SandboxError, connect_to_docker

Read = Callable[[str], bytes | None]  # a file of the project by its path, if there is one

_FOR_TESTS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = (
    "requirements.txt",
    "requirements/base.txt",
    *(
        pattern.format(name)
        for name in _FOR_TESTS
        for pattern in (
            "requirements-{}.txt",
            "requirements_{}.txt",
            "{}-requirements.txt",
            "requirements/{}.txt",
        )
    ),
)
_INSTALL_POSTGRES = (
    "command -v initdb || ls /usr/lib/postgresql/*/bin/initdb || (apt-get update && "
    "DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postgresql)"
)
_INCLUDE = re.compile(r"(-r|--requirement|-c|--constraint)[\s=]*(\S+)")
_LOCAL = re.compile(r"(?:(?:-e|--editable)[\s=]*)?(?:\.|/|file:)|.*@\s*file:")


def image_for(
    root: Path, options: Options, files: Mapping[str, bytes | None], progress: Progress
) -> str:
    """`files` replaces (None: removes) files of the working tree."""

    def read(path: str) -> bytes | None:
        if path in files:
            return files[path]
        file = (root / path).resolve()
        return file.read_bytes() if file.is_relative_to(root.resolve()) and file.is_file() else None

    return image_from(read, options, progress)


def image_from(read: Read, options: Options, progress: Progress) -> str:
    """The image is named after all that goes into it, so it is built once for each content."""
    if options.image:
        return options.image
    from docker.errors import DockerException, ImageNotFound

    base = options.base_image or f"python:{_python_version(read)}-slim"
    try:
        with closing(connect_to_docker()) as client:
            try:
                base_id = client.inspect_image(base)["Id"]
            except ImageNotFound:
                raise CoderefineError(
                    f"Docker has no image {base!r} to build on, and none is pulled unasked; run "
                    f"`docker pull {base}`, or name an image of the project with --image."
                ) from None
            context = build_context(read, base_id, postgres="postgres" in options.service)
            digest = hashlib.sha256(repr(sorted(context.items())).encode()).hexdigest()
            tag = f"coderefine-project:{digest[:16]}"
            if not client.images(name=tag, quiet=True):
                progress(Event(note=f"Building {tag} from {base} and the project's dependencies."))
                _build(client, context, tag)
            return tag
    except SandboxError as error:
        raise CoderefineError(str(error)) from error
    except (DockerException, OSError) as error:
        cause = getattr(error, "explanation", None) or "the daemon was lost"
        raise CoderefineError(
            f"Docker could not build an image ({cause}); retry, or name one with --image."
        ) from error


def build_context(read: Read, base: str, *, postgres: bool = False) -> dict[str, str]:
    """A Dockerfile and lists of requirements. None of the project's code goes in."""
    lists = {"pyproject.txt": "".join(f"{line}\n" for line in _declared(read))}
    for path in _REQUIREMENTS:
        _gather(read, path, lists)
    # One command for each list, since pip cannot mix those that have hashes with those without.
    wanted = [f"-r {path}" for path in ("pyproject.txt", *_REQUIREMENTS) if lists.get(path)]
    steps = [f"python3 -m pip install --no-cache-dir {each}" for each in [*wanted, "pytest"]]
    script = " && ".join(["cd /opt/requirements", *steps])
    context = {f"lists/{path}": text for path, text in lists.items()}
    server = f"RUN {_INSTALL_POSTGRES}\n" if postgres else ""
    context["Dockerfile"] = (
        f"FROM {base}\nUSER root\n{server}COPY lists /opt/requirements\nRUN {script}\n"
    )
    return context


def _python_version(read: Read) -> str:
    pinned = re.match(rb"\s*(3\.\d+)", read(".python-version") or b"")
    return pinned[1].decode() if pinned else "{}.{}".format(*sys.version_info)


def _gather(read: Read, path: str, lists: dict[str, str]) -> None:
    """Add a requirements file and those that it includes, without the project's own folders."""
    if path in lists or path.startswith(("../", "/")) or (data := read(path)) is None:
        return
    lines = [line.strip() for line in data.decode(codec_of(data), "replace").splitlines()]
    lists[path] = "".join(f"{line}\n" for line in lines if not _LOCAL.match(line))
    for line in lines:
        if include := _INCLUDE.match(line):
            other = posixpath.join(posixpath.dirname(path), include[2])
            _gather(read, posixpath.normpath(other), lists)


def _declared(read: Read) -> list[str]:
    """What pyproject.toml says that the project and its tests need."""
    try:
        document = tomllib.loads((read("pyproject.toml") or b"").decode("utf-8-sig"))
        return list(dict.fromkeys(_dependencies(document)))
    except (ValueError, TypeError, AttributeError) as error:
        raise CoderefineError(
            f"The dependencies in pyproject.toml cannot be read ({error}); "
            "correct them, or name an image with --image."
        ) from error


def _dependencies(document: dict[str, Any]) -> Iterator[str]:
    project = document.get("project", {})
    extras, groups = project.get("optional-dependencies", {}), document.get("dependency-groups", {})
    pending = list(project.get("dependencies", ()))
    for name in _FOR_TESTS:
        pending += [*extras.pop(name, ()), *groups.pop(name, ())]
    while pending:
        entry = pending.pop(0)
        if isinstance(entry, dict):
            pending += groups.pop(entry.get("include-group"), ())
            continue
        named = re.match(r"\s*([\w.-]+)\s*(?:\[(.*?)\])?", entry)
        if named and _canonical(named[1]) == _canonical(project.get("name", "")):
            for extra in (named[2] or "").split(","):  # its own extras, not a published release
                pending += extras.pop(extra.strip(), ())
        elif not _LOCAL.match(entry):
            yield entry


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _build(client: Any, context: Mapping[str, str], tag: str) -> None:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path, text in context.items():
            member = tarfile.TarInfo(path)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    archive.seek(0)
    log = ""
    for step in client.build(
        fileobj=archive, custom_context=True, tag=tag, rm=True, forcerm=True, decode=True
    ):
        log += step.get("stream", "")
        if "error" in step:
            complaints = re.findall(r"ERROR: ([^\x1b\n]+)", log)
            cause = complaints[0] if complaints else step["error"].strip()
            raise CoderefineError(
                f"The project's dependencies could not be installed in an image ({cause}); "
                "correct them, or name an image that has them with --image."
            )
