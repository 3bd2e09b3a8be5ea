"""Turns each result that a type accepts into the Python type that the driver writes."""

import json
import operator
import struct
import sys
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, IntEnum
from functools import partial
from numbers import Number, Real
from typing import NamedTuple, NoReturn, TypedDict

from millrace import Interval, JSONNumber
from millrace.errors import SQLError
from millrace.loop import wait

_MICROSECOND = timedelta(microseconds=1)
_MICROSECONDS_A_DAY = 86_400_000_000
_LONGEST_SHOWN = 40
_BYTES = bytes, bytearray, memoryview

Kind = IntEnum(
    "Kind",
    "BOOLEAN SMALLINT INTEGER BIGINT REAL DOUBLE DATE TIME TIMESTAMP TIMESTAMPTZ INTERVAL "
    "NUMERIC TEXT BYTEA JSONB ARRAY STRUCT MAP",
    start=0,
)


class TypeDescription(TypedDict):
    """A typeDescription of description.go."""

    kind: int
    name: str
    fields: list[str]
    parts: list["TypeDescription"]


class Type(NamedTuple):
    """A Type of driver.h."""

    kind: int
    name: str
    coerce: Callable[[object], object]
    fields: tuple[str, ...]
    parts: tuple["Type", ...]


def _mismatch(value: object, name: str, hint: str = "") -> SQLError:
    returned = f"the function returned a value of type {type(value).__name__}"
    return SQLError("42804", f"{returned}, which cannot be converted to type {name}", hint)


def out_of_range(value: object, name: str) -> NoReturn:
    text = str(value)
    shown = text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "..."
    raise SQLError("22003", f"the result {shown} is out of range for type {name}")


def _integer(name: str, value: object) -> int:
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return int(value) if value.copy_abs() < 2**64 else out_of_range(value, name)
    try:
        return operator.index(value)  # type: ignore[arg-type]
    except TypeError as error:
        message = f"the result cannot be converted to type {name}: {error}"
        raise SQLError("42804", message, "Round it with int() or round().") from None


def _float(name: str, value: object) -> float | str:
    if isinstance(value, Decimal):
        return str(value)
    if not isinstance(value, int | Real):
        raise _mismatch(value, name)
    try:
        return float(value)
    except OverflowError:
        out_of_range(value, name)


def _moment(name: str, value: object) -> NoReturn:
    raise _mismatch(value, name, "A date has no time of day, and a time has no date or time zone.")


def _timestamp(name: str, value: object) -> datetime:
    if not isinstance(value, date):
        raise _mismatch(value, name)
    return datetime.combine(value, time())


def interval_parts(value: timedelta) -> tuple[int, int, int]:
    if isinstance(value, Interval):
        return value.parts
    total = value // _MICROSECOND
    days, rest = divmod(abs(total), _MICROSECONDS_A_DAY)
    return (0, -days, -rest) if total < 0 else (0, days, rest)


def _interval(name: str, value: object) -> bytes:
    if not isinstance(value, timedelta):
        raise _mismatch(value, name)
    try:
        return struct.pack("<iiq", *interval_parts(value))
    except struct.error:
        out_of_range(value, name)


def _numeric(name: str, value: object) -> str:
    match value:
        case JSONNumber():
            return value.text
        case int():
            return int.__repr__(value)
        case float() | Decimal() | str():
            return str(value)
    raise _mismatch(value, name)


def _text(name: str, value: object) -> str:
    # The default, which is the repr, is meant for debugging.
    has_text_form = isinstance(value, Number) or type(value).__str__ is not object.__str__
    if not has_text_form or isinstance(value, _BYTES):
        raise _mismatch(value, name, "Make a str of it, as with json.dumps() or decode().")
    return str(value)


def _bytes(name: str, value: object) -> bytes:
    if not isinstance(value, _BYTES):
        raise _mismatch(value, name)
    return bytes(value)


def _json(name: str, value: object) -> object:
    match value:
        case float() | Decimal():
            if isinstance(value, float) or not Decimal.is_finite(value):
                raise SQLError("22003", f"JSON has no number {value}")
            return JSONNumber(str(value))
        case date() | time():
            return value.isoformat()
        case Enum():
            return value.value
        case Mapping():
            return dict(value)
        case Set() | Iterator() | range():
            return list(value)
    if fields := getattr(type(value), "__dataclass_fields__", None):
        return {field: getattr(value, field) for field in fields}
    raise _mismatch(value, name)


