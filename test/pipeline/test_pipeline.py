"""Append pipelines: columns, dead letters, registries, and changes to their tables."""

import json

import pytest

from support.landing import avro_body, avro_writer, columns_of, json_writer, land, record, register
from support.mock_server import status
from support.pipelines import NOT_A_FRAME, counts, create, dead_states, ids, retry, run
from support.sql import configure, fails, frame, one, rows

ORDER = record(id="long", note="string")
STATE_TABLES = [
    "sr_pipeline",
    "sr_pipeline_status",
    "sr_pipeline_queue",
    "sr_pipeline_dead_letter",
    "sr_pipeline_key",
    "sr_pipeline_segment",
]


@pytest.fixture
def order(db):
    write = avro_writer(db, ORDER)
    return lambda number, note="": write(id=number, note=note)


def remote_writer(registry, subject="orders-value"):
    schema_id = registry.add(subject, json.dumps(ORDER))
    return lambda number: frame(schema_id, avro_body(ORDER, {"id": number, "note": ""}))


def test_loads_old_and_new_rows_and_skips_tombstones(db, order):
    land(db, [order(1), None, order(2)])
    create(db)
    land(db, [order(3), order(3)])
    assert counts(db) == (5, 0, 0, 0)
    run(db)
    run(db)
    assert ids(db) == [1, 2, 3, 3]
    assert counts(db) == (0, 4, 1, 0)


@pytest.mark.parametrize("first", [[], [None], [NOT_A_FRAME]])
def test_source_without_messages(db, order, first):
    land(db, first)
    create(db)
    run(db)
    assert one(db, "SELECT count(*) FROM target") == 0
    land(db, [order(1, "a")])
    run(db)
    assert rows(db, "TABLE target") == [(1, "a")]


def test_new_field_adds_a_column(db, order):
    newer = avro_writer(db, record(id="long", total="double"))
    land(db, [order(n) for n in range(2500)] + [newer(id=2500, total=1.5)])
    create(db)
    run(db)
    assert columns_of(db, "target") == [
        ("id", "bigint"),
        ("note", "text"),
        ("total", "double precision"),
    ]
    assert ids(db) == list(range(2501))
    assert rows(db, "SELECT * FROM target WHERE total > 0") == [(2500, None, 1.5)]


def test_type_conflict_stops_the_run_until_the_user_decides(db, order):
    land(db, [order(1)])
    create(db)
    run(db)
    land(db, [avro_writer(db, record(id="string"))(id="x")])
    with fails("42804", '"id"', "bigint", "text"):
        run(db)
    assert counts(db) == (1, 1, 0, 0)
    db.execute("ALTER TABLE target ALTER id TYPE text")
    run(db)
    assert rows(db, "SELECT id FROM target ORDER BY 1") == [("1",), ("x",)]


def test_widening_on_request(db):
    land(db, [avro_writer(db, record(id="int"))(id=1)])
    create(db, widen=True)
    run(db)
    land(db, [avro_writer(db, record(id="long"))(id=2**40)])
    run(db)
    assert ids(db) == [1, 2**40]


def test_existing_target_keeps_its_types_and_defaults(db, order):
    land(db, [order(1, "a")])
    create(db)
    db.execute(
        "CREATE TABLE target (n int GENERATED ALWAYS AS IDENTITY, id numeric, x int DEFAULT 7)"
    )
    run(db)
    assert rows(db, "TABLE target") == [(1, 1, 7, "a")]


def test_chosen_and_flattened_fields(db):
    write = json_writer(
        db,
        {
            "type": "object",
            "properties": {
                "id": {"type": "integer"},
                "to": {"type": "object", "properties": {"city": {"type": "string"}}},
            },
        },
    )
    land(db, [write({"id": 1, "to": {"city": "Oslo"}})])
    create(db, fields="{to.city}", carry="{position}")
    run(db)
    assert rows(db, "SELECT position, to_city FROM target") == [(1, "Oslo")]
    create(db, "typo", "other", fields="{cty}")
    with fails("42703"):
        run(db, "typo")


def test_protobuf_with_the_id_in_a_header(db):
    schema_id = register(db, 'syntax = "proto3"; message M { int64 id = 1; }', "protobuf")
    db.execute("CREATE TABLE landing (body bytea, header bytea)")
    create(db, payload_column="body", header_column="header")
    db.execute(
        "INSERT INTO landing VALUES (%s, %s), (%s, NULL)",
        [b"\x08\x01", frame(schema_id, b"\0"), frame(schema_id, b"\0\x08\x02")],
    )
    run(db)
    assert ids(db) == [1, 2]


