"""PyIceberg as the other reader and writer of the tables in a test.

The arguments are the catalog's properties, as name=value. Each line of input is a command and a
table, and is answered with one line. A failed check ends the process.
"""

import math
import sys
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

import pyarrow as pa
from pyiceberg import types as t
from pyiceberg.catalog import load_catalog
from pyiceberg.expressions import EqualTo, GreaterThanOrEqual, IsNull
from pyiceberg.schema import Schema

Row = dict[str, Any]

# Each column has a usual value and an extreme one.
COLUMNS: dict[str, tuple[Any, Any, Any]] = {
    "flag": (t.BooleanType(), True, False),
    "i32": (t.IntegerType(), 7, -(2**31)),
    "i64": (t.LongType(), 8, 2**63 - 1),
    "f32": (t.FloatType(), 1.5, -math.inf),
    "f64": (t.DoubleType(), 0.1, math.nan),
    "d9": (t.DecimalType(9, 2), Decimal("12.30"), Decimal("-9999999.99")),
    "d18": (t.DecimalType(18, 0), Decimal(5), Decimal("9" * 18)),
    "d38": (t.DecimalType(38, 10), Decimal("0.0000000001"), Decimal(f"-{'9' * 28}.{'9' * 10}")),
    "day": (t.DateType(), date(2024, 2, 29), date.min),
    "clock": (t.TimeType(), time(1, 2, 3), time.max),
    "ts": (t.TimestampType(), datetime(2024, 2, 29, 1, 2, 3, 4), datetime.max),
    "tstz": (
        t.TimestamptzType(),
        datetime(2024, 2, 29, 23, tzinfo=UTC),
        datetime(1969, 12, 31, 23, 59, 59, 999999, tzinfo=UTC),
    ),
    "name": (t.StringType(), "plain", "a/b=c %20+é🌊 beyond sixteen letters"),
    "uid": (t.UUIDType(), UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7").bytes, b"\xff" * 16),
    "fix": (t.FixedType(3), b"abc", b"\x00\xff\x00"),
    "bin": (t.BinaryType(), b"\x01\x02", b""),
    "tags": (t.ListType(101, t.StringType(), element_required=False), ["x", None], []),
    "counts": (
        t.MapType(102, t.StringType(), 103, t.LongType(), value_required=False),
        [("a", 1), ("b", None)],
        [],
    ),
    "nest": (
        t.StructType(
            t.NestedField(104, "price", t.DecimalType(5, 1)),
            t.NestedField(105, "days", t.ListType(106, t.DateType(), element_required=False)),
        ),
        {"price": Decimal("1.5"), "days": [date(2000, 1, 1)]},
        {"price": None, "days": None},
    ),
}
SCHEMA = Schema(
    t.NestedField(1, "id", t.LongType(), required=True),
    *(t.NestedField(i, name, kind) for i, (name, (kind, _, _)) in enumerate(COLUMNS.items(), 2)),
)

catalog = load_catalog("default", **dict(pair.split("=", 1) for pair in sys.argv[1:]))
written: list[Row] = []


def create(name: str) -> None:
    """Make a table with every type, and its namespace."""
    catalog.create_namespace_if_not_exists(name.partition(".")[0])
    catalog.create_table(name, SCHEMA)


def partition(name: str) -> None:
    """Partition a table's later files."""
    with catalog.load_table(name).update_spec() as update:
        update.add_identity("name").add_identity("day")


def append(name: str) -> None:
    """Add a usual row, an extreme one, and one of nulls."""
    usual = {column: values[1] for column, values in COLUMNS.items()}
    extreme = {column: values[2] for column, values in COLUMNS.items()}
    rows = [
        {"id": i, **row}
        for i, row in enumerate([usual, extreme, dict.fromkeys(COLUMNS)], len(written) + 1)
    ]
    table = catalog.load_table(name)
    table.append(pa.Table.from_pylist(rows, table.schema().as_arrow()))
    written.extend(rows)


def delete(name: str) -> None:
    """Remove the first row, which rewrites its file."""
    table = catalog.load_table(name)
    table.delete(EqualTo("id", min(table.scan().to_arrow()["id"].to_pylist())))


def expire(name: str) -> None:
    """Expire all snapshots but the current one."""
    catalog.load_table(name).maintenance.expire_snapshots().older_than(datetime.now(UTC)).commit()


def comparable(rows: list[Row]) -> list[str]:
    """Spell rows so that NaN equals itself, and a UUID is the same as bytes and as text."""

    def spell(column: str, value: object) -> str:
        if column == "uid" and isinstance(value, bytes):
            value = UUID(bytes=value)
        return f"{column}={value}"

    return sorted(" ".join(spell(*item) for item in row.items()) for row in rows)


def compare(name: str) -> None:
    """Check that a table has the appended rows, also when its partitions and bounds prune."""
    table = catalog.load_table(name)
    extremes = written[1::3]
    checks = [("true", written), (IsNull("name"), written[2::3])]
    checks += [
        (EqualTo(column, extremes[0][column]), extremes)
        for column in ("i32", "i64", "d9", "d38", "day", "tstz", "name")
    ]
    checks += [(GreaterThanOrEqual("id", len(written)), written[-1:])]
    for condition, rows in checks:
        got = table.scan(row_filter=condition).to_arrow().to_pylist()
        if comparable(got) != comparable(rows):
            sys.exit(f"{name}, {condition}:\ngot  {comparable(got)}\nwant {comparable(rows)}")


def show(name: str) -> None:
    """Print a table's rows."""
    print(comparable(catalog.load_table(name).scan().to_arrow().to_pylist()), end=" ")


def totals(name: str) -> None:
    """Print how many commits, data files and bytes a table has."""
    table = catalog.load_table(name)
    sizes = [task.file.file_size_in_bytes for task in table.scan().plan_files()]
    print(len(table.snapshots()), len(sizes), sum(sizes), sep="|", end=" ")


COMMANDS: list[Callable[[str], None]] = [
    create,
    partition,
    append,
    delete,
    expire,
    compare,
    show,
    totals,
]

for line in sys.stdin:
    verb, table_name = line.split()
    next(command for command in COMMANDS if command.__name__ == verb)(table_name)
    print("done", flush=True)