def json_key(key: object) -> str:
    if key is None or isinstance(key, int | float):
        return json.dumps(key)
    return _text("text, for the key of a JSON object", key)


def _array(name: str, value: object) -> object:
    if isinstance(value, Mapping) or not _is_iterable(value):
        raise _mismatch(value, name)
    return value


def _is_iterable(value: object) -> bool:
    return isinstance(value, Iterable) or hasattr(value, "__getitem__")


def _map(name: str, value: object) -> list[tuple[object, object]]:
    if isinstance(value, Mapping):
        value = value.items()
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise _mismatch(value, name)
    pairs = list(value)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise _mismatch(value, name, "Return a dict, or pairs of a key and a value.")
    return [(key, entry) for key, entry in pairs]


def _fields(fields: tuple[str, ...], name: str, value: object) -> tuple[object, ...]:
    if value is None:
        return (None,) * len(fields)
    if isinstance(value, Mapping):
        # SQL folds the case of a name, and Python does not.
        folded = {str(key).lower(): part for key, part in value.items()}
        if value and not any(field.lower() in folded for field in fields):
            raise SQLError("42804", f"the result has a key for none of the fields of {name}")
        return tuple(value.get(field, folded.get(field.lower())) for field in fields)
    if isinstance(value, tuple | list) and not set(fields) <= set(getattr(value, "_fields", ())):
        if len(value) != len(fields):
            raise SQLError("42804", f"the result has {len(value)} values for the fields of {name}")
        return tuple(value)
    if isinstance(value, (str, Number, *_BYTES)):
        raise _mismatch(value, name)
    return tuple(_attribute(value, field, name) for field in fields)


def _attribute(value: object, field: str, name: str) -> object:
    if hasattr(value, field):
        return getattr(value, field)
    for attribute in dir(value):
        if attribute.lower() == field:
            return getattr(value, attribute)
    raise _mismatch(value, name, f"It has no attribute {field!r}.")


_COERCIONS: dict[int, Callable[[str, object], object]] = {
    Kind.SMALLINT: _integer,
    Kind.INTEGER: _integer,
    Kind.BIGINT: _integer,
    Kind.REAL: _float,
    Kind.DOUBLE: _float,
    Kind.DATE: _moment,
    Kind.TIME: _moment,
    Kind.TIMESTAMP: _timestamp,
    Kind.TIMESTAMPTZ: _timestamp,
    Kind.INTERVAL: _interval,
    Kind.NUMERIC: _numeric,
    Kind.TEXT: _text,
    Kind.BYTEA: _bytes,
    Kind.JSONB: _json,
    Kind.ARRAY: _array,
    Kind.MAP: _map,
}


def make_type(description: TypeDescription) -> Type:
    kind, name = description["kind"], description["name"]
    fields = tuple(map(sys.intern, description["fields"]))
    coerce = partial(_COERCIONS.get(kind) or partial(_fields, fields), name)
    return Type(kind, name, coerce, fields, tuple(map(make_type, description["parts"])))


def make_row_type(description: TypeDescription) -> Type:
    """Returns the struct of a table function's columns. A row of one column may be its value."""
    row = make_type(description)
    if len(row.parts) > 1:
        return row
    field = row.fields[0]
    bare = not field or row.parts[0].kind >= Kind.JSONB

    def coerce(value: object) -> object:
        if bare or isinstance(value, (Number, date, time, timedelta, Enum, *_BYTES)):
            return (value,)
        if isinstance(value, tuple | list | Mapping) or hasattr(value, field):
            return row.coerce(value)
        return (value,)

    return row._replace(coerce=coerce)


def _drain(source: AsyncIterable[object]) -> Iterator[object]:
    iterator, end = aiter(source), object()
    while (row := wait(anext(iterator, end))) is not end:
        yield row


def rows(result: object) -> Iterator[object]:
    """Returns the rows of what a table function has returned."""
    if result is None:
        return iter(())
    if isinstance(result, AsyncIterable):
        return _drain(result)
    if not _is_iterable(result):
        message = f"returned object cannot be iterated: its type is {type(result).__name__}"
        raise SQLError("42804", message, "A table function yields its rows, or returns them.")
    return iter(result)  # type: ignore[call-overload,no-any-return]
