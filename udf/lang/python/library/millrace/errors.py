"""Turns an exception into the failure of a row."""

import json
import re
import sys
from types import TracebackType

import _millrace
import plpy

BODY_FILE = "<body>"
MODULES_DIR = "/.modules/"  # modulesMount of python.go

_LONGEST_MESSAGE = 4096


class SQLError(Exception):
    """An error of the engine's own, which is reported in its words."""

    def __init__(self, sqlstate: str, message: str, hint: str = "", line: int = 0) -> None:
        super().__init__(message)
        self.sqlstate, self.hint, self.line = sqlstate, hint, line


def _locate(traceback: TracebackType | None) -> tuple[int, str]:
    """Returns the last line of the body, and words for the place in an attached module after it."""
    line, beyond = 0, ""
    while traceback:
        file = traceback.tb_frame.f_code.co_filename
        if file == BODY_FILE:
            line, beyond = traceback.tb_lineno or line, ""
        elif file.startswith(MODULES_DIR):
            beyond = f" ({file.removeprefix(MODULES_DIR)}, line {traceback.tb_lineno})"
        traceback = traceback.tb_next
    return line, beyond


def _describe(error: BaseException) -> str:
    try:
        text = str(error)
    except BaseException:
        text = ""
    return type(error).__name__ + (text and ": " + text)


def _import_hint(name: str) -> str:
    if name.partition(".")[0] in sys.stdlib_module_names:
        return "That part of the standard library needs more than the sandbox has."
    return "Attach pure-Python code with the option modules = 'directory or wheel'."


def _classify(error: BaseException) -> SQLError:
    match error:
        case SQLError():
            return error
        case plpy.Error():
            code = str(error.sqlstate)
            valid = re.fullmatch("[0-9A-Z]{5}", code)
            return SQLError(code if valid else "38000", str(error), str(error.hint or ""))
        case RecursionError():
            hint = "Look for recursion that does not end, or call sys.setrecursionlimit."
            return SQLError("54001", f"stack depth limit exceeded: {_describe(error)}", hint)
        case MemoryError():
            return SQLError("53200", "out of memory")
        case SystemExit():
            return SQLError("38000", f"the function called exit({error.code or 0!r})")
        case ModuleNotFoundError():
            return SQLError("38000", _describe(error), _import_hint(error.name or ""))
        case FileNotFoundError():
            hint = "A function sees only the directories in its allow_read option."
            return SQLError("38000", _describe(error), hint)
        case SyntaxError() if error.filename == BODY_FILE:
            return SQLError("42601", f"{type(error).__name__}: {error.msg}", "", error.lineno or 0)
    return SQLError("38000", _describe(error))


def report(error: BaseException, traceback: TracebackType | None) -> None:
    failure = _classify(error)
    line, beyond = _locate(traceback)
    fields = {
        "code": failure.sqlstate,
        "message": str(failure)[:_LONGEST_MESSAGE] + beyond,
        "hint": failure.hint[:_LONGEST_MESSAGE],
        "line": failure.line or line,
    }
    _millrace.fail(json.dumps(fields).encode())
