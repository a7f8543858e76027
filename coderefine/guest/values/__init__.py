"""The kinds of value. To add one, write a `Kind` in a file here and list it in KINDS."""

from __future__ import annotations

from ...wire.values import Node
from . import (
    arrays,
    callbacks,
    constructed,
    containers,
    elements,
    frames,
    functions,
    handles,
    iterators,
    objects,
    packed,
    records,
    reduced,
    responses,
    texts,
)
from .kind import Kind, per_class

# The first that handles a class encodes it.
KINDS: tuple[Kind, ...] = (
    containers.Sequences(),
    containers.Mappings(),
    containers.Nests(),
    packed.Packed(),
    texts.Bytes(),
    texts.Texts(),
    texts.Patterns(),
    callbacks.Callbacks(),
    callbacks.Mocks(),
    functions.Functions(),
    arrays.Arrays(),
    frames.Frames(),
    records.Records(),
    responses.Responses(),
    elements.Elements(),
    handles.Files(),
    iterators.Iterators(),
    handles.Handles(),
    constructed.Constructed(),
    constructed.Subclasses(),
    objects.Instances(),
    reduced.Reduced(),
)
_BY_TAG = {tag: kind for kind in KINDS for tag in kind.tags}
_PLAIN = Kind()


@per_class
def kind_of(cls: type) -> Kind:
    return next(kind for kind in KINDS if kind.handles(cls))


def kind_for(node: Node) -> Kind:
    return _BY_TAG.get(node.tag, _PLAIN)
