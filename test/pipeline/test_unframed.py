"""Messages that name no registered schema, keys in other formats, and other envelopes."""

import json
import struct
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from support.cluster import ROOT
from support.landing import avro_body, avro_writer, columns_of, record
from support.pipelines import counts, create, dead_states, ids, run
from support.sql import fails, one, rows

CONNECT = "org.apache.kafka.connect.data."
MONEY = {"type": "bytes", "name": CONNECT + "Decimal", "parameters": {"scale": "2"}}


@pytest.fixture(autouse=True)
def landing(db):
    db.execute("CREATE TABLE landing (n serial, key bytea, payload bytea)")


def encoded(value):
    return value if value is None or isinstance(value, bytes) else json.dumps(value).encode()


def send_keyed(db, *pairs):
    with db.cursor().copy("COPY landing (key, payload) FROM STDIN") as copy:
        for pair in pairs:
            copy.write_row([encoded(part) for part in pair])


def send(db, *payloads):
    send_keyed(db, *[(None, payload) for payload in payloads])


def keyed(db, key_format, mode="upsert", **options):
    create(db, mode=mode, key_column="key", key_format=key_format, order_by="{n}", **options)
    run(db)


def append(db, framing, **options):
    create(db, framing=framing, **options)
    run(db)


def connect_struct(**fields):
    typed = {name: {"type": t} if isinstance(t, str) else t for name, t in fields.items()}
    return {"type": "struct", "fields": [{"field": name, **t} for name, t in typed.items()]}


def message(payload, **fields):
    return {"schema": connect_struct(**fields), "payload": payload}


def letters(db):
    return [row[0] for row in rows(db, "SELECT message FROM sr_dead_letters ORDER BY id")]


TYPES = [
    ("boolean", True, "boolean", True),
    ("int8", -128, "smallint", -128),
    ("int16", 300, "smallint", 300),
    ("int32", 70000, "integer", 70000),
    ("int64", 2**63 - 1, "bigint", 2**63 - 1),
    ("float", 0.5, "real", 0.5),
    ("double", "-Infinity", "double precision", float("-inf")),
    ("string", 'é"', "text", 'é"'),
    ("bytes", "AP8=", "bytea", b"\0\xff"),
    (MONEY, "+Do=", "numeric", Decimal("-19.90")),
    (MONEY, 19.9, "numeric", Decimal("19.9")),
    ({"type": "int32", "name": CONNECT + "Date"}, 19782, "date", date(2024, 2, 29)),
    ({"type": "int32", "name": CONNECT + "Time"}, 1000, "time without time zone", time(0, 0, 1)),
    (
        {"type": "int64", "name": CONNECT + "Timestamp"},
        86400000,
        "timestamp with time zone",
        datetime(1970, 1, 2, tzinfo=UTC),
    ),
    ({"type": "string", "name": "io.debezium.data.Json"}, '{"a": 1}', "jsonb", {"a": 1}),
    (
        connect_struct(scale="int32", value="bytes")
        | {"name": "io.debezium.data.VariableScaleDecimal"},
        {"scale": 3, "value": "B8Y="},
        "numeric",
        Decimal("1.990"),
    ),
    ({"type": "array", "items": MONEY}, ["AQ==", None], "numeric[]", [Decimal("0.01"), None]),
    ({"type": "map", "keys": {"type": "int32"}}, [[1, "a"]], "jsonb", [[1, "a"]]),
    ({"type": "map", "keys": {"type": "string"}}, {"a": 1}, "jsonb", {"a": 1}),
    (connect_struct(a="int32"), {"a": 1}, "jsonb", {"a": 1}),
]


@pytest.mark.parametrize(
    "call",
    [
        "SELECT sr_create_view('landing', 'target', framing => 'connect_json')",
        "SELECT sr_materialize('landing', 'target', framing => 'connect_json')",
        "SELECT sr_create_pipeline('p', 'landing', 'target', framing => 'connect_json')",
    ],
)
def test_connects_types(db, call):
    names = [f"f{i}" for i in range(len(TYPES))]
    schemas, written, types, values = zip(*TYPES, strict=True)
    fields = dict(zip(names, schemas, strict=True))
    row = dict(zip(names, written, strict=True))
    send(db, message(row, **fields), message(None, **fields), message(dict.fromkeys(row), **fields))
    db.execute(call)
    if "pipeline" in call:
        run(db)
    assert columns_of(db, "target") == list(zip(names, types, strict=True))
    assert rows(db, "TABLE target") == [values, (None,) * len(values)]


DAY = {"type": "int32", "name": CONNECT + "Date"}


