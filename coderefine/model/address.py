"""Where an endpoint's requests go."""

import os
import re
from dataclasses import dataclass
from urllib.parse import SplitResult, parse_qsl, quote, urlsplit

from coderefine.errors import CoderefineError
from coderefine.options import Options

OPENAI_URL = "https://api.openai.com/v1"
_OLLAMA_PORT = 11434
_ROUTE = re.compile(r"/(chat/completions|responses)$")
_DEPLOYMENT = re.compile(r"/openai(/deployments/[^/]+)?$")


def base_url(options: Options) -> str:
    url = (options.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).strip()
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise CoderefineError(
        "The model's address is not an http or https URL; give --base-url (or OPENAI_BASE_URL) "
        "in the form http://localhost:11434/v1."
    )


@dataclass(frozen=True)
class Address:
    """A base URL, or the whole URL of one route, which is what Azure's portal hands out."""

    url: str

    @property
    def host(self) -> str:
        return self._parts.hostname or ""

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self._parts.query, keep_blank_values=True))

    @property
    def named_route(self) -> str | None:
        found = _ROUTE.search(self._parts.path.rstrip("/"))
        return found[1] if found else None

    @property
    def is_azure(self) -> bool:
        return "api-version" in self.query or self.host.endswith(".azure.com")

    @property
    def is_local(self) -> bool:
        return self.host in ("localhost", "127.0.0.1", "::1")

    @property
    def has_ollamas_port(self) -> bool:
        return self._parts.port == _OLLAMA_PORT

    def of(self, route: str, model: str) -> str:
        """The URL of a route, less the query."""
        path = _ROUTE.sub("", self._parts.path.rstrip("/"))
        if "api-version" in self.query:
            # Azure serves chat under each deployment, but responses once for them all.
            path = path or "/openai"
            if route == "responses":
                path = _DEPLOYMENT.sub("/openai", path)
            elif path.endswith("/openai"):
                path += f"/deployments/{quote(model, safe='')}"
        return self._parts._replace(path=f"{path}/{route}", query="", fragment="").geturl()

    @property
    def _parts(self) -> SplitResult:
        return urlsplit(self.url)
