"""Runs live queries on Flink, all in one JVM: for each line of JSON that it reads, it prints one.

A request with an output leaves the query's changes there as CSV, with + or - in a first column.
"""

import atexit
import csv
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from pyflink.find_flink_home import _find_flink_home
from pyflink.table import TableDescriptor

from run_flink import ENVIRONMENT, JAVA_HOME, prepare, stop_jvm, timed

CLASSES = Path(tempfile.gettempdir(), "classes")

LIVE_ENVIRONMENT = {
    # State is on the heap, and a join keeps every row.
    "JVM_ARGS": "-XX:+UseParallelGC -Xmx6g",
    # PyFlink adds this to the JVM's class path.
    "HADOOP_CLASSPATH": str(CLASSES),
}

LIVE_SETTINGS = {
    # Whole snapshots of the heap cost less here than RocksDB does with incremental ones.
    "state.backend.type": "hashmap",
    "execution.checkpointing.interval": "1s",
    # As in Millrace, the second counts from the end of the last checkpoint.
    "execution.checkpointing.min-pause": "1s",
    "execution.checkpointing.storage": "filesystem",
    "execution.checkpointing.dir": Path(tempfile.gettempdir(), "checkpoints").as_uri(),
    # With checkpoints, a job that fails would be tried for ever.
    "restart-strategy.type": "none",
    # Windows combine their rows in managed memory, of which a local cluster has little by default.
    "taskmanager.memory.managed.size": "512m",
}


@dataclass(frozen=True)
class Request:
    script: str
    functions: str
    """The path of a Java source file, the same in every request."""
    workers: int
    output: str


def compile_java(functions: str) -> None:
    libraries = Path(_find_flink_home(), "lib", "*")
    javac = [JAVA_HOME / "bin" / "javac", "-proc:none", "-cp", libraries, "-d", CLASSES]
    subprocess.run([*map(str, javac), functions], check=True)


def write_changes(parts: Path, columns: list[str], output: str) -> None:
    with Path(output).open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["op", *columns])
        for part in parts.iterdir():
            for line in part.read_text().splitlines():
                change = json.loads(line, parse_float=str)
                op, row = ("+", change["after"]) if change["after"] else ("-", change["before"])
                rows.writerow([op, *row.values()])


def run(request: Request) -> dict[str, float]:
    query = prepare(request.script, request.workers, LIVE_SETTINGS)
    with tempfile.TemporaryDirectory() as parts:
        sink = TableDescriptor.for_connector("blackhole")
        if request.output:
            # Files take retractions only in a format that has a place for them.
            sink = TableDescriptor.for_connector("filesystem").option("path", parts)
            sink.format("debezium-json").option(
                "debezium-json.encode.decimal-as-plain-number", "true"
            )
        usage = asdict(timed(query, sink.build()))
        if request.output:
            columns = query.get_resolved_schema().get_column_names()
            write_changes(Path(parts), columns, request.output)
    return usage


def main() -> None:
    os.environ.update(ENVIRONMENT | LIVE_ENVIRONMENT)
    atexit.register(stop_jvm)
    # The JVM inherits standard output, and what it prints is no reply.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        request = Request(**json.loads(line))
        if not CLASSES.exists():
            compile_java(request.functions)
        print(json.dumps(run(request)), file=replies, flush=True)


if __name__ == "__main__":
    main()