@pytest.mark.parametrize(
    ("schema", "written", "shown"),
    [
        (
            connect_struct(a=MONEY, b="bytes"),
            {"a": "B8Y=", "b": "AP8="},
            '{"a": 19.90, "b": "AP8="}',
        ),
        (connect_struct(a=DAY, b=DAY), {"a": 19782, "b": None}, '{"a": "2024-02-29", "b": null}'),
        ({"type": "array", "items": connect_struct(a=MONEY)}, [{"a": "B8Y="}], '[{"a": 19.90}]'),
        (connect_struct(a={"type": "array", "items": MONEY}), {"a": []}, '{"a": []}'),
        (
            {"type": "map", "keys": {"type": "string"}, "values": MONEY},
            {"k": "B8Y="},
            '{"k": 19.90}',
        ),
        ({"type": "map", "keys": DAY, "values": MONEY}, [[0, "B8Y="]], '[["1970-01-01", 19.90]]'),
    ],
)
def test_logical_types_inside_jsonb(db, schema, written, shown):
    send(db, *[message({"s": written}, s=schema)] * 3)
    append(db, "connect_json")
    db.execute("SELECT sr_create_view('landing', 'v', framing => 'connect_json')")
    assert rows(db, "SELECT s::text FROM target UNION ALL SELECT s::text FROM v") == [(shown,)] * 6


def test_a_struct_beside_its_member(db):
    schema = connect_struct(a=MONEY)
    send(db, message({"s": {"a": "B8Y="}}, s=schema), message({"s": {"a": "?"}}, s=schema))
    append(db, "connect_json", fields="{s, s.a}")
    assert rows(db, "SELECT target::text FROM target") == [('("{""a"": 19.90}",19.90)',)]
    assert dead_states(db) == ["22P02"]


def test_debeziums_own_bytes(db):
    key, value = (ROOT / "test/cases/debezium_json_converter.jsonl").read_bytes().splitlines()
    send_keyed(db, (key, value))
    keyed(db, "connect_json", "debezium", framing="connect_json")
    assert rows(db, "TABLE target") == [(1, 1, 1, Decimal("1.00"), "x")]
    assert ("price", "numeric(9,2)") in columns_of(db, "target")
    assert one(db, "SELECT pg_get_indexdef('target_pkey'::regclass)").endswith("(order_id, lineno)")


def test_schemas_evolve(db):
    old = message({"id": 1}, id="int32")
    send(db, old, message({"id": 2**40, "a": "x"}, id="int64", a="string"), old)
    append(db, "connect_json", widen=True)
    assert rows(db, "TABLE target") == [(1, None), (2**40, "x"), (1, None)]
    profile = "SELECT rows, bad_rows FROM sr_profile('landing', framing => 'connect_json')"
    assert rows(db, profile) == [(2, 0), (1, 0)]
    with fails("42804", "Connect schema", "widen => true"):
        db.execute("SELECT sr_create_view('landing', 'v', framing => 'connect_json')")


def test_many_schemas_take_turns(db):
    # Each has the same bytes for its payload, and only its scale says what they mean.
    scales = [*range(150), 149, 3, 148, 3, 0, 149, *range(150)]
    money = [MONEY | {"parameters": {"scale": str(scale)}} for scale in scales]
    send(db, *[message({"v": "AQ=="}, v=field) for field in money])
    db.execute("CREATE TABLE flat (v numeric)")
    db.execute(
        "SELECT sr_materialize('landing', 'flat', append => true, framing => 'connect_json')"
    )
    assert rows(db, "SELECT v FROM flat") == [(Decimal(1).scaleb(-scale),) for scale in scales]


def test_an_envelope_may_be_spelled_in_any_way(db):
    wide = {f"f{i}": "int32" for i in range(1500)}
    row = message({"id": 1}, id="int32")
    text = json.dumps(row, indent=2).replace("\n", "\r\n")
    toasted = message({"id": 1, "s": {}}, id="int32", s=connect_struct(**wide))
    send(db, toasted, f"\ufeff{text}\r\n".encode(), json.dumps(row, sort_keys=True).encode())
    send(db, {"schema": None, "payload": {"id": 1}})
    db.execute("SELECT sr_create_view('landing', 'target', framing => 'connect_json')")
    assert ids(db) == [1] * 4


