"""The flat, nested and wide workloads: the same records in every format."""

import io
import json
import random
import string
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import fastavro

from support.protoc import message_class

Record = dict[str, Any]
STATES = ["NEW", "PAID", "SHIPPED", "RETURNED"]
# More than a branch predictor can learn.
DISTINCT_RECORDS = 10_000


@dataclass(frozen=True)
class Type:
    avro: Any
    proto: str  # as it stands before a field's name
    json: Any
    draw: Callable[[random.Random], Any]
    messages: str = ""  # the declarations that it needs


def _word(rng: random.Random) -> str:
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(8, 30)))


def _instant(rng: random.Random) -> datetime:
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(milliseconds=rng.getrandbits(35))


LONG = Type("long", "int64", {"type": "integer"}, lambda r: r.getrandbits(r.choice((16, 30, 40))))
INT = Type("int", "int32", {"type": "integer"}, lambda r: r.randrange(10_000))
STRING = Type("string", "string", {"type": "string"}, _word)
BOOLEAN = Type("boolean", "bool", {"type": "boolean"}, lambda r: r.random() < 0.5)
PRICE = Type("double", "double", {"type": "number"}, lambda r: round(r.uniform(0, 1000), 2))
MEASURE = Type("double", "double", {"type": "number"}, lambda r: r.uniform(0, 1000))
STATE = Type(
    {"type": "enum", "name": "State", "symbols": STATES},
    "State",
    {"type": "string", "enum": STATES},
    lambda r: r.choice(STATES),
    "enum State { NEW = 0; PAID = 1; SHIPPED = 2; RETURNED = 3; }\n",
)
INSTANT = Type(
    {"type": "long", "logicalType": "timestamp-millis"},
    "google.protobuf.Timestamp",
    {"type": "string", "format": "date-time"},
    _instant,
)
TAGS = Type(
    {"type": "map", "values": "string"},
    "map<string, string>",
    {"type": "object", "additionalProperties": {"type": "string"}},
    lambda r: {_word(r)[:8]: _word(r) for _ in range(r.randint(1, 4))},
)


def optional(inner: Type) -> Type:
    return Type(
        ["null", inner.avro],
        f"optional {inner.proto}",
        {**inner.json, "type": [inner.json["type"], "null"]},
        lambda r: None if r.random() < 0.25 else inner.draw(r),
    )


def repeated(item: Type) -> Type:
    return Type(
        {"type": "array", "items": item.avro},
        f"repeated {item.proto}",
        {"type": "array", "items": item.json},
        lambda r: [item.draw(r) for _ in range(r.randint(1, 8))],
        item.messages,
    )


def record(name: str, /, **fields: Type) -> Type:
    lines = [f"  {t.proto} {key} = {n};\n" for n, (key, t) in enumerate(fields.items(), 1)]
    return Type(
        {
            "type": "record",
            "name": name,
            "fields": [{"name": key, "type": t.avro} for key, t in fields.items()],
        },
        name,
        {
            "type": "object",
            "properties": {key: t.json for key, t in fields.items()},
            "additionalProperties": False,
        },
        lambda r: {key: t.draw(r) for key, t in fields.items()},
        f"message {name} {{\n{''.join(lines)}}}\n" + "".join(t.messages for t in fields.values()),
    )


@dataclass
class Workload:
    name: str
    type: Type
    rows: int
    column: str  # a bigint, for the jobs that read one column

    @cached_property
    def records(self) -> list[Record]:
        rng = random.Random(self.name)
        return [self.type.draw(rng) for _ in range(DISTINCT_RECORDS)]

    @cached_property
    def schemas(self) -> dict[str, str]:
        preamble = 'syntax = "proto3";\nimport "google/protobuf/timestamp.proto";\n'
        return {
            "avro": json.dumps(self.type.avro),
            "protobuf": preamble + self.type.messages,
            "json": json.dumps(self.type.json),
        }

    @cached_property
    def message(self) -> Any:
        return message_class(self.schemas["protobuf"], self.type.proto)

    @cached_property
    def bodies(self) -> dict[str, list[bytes]]:
        """As the formats' own libraries write them"""
        return {
            "avro": avro_bodies(self.type.avro, self.records),
            "protobuf": [self.message(**r).SerializeToString() for r in self.records],
            "json": [
                json.dumps(r, separators=(",", ":"), default=datetime.isoformat).encode()
                for r in self.records
            ],
        }


def avro_bodies(schema: Any, values: list[Any]) -> list[bytes]:
    parsed = fastavro.parse_schema(schema)
    bodies = []
    for value in values:
        body = io.BytesIO()
        fastavro.schemaless_writer(body, parsed, value)
        bodies.append(body.getvalue())
    return bodies


FLAT = record(
    "Event",
    id=LONG,
    user_id=LONG,
    session_id=LONG,
    quantity=INT,
    region=INT,
    name=STRING,
    page=STRING,
    referrer=optional(STRING),
    amount=PRICE,
    first_visit=BOOLEAN,
    state=STATE,
    created_at=INSTANT,
)
NESTED = record(
    "Order",
    id=LONG,
    customer=STRING,
    address=record("Address", street=STRING, city=STRING, zip=INT, latitude=MEASURE),
    lines=repeated(record("Line", sku=LONG, title=STRING, quantity=INT, price=PRICE)),
    tags=TAGS,
    user_id=LONG,
    total=PRICE,
    gift=BOOLEAN,
    state=STATE,
    created_at=INSTANT,
)
_MIXED = [LONG, STRING, INT, PRICE, BOOLEAN, LONG, STRING, INT, MEASURE, INSTANT]
WIDE = record("Wide", **{f"field_{n}": optional(_MIXED[n % 10]) for n in range(100)})

WORKLOADS = [
    Workload("flat", FLAT, 300_000, "user_id"),
    Workload("nested", NESTED, 200_000, "user_id"),
    Workload("wide", WIDE, 100_000, "field_50"),
]