def test_carried_values_do_not_depend_on_the_runners_settings(db, order):
    db.execute("CREATE TABLE landing (payload bytea, a text[])")
    create(db, carry="{a}")
    db.execute("INSERT INTO landing VALUES (%s, '{a,NULL}')", [order(1)])
    db.execute("SET array_nulls = off")
    run(db)
    assert one(db, "SELECT a FROM target") == ["a", None]


def test_carried_values_do_not_depend_on_the_writers_settings(db, connect, order):
    db.execute(
        """CREATE TABLE landing (payload bytea, s smallint, t timestamptz, l timestamp, d date,
           i interval, f float8, n numeric, j jsonb, a text[], k bytea, v varchar(9), b bool)"""
    )
    create(db, carry="{s,t,l,d,i,f,n,j,a,k,v,b}")
    writer = connect()
    writer.execute(
        """SET datestyle = 'SQL, DMY'; SET intervalstyle = sql_standard;
           SET extra_float_digits = -5; SET timezone = 'Asia/Kolkata'"""
    )
    writer.execute(
        """INSERT INTO landing VALUES (%s, -3, now(), 'infinity', '2024-02-03', '-1 day -2 hours',
           pi(), 1.50, '{"é": [1]}', '{a,NULL}', '\\x00ff', 'é', true)""",
        [order(1)],
    )
    writer.execute("INSERT INTO landing VALUES (%s)", [order(2)])
    run(db)
    carried = "SELECT (s, t, l, d, i, f, n, j, a, k, v, b)::text FROM {} ORDER BY 1"
    assert rows(db, carried.format("target")) == rows(db, carried.format("landing"))


def test_large_payloads(db, order):
    land(db, [order(n, "x" * 3_000_000) for n in range(3)])
    create(db)
    land(db, [order(3), order(4, "y" * 9000), order(5)])
    run(db)
    lengths = rows(db, "SELECT length(note) FROM target ORDER BY id")
    assert lengths == [(3_000_000,)] * 3 + [(0,), (9000,), (0,)]


def test_bad_rows_keep_their_bytes_and_reason(db, order):
    bad = [NOT_A_FRAME, b"", order(1)[:-1], order(1) + b"x"]
    land(db, [order(1), *bad, order(2)])
    create(db)
    run(db)
    assert ids(db) == [1, 2]
    letters = rows(db, "SELECT pipeline, payload, sqlstate, source_row FROM sr_dead_letters")
    assert letters == [("p", p, "22P03", {"position": str(n)}) for n, p in enumerate(bad, 2)]
    assert one(db, "SELECT sr_discard_dead_letters('p', array_agg(id)) FROM sr_dead_letters") == 4
    assert counts(db) == (0, 2, 0, 0)


REFUSALS = {
    "check": ("ALTER TABLE target ADD CONSTRAINT c CHECK (id % 7 > 0)", "23514"),
    "raising check": ("ALTER TABLE target ADD CONSTRAINT c CHECK (9 / (id % 7) > 0)", "22012"),
    "domain": ("ALTER DOMAIN number ADD CONSTRAINT c CHECK (VALUE % 7 > 0)", "23514"),
    "foreign key": ("ALTER TABLE target ADD CONSTRAINT c FOREIGN KEY (id) REFERENCES ok", "23503"),
    "deferred": (
        "ALTER TABLE target ADD CONSTRAINT c FOREIGN KEY (id) REFERENCES ok INITIALLY DEFERRED",
        "23503",
    ),
    "trigger": (
        "CREATE CONSTRAINT TRIGGER c AFTER INSERT ON target FOR EACH ROW"
        " WHEN (NEW.id % 7 = 0) EXECUTE FUNCTION refuse()",
        "P0001",
    ),
}


