"""Runs a job on an Iceberg table with PyIceberg. A request's script is an Order, as JSON."""

import csv
import json
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyiceberg
from pyiceberg.catalog.sql import SqlCatalog

from protocol import Request, Timing, serve

TABLE = "bench.events"
SCHEMA = pa.schema({"id": "int64", "shard": "int64", "amount": "int64", "name": "string"})
# What Millrace gives a new table.
PROPERTIES = {"write.metadata.delete-after-commit.enabled": "true"}


@dataclass(frozen=True)
class Order:
    work: str
    dir: str
    files: int
    file_rows: int


def version() -> str:
    return f"{pyiceberg.__version__} with pyarrow {pa.__version__}"


def remainder(values: pa.Array, divisor: int) -> pa.Array:
    return pc.subtract(values, pc.multiply(pc.divide(values, divisor), divisor))


def generate(order: Order, first_file: int, files: int) -> pa.Table:
    ids = pa.arange(first_file * order.file_rows, (first_file + files) * order.file_rows)
    user = remainder(pc.multiply(ids, 31), 1000003).cast(pa.string())
    amount = remainder(pc.multiply(ids, 7919), 100003)
    name = pc.binary_join_element_wise("user-", user, "")
    return pa.table([ids, remainder(ids, order.files), amount, name], schema=SCHEMA)


def aggregate(rows: pa.Table) -> list[object]:
    sums = [pc.sum(rows[column]).as_py() for column in ("id", "shard", "amount")]
    return [rows.num_rows, *sums, pc.max(rows["name"]).as_py()]


def carry_out(order: Order) -> list[object]:
    """Returns the answer, of which work that writes has none."""
    catalog = SqlCatalog("default", uri=f"sqlite:///{order.dir}/catalog.db", warehouse=order.dir)
    if order.work in ("commits", "partitions"):
        catalog.create_namespace("bench")
        table = catalog.create_table(TABLE, SCHEMA, properties=PROPERTIES)
    else:
        table = catalog.load_table(TABLE)
    match order.work:
        case "commits":
            for file in range(order.files):
                table.append(generate(order, file, 1))
        case "partitions":
            table.update_spec().add_identity("shard").commit()
            table.append(generate(order, 0, order.files))
        case "compact":
            table.overwrite(table.scan().to_arrow())
        case "scan":
            return aggregate(table.scan().to_arrow())
        case "check":
            # The target size is one of memory to PyIceberg, so it may compact into several files.
            is_compact = len(list(table.scan().plan_files())) < order.files // 10
            return [*aggregate(table.scan().to_arrow()), is_compact]
    return []


def run(request: Request, output: Path) -> Timing:
    pa.set_cpu_count(request.workers)
    wall, cpu = time.perf_counter(), time.process_time()
    answer = carry_out(Order(**json.loads(request.script)))
    timing = Timing(time.perf_counter() - wall, time.process_time() - cpu)
    with (output / "answer.csv").open("w", newline="") as file:
        csv.writer(file).writerow(answer)
    return timing


if __name__ == "__main__":
    serve(version, run)
