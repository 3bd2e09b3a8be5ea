"""The functions of an aggregate, and the saving of its state."""

import ast
import binascii
import io
import marshal
import pickle
import sys
from importlib.util import MAGIC_NUMBER
from types import CellType, FunctionType
from typing import Any

from millrace import body
from millrace.body import Function, Namespace
from millrace.errors import SQLError

_PROTOCOL = 5
_HINT = (
    "An aggregate defines create_state() and accumulate(state, ...), "
    "and may define retract(state, ...) and finish(state)."
)


def _return_state_by_default(definition: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Makes a step that returns no value return its state, so that None can be a state too."""
    parameters = definition.args.posonlyargs + definition.args.args
    if not parameters:
        return False
    definition.body.append(ast.copy_location(ast.Return(None), definition.body[-1]))
    for node in body.own_nodes(definition):
        if isinstance(node, ast.Return) and node.value is None:
            node.value = ast.copy_location(ast.Name(parameters[0].arg, ast.Load()), node)
    return True


def _keeping_state(step: Function) -> Function:
    def call(state: object, *arguments: object) -> object:
        result = step(state, *arguments)
        return state if result is None else result

    return call


def _remake_function(magic: bytes, code: bytes, module: str, cells: int) -> Function:
    if magic != MAGIC_NUMBER:
        raise SQLError("55000", "the state holds a function from another version of Python")
    closure = tuple(CellType() for _ in range(cells))
    return FunctionType(marshal.loads(code), vars(sys.modules[module]), closure=closure)


def _fill_function(function: FunctionType, parts: tuple[Any, Any, list[object]]) -> None:
    function.__defaults__, function.__kwdefaults__, contents = parts
    for cell, content in zip(function.__closure__ or (), contents, strict=True):
        cell.cell_contents = content


class _Pickler(pickle.Pickler):
    """Also saves functions without a name to find them by, as in defaultdict(lambda: 0)."""

    def reducer_override(self, value: object) -> Any:  # noqa: ANN401
        if not isinstance(value, FunctionType) or "<" not in value.__qualname__:
            return NotImplemented
        contents = [cell.cell_contents for cell in value.__closure__ or ()]
        made = MAGIC_NUMBER, marshal.dumps(value.__code__), value.__module__, len(contents)
        parts = value.__defaults__, value.__kwdefaults__, contents
        return _remake_function, made, parts, None, None, _fill_function


def save(state: object) -> str:
    output = io.BytesIO()
    try:
        _Pickler(output, _PROTOCOL).dump(state)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        hint = "A state holds what pickle takes. Define its classes at the top level."
        raise SQLError("38000", f"the state cannot be saved: {error}", hint) from None
    return binascii.b2a_base64(output.getvalue(), newline=False).decode()


def define(tree: ast.Module, namespace: Namespace) -> tuple[Function | None, ...]:
    """Returns accumulate, retract, restore, save and finish, as the driver calls them."""
    rewritten = {
        node.name
        for node in body.own_nodes(tree)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and node.name in ("accumulate", "retract")
        and _return_state_by_default(node)
    }
    body.run(tree.body, namespace)
    create_state = body.find("create_state", namespace, _HINT)

    def step(name: str) -> Function:
        function = body.find(name, namespace, _HINT)
        return function if name in rewritten else _keeping_state(function)

    def restore(saved: str | None) -> object:
        return create_state() if saved is None else pickle.loads(binascii.a2b_base64(saved))

    retract = step("retract") if "retract" in namespace else None
    finish = body.find("finish", namespace, _HINT) if "finish" in namespace else lambda state: state
    return step("accumulate"), retract, restore, save, finish