@pytest.mark.parametrize("kind", REFUSALS)
def test_refused_rows_are_loaded_after_a_fix(db, order, kind):
    constraint, sqlstate = REFUSALS[kind]
    db.execute(
        """CREATE DOMAIN number AS bigint;
           CREATE TABLE target (id number, note text);
           CREATE TABLE ok (id bigint PRIMARY KEY);
           INSERT INTO ok SELECT n FROM generate_series(0, 1199) n WHERE n % 7 > 0;
           CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'no'; END$$"""
    )
    db.execute(constraint)
    land(db, map(order, range(1200)))
    create(db)
    run(db)
    assert ids(db) == [n for n in range(1200) if n % 7]
    assert dead_states(db) == [sqlstate] * 172

    before = rows(db, "SELECT id, attempts + 1 FROM sr_dead_letters ORDER BY id")
    retry(db)
    assert rows(db, "SELECT id, attempts FROM sr_dead_letters ORDER BY id") == before

    db.execute(
        """ALTER DOMAIN number DROP CONSTRAINT IF EXISTS c; DROP TRIGGER IF EXISTS c ON target;
           ALTER TABLE target DROP CONSTRAINT IF EXISTS c"""
    )
    retry(db)
    assert ids(db) == list(range(1200))
    assert counts(db) == (0, 1200, 0, 0)


def test_first_of_two_duplicates_wins(db, order):
    db.execute("CREATE TABLE target (id bigint PRIMARY KEY, note text)")
    land(db, [order(1, "first"), order(2), order(1, "second")])
    create(db)
    run(db)
    assert rows(db, "TABLE target ORDER BY id") == [(1, "first"), (2, "")]
    assert rows(db, "SELECT sqlstate, detail FROM sr_dead_letters") == [
        ("23505", "Key (id)=(1) already exists.")
    ]


def test_trigger_may_mend_a_row_for_a_constraint(db):
    db.execute("CREATE TABLE target (id bigint NOT NULL)")
    land(db, [avro_writer(db, record(id=["null", "long"]))(id=None)])
    create(db)
    run(db)
    assert dead_states(db) == ["23502"]
    db.execute(
        """CREATE FUNCTION mend() RETURNS trigger LANGUAGE plpgsql AS
           'BEGIN NEW.id = 0; RETURN NEW; END';
           CREATE TRIGGER mend BEFORE INSERT ON target FOR EACH ROW EXECUTE FUNCTION mend()"""
    )
    retry(db)
    assert ids(db) == [0]


@pytest.mark.parametrize(
    ("good", "bad", "options", "stops"),
    [
        (0, 999, {}, False),
        (500, 500, {}, False),
        (499, 501, {}, True),
        (980, 20, {"max_bad_share": 0.01}, True),
    ],
)
def test_share_of_bad_rows(db, order, good, bad, options, stops):
    land(db, [order(1)] * good + [NOT_A_FRAME] * bad)
    create(db, **options)
    if stops:
        with fails("55000", f"{bad} of 1000", "max_bad_share"):
            run(db)
        assert counts(db) == (1000, 0, 0, 0)
        db.execute("CALL sr_run('p', max_bad_share => 1)")
    else:
        run(db)
    assert counts(db) == (0, good, 0, bad)


def test_outage_records_nothing_and_never_reaches_the_writer(db, registry):
    write = remote_writer(registry)
    configure(db, max_retries=0)
    registry.fault = status(503)
    land(db, [NOT_A_FRAME, write(1)])
    create(db)
    land(db, [write(2)])
    assert registry.count() == 0
    with fails("08"):
        run(db)
    assert counts(db) == (3, 0, 0, 0)
    assert one(db, "SELECT to_regclass('target')") is None

    registry.fault = None
    db.execute("SELECT sr_cache_clear()")
    run(db)
    assert counts(db) == (0, 2, 0, 1)


def test_stores_the_schemas_that_it_meets(db, connect, registry):
    write = remote_writer(registry)
    land(db, [write(1)])
    create(db)
    run(db)
    land(db, [write(2)])
    offline = connect()
    configure(offline, url=registry.url, fetch="off")
    run(offline)
    assert ids(db) == [1, 2]


def test_retry_asks_again_for_an_unknown_id(db, registry):
    land(db, [frame(1, avro_body(ORDER, {"id": 5, "note": ""}))])
    create(db)
    run(db)
    assert dead_states(db) == ["42704"]
    assert registry.add("orders-value", json.dumps(ORDER)) == 1
    retry(db)
    assert ids(db) == [5]


def test_registry_is_fixed_at_creation(db, connect, registry):
    land(db, [remote_writer(registry)(1)])
    create(db)
    with fails("55000"):
        run(connect())


