"""Runs a job on DuckDB, each run in a new in-memory database."""

import time
from pathlib import Path

import duckdb
import pandas

from protocol import Request, Timing, load_functions, serve


def version() -> str:
    return f"{duckdb.__version__} with pandas {pandas.__version__}"


def run(request: Request, output: Path) -> Timing:
    config = {
        "threads": str(request.workers),
        "preserve_insertion_order": "false",
        "autoinstall_known_extensions": "false",
    }
    with duckdb.connect(config=config) as db:
        for f in load_functions(request.functions):
            db.create_function(f.name, f.call, f.arguments, f.result, null_handling="special")
        wall, cpu = time.perf_counter(), time.process_time()
        # A statement that is no query has run already.
        if (rows := db.sql(request.script)) is not None:
            rows.write_csv(str(output / "answer.csv"), header=False)
        return Timing(time.perf_counter() - wall, time.process_time() - cpu)


if __name__ == "__main__":
    serve(version, run)
