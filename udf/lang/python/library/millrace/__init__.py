"""The types in which some SQL values arrive. The submodules run a function, and are not for it."""

from datetime import timedelta
from typing import Any, Self


class Row(dict[str, Any]):
    """A struct: a dict whose keys can also be read as attributes."""

    __slots__ = ()

    def __getattr__(self, name: str) -> object:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"the struct has no field {name!r}") from None


class Interval(timedelta):
    """A timedelta, with 30 days to a month, that remembers the parts of an SQL interval."""

    __slots__ = ("parts",)
    parts: tuple[int, int, int]

    def __new__(cls, months: int = 0, days: int = 0, microseconds: int = 0) -> Self:
        self = super().__new__(cls, days=30 * months + days, microseconds=microseconds)
        self.parts = months, days, microseconds
        return self

    @property
    def months(self) -> int:
        return self.parts[0]

    def __reduce__(self) -> tuple[type[Self], tuple[int, int, int]]:
        return type(self), self.parts

    def __repr__(self) -> str:
        return "Interval(months={}, days={}, microseconds={})".format(*self.parts)


class JSONNumber(float):
    """A float that remembers the digits with which JSON wrote it."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        self = super().__new__(cls, text)
        self.text = text
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)
