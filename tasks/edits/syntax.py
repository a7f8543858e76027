"""Edits are chosen with `ast` and made with libcst, which keeps comments and layout."""

import ast
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from coderefine.source.files import SourceFile

Node = TypeVar("Node", bound=cst.CSTNode)


class Edit(NamedTuple):
    statement: ast.stmt  # a test that runs this runs the edit
    make: Callable[[], dict[str, bytes]]  # put off, since libcst is slow on a large file


class Syntax:
    def __init__(self, file: SourceFile) -> None:
        wrapper = MetadataWrapper(cst.parse_module(file.data), unsafe_skip_copy=True)
        self.module, self._positions = wrapper.module, wrapper.resolve(PositionProvider)

    def find(self, statement: ast.stmt, kind: type[Node]) -> Node:
        places = self._positions.items()
        return next(
            x for x, at in places if isinstance(x, kind) and at.start.line == statement.lineno
        )

    def replaced(self, changes: Mapping[cst.CSTNode, Sequence[cst.CSTNode]]) -> bytes:
        return self.module.visit(_Replacer(changes)).bytes


class _Replacer(cst.CSTTransformer):
    def __init__(self, changes: Mapping[cst.CSTNode, Sequence[cst.CSTNode]]) -> None:
        self._changes = changes

    def on_leave(self, original_node: Node, updated_node: Node) -> Node | cst.FlattenSentinel[Node]:
        if original_node not in self._changes:
            return updated_node
        # A node that stays, beside new ones, keeps the changes made inside it.
        nodes = (updated_node if x is original_node else x for x in self._changes[original_node])
        return cst.FlattenSentinel(nodes)  # type: ignore[arg-type]


class _Renamer(cst.CSTTransformer):
    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.Name:
        return updated_node.with_changes(
            value=self._names.get(updated_node.value, updated_node.value)
        )

    def leave_Attribute(
        self, original_node: cst.Attribute, updated_node: cst.Attribute
    ) -> cst.Attribute:
        return updated_node.with_changes(attr=original_node.attr)

    def leave_Arg(self, original_node: cst.Arg, updated_node: cst.Arg) -> cst.Arg:
        return updated_node.with_changes(keyword=original_node.keyword)


def renamed(node: Node, names: Mapping[str, str]) -> Node:
    """Variables only: attributes and keywords keep their names."""
    return cst.ensure_type(node.visit(_Renamer(names)), type(node))


def statement(small: cst.BaseSmallStatement) -> cst.SimpleStatementLine:
    return cst.SimpleStatementLine([small])


def value_of(line: cst.SimpleStatementLine) -> cst.BaseExpression:
    (small,) = line.body
    assert isinstance(small, cst.Return | cst.Assign | cst.Expr) and small.value
    return small.value


def with_value(line: cst.SimpleStatementLine, value: cst.BaseExpression) -> cst.SimpleStatementLine:
    (small,) = line.body
    if isinstance(small, cst.Return):  # `return(x)` has no space
        small = small.with_changes(whitespace_after_return=cst.SimpleWhitespace(" "))
    return line.with_changes(body=[small.with_changes(value=value)])
