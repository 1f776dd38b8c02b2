"""Other ways to read the same messages."""

import io
import json
import shutil
import subprocess
import time
from collections.abc import Callable
from datetime import UTC
from pathlib import Path
from typing import Any

import chdb
import fastavro
import jsonschema_rs
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from bench.tables import framed
from bench.timing import Connection, Job, in_process, timed
from bench.workloads import DISTINCT_RECORDS, STATES, Workload
from support.mock_registry import MockRegistry
from support.sql import rows


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _clickhouse(folder: Path, load: Workload, name: str, data: bytes, setting: str) -> Job:
    path = folder / f"{load.name}.{name}"
    path.write_bytes(data * (load.rows // DISTINCT_RECORDS))

    def run(limit: str) -> float:
        sql = (
            f"SELECT * FROM file('{path}', {name}) {limit} SETTINGS {setting}, max_threads = 1,"
            " input_format_parallel_parsing = 0 FORMAT Null"
        )
        return timed(time.process_time_ns, load.rows, lambda: chdb.query(sql))

    # Starting the engine, reading the schema and faulting in new memory are not decoding.
    return lambda: min(run("") for _ in range(3)) - run("LIMIT 0")


def clickhouse_avro(folder: Path, load: Workload, registry: MockRegistry) -> Job:
    payloads = framed(registry.add(load.name, load.schemas["avro"]), "avro", load.bodies["avro"])
    setting = f"format_avro_schema_registry_url = '{registry.url}'"
    return _clickhouse(folder, load, "AvroConfluent", b"".join(payloads), setting)


def clickhouse_protobuf(folder: Path, load: Workload) -> Job:
    (folder / f"{load.name}.proto").write_text(load.schemas["protobuf"])
    shutil.copytree("/usr/include/google/protobuf", folder / "google/protobuf", dirs_exist_ok=True)
    data = b"".join(_varint(len(body)) + body for body in load.bodies["protobuf"])
    setting = f"format_schema = '{folder / load.name}.proto:{load.type.proto}'"
    return _clickhouse(folder, load, "Protobuf", data, setting)


def avro_c(folder: Path, load: Workload, direction: str) -> Job:
    program = folder / "avro_peer"
    source = Path(__file__).with_name("avro_peer.c")
    subprocess.run(["cc", "-O2", source, "-o", program, "-lavro"], check=True)
    data = folder / f"{load.name}.bodies"
    data.write_bytes(b"".join(load.bodies["avro"]))
    return lambda: float(subprocess.check_output([program, load.schemas["avro"], data, direction]))


def _for_each(bodies: list[bytes], work: Callable[[bytes], object]) -> Job:
    def run() -> None:
        for body in bodies:
            work(body)

    return in_process(len(bodies), run)


def upb(load: Workload) -> Job:
    return _for_each(load.bodies["protobuf"], load.message.FromString)


def python_validator(load: Workload) -> Job:
    is_valid = jsonschema_rs.Draft7Validator(load.type.json, validate_formats=False).is_valid
    return _for_each(load.bodies["json"], lambda body: is_valid(json.loads(body)))


def _protobuf_column(message: Any, field: Any, column_type: str) -> Any:
    if field.has_presence and not message.HasField(field.name):
        return None
    value = getattr(message, field.name)
    if column_type == "timestamptz":
        return value.ToDatetime(UTC)
    if column_type != "jsonb":
        return STATES[value] if field.enum_type else value
    if isinstance(value, Message):
        return MessageToDict(value)
    return dict(value) if hasattr(value, "keys") else [MessageToDict(item) for item in value]


def python_consumer(db: Connection, load: Workload, schema_format: str, like: str) -> Job:
    """Elapsed time to deserialize in Python, and to send the rows with binary COPY."""
    types = [
        name
        for (name,) in rows(
            db,
            "SELECT typname FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid"
            " WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum",
            like,
        )
    ]
    schema = fastavro.parse_schema(load.type.avro)
    fields = list(zip(load.message.DESCRIPTOR.fields, types, strict=True))

    def columns(body: bytes) -> list[Any]:
        if schema_format == "avro":
            value: Any = fastavro.schemaless_reader(io.BytesIO(body), schema, None)
            return list(value.values())
        message = load.message.FromString(body)
        return [_protobuf_column(message, field, name) for field, name in fields]

    def consume() -> None:
        db.execute(f"CREATE TABLE consumed (LIKE {like})")
        with db.cursor().copy("COPY consumed FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(types)
            for body in load.bodies[schema_format]:
                copy.write_row(columns(body))
        db.execute("DROP TABLE consumed")

    return lambda: timed(time.perf_counter_ns, DISTINCT_RECORDS, consume)
