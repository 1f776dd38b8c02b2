"""Short ways to ask the database something."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg


def one(db: psycopg.Connection[Any], query: str, *params: object) -> Any:
    """The first column of the only row."""
    (row,) = db.execute(query, params or None).fetchall()
    return row[0]


def rows(db: psycopg.Connection[Any], query: str, *params: object) -> list[Any]:
    return db.execute(query, params or None).fetchall()


def configure(db: psycopg.Connection[Any], **settings: object) -> None:
    """SET schema_registry.* for the session."""
    for name, value in settings.items():
        db.execute("SELECT set_config(%s, %s, false)", (f"schema_registry.{name}", str(value)))


def frame(schema_id: int, body: bytes) -> bytes:
    return struct.pack(">bi", 0, schema_id) + body


@contextmanager
def fails(sqlstate: str, *words: str) -> Iterator[None]:
    """Expect an error of this SQLSTATE or class, whose message, detail or hint has the words."""
    try:
        yield
    except psycopg.Error as error:
        assert (error.sqlstate or "").startswith(sqlstate), f"{error.sqlstate}: {error}"
        for word in words:
            assert word in str(error), str(error)
    else:
        raise AssertionError(f"expected SQLSTATE {sqlstate}")


def force_parallel(db: psycopg.Connection[Any], on: bool = True) -> None:
    """From now on, run each query that allows it in a parallel worker."""
    name = "debug_parallel_query" if db.info.server_version >= 160000 else "force_parallel_mode"
    db.execute(f"SET {name} = {on}")
