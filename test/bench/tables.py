"""Landing tables for the jobs to read."""

from collections.abc import Sequence

from bench.timing import Connection
from support.sql import frame, one


def register(db: Connection, subject: str, schema: str, schema_format: str = "avro") -> int:
    return int(one(db, "SELECT sr_register(%s, %s, %s)", subject, schema, schema_format))


def framed(schema_id: int, schema_format: str, bodies: Sequence[bytes]) -> list[bytes]:
    first_message = b"\0" if schema_format == "protobuf" else b""
    return [frame(schema_id, first_message + body) for body in bodies]


def glue_prefix(db: Connection, schema_id: int, compression: int = 0) -> bytes:
    version = one(db, "SELECT uuid FROM sr_versions WHERE id = %s", schema_id)
    return bytes([3, compression, *version.bytes])


def land(db: Connection, table: str, payloads: Sequence[bytes], rows: int) -> None:
    """A table of that many rows, which repeats the payloads."""
    db.execute(f"CREATE TABLE {table} (payload bytea)")
    with db.cursor().copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
        for n in range(rows):
            copy.write_row([payloads[n % len(payloads)]])
    settle(db, table)


def store(
    db: Connection, table: str, column_type: str, select: str, storage: str = "plain"
) -> None:
    """A table with one column, `doc`, that is not compressed."""
    db.execute(f"CREATE TABLE {table} (doc {column_type})")
    db.execute(f"ALTER TABLE {table} ALTER doc SET STORAGE {storage}")
    db.execute(f"INSERT INTO {table} {select}")
    settle(db, table)


def settle(db: Connection, table: str) -> None:
    db.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