@pytest.mark.parametrize(
    ("payload", "state", "words"),
    [
        (b"", "22P03", "invalid JSON"),
        (b"\0\0\0\0\1\2", "22P03", "invalid JSON"),
        (b'{"id": 1', "22P03", "invalid JSON"),
        (encoded(message({"id": 1}, id="int32"))[:-1], "22P03", "invalid JSON"),
        (encoded(message(1, id="int32"))[:-1], "22P03", "does not end"),
        (message({"id": 1}, id="int32") | {"more": 1}, "22P03", "invalid JSON"),
        (message({"id": "x"}, id="int32"), "22P02", "declares an integer"),
        (message({}, id="integer"), "22023", 'unknown type "integer"'),
        (message({}, id={}), "22023", '"type" is missing'),
        (message({}, id="array"), "22023", '"items"'),
        (message({}, id="struct"), "22023", '"fields"'),
        (message({}, a={"type": "int8", "field": "b"}, b="int8"), "22023", "two fields"),
        (message({}, a={"type": "int8", "field": 1}), "22023", "needs a name"),
        (b'{"schema":' + b'{"items":' * 5000, "54000", "levels deep"),
        (
            b'{"schema":{"type":"map","default":[%s0]},"payload":1}' % (b"1e99999," * 9999),
            "54000",
            "longer than",
        ),
        ({"other": 1}, "22000", "no column matches"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_a_dead_letter(db, payload, state, words):
    good = message({"id": 1}, id="int32")
    send(db, good, payload, good)
    append(db, "connect_json")
    assert (rows(db, "TABLE target"), dead_states(db)) == ([(1,), (1,)], [state])
    assert words in letters(db)[0]


@pytest.mark.parametrize(
    "null", [b"null", message(None, id="int32"), b'{"payload": null , "schema": null}\n']
)
def test_a_null_payload_deletes(db, null):
    key = {"schema": {"type": "int32"}, "payload": 1}
    send_keyed(db, (key, message({"id": 1}, id="int32")), (key, null))
    keyed(db, "connect_json", framing="connect_json")
    assert (ids(db), dead_states(db)) == ([], [])


def test_the_hints_name_the_arguments(db):
    send_keyed(db, ({"id": 1}, message({"id": 1}, id="int32")))
    with fails("22P03", "framing => 'connect_json'"):
        db.execute("SELECT sr_materialize('landing', 'target')")
    with fails("22P03", "framing => 'connect_json'"):
        db.execute("SELECT sr_create_view('landing', 'target')")
    keyed(db, "framed", framing="connect_json")
    assert "key_format => 'connect_json'" in one(db, "SELECT d::text FROM sr_dead_letters d")


def test_no_registry_is_asked(db):
    create(db, framing="connect_json")
    db.execute("SET schema_registry.url = 'http://127.0.0.1:1'")
    send(db, message({"id": 1}, id="int32"))
    run(db)
    assert ids(db) == [1]


@pytest.mark.parametrize(
    ("column", "written", "expected"),
    [
        ("date", 19782, "2024-02-29"),
        ("date[]", [[-1]], "{{1969-12-31}}"),
        ("bytea", "AP8=", "\\x00ff"),
        ("jsonb", '{"a":1}', '{"a": 1}'),
        ("numeric", 19.9, "19.9"),
        ("numeric", "19.90", "19.90"),
        ("float8", "Infinity", "Infinity"),
        ("numeric", "B8Y=", None),
        ("numeric", "1234", None),
        ("time", 123456, None),
        ("interval", 5000000, None),
        ("timestamp", 1709188200123, None),
    ],
)
def test_connects_spelling_without_schemas(db, column, written, expected):
    db.execute(f"CREATE TABLE target (v {column})")
    send(db, {"v": written})
    append(db, "connect_json")
    assert rows(db, "SELECT v::text FROM target") == ([(expected,)] if expected else [])
    assert dead_states(db) == ([] if expected else ["22P02"])


@pytest.mark.parametrize("framing", ["connect_json", "none"])
def test_debezium_without_schemas(db, framing):
    db.execute("CREATE TABLE target (id int PRIMARY KEY, due date, body text)")
    unchanged = "__debezium_unavailable_value"
    send_keyed(
        db,
        ({"id": 1}, {"op": "c", "after": {"id": 1, "due": 0, "body": "long"}}),
        ({"id": 1}, {"op": "u", "after": {"id": 1, "due": 1, "body": unchanged}}),
        ({"id": 2}, {"op": "c", "after": {"id": 2}}),
        ({"id": 2}, {"op": "d", "before": {"id": 2}, "after": None}),
        ({"id": 3}, {"op": "c", "after": '{"id": 3}'}),
    )
    keyed(db, "connect_json", "debezium", framing=framing)
    assert rows(db, "TABLE target") == [(1, date(1970, 1, 2), "long")]
    assert dead_states(db) == ["22000"]


def test_plain_json_fills_the_targets_columns(db):
    db.execute(
        """CREATE TABLE target (order_id int, placed date, state text DEFAULT 'new', doc jsonb,
                                n int GENERATED ALWAYS AS IDENTITY)"""
    )
    send(db, {"orderId": 1, "PLACED": "2024-02-29", "doc": "x", "more": 1})
    send(db, {"order_id": 2, "orderId": 3, "state": None}, {"more": 1}, [1], b"null", b"{")
    append(db, "none")
    assert rows(db, "TABLE target") == [
        (1, date(2024, 2, 29), "new", "x", 1),
        (2, None, None, None, 2),
    ]
    assert dead_states(db) == ["22000", "22000", "22000", "22P03"]

    db.execute("ALTER TABLE target RENAME order_id TO id; ALTER TABLE target ADD more int")
    send(db, {"order_id": 4, "more": 5})
    run(db)
    assert rows(db, "SELECT id FROM target WHERE more = 5") == [(4,)]


def test_fields_leaves_other_columns_alone(db):
    db.execute("CREATE TABLE target (id int PRIMARY KEY, a int, mine text)")
    db.execute("INSERT INTO target VALUES (1, 0, 'kept')")
    send_keyed(db, (1, {"a": 1, "mine": "lost"}))
    keyed(db, "json", framing="none", fields=["a"])
    assert rows(db, "TABLE target") == [(1, 1, "kept")]


def test_plain_json_without_a_table_is_one_column(db):
    send(db, {"a": 1}, b'"x"')
    db.execute("SELECT sr_create_view('landing', 'v', framing => 'none')")
    db.execute("SELECT sr_materialize('landing', 'm', framing => 'none')")
    append(db, "none")
    for relation in ("v", "m", "target"):
        assert rows(db, f"SELECT value FROM {relation}") == [({"a": 1},), ("x",)]
    assert one(db, "SELECT count(*) FROM v") == 2


def test_decode_rows_without_a_schema(db):
    db.execute("CREATE TYPE pair AS (order_id int, value int)")
    send(db, {"orderId": 1, "value": 2})
    query = "SELECT * FROM sr_decode_rows(NULL::pair, 'landing', framing => 'none')"
    assert rows(db, query) == [(1, 2)]


ORDER = record(id="long")
JSON_ORDER = {"title": "Order", "type": "object", "properties": {"id": {"type": "integer"}}}
PROTO = 'syntax = "proto3"; message A { string s = 1; } message Order { int64 id = 1; }'


@pytest.mark.parametrize(
    ("kind", "schema", "body"),
    [
        ("avro", json.dumps(ORDER), avro_body(ORDER, {"id": 7})),
        ("json", json.dumps(JSON_ORDER), b'{"id": 7}'),
        ("protobuf", PROTO, b"\x08\x07"),
    ],
)
def test_bare_bodies_under_a_reader(db, kind, schema, body):
    db.execute("SELECT sr_register('s', %s, %s)", [schema, kind])
    options = "framing => 'none', reader => 's', record_type => 'Order'"
    send(db, body)
    db.execute(f"SELECT sr_create_view('landing', 'v', {options})")
    db.execute(f"SELECT sr_materialize('landing', 'm', {options})")
    assert ids(db, "v") == ids(db, "m") == [7]
    send(db, body + b"\xff")
    append(db, "none", reader="s", record_type="Order")
    assert (ids(db), dead_states(db)) == ([7], ["22P03"])


def publish(db, *schemas):
    db.execute("SELECT sr_create_subject('s', mode => 'none')")
    for schema in schemas:
        db.execute("SELECT sr_register('s', %s)", [json.dumps(schema)])


def enum(symbols):
    return {"type": "enum", "name": "E", "symbols": list(symbols)}


def timestamp(unit):
    return {"type": "long", "logicalType": f"timestamp-{unit}"}


BARE = "framing => 'none', reader => 's'"


@pytest.mark.parametrize(
    ("old", "new", "value"),
    [
        (record(id="int", b="int"), record(b="int", id="int"), 2),
        (record(id="int", b=enum("XY")), record(id="int", b=enum("YX")), "X"),
        (record(id="int", b=timestamp("millis")), record(id="int", b=timestamp("micros")), 2),
    ],
)
def test_a_bare_body_that_two_versions_read_differently(db, old, new, value):
    publish(db, old, new)
    send(db, avro_body(old, {"id": 1, "b": value}))
    for function in ("sr_materialize", "sr_create_view"):
        with fails("42804", "version 1", "reader_version"):
            db.execute(f"SELECT {function}('landing', '{function}', {BARE})")
        db.execute(f"SELECT {function}('landing', '{function}', {BARE}, reader_version => 1)")
        assert ids(db, function) == [1]
    append(db, "none", reader="s")
    assert dead_states(db) == ["42804"]
    db.execute("SELECT sr_alter_pipeline('p', reader_version => 1)")
    db.execute("CALL sr_retry('p')")
    assert ids(db) == [1]


@pytest.mark.parametrize(
    "old",
    [
        record(id="int"),
        record(b=enum("XY")),
        record(id="int", b=enum("X")),
        record(id="long", b=enum("XY")) | {"doc": "older"},
        record(id="long", b=enum("XY"), c="int"),
    ],
)
def test_a_bare_body_with_one_meaning_needs_no_version(db, old):
    new = record(id="long", b=enum("XY"))
    publish(db, old, record(b="int", id="int"), new)
    db.execute("SELECT sr_delete_version('s', 2)")
    send(db, avro_body(new, {"id": 7, "b": "X"}))
    db.execute(f"SELECT sr_materialize('landing', 'm', {BARE})")
    db.execute(f"SELECT sr_create_view('landing', 'v', {BARE})")
    append(db, "none", reader="s")
    assert ids(db) == ids(db, "m") == ids(db, "v") == [7]


def test_a_view_of_bare_bodies_notices_a_later_version(db):
    first, added = record(id="int", b="int"), record(id="int", b="int", c="int")
    swapped = record(b="int", id="int")
    publish(db, first)
    send(db, avro_body(first, {"id": 1, "b": 2}))
    db.execute(f"SELECT sr_create_view('landing', 'guessed', {BARE})")
    db.execute(f"SELECT sr_create_view('landing', 'told', {BARE}, reader_version => 1)")
    db.execute("SELECT sr_register('s', %s)", [json.dumps(added)])
    assert rows(db, "TABLE guessed") == [(1, 2)]

    db.execute("SELECT sr_register('s', %s)", [json.dumps(swapped)])
    assert rows(db, "TABLE told") == [(1, 2)]
    send(db, avro_body(swapped, {"id": 1, "b": 2}))
    with fails("42804", "version 3", "reader_version"):
        db.execute("TABLE guessed")


def test_a_view_of_bare_bodies_reads_with_fetch_off(db, registry):
    registry.add("s", record(id="int", b="int"))
    send(db, b"\x02\x04")
    db.execute(f"SELECT sr_create_view('landing', 'v', {BARE})")
    registry.add("s", record(b="int", id="int"))
    with fails("42804", "version 2"):
        db.execute("TABLE v")
    db.execute('SET schema_registry."fetch" = off')
    assert rows(db, "TABLE v") == [(1, 2)]


def test_past_versions_are_fetched_once(db, registry):
    for schema in (record(b="int", id="int"), record(id="int", b="int")):
        registry.add("s", schema)
    send(db, *[b"\x02\x04"] * 3)
    append(db, "none", reader="s", batch_size=1, max_bad_share=1)
    assert dead_states(db) == ["42804"] * 3
    assert str(registry.requests).count("/versions/1") == 1


def test_a_reader_types_what_connect_sends_without_schemas(db):
    time_type = {"type": "integer", "title": "io.debezium.time.MicroTime"}
    schema = {"type": "object", "properties": {"at": time_type}}
    db.execute("SELECT sr_register('s', %s, 'json')", [json.dumps(schema)])
    send(db, {"at": 123456})
    append(db, "connect_json", reader="s")
    assert one(db, "SELECT at FROM target") == time(0, 0, 0, 123456)


def test_json_keys(db):
    db.execute("CREATE TABLE target (a int, b text, v int, PRIMARY KEY (a, b))")
    send_keyed(
        db,
        ({"a": 1, "b": "x"}, {"v": 1}),
        (b' {"b":"x","a":1}', {"v": 2}),
        ({"a": 2, "b": "x"}, {"v": 3}),
        ({"a": 2, "b": "x"}, None),
        *[(key, {"v": 4}) for key in ({"a": 1, "b": "x", "c": 1}, 1, {"a": 1, "c": 1}, b"{")],
    )
    keyed(db, "json", framing="none")
    assert rows(db, "TABLE target") == [(1, "x", 2)]
    assert dead_states(db) == ["22000", "22000", "22004", "22P03"]


def test_a_json_key_without_a_table_is_kept_whole(db):
    create(db, framing="none", mode="upsert", key_column="key", key_format="json", order_by="{n}")
    for pair in [({"a": 1}, None), ({"a": 1, "b": 2}, {"v": 1}), ({"b": 2, "a": 1}, {"v": 2})]:
        send_keyed(db, pair)
        run(db)
    assert rows(db, "SELECT key, value FROM target") == [({"a": 1, "b": 2}, {"v": 2})]


def test_integer_keys(db):
    write = avro_writer(db, record(v="int"))
    keys = [(">h", -2), (">i", -2), (">q", -(2**63)), (">q", 2**63 - 1), (">h", 255), (">b", 1)]
    send_keyed(db, *[(struct.pack(*key), write(v=v)) for v, key in enumerate(keys)])
    keyed(db, "integer")
    found = rows(db, "SELECT key, v FROM target ORDER BY key")
    assert found == [(-(2**63), 2), (-2, 1), (255, 4), (2**63 - 1, 3)]
    assert dead_states(db) == ["22P03"]


def test_an_integer_key_must_fit_its_column_and_its_message(db):
    db.execute("CREATE TABLE target (id int PRIMARY KEY)")
    write = avro_writer(db, ORDER)
    pairs = [(1, 1), (2, 3), (2**40, 4)]
    send_keyed(db, *[(struct.pack(">q", key), write(id=number)) for key, number in pairs])
    keyed(db, "integer")
    assert (ids(db), sorted(dead_states(db))) == ([1], ["22000", "22003"])


@pytest.mark.parametrize("sent_as", ["avro", "plain_avro", "connect", "no_schema"])
def test_mongodbs_documents(db, sent_as):
    name = "io.debezium.data.Json"
    text = {"type": "string", "connect.name": name} if sent_as == "avro" else "string"
    avro = avro_writer(db, record("Envelope", after=["null", text], op="string"))

    def write(op, after):
        payload = {"after": after, "op": op}
        if sent_as == "connect":
            return message(payload, after={"type": "string", "name": name}, op="string")
        return payload if sent_as == "no_schema" else avro(**payload)

    changes = [(1, "c", '{"n": 5}'), (2, "r", "{}"), (1, "u", '{"n": 6}'), (2, "d", None)]
    changes += [(1, "u", None), (1, "u", "{")]
    send_keyed(db, *[(b"%d" % key, write(op, after)) for key, op, after in changes])
    keyed(db, "plain", "debezium", framing="auto" if "avro" in sent_as else "connect_json")
    assert rows(db, "SELECT key, value FROM target") == [(b"1", {"n": 6})]
    assert dead_states(db) == ["22000", "22P03"]


@pytest.mark.parametrize("framing", ["auto", "none"])
def test_envelopes_without_op(db, framing):
    db.execute("CREATE TABLE target (id bigint PRIMARY KEY)")

    def writer(**fields):
        return avro_writer(db, record("Envelope", **fields)) if framing == "auto" else dict

    write = writer(after=["null", ORDER])
    send_keyed(db, (1, write(after={"id": 1})), (2, write(after={"id": 2})), (2, write(after=None)))
    # Neither a bare row nor an operation that is null may delete.
    send_keyed(db, (1, writer(id="long")(id=1)))
    send_keyed(db, (1, writer(after="null", op="null")(after=None, op=None)))
    keyed(db, "json", "debezium", framing=framing)
    assert (ids(db), counts(db)[3]) == ([1], 2)


def test_framing_can_be_altered(db):
    send(db, message({"id": 1}, id="int32"))
    append(db, "auto")
    assert dead_states(db) == ["22P03"]
    db.execute("SELECT sr_alter_pipeline('p', framing => 'connect_json')")
    db.execute("CALL sr_retry('p')")
    assert (ids(db), dead_states(db)) == ([1], [])


@pytest.mark.parametrize(
    ("key_format", "key"),
    [("json", {"id": 1}), ("integer", b"\0\1"), ("connect_json", message({"id": 1}, id="int32"))],
)
def test_a_transform_sees_plain_json_as_value(db, key_format, key):
    db.execute("CREATE TABLE target (id int PRIMARY KEY, city text)")
    send_keyed(db, (key, {"address": {"city": "Oslo"}}))
    query = "SELECT id, value #>> '{address,city}' AS city FROM message"
    keyed(db, key_format, framing="none", transform=query)
    assert rows(db, "TABLE target") == [(1, "Oslo")]


def test_a_transform_that_names_members_as_columns_loses_nothing(db):
    send(db, {"id": 1})
    with fails("42703", '"id"', '"value"'):
        append(db, "none", transform="SELECT id FROM message")
    query = "SELECT (value ->> 'id')::int AS id FROM message"
    db.execute("SELECT sr_alter_pipeline('p', transform => %s)", [query])
    run(db)
    assert ids(db) == [1]


def test_fields_without_a_schema_can_be_carried(db):
    send_keyed(db, ({"id": 7}, {"meta": {"by": "me"}}))
    carry = ["payload.meta.by", "key.id"]
    append(db, "none", carry=carry, key_column="key", key_format="json")
    found = rows(db, "SELECT meta_by, key_id, value FROM target")
    assert found == [("me", 7, {"meta": {"by": "me"}})]


def test_a_carried_field_takes_the_type_of_the_targets_column(db):
    db.execute("CREATE TABLE target (id int PRIMARY KEY, op text, n int)")
    send_keyed(db, (1, {"op": "c", "after": {"n": 5, "op": "other"}}))
    keyed(db, "json", "debezium", framing="connect_json", carry=["payload.op"])
    assert rows(db, "TABLE target") == [(1, "c", 5)]


@pytest.mark.parametrize("mode", ["upsert", "debezium"])
@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("stray", [{"ping": 1}, [1], 5])
def test_a_first_stray_message_claims_no_column(db, mode, apart, stray):
    db.execute("CREATE TABLE target (id int PRIMARY KEY, a int, mine text)")
    db.execute("INSERT INTO target VALUES (1, 0, 'kept')")
    good = message({"id": 1, "a": 2}, id="int32", a="int32")
    if mode == "debezium":
        good = message({"op": "u", "after": good["payload"]}, op="string", after=good["schema"])
    send_keyed(db, (9, stray))
    if not apart:
        send_keyed(db, (1, good))
    keyed(db, "json", mode, framing="connect_json")
    send_keyed(db, (1, good))
    run(db)
    assert (rows(db, "TABLE target"), dead_states(db)) == ([(1, 2, "kept")], ["22000"])


def test_messages_without_schemas_load_after_a_stray_one(db):
    db.execute("CREATE TABLE target (order_id int, a int)")
    send(db, {"ping": 1}, {"orderId": 1}, {"a": 2}, {"ping": 2})
    append(db, "connect_json")
    assert rows(db, "TABLE target") == [(1, None), (None, 2)]
    assert dead_states(db) == ["22000", "22000"]


@pytest.mark.parametrize("mode", ["upsert", "debezium"])
@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_a_message_without_a_schema_claims_only_its_members(db, mode, apart, step):
    db.execute("CREATE TABLE target (id int PRIMARY KEY, a int, b int, mine text)")
    db.execute("INSERT INTO target (id, mine) VALUES (1, 'kept'), (2, 'kept')")
    typed = message({"id": 1, "a": 2}, id="int32", a="int32")
    bare: object = {"id": 2, "b": 3}
    if mode == "debezium":
        typed = message({"op": "u", "after": typed["payload"]}, op="string", after=typed["schema"])
        bare = {"op": "u", "after": bare}
    keyed(db, "json", mode, framing="connect_json")
    for pair in [(1, typed), (2, bare)][::step]:
        send_keyed(db, pair)
        if apart:
            run(db)
    run(db)
    assert rows(db, "TABLE target ORDER BY id") == [(1, 2, None, "kept"), (2, None, 3, "kept")]
    assert dead_states(db) == []


@pytest.mark.parametrize("transform", [None, "SELECT id FROM message"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_stray_message_adds_no_column(db, step, transform):
    create(db, framing="connect_json", transform=transform)
    for payload in [{"ping": 1}, message({"id": 1}, id="int32")][::step]:
        send(db, payload)
        run(db)
    assert (rows(db, "TABLE target"), dead_states(db)) == ([(1,)], ["22000"])


@pytest.mark.parametrize(
    ("remedy", "expected"),
    [
        ("ALTER TABLE target ADD a int", 1),
        ("SELECT sr_alter_pipeline('p', framing => 'none')", {"a": 1}),
    ],
)
def test_the_hint_for_a_target_without_columns(db, remedy, expected):
    send(db, {"a": 1})
    append(db, "connect_json")
    assert "Add columns to the target" in one(db, "SELECT d::text FROM sr_dead_letters d")
    db.execute(remedy)
    db.execute("CALL sr_retry('p')")
    assert (rows(db, "TABLE target"), dead_states(db)) == ([(expected,)], [])


def test_a_delete_without_a_schema_may_come_first(db):
    db.execute("CREATE TABLE target (id int PRIMARY KEY, a int)")
    db.execute("INSERT INTO target VALUES (1, 0), (2, 0)")
    send(db, {"op": "d", "before": {"id": 1}, "after": None})
    create(db, mode="debezium", framing="connect_json", target_key=["id"], order_by="{n}")
    run(db)
    assert (ids(db), dead_states(db)) == ([2], [])


@pytest.mark.parametrize("step", [1, -1])
def test_views_and_loads_of_a_mixed_source(db, step):
    send(db, *[{"id": 1, "b": 3}, message({"id": 2}, id="int32")][::step])
    db.execute("CREATE TABLE own (id int, b int, mine text DEFAULT 'new')")
    db.execute("SELECT sr_create_view('landing', 'v', framing => 'connect_json')")
    db.execute("SELECT sr_materialize('landing', 'm', framing => 'connect_json')")
    db.execute("SELECT sr_materialize('landing', 'own', framing => 'connect_json', append => true)")
    assert rows(db, "TABLE v ORDER BY id") == rows(db, "TABLE m ORDER BY id") == [(1,), (2,)]
    assert rows(db, "TABLE own ORDER BY id") == [(1, 3, "new"), (2, None, "new")]


def test_views_and_loads_of_a_source_without_schemas(db):
    send(db, {"id": 1})
    db.execute("SELECT sr_create_view('landing', 'v', framing => 'connect_json')")
    db.execute("SELECT sr_materialize('landing', 'm', framing => 'connect_json')")
    assert rows(db, "TABLE v") == rows(db, "TABLE m") == [({"id": 1},)]


def with_fields(count, prefix="f"):
    return message({"id": 9}, id="int32", **{f"{prefix}{i}": "int32" for i in range(count)})


@pytest.mark.parametrize("mode", ["append", "upsert"])
@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("count", [1599, 1600, 3000])
def test_a_schema_with_too_many_fields_is_a_dead_letter(db, mode, first, count):
    good = [(n, message({"id": n}, id="int32")) for n in (1, 2)]
    wide = [(9, with_fields(count))] * 2
    send_keyed(db, *(wide + good if first else good[:1] + wide + good[1:]))
    if mode == "append":
        append(db, "connect_json", carry=["n"])
    else:
        keyed(db, "json", framing="connect_json")
    assert (ids(db), dead_states(db)) == ([1, 2], ["54011"] * 2)
    assert len(columns_of(db, "target")) == 2


def test_a_schema_must_fit_beside_the_targets_columns(db):
    send(db, with_fields(1000))
    append(db, "connect_json")
    db.execute("ALTER TABLE target DROP f0")
    send(db, with_fields(600, "g"), with_fields(599, "g"), with_fields(1000))
    run(db)
    assert (ids(db), dead_states(db)) == ([9] * 3, ["54011"])


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("odd", ["boolean", connect_struct(a="boolean")])
def test_a_conflicting_schema_is_a_dead_letter(db, odd, apart):
    good = message({"id": 1, "s": {"a": 1}}, id="int32", s=connect_struct(a="int32"))
    bad = message({"id": 2}, id="int32", more="int32", s=odd)
    create(db, framing="connect_json", flatten=True)
    for payload in (good, bad, bad, good):
        send(db, payload)
        if apart:
            run(db)
    run(db)
    assert (rows(db, "TABLE target"), dead_states(db)) == ([(1, 1)] * 2, ["42804"] * 2)


def test_a_conflicting_message_loads_once_its_column_suits_it(db):
    send(db, message({"id": 1}, id="int32"), message({"id": "x"}, id="string"))
    append(db, "connect_json")
    assert dead_states(db) == ["42804"]
    db.execute("ALTER TABLE target ALTER id TYPE text")
    db.execute("CALL sr_retry('p')")
    assert (rows(db, "TABLE target ORDER BY id"), dead_states(db)) == ([("1",), ("x",)], [])


WIDEN = "sr_alter_pipeline('p', widen => true)"


@pytest.mark.parametrize(
    ("apart", "hint", "remedy"),
    [
        (True, "Alter the target's column", "ALTER TABLE target ALTER id TYPE bigint"),
        (True, WIDEN, f"SELECT {WIDEN}"),
        (False, WIDEN, f"SELECT {WIDEN}"),
    ],
)
def test_a_wider_type_stops_the_run_until_the_hint_is_followed(db, apart, hint, remedy):
    create(db, framing="connect_json")
    send(db, message({"id": 1}, id="int32"))
    if apart:
        run(db)
    send(db, message({"id": 2**40}, id="int64"))
    with fails("42804", "bigint holds both", hint):
        run(db)
    db.execute(remedy)
    run(db)
    assert (ids(db), dead_states(db)) == ([1, 2**40], [])


@pytest.mark.parametrize(("column", "expected"), [("note", ["a", "b"]), ("id", [1, 2**40])])
def test_a_transform_takes_a_wider_field(db, column, expected):
    create(db, framing="connect_json", transform=f"SELECT {column} FROM message")
    for number, note, kind in [(1, "a", "int32"), (2**40, "b", "int64")]:
        send(db, message({"id": number, "note": note}, id=kind, note="string"))
        run(db)
    assert rows(db, "TABLE target ORDER BY 1") == [(value,) for value in expected]
