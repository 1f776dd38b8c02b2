"""Distributed targets, and pipelines that fill them."""

from typing import Any

from support.landing import Connection, land
from support.pipelines import run
from support.sql import rows

UPSERT = {"mode": "upsert", "target_key": "{id}", "order_by": "{position}"}


def distribute(db: Connection, columns: str, by: str = "id", table: str = "target") -> None:
    db.execute(f"CREATE TABLE {table} ({columns})")
    db.execute("SELECT create_distributed_table(%s, %s)", (table, by))


def apply(db: Connection, *payloads: bytes | None) -> None:
    land(db, payloads)
    run(db)


def table(db: Connection, columns: str = "*", name: str = "target") -> list[Any]:
    return sorted(rows(db, f"SELECT {columns} FROM {name}"))
