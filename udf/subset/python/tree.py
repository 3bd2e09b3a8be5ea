"""Gives the syntax tree of a body as JSON, in the form that the interpreter runs.

This is itself run as a function's body, in an interpreter of its own.
"""

import ast
import json
import sys
from types import CodeType
from typing import Any

from millrace import body


def encode(node: ast.AST | None) -> dict[str, Any] | None:
    """Returns a node of tree.go."""
    if node is None:
        return None
    nodes: dict[str, list[Any]] = {}
    texts: dict[str, list[str]] = {}
    kind = type(node).__name__
    for field, value in ast.iter_fields(node):
        values = value if isinstance(value, list) else [value]
        if isinstance(node, ast.Constant) and field == "value":
            text = str(value)
            is_text = text.encode(errors="replace").decode() == text
            kind = type(value).__name__ if is_text else "surrogate"
            texts[field] = [text] * is_text
        elif isinstance(value, ast.expr_context | ast.operator | ast.boolop | ast.unaryop):
            texts[field] = [type(value).__name__]
        elif any(isinstance(part, ast.AST) for part in values):
            nodes[field] = [encode(part) for part in values]
        elif values and values[0] is not None:
            texts[field] = [str(part) for part in values]
    return {"kind": kind, "line": getattr(node, "lineno", 0), "nodes": nodes, "texts": texts}


def tree(request: str) -> str:
    """Has the library tell the body's form, and notes what that would run."""
    assert sys.version_info[:2] == (3, 11), "the compiler follows Python 3.11"
    asked = json.loads(request)
    noted: list[ast.stmt] = []
    library: Any = body
    compile_statements = library._compile

    def run(statements: list[ast.stmt], namespace: body.Namespace) -> None:
        if len(statements) == 1 and isinstance(statements[0], ast.Import | ast.ImportFrom):
            exec(compile_statements(statements), namespace)  # it is hoisted only if it works
        noted.extend(statements)

    def note(statements: list[ast.stmt]) -> CodeType:
        noted.extend(statements)
        code: CodeType = compile_statements(statements)
        return code

    library.run, library._compile, library.find = run, note, lambda name, *_: name
    module = body.parse(asked["dedented"], asked["body"])
    entry = library.define(module, asked["name"], asked["handler"], asked["parameters"], {})
    if isinstance(entry, str):
        noted.append(ast.Return(ast.Name(entry)))
    elif entry.__name__ == "<lambda>":
        noted.append(module.body[-1])
    return json.dumps(encode(ast.Module(noted, [])), separators=(",", ":"))
