"""Inputs unlike the three workloads. Sizes ten times apart should cost ten times as much."""

import json
import random
import re
import uuid
import zlib
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from bench.tables import framed, glue_prefix, land, register, store
from bench.timing import Connection, Job, medians, print_table, query
from bench.workloads import FLAT, WORKLOADS, avro_bodies

# About how much payload each table holds
TABLE_BYTES = 8_000_000
rng = random.Random(1)


def _payloads(db: Connection, types: list[Any], draw: Callable[[], Any], count: int) -> list[bytes]:
    """Of a record with a field of each type, all of which take a value that is drawn."""
    fields = [{"name": f"f{n}", "type": kind} for n, kind in enumerate(types)]
    schema = {"type": "record", "name": "Shape", "fields": fields}
    values = [{field["name"]: draw() for field in fields} for _ in range(count)]
    schema_id = register(db, str(uuid.uuid4()), json.dumps(schema))
    return framed(schema_id, "avro", avro_bodies(schema, values))


def _decimal(precision: int) -> tuple[list[Any], Callable[[], Any], int]:
    kind = {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": 4}
    return [kind] * 10, lambda: Decimal(f"{rng.randrange(10**precision)}e-4"), 1000


def _chain(depth: int) -> Any:
    return {"n": depth, "next": _chain(depth - 1) if depth > 1 else None}


def _text(alphabet: str, length: int) -> Callable[[], str]:
    return lambda: "".join(rng.choices(alphabet, k=length))


def _shapes(db: Connection) -> Iterator[tuple[str, list[bytes]]]:
    def of(types: list[Any], draw: Callable[[], Any], count: int = 1000) -> list[bytes]:
        return _payloads(db, types, draw, count)

    def sized(label: str, sizes: tuple[int, int], make: Callable[[int], list[bytes]]) -> Any:
        return ((label.format(size), make(size)) for size in sizes)

    link = [{"name": "n", "type": "int"}, {"name": "next", "type": ["null", "Link"]}]
    yield "10 decimals of 12 digits", of(*_decimal(12))
    yield "10 decimals of 38 digits", of(*_decimal(38))
    yield "10 UUIDs", of([{"type": "string", "logicalType": "uuid"}] * 10, uuid.uuid4)
    yield "10 doubles of 17 digits", of(["double"] * 10, rng.random)
    yield "10 non-ASCII strings", of(["string"] * 10, _text("aeé öжд語😀", 20))
    yield from sized(
        "map of {:,}",
        (1000, 10_000),
        lambda n: of(
            [{"type": "map", "values": "int"}], lambda: {str(rng.random()): 1 for _ in range(n)}, 10
        ),
    )
    yield from sized(
        "nested {} deep",
        (20, 200),
        lambda n: of([{"type": "record", "name": "Link", "fields": link}], lambda: _chain(n), 1),
    )
    yield from sized(
        "{:,} columns", (100, 1000), lambda n: of(["int"] * n, lambda: rng.getrandbits(20), 100)
    )
    yield from sized(
        "array of {:,}, TOASTed",
        (20_000, 200_000),
        lambda n: of(
            [{"type": "array", "items": "long"}], lambda: [rng.getrandbits(34) for _ in range(n)], 2
        ),
    )
    yield "1 MB of text, compressed", of(["string"], lambda: _text("abc ", 1000)() * 1000, 2)

    bodies = WORKLOADS[0].bodies["avro"]
    schemas = [json.dumps(FLAT.avro | {"name": f"V{n}"}) for n in range(500)]
    ids = [register(db, f"interleaved-{n}", schema) for n, schema in enumerate(schemas)]
    plain = framed(ids[0], "avro", bodies)
    prefix = glue_prefix(db, ids[0], compression=5)
    yield "flat", plain
    yield "flat, 500 ids", [framed(rng.choice(ids), "avro", [body])[0] for body in bodies]
    yield "flat, zlib", [prefix + zlib.compress(body) for body in bodies]
    yield "flat, 10% bad", [p[:-3] if n % 10 == 0 else p for n, p in enumerate(plain)]


def _jobs(db: Connection, rows: int, all_good: bool) -> dict[str, Job]:
    def count(expression: str, table: str = "shape") -> Job:
        return query(db, f"SELECT count({expression}) FROM {table}", rows)

    jobs = {
        "text to jsonb": count("doc::jsonb", "shape_text"),
        "sr_try_decode": count("sr_try_decode(payload)"),
        "sr_profile": count("*", "sr_profile('shape')"),
        "pipeline": query(
            db,
            "CALL sr_run('shape')",
            rows,
            before="SELECT sr_create_pipeline('shape', 'shape', 'filled')",
            after="SELECT sr_drop_pipeline('shape'); DROP TABLE filled",
        ),
    }
    if all_good:
        db.execute("SELECT sr_materialize('shape', 'shape_typed')")
        jobs["sr_decode_as"] = count("sr_decode_as(NULL::shape_typed, payload)")
        jobs["sr_get"] = count("sr_get(payload, 'f0')")
        jobs["sr_materialize"] = query(
            db, "SELECT sr_materialize('shape', 'filled')", rows, after="DROP TABLE filled"
        )
    return jobs


def run(db: Connection, only: str) -> None:
    times = {}
    for name, payloads in _shapes(db):
        if not re.search(only, name):
            continue
        rows = max(TABLE_BYTES // len(payloads[0]), 20)
        land(db, "shape", payloads, rows)
        store(
            db, "shape_text", "text", "SELECT sr_try_decode(payload)::text FROM shape", "external"
        )
        times[name] = medians(_jobs(db, rows, all_good="bad" not in name))
        db.execute("DROP TABLE IF EXISTS shape, shape_text, shape_typed")

    jobs = list(dict.fromkeys(job for each in times.values() for job in each))
    print_table(
        "Other shapes in Avro: nanoseconds a row",
        ["Shape", *jobs],
        ([name, *(f"{t[j]:,.0f}" if j in t else "" for j in jobs)] for name, t in times.items()),
    )
