"""What a Django view answers. The test client hangs much else on it, none of which is sent."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, Node
from .. import names, project
from .kind import Kind, short

if TYPE_CHECKING:
    from ..encoder import Encoder


class Responses(Kind):
    tags = ("response",)

    def handles(self, cls: type) -> bool:
        return ("django", "HttpResponseBase") in project.ancestry(cls)

    def encode(self, value: Any, encoder: Encoder) -> Node:
        encoder.only_seen()
        fields = {"status_code": value.status_code}
        if value.streaming:
            fields["streaming_content"] = value.streaming_content
        elif getattr(value, "is_rendered", True):
            fields["content"] = value.content
        else:
            held = names.attributes(value)
            fields.update({x: held.get(x) for x in ("template_name", "context_data", "data")})
        fields[f"dict({ITSELF}.headers)"] = dict(value.headers)
        fields[f"{ITSELF}.cookies.output()"] = value.cookies.output()
        return encoder.fields("response", names.label(type(value)), fields)

    def identity(self, node: Node) -> Any:
        return short(node.detail)