def test_each_pipeline_has_its_own_gate_and_ignores_the_settings(db, registry):
    land(db, [remote_writer(registry)(1)])
    registry.levels["orders-value"] = "BACKWARD"
    create(db, "strict", "strict", subject="orders-value", min_compatibility="full")
    create(db)
    with fails("55000", "orders-value"):
        run(db, "strict")
    configure(db, subject="orders-value", min_compatibility="full", id_bytes=8)
    run(db)
    assert ids(db) == [1]


def test_partitioned_source_and_target(db, order):
    db.execute(
        """CREATE TABLE landing (part int, payload bytea) PARTITION BY LIST (part);
           CREATE TABLE first PARTITION OF landing FOR VALUES IN (1);
           CREATE TABLE target (id bigint) PARTITION BY RANGE (id);
           CREATE TABLE low PARTITION OF target FOR VALUES FROM (0) TO (4)"""
    )
    db.execute("INSERT INTO landing VALUES (1, %s)", [order(1)])
    create(db, carry="{part}")
    db.execute("CREATE TABLE second (payload bytea, part int)")
    db.execute("ALTER TABLE landing ATTACH PARTITION second FOR VALUES IN (2)")
    db.execute("INSERT INTO second VALUES (%s, 2)", [order(2)])
    db.execute("INSERT INTO landing VALUES (2, %s), (1, %s)", [order(3), order(4)])
    db.execute("DROP TABLE first")
    run(db)
    assert rows(db, "SELECT id, part FROM low ORDER BY id") == [(1, 1), (2, 2), (3, 2)]
    assert dead_states(db) == ["23514"]
    db.execute("CREATE TABLE high PARTITION OF target DEFAULT")
    retry(db)
    assert ids(db) == [1, 2, 3, 4]
    db.execute("SELECT sr_drop_pipeline('p')")
    assert one(db, "SELECT count(*) FROM pg_trigger WHERE tgname ~ '^sr_pipeline'") == 0


def test_follows_renamed_and_altered_tables(db, order):
    land(db, [order(1)])
    create(db, carry="{position}")
    run(db)
    land(db, [order(2)])
    db.execute(
        """CREATE SCHEMA other; ALTER TABLE landing RENAME TO raw; ALTER TABLE raw SET SCHEMA other;
           ALTER TABLE other.raw ADD topic text, ALTER position TYPE numeric;
           ALTER TABLE target RENAME TO typed"""
    )
    db.execute("INSERT INTO other.raw (payload) VALUES (%s)", [order(3)])
    db.execute("ALTER TABLE other.raw DROP topic")
    run(db)
    assert rows(db, "SELECT position, id FROM typed ORDER BY id") == [(1, 1), (2, 2), (3, 3)]
    for change in ("RENAME payload TO body", "DROP position"):
        with fails("2BP01", 'pipeline "p"'):
            db.execute(f"ALTER TABLE other.raw {change}")


@pytest.mark.parametrize(
    "drop", ["DROP TABLE landing", "DROP TABLE target", "SELECT sr_drop_pipeline('p')"]
)
def test_dropping_leaves_nothing_behind(db, order, drop):
    land(db, [order(1), NOT_A_FRAME])
    create(db, mode="upsert", target_key="{id}", order_by="{position}")
    run(db)
    with db.transaction():
        land(db, [order(2)])
        db.execute(drop)
    land(db, [order(3)])
    for table in STATE_TABLES:
        assert one(db, f"SELECT count(*) FROM {table}") == 0
    assert one(db, "SELECT count(*) FROM pg_trigger WHERE tgname ~ '^sr_pipeline'") == 0


def test_dropping_the_extension_frees_the_source(db, order):
    land(db, [])
    create(db)
    with db.transaction():
        land(db, [order(1)])
        db.execute("DROP EXTENSION schema_registry CASCADE")
    land(db, [NOT_A_FRAME])


def test_disabled_trigger_is_reported(db):
    land(db, [])
    create(db)
    db.execute("ALTER TABLE landing DISABLE TRIGGER ALL")
    with fails("55000", "disabled"):
        run(db)


def test_pipelines_can_be_chained(db):
    inner = avro_writer(db, record(id="long"))
    outer = avro_writer(db, record(payload="bytes"))
    db.execute("CREATE TABLE middle (payload bytea CHECK (payload <> ''), UNIQUE (payload))")
    db.execute("SELECT sr_create_pipeline('second', 'middle', 'target')")
    land(db, [outer(payload=inner(id=n)) for n in (1, 2, 2, 3)])
    create(db, target="middle")
    run(db)
    run(db, "second")
    assert ids(db) == [1, 2, 3]
