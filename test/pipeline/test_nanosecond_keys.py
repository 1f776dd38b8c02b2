"""Keys that differ by less than the microsecond that their column can hold."""

import json

import pytest

from support.landing import record
from support.pipelines import create, dead_states, retry, run
from support.sql import one, rows

SECOND = 1_700_000_000 * 10**9
NANOS = {"type": "long", "logicalType": "timestamp-nanos"}
ISO = ["2023-11-14T22:13:20.000001000Z", *(f"2023-11-14T22:13:20.000001{n}Z" for n in (1, 2))]


def encode(db, subject, value):
    return one(db, "SELECT sr_encode(%s, %s)", json.dumps(value), subject)


def register(db, subject, schema, kind="avro"):
    text = schema if isinstance(schema, str) else json.dumps(schema)
    db.execute("SELECT sr_register(%s, %s, %s)", [subject, text, kind])


def land(db, keys, payloads):
    db.execute("CREATE TABLE IF NOT EXISTS landing (kafka_offset serial, key bytea, payload bytea)")
    for key, payload in zip(keys, payloads, strict=True):
        db.execute("INSERT INTO landing (key, payload) VALUES (%s, %s)", [key, payload])


def upsert(db, **options):
    create(db, **{"mode": "upsert", "order_by": "{kafka_offset}", "max_bad_share": 1, **options})
    run(db)


def assert_only_the_whole_microsecond_loads(db):
    assert rows(db, "SELECT n FROM target") == [(0,)]
    assert dead_states(db) == ["22008", "22008"]


def connect(name):
    return {"type": "long", "connect.name": f"io.debezium.time.{name}"}


@pytest.mark.parametrize("transform", [None, "SELECT at, n FROM message"])
@pytest.mark.parametrize(
    ("kind", "schema", "keys"),
    [
        ("avro", record(at=NANOS, n="int"), ISO),
        ("avro", record(at=connect("NanoTimestamp"), n="int"), [key[:-1] for key in ISO]),
        ("avro", record(at=connect("NanoTime"), n="int"), [key[11:-1] for key in ISO]),
        ("avro", record(at=connect("NanoDuration"), n="int"), [1000, 1100, 1200]),
        (
            "protobuf",
            """syntax = "proto3"; import "google/protobuf/timestamp.proto";
               message M { google.protobuf.Timestamp at = 1; int32 n = 2; }""",
            ISO,
        ),
        (
            "json",
            {
                "type": "object",
                "properties": {
                    "at": {"type": "string", "format": "date-time"},
                    "n": {"type": "integer"},
                },
            },
            ISO,
        ),
    ],
)
def test_a_key_in_the_message(db, kind, schema, keys, transform):
    register(db, "s", schema, kind)
    land(db, [None] * 3, [encode(db, "s", {"at": at, "n": n}) for n, at in enumerate(keys)])
    upsert(db, target_key="{at}", transform=transform)
    assert_only_the_whole_microsecond_loads(db)


@pytest.mark.parametrize("key_format", ["plain", "json", "framed"])
def test_a_key_in_its_own_column(db, key_format):
    register(db, "key", NANOS)
    register(db, "s", record(n="int"))
    spell = {
        "plain": str.encode,
        "json": lambda at: json.dumps(at).encode(),
        "framed": lambda at: encode(db, "key", at),
    }[key_format]
    land(db, map(spell, ISO), [encode(db, "s", {"n": 0}), encode(db, "s", {"n": 1}), None])
    db.execute("CREATE TABLE target (at timestamptz PRIMARY KEY, n int)")
    upsert(db, key_column="key", key_format=key_format)
    assert_only_the_whole_microsecond_loads(db)


@pytest.mark.parametrize(
    ("column", "schema", "wrap"),
    [
        ("timestamptz[]", {"type": "array", "items": NANOS}, lambda at: [at]),
        ("moment", record("Moment", at=NANOS), lambda at: {"at": at}),
    ],
)
def test_a_time_within_a_key(db, column, schema, wrap):
    register(db, "s", record(k=schema, n="int"))
    land(db, [None] * 3, [encode(db, "s", {"k": wrap(at), "n": n}) for n, at in enumerate(ISO)])
    db.execute("CREATE TYPE moment AS (gone int, at timestamptz)")
    db.execute("ALTER TYPE moment DROP ATTRIBUTE gone")
    db.execute(f"CREATE TABLE target (k {column} PRIMARY KEY, n int)")
    upsert(db)
    assert_only_the_whole_microsecond_loads(db)


def test_a_delete_does_not_take_its_neighbor(db):
    row = record(at=NANOS, n="int") | {"name": "Value"}
    register(db, "s", record(before=["null", row], after=["null", "Value"], op="string"))
    created = {"before": None, "after": {"at": ISO[0], "n": 0}, "op": "c"}
    deleted = [{"before": {"at": at, "n": 1}, "after": None, "op": "d"} for at in ISO[1:]]
    land(db, [None] * 3, [encode(db, "s", event) for event in [created, *deleted]])
    upsert(db, mode="debezium", target_key="{at}")
    assert_only_the_whole_microsecond_loads(db)


@pytest.fixture
def refused(db):
    register(db, "s", record(at=NANOS, n="int", seen=NANOS))
    messages = [{"at": at, "n": n, "seen": SECOND + 1} for n, at in enumerate(ISO)]
    land(db, [None] * 3, [encode(db, "s", message) for message in messages])
    upsert(db, target_key="{at}")
    assert_only_the_whole_microsecond_loads(db)


def test_text_keeps_the_keys_apart(db, refused):
    db.execute("CREATE TABLE exact (at text PRIMARY KEY, n int, seen timestamptz)")
    create(db, "q", "exact", mode="upsert", order_by="{kafka_offset}")
    run(db, "q")
    assert rows(db, "SELECT n FROM exact ORDER BY n") == [(0,), (1,), (2,)]


def test_a_stated_precision_lets_them_share_a_row(db, refused):
    db.execute("ALTER TABLE target ALTER at TYPE timestamptz(6)")
    retry(db)
    assert (rows(db, "SELECT n FROM target"), dead_states(db)) == ([(2,)], [])
