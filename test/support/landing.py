"""Landing tables of messages whose schemas are in the embedded registry."""

import io
import itertools
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import fastavro
import psycopg

from support.sql import frame, one, rows

Connection = psycopg.Connection[Any]
_subjects = (f"subject-{number}" for number in itertools.count())


def record(name: str = "Order", /, **fields: object) -> dict[str, Any]:
    """An Avro record schema, from field names and their types."""
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": field, "type": kind} for field, kind in fields.items()],
    }


def decimal(precision: int, scale: int) -> dict[str, object]:
    return {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}


def avro_body(schema: Any, value: object) -> bytes:
    body = io.BytesIO()
    fastavro.schemaless_writer(body, schema, value)
    return body.getvalue()


def register(db: Connection, schema: object, kind: str = "avro") -> int:
    """Under a new subject, so that no compatibility rule has a say."""
    text = schema if isinstance(schema, str) else json.dumps(schema)
    return int(one(db, "SELECT sr_register(%s, %s, %s)", next(_subjects), text, kind))


def avro_writer(db: Connection, schema: Mapping[str, Any]) -> Callable[..., bytes]:
    """Registers a record schema. The result frames its keyword arguments."""
    schema_id = register(db, schema)
    return lambda **value: frame(schema_id, avro_body(schema, value))


def json_writer(db: Connection, schema: object) -> Callable[[object], bytes]:
    schema_id = register(db, schema, "json")
    return lambda value: frame(schema_id, json.dumps(value).encode())


def land(db: Connection, payloads: Iterable[bytes | None]) -> None:
    """Append to the table `landing`, which is made if need be."""
    if one(db, "SELECT to_regclass('landing')") is None:
        db.execute("CREATE TABLE landing (position serial, payload bytea)")
    with db.cursor().copy("COPY landing (payload) FROM STDIN") as copy:
        for payload in payloads:
            copy.write_row([payload])


def columns_of(db: Connection, relation: str) -> list[tuple[str, str]]:
    return rows(
        db,
        """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
           WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum""",
        relation,
    )
