"""Uses the server at the URL in the first argument through psycopg, and prints what it gets."""

import datetime
import decimal
import sys
import threading

import psycopg
from psycopg.types import TypeInfo


def main(url: str) -> None:
    with psycopg.connect(url) as conn, psycopg.connect(url, autocommit=True) as writer:
        conn.execute("CREATE TABLE events (n INT PRIMARY KEY)")
        conn.execute("CREATE FUNCTION twice(n INT) RETURNS INT RETURN n * 2")
        conn.cursor().executemany("INSERT INTO events VALUES (%s)", [(1,), (2,)])
        conn.commit()

        moment = datetime.datetime(2024, 2, 29, 12, 30, tzinfo=datetime.UTC)
        values = (decimal.Decimal("1.50"), "it's", b"\0\xff", moment, [1, None], 0.5, True, None)
        query = "SELECT twice(%s)" + ", %s" * len(values)
        for binary in (False, True):
            row = conn.execute(query, (21, *values), binary=binary, prepare=binary).fetchone()
            print("bound", row == (42, *values))
        info = TypeInfo.fetch(conn, "jsonb")
        print("type", info and (info.oid, info.array_oid))

        with conn.cursor("named") as cursor:
            cursor.execute("SELECT twice(n) FROM events WHERE n > %s ORDER BY n", (0,))
            print("cursor", cursor.fetchone(), cursor.fetchall())

        try:
            for op, n in conn.cursor().stream("SELECT twice(n) FROM events EMIT CHANGES"):
                if n == 4:
                    writer.execute("INSERT INTO events VALUES (3)")
                elif n == 6:
                    print("live", op, n)
                    threading.Thread(target=conn.cancel).start()
        except psycopg.errors.QueryCanceled as error:
            print("cancelled", error.sqlstate)
        conn.rollback()
        conn.execute("DROP FUNCTION twice")
        print("dropped")


if __name__ == "__main__":
    main(sys.argv[1])
