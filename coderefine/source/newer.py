"""Lets our Python analyse code that was written for the project's newer one.

Type parameters, `type` statements, free-form f-strings, t-strings and `except A, B` are respelt in
older syntax that has the same names on the same lines. The result is only ever read: what runs is
the real text.
"""

import ast
import itertools
from typing import cast

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

_code = cst.Module([]).code_for_node
_String = cst.FormattedString | cst.TemplatedString | cst.ConcatenatedString


def respell(lines: list[str]) -> str | None:
    """None if no Python accepts the code."""
    try:
        wrapper = MetadataWrapper(cst.parse_module("".join(lines)), unsafe_skip_copy=True)
        places = wrapper.resolve(PositionProvider)
        edits = [(places[node], text) for node, text in _edits(wrapper.module)]
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, RecursionError):
        return None
    source, starts = "".join(lines), [0, *itertools.accumulate(map(len, lines))]
    for place, text in sorted(edits, key=lambda edit: _span(edit[0], starts), reverse=True):
        start, end = _span(place, starts)
        missing = source.count("\n", start, end) - text.count("\n")
        # The lines that it lost go inside its last bracket, so that it ends where it did.
        source = source[:start] + text[:-1] + " \\\n" * missing + text[-1:] + source[end:]
    return source


def may_be_newer(text: str) -> bool:
    """Whether libcst's grammar, which is ahead of our Python's, allows the code."""
    try:
        cst.parse_module(text)
    except cst.CSTLogicError:  # parsed, but its tree has no form for adjacent t-strings
        return True
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
        return False
    return True


def _span(place: CodeRange, starts: list[int]) -> tuple[int, int]:
    start, end = (starts[x.line - 1] + x.column for x in (place.start, place.end))
    return start, end


def _edits(node: cst.CSTNode) -> list[tuple[cst.CSTNode, str]]:
    if isinstance(node, cst.TypeParameters):
        return [(node, "")]
    if isinstance(node, cst.TypeAlias):
        return [(node, f"{node.name.value} = lambda: ({_code(node.value)})")]
    if isinstance(node, cst.ExceptHandler | cst.ExceptStarHandler):
        types = node.type
        if isinstance(types, cst.Tuple) and not types.lpar and not node.name:
            return [(types, f"({_code(types)})"), *_edits(node.body)]
    if isinstance(node, _String):
        bare = node.with_changes(lpar=(), rpar=())
        return [] if _is_understood(bare) else [(node, _as_formatting(bare))]
    return [edit for child in node.children for edit in _edits(child)]


def _as_formatting(string: cst.CSTNode) -> str:
    """Its whole text, so that an edit shows, then its fields, so that their names are seen."""
    fields = []
    pending = [string]
    while pending:
        node = pending.pop()
        if isinstance(node, cst.FormattedStringExpression | cst.TemplatedStringExpression):
            code = cast(cst.CSTNode, node.expression.visit(_InnerStrings()))
            fields.append(f"({_code(code)}), ")
            pending.extend(node.format_spec or ())
        else:
            pending.extend(node.children)
    return f"({_code(string)!r} % ({''.join(fields)}))"


class _InnerStrings(cst.CSTTransformer):
    def on_visit(self, node: cst.CSTNode) -> bool:
        return not isinstance(node, _String)

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        if self.on_visit(original_node) or _is_understood(original_node):
            return updated_node
        return cast(cst.CSTNodeT, cst.parse_expression(_as_formatting(original_node)))


def _is_understood(node: cst.CSTNode) -> bool:
    try:
        ast.parse(f"({_code(node)})")
    except SyntaxError:
        return False
    return True
