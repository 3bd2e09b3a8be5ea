"""The arguments that the driver does not make by itself."""

import json
from datetime import timedelta

from millrace import Interval, JSONNumber, Row
from millrace.results import interval_parts

# Text of this length has at most 15 digits, which a float always keeps.
_SHORT_NUMBER = 16


def _json_number(text: str) -> float:
    number = float(text)
    if (len(text) <= _SHORT_NUMBER and text[-1] != "0") or repr(number) == text:
        return number
    return JSONNumber(text)


_decode = json.JSONDecoder(parse_float=_json_number).raw_decode


def parse_json(text: str) -> object:
    return _decode(text)[0]


def interval(months: int, days: int, microseconds: int) -> timedelta | None:
    """Returns a plain timedelta where that loses nothing, and None where no timedelta will do."""
    try:
        if not months:
            plain = timedelta(days, 0, microseconds)
            if interval_parts(plain) == (0, days, microseconds):
                return plain
        return Interval(months, days, microseconds)
    except OverflowError:
        return None


class _Key(Row):
    __slots__ = ()

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def hashable(value: object) -> object:
    """Returns the key of a map in a form that a dict takes."""
    if isinstance(value, list):
        return tuple(map(hashable, value))
    if isinstance(value, dict):
        return _Key({name: hashable(part) for name, part in value.items()})
    return value
