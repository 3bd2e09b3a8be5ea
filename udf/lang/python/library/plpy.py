"""The part of PL/Python's module that needs no database."""

from collections.abc import Callable
from typing import NoReturn


class Error(Exception):
    """What error() raises."""

    sqlstate: str | None = None
    hint: str | None = None


def _message(values: tuple[object, ...], fields: dict[str, str]) -> str:
    return str(fields.get("message", values[0] if len(values) == 1 else values))


def _logger(level: str) -> Callable[..., None]:
    def write(*values: object, **fields: str) -> None:
        print(f"{level}: {_message(values, fields)}")

    return write


debug, log, info, notice, warning = map(_logger, ("DEBUG", "LOG", "INFO", "NOTICE", "WARNING"))


def error(*values: object, **fields: str) -> NoReturn:
    raised = Error(_message(values, fields))
    raised.sqlstate, raised.hint = fields.get("sqlstate"), fields.get("hint")
    raise raised


fatal = error


def execute(*_: object) -> NoReturn:
    error("a function cannot run queries", sqlstate="0A000", hint="Pass it what it needs.")


prepare = cursor = subtransaction = commit = rollback = execute
