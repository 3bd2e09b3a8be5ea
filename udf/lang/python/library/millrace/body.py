"""Tells the form of a body, and turns it into something to call."""

import ast
import builtins
import itertools
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from millrace.errors import BODY_FILE, SQLError

Function = Callable[..., Any]
Namespace = dict[str, Any]

_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef
_IMPORTS = ast.Import, ast.ImportFrom
_DECLARATIONS = *_DEFINITIONS, *_IMPORTS, ast.ClassDef, ast.Assign, ast.AnnAssign
_EXITS = ast.Return, ast.Yield, ast.YieldFrom
_WAITS = ast.Await, ast.AsyncFor, ast.AsyncWith
_DATA = ast.Constant, ast.JoinedStr, ast.List, ast.ListComp, ast.Dict, ast.DictComp, ast.Set
_CONSTANTS = "None", "True", "False", "__debug__"


def parse(dedented: str, written: str) -> ast.Module:
    """Parses a body, whose first line follows the quote and so has no indentation to go by."""
    try:
        return _parse(dedented.lstrip(" \t"))
    except IndentationError as error:
        first, _, rest = written.partition("\n")
        try:
            if first.strip():  # it opens a block that holds all the others
                return _parse(written.lstrip(" \t"))
            # A comment or a string has a line to the left of the code.
            match _parse("if True:\n" + rest).body:
                case [ast.If(body=statements, orelse=[])]:
                    return ast.Module(statements, [])
        except SyntaxError as later:
            if (later.lineno or 0) > (error.lineno or 0):
                raise
        raise


def _parse(source: str) -> ast.Module:
    try:
        return ast.parse(source + "\n", BODY_FILE)
    except (
        MemoryError
    ):  # the parser's own stack is full: past the limit on memory nothing is raised
        raise SQLError("54001", "the body is nested too deeply") from None


def run(statements: list[ast.stmt], namespace: Namespace) -> None:
    exec(_compile(statements), namespace)


def _compile(statements: list[ast.stmt]) -> CodeType:
    return compile(ast.Module(statements, []), BODY_FILE, "exec")


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Yields what is in a scope, without entering the functions and classes in that."""
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, (*_DEFINITIONS, ast.Lambda, ast.ClassDef)):
            pending.extend(ast.iter_child_nodes(node))


def _bound_names(node: ast.AST) -> list[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Name(ctx=ast.Store() | ast.Del()):
            return [node.id]
        case ast.Import() | ast.ImportFrom():
            return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    return []


def find(name: str, namespace: Namespace, hint: str) -> Function:
    """Returns a module's function, whose name SQL may have folded."""
    spellings = [name, *(other for other in namespace if other.lower() == name.lower())]
    for spelling in spellings:
        function: Function | None = namespace.get(spelling)
        if callable(function):
            return function
    raise SQLError("42P13", f'the body does not define a function named "{name}"', hint)


def define(
    tree: ast.Module, name: str, handler: str, parameters: list[str], namespace: Namespace
) -> Function:
    """Runs what a body has to run once, and returns its function."""
    nodes, statements = list(own_nodes(tree)), tree.body
    if not handler and any(isinstance(node, _EXITS + _WAITS) for node in nodes):
        return _wrap(tree, name, parameters, namespace)
    match statements:
        case [*before, ast.Expr(ast.Lambda() as function)] if not handler:
            run(before, namespace)
            code = compile(ast.Expression(function), BODY_FILE, "eval")
            return eval(code, namespace)  # type: ignore[no-any-return]
    if handler or _is_module(tree, nodes, name):
        run(statements, namespace)
        hint = "Give it that name, or name it in the handler option."
        return find(handler or name, namespace, hint)
    return _wrap(tree, name, parameters, namespace)


def _is_module(tree: ast.Module, nodes: list[ast.AST], name: str) -> bool:
    if any(bound.lower() == name.lower() for node in nodes for bound in _callable_names(node)):
        return True
    # As statements these would never call what they define, so the function must be misnamed.
    defined = {s.name for s in tree.body if isinstance(s, _DEFINITIONS)}
    code = [s for s in tree.body if not _is_docstring(s)]
    only_declares = all(isinstance(s, _DECLARATIONS) for s in code)
    return bool((defined and only_declares) or defined - _mentioned_names(tree))


def _callable_names(node: ast.AST) -> list[str]:
    """Returns the names that a node may bind to a function, unlike that of a loop or of a list."""
    match node:
        case ast.Assign() | ast.AnnAssign() if not isinstance(node.value, _DATA):
            return [bound for part in own_nodes(node) for bound in _bound_names(part)]
        case ast.Name():
            return []
    return _bound_names(node)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _mentioned_names(tree: ast.Module) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _spell(parameter: str, mentioned: set[str]) -> str:
    """Returns the body's name for a parameter, which may be in the camel case that SQL folded."""
    if parameter in mentioned:
        return parameter
    camel = (name for name in mentioned if name[0].islower() and name.lower() == parameter)
    return min(camel, default=parameter)


def _hoist_imports(tree: ast.Module, parameters: list[str], namespace: Namespace) -> list[ast.stmt]:
    """Runs a body's leading imports once instead of on each row, and returns the rest."""
    others = [
        node for node in own_nodes(tree) if not isinstance(node, _IMPORTS) or node not in tree.body
    ]
    local = {*parameters, *(bound for node in others for bound in _bound_names(node))}
    local.update(name for n in ast.walk(tree) if isinstance(n, ast.Nonlocal) for name in n.names)
    rest: list[ast.stmt] = []
    for statement in itertools.filterfalse(_is_docstring, tree.body):
        names = _bound_names(statement) if isinstance(statement, _IMPORTS) else []
        if "*" in names:  # a function cannot hold it
            run([statement], namespace)
        elif rest or not names or local.intersection(names):
            rest.append(statement)
        else:
            try:
                run([statement], namespace)
            except Exception:  # it is each call's to raise
                rest.append(statement)
    return rest


def _wrap(tree: ast.Module, name: str, parameters: list[str], namespace: Namespace) -> Function:
    """Makes a function of statements. Names go into its tree, and so never become code."""
    mentioned = _mentioned_names(tree)
    parameters = [
        _spell(given, mentioned) if given.isidentifier() and given not in _CONSTANTS else f"${n}"
        for n, given in enumerate(parameters, 1)
    ]
    futures = [s for s in tree.body if isinstance(s, ast.ImportFrom) and s.module == "__future__"]
    tree.body = [s for s in tree.body if s not in futures]
    nodes = list(own_nodes(tree))
    waits = any(isinstance(node, _WAITS) or getattr(node, "is_async", 0) for node in nodes)
    template = ast.parse("async " * waits + "def function(): args = []; pass")
    definition: Any = template.body[0]
    collect, nothing = definition.body
    definition.args.args = [ast.arg(parameter) for parameter in parameters]
    collect.value.elts = [ast.Name(parameter, ast.Load()) for parameter in parameters]
    ast.fix_missing_locations(template)

    # PL/Python has the arguments in args, and in globals that a body declares in order to assign.
    for node in nodes:
        if isinstance(node, ast.Global):
            node.names = [other for other in node.names if other not in parameters] or ["$"]
    definition.body = [collect] * ("args" in mentioned and "args" not in parameters)
    definition.body += [*_hoist_imports(tree, parameters, namespace), nothing]

    defined: Namespace = {}
    exec(_compile([*futures, definition]), namespace, defined)
    function: Function = defined["function"]
    function.__name__ = function.__qualname__ = name
    if not hasattr(builtins, name):
        namespace.setdefault(name, function)
    return function
