"""Loads and pipelines into tables that Citus manages. `make test-citus` runs this."""

import datetime
import random

import psycopg
import pytest

from support.citus import UPSERT, apply, distribute, table
from support.landing import avro_writer, columns_of, land, record
from support.mock_kafka import MockKafka, needs_kafka
from support.pipelines import counts, create, dead_states, ids, retry, run
from support.sql import fails, one, rows
from support.topics import create_pipeline, create_server
from support.workers import connected, start, wait_for_rows, wait_for_state

UNCHANGED = "__debezium_unavailable_value"
STRINGS = {"type": "array", "items": "string"}
DEBEZIUM = {"mode": "debezium", "target_key": "{id}", "order_by": "{payload.source.lsn}"}
LINES = "SELECT id, n, sku FROM message, unnest(skus) WITH ORDINALITY line (sku, n)"


@pytest.fixture(autouse=True)
def landing(db):
    land(db, [])


@pytest.fixture(params=["distributed", "reference"])
def make_target(request, db):
    def make(columns, by="id"):
        if request.param == "distributed":
            distribute(db, columns, by)
        else:
            db.execute(f"CREATE TABLE target ({columns})")
            db.execute("SELECT create_reference_table('target')")

    yield make
    assert one(db, "SELECT pg_relation_size('target')") == 0


def envelopes(db):
    value = record("Value", id="int", body=["null", "string"], skus=STRINGS)
    source = record("Source", lsn="long")
    write = avro_writer(
        db, record(before=["null", value], after=["null", "Value"], source=source, op="string")
    )

    def envelope(op, lsn, key=0, body=None, skus=()):
        row = {"id": key, "body": body, "skus": list(skus)}
        before, after = row if op == "d" else None, None if op in "dt" else row
        return write(op=op, source={"lsn": lsn}, before=before, after=after)

    return envelope


def test_materialize(db, make_target):
    make_target("id int PRIMARY KEY, serial bigserial")
    write = avro_writer(db, record(id="int"))
    land(db, (write(id=n) for n in range(10_500)))
    load = "SELECT sr_materialize('landing', 'target', append => true)"
    assert one(db, load) == 10_500
    with fails("23505"):
        db.execute(load)
    assert ids(db) == list(range(10_500))
    assert one(db, "SELECT count(DISTINCT serial) FROM target") == 10_500


def test_materialize_from_a_distributed_table(db):
    distribute(db, "id int")
    distribute(db, "key int, payload bytea", "key", "spread")
    write = avro_writer(db, record(id="int"))
    land(db, (write(id=n) for n in range(10_500)))
    db.execute("INSERT INTO spread SELECT * FROM landing")
    assert one(db, "SELECT sr_materialize('spread', 'target', append => true)") == 10_500
    assert ids(db) == list(range(10_500))


def test_append_skips_replays_keeps_dead_letters_and_adds_columns(db, make_target):
    make_target("id int PRIMARY KEY, n int CHECK (n < 100), u int, UNIQUE (id, u)")
    old = avro_writer(db, record(id=["null", "int"], n="int"))
    new = avro_writer(db, record(id="int", n="int", note="string"))
    create(db)
    apply(db, *(old(id=n, n=n) for n in range(30)))
    apply(db, old(id=1, n=1), old(id=2, n=9), old(id=30, n=100), old(id=None, n=0), old(id=31, n=0))
    apply(db, new(id=32, n=0, note="x"), new(id=32, n=0, note="x"))
    assert ids(db) == [*range(30), 31, 32]
    assert (counts(db), dead_states(db)) == ((0, 32, 2, 3), ["23505", "23514", "23502"])
    assert one(db, "SELECT note FROM target WHERE id = 32") == "x"

    db.execute("ALTER TABLE target DROP CONSTRAINT target_n_check")
    retry(db)
    assert ids(db) == list(range(33))
    db.execute("CALL sr_rebuild('p')")
    assert ids(db) == list(range(33))


def test_a_null_in_the_distribution_column_is_a_dead_letter(db):
    distribute(db, "id int")
    write = avro_writer(db, record(id=["null", "int"]))
    create(db)
    apply(db, write(id=1), write(id=None), write(id=2))
    assert (ids(db), dead_states(db)) == ([1, 2], ["22004"])


def test_messages_without_fields(db):
    db.execute("CREATE TABLE target (n serial)")
    db.execute("SELECT create_reference_table('target')")
    write = avro_writer(db, record())
    create(db)
    apply(db, write(), write())
    assert table(db) == [(1,), (2,)]


def test_an_update_sends_its_rows_once_to_each_worker(db):
    distribute(db, "id int PRIMARY KEY")
    write = avro_writer(db, record(id="int", n="int"))
    create(db, **UPSERT)
    apply(db, write(id=1, n=1))
    sent = []
    db.add_notice_handler(lambda notice: sent.append(notice.message_primary))
    db.execute("SET citus.log_remote_commands = on")
    apply(db, write(id=1, n=2))
    updates = [command for command in sent if "UPDATE" in command]
    assert updates and not any("unnest" in command for command in updates)


def test_raw(db, make_target):
    make_target("position int, payload bytea", "position")
    create(db, mode="raw")
    apply(db, b"\x00'\\", None, b"")
    assert table(db) == [(1, b"\x00'\\"), (2, None), (3, b"")]


def test_rows_in_shards_are_seen(db, make_target):
    make_target("id int")
    db.execute("INSERT INTO target VALUES (1)")
    with fails("55000", "already has rows"):
        create(db)


def test_values_arrive_as_they_are(db, make_target):
    db.execute("CREATE TYPE mood AS ENUM ('ok', 'bad')")
    db.execute("CREATE TYPE pair AS (a int, b text)")
    db.execute("CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0)")
    make_target(
        """id numeric PRIMARY KEY, position text, f float8, fs float8[], days date[], m mood,
           p pair, d positive, c char(3), skus text[], j jsonb"""
    )
    day = {"type": "int", "logicalType": "date"}
    fields = {"f": "double", "fs": {"type": "array", "items": "double"}, "m": "string"}
    fields |= {
        "days": {"type": "array", "items": ["null", day]},
        "d": "int",
        "c": "string",
        "skus": STRINGS,
    }
    fields |= {"p": record("P", a="int", b="string"), "j": {"type": "map", "values": "int"}}
    write = avro_writer(db, record(id="int", **fields))
    odd = ['"{,}\\', "NULL", ""]
    days = [datetime.date(2020, 2, 1), None]
    value = {"f": 0.1 + 0.2, "fs": [1 / 3], "days": days, "m": "ok", "d": 1, "c": "abc"}
    value |= {"p": {"a": 1, "b": "x"}, "skus": odd, "j": {"k": 1}}
    create(db, carry="{position}", **UPSERT)
    for position in ("1", "2"):
        db.execute("SET extra_float_digits = -3; SET DateStyle = 'SQL, DMY'; SET array_nulls = off")
        apply(db, write(id=1, **value))
        db.execute("RESET ALL")
        assert table(db) == [
            (1, position, 0.1 + 0.2, [1 / 3], days, "ok", "(1,x)", 1, "abc", odd, {"k": 1})
        ]


def test_debezium(db, make_target):
    make_target("id int, own text DEFAULT 'new'")
    event = envelopes(db)
    create(db, **DEBEZIUM)
    apply(db, *(event("c", n, n, f"body {n}") for n in range(1, 5)))
    db.execute("UPDATE target SET own = 'edited'")
    apply(
        db,
        event("u", 10, 1, UNCHANGED, ["a"]),
        event("d", 11, 2),
        event("d", 12, 3),
        event("c", 13, 3, "again"),
        event("u", 0, 4, "stale"),
    )
    assert table(db, "id, own, body, skus") == [
        (1, "edited", "body 1", ["a"]),
        (3, "new", "again", []),
        (4, "edited", "body 4", []),
    ]
    apply(db, event("t", 11))
    assert (ids(db), counts(db)) == ([3], (0, 9, 1, 0))
    db.execute("CALL sr_rebuild('p', force => true)")
    assert table(db, "id, body") == [(3, "again")]
    apply(db, event("t", 20))
    assert ids(db) == []


@pytest.mark.parametrize("transform", [None, LINES], ids=["one row", "many rows"])
def test_random_events_give_what_a_plain_table_gets(db, make_target, transform):
    columns = "id int, n bigint, sku text CHECK (sku <> 'e'), PRIMARY KEY (id, n)"
    if transform is None:
        columns = "id int PRIMARY KEY, body text CHECK (body <> 'e')"
    make_target(columns)
    db.execute(f"CREATE TABLE plain ({columns})")
    create(db, transform=transform, batch_size=40, **DEBEZIUM)
    create(db, "q", "plain", transform=transform, **DEBEZIUM)
    event, rng = envelopes(db), random.Random(1)
    for lsn in range(200):
        body = rng.choice([*"abcde", UNCHANGED, UNCHANGED])
        skus = rng.choices("aabbccdde", k=rng.randrange(4))
        op = "t" if lsn == 100 else rng.choice("cuuuud")
        land(db, [event(op, lsn + rng.randrange(30), rng.randrange(25), body, skus)])
    run(db)
    run(db, "q")
    assert table(db) == table(db, name="plain") != []
    assert counts(db) == counts(db, "q")


def test_a_unique_value_passes_between_rows_in_order(db):
    db.execute("CREATE TABLE target (id int PRIMARY KEY, seat int UNIQUE)")
    db.execute("SELECT create_reference_table('target')")
    write = avro_writer(db, record(id="int", seat="int"))
    create(db, **UPSERT)
    apply(db, write(id=1, seat=1), write(id=2, seat=2))
    apply(db, write(id=3, seat=1), write(id=1, seat=9), write(id=2, seat=1), write(id=4, seat=2))
    assert (table(db), dead_states(db)) == ([(1, 9), (2, 1), (4, 2)], ["23505"])


def test_a_pipeline_goes_on_after_its_table_is_distributed(db):
    write = avro_writer(db, record(id="int", n="int"))
    create(db, **UPSERT)
    apply(db, write(id=1, n=1), write(id=2, n=1))
    db.execute("SELECT create_distributed_table('target', 'id')")
    apply(db, write(id=1, n=2), write(id=3, n=2))
    assert table(db) == [(1, 2), (2, 1), (3, 2)]


def test_history_outlasts_a_new_file_for_the_empty_heap(db, make_target):
    make_target("id int PRIMARY KEY, body text")
    event = envelopes(db)
    create(db, **DEBEZIUM)
    apply(db, event("c", 5, 1, "new"))
    db.execute("VACUUM FULL target")
    apply(db, event("u", 4, 1, "old"))
    assert table(db, "body") == [("new",)]
    db.execute("TRUNCATE target")
    apply(db, event("u", 4, 1, "old"))
    assert table(db, "body") == [("old",)]


def test_partitions_and_a_transform_that_adds_columns(db):
    db.execute("CREATE TABLE target (id int, n int) PARTITION BY RANGE (n)")
    db.execute("CREATE TABLE low PARTITION OF target FOR VALUES FROM (0) TO (10)")
    db.execute("CREATE TABLE high PARTITION OF target FOR VALUES FROM (10) TO (20)")
    db.execute("SELECT create_distributed_table('target', 'id')")
    write = avro_writer(db, record(id="int", n="int"))
    create(db, transform="SELECT id, n, n * 2 AS twice FROM message", **UPSERT)
    apply(db, write(id=1, n=1), write(id=2, n=2))
    apply(db, write(id=1, n=11), write(id=2, n=22))
    assert (table(db), dead_states(db)) == ([(1, 11, 22), (2, 2, 4)], ["23514"])
    assert columns_of(db, "high")[-1] == ("twice", "integer")
    assert one(db, "SELECT pg_relation_size('low') + pg_relation_size('high')") == 0


def test_what_cannot_work_is_refused(db):
    distribute(db, "id int, region int", "region")
    with fails("0A000", '"region", the distribution column'):
        create(db, **UPSERT)

    distribute(db, "id int UNIQUE INITIALLY DEFERRED", table="deferring")
    with fails("0A000", "deferred constraint"):
        create(db, target="deferring")

    db.execute("CREATE TABLE later (id int UNIQUE INITIALLY DEFERRED)")
    create(db, "q", "later")
    db.execute("SELECT create_distributed_table('later', 'id')")
    land(db, [avro_writer(db, record(id="int"))(id=1)])
    with fails("0A000", "deferred constraint"):
        run(db, "q")
    db.execute("SELECT sr_drop_pipeline('q')")
    db.execute("TRUNCATE landing")

    db.execute("CREATE TABLE parted (id int) PARTITION BY LIST (id)")
    db.execute("CREATE UNLOGGED TABLE part PARTITION OF parted DEFAULT")
    db.execute("SELECT create_distributed_table('parted', 'id')")
    with fails("0A000", "unlogged"):
        create(db, target="parted")

    distribute(db, "id int", table="lines")
    create(db, target="lines", transform=LINES, **DEBEZIUM)
    with fails("0A000", "no primary key"):
        apply(db, envelopes(db)("c", 1, 1, skus="ab"))
    assert counts(db) == (1, 0, 0, 0)


@pytest.mark.parametrize("options", [{}, UPSERT], ids=["append", "upsert"])
def test_a_worker_that_is_down_is_an_outage(db, nodes, make_target, options):
    make_target("id int")
    write = avro_writer(db, record(id="int"))
    create(db, **options)
    apply(db, write(id=0))
    nodes[1].stop("immediate")
    try:
        with pytest.raises(psycopg.Error):
            apply(db, *(write(id=n) for n in range(1, 50)))
        assert counts(db) == (49, 1, 0, 0)
    finally:
        nodes[1].start()

    # Citus may still hold a dead connection for the first session.
    with connected(nodes[0]) as fresh:
        run(fresh)
        assert (ids(fresh), counts(fresh)) == (list(range(50)), (0, 50, 0, 0))


def test_a_delete_waits_for_a_commit_that_a_worker_has_not_finished(db, nodes):
    distribute(db, "id int PRIMARY KEY")
    event = envelopes(db)
    create(db, fields="{id}", **DEBEZIUM)
    apply(db, event("c", 1, 1))

    # This is what a worker's crash between the two phases of that run would have left.
    db.execute("DELETE FROM target")
    ((shard, folder, group),) = rows(
        db,
        """SELECT shardid, nodename, groupid FROM pg_dist_placement JOIN pg_dist_node
           USING (groupid) WHERE shardid = get_shard_id_for_distribution_column('target', 1)""",
    )
    with connected(next(node for node in nodes if str(node.folder) == folder)) as worker:
        worker.execute(
            f"BEGIN; INSERT INTO target_{shard} VALUES (1); PREPARE TRANSACTION 'citus_0_1_0_0'"
        )
    db.execute("INSERT INTO pg_dist_transaction VALUES (%s, 'citus_0_1_0_0')", [group])

    land(db, [event("d", 2, 1)])
    db.execute("SET statement_timeout = '1s'")
    try:
        with fails("57014"):
            run(db)
    finally:
        db.execute("RESET statement_timeout")
        assert one(db, "SELECT recover_prepared_transactions()") == 1
    assert ids(db) == [1]
    run(db)
    assert (ids(db), counts(db)) == ([], (0, 2, 0, 0))


@pytest.mark.parametrize("options", [{}, UPSERT], ids=["append", "upsert"])
def test_an_ordinary_owner_with_a_foreign_key_and_a_column_that_widens(db, options):
    old = avro_writer(db, record(id="int", region="int", n="int"))
    new = avro_writer(db, record(id="int", region="int", n="long", note="string"))
    role = f"owner_{len(options)}"
    db.execute(f"CREATE ROLE {role} LOGIN")
    db.execute(f"GRANT ALL ON SCHEMA app TO {role}")
    db.execute(f"ALTER TABLE landing OWNER TO {role}")
    db.execute(f"GRANT EXECUTE ON ALL ROUTINES IN SCHEMA app TO {role}")
    db.execute("SELECT sr_grant('default', %s)", [role])
    db.execute(f"SET ROLE {role}")
    db.execute("CREATE TABLE regions (region int PRIMARY KEY)")
    db.execute("SELECT create_reference_table('regions')")
    db.execute("INSERT INTO regions VALUES (1)")
    distribute(db, "id int PRIMARY KEY, region int")
    db.execute("ALTER TABLE target ADD FOREIGN KEY (region) REFERENCES regions")
    create(db, widen=True, **options)
    apply(db, old(id=1, region=1, n=1), old(id=2, region=2, n=1))
    apply(db, new(id=3, region=1, n=2**40, note="x"))
    db.execute("CALL sr_rebuild('p')")
    assert (table(db), dead_states(db)) == ([(1, 1, 1, None), (3, 1, 2**40, "x")], ["23503"])


@pytest.mark.parametrize("op", "ud")
def test_a_row_that_a_policy_protects_stops_the_run(db, op):
    distribute(db, "id int PRIMARY KEY, body text")
    event = envelopes(db)
    create(db, fields="{id, body}", **DEBEZIUM)
    apply(db, event("c", 1, 1, "old"))
    land(db, [event(op, 2, 1, "new")])
    role = f"reader_{op}"
    db.execute(f"CREATE ROLE {role} LOGIN")
    db.execute(f"GRANT USAGE ON SCHEMA app TO {role}")
    db.execute(f"GRANT ALL ON landing, target TO {role}")
    db.execute("SELECT sr_grant('default', %s)", [role])
    db.execute("SELECT sr_set_pipeline_owner('p', %s)", [role])
    db.execute("ALTER TABLE target ENABLE ROW LEVEL SECURITY")
    db.execute("CREATE POLICY reading ON target FOR SELECT USING (true)")
    with fails("42501", "row security"):
        run(db)
    assert counts(db) == (1, 1, 0, 0)

    db.execute("CREATE POLICY writing ON target USING (true)")
    run(db)
    assert table(db) == {"u": [(1, "new")], "d": []}[op]


def test_an_update_of_one_shard_commits_in_two_phases(db):
    db.execute("CREATE TABLE target (id int PRIMARY KEY)")
    db.execute("SELECT create_distributed_table('target', 'id', shard_count => 1)")
    write = avro_writer(db, record(id="int", n="int"))
    create(db, **UPSERT)
    apply(db, write(id=1, n=1))
    before = one(db, "SELECT count(*) FROM pg_dist_transaction")
    apply(db, write(id=1, n=2))
    assert one(db, "SELECT count(*) FROM pg_dist_transaction") == before + 1
    assert table(db) == [(1, 2)]


def test_a_new_field_with_a_doc(db, make_target):
    make_target("id int")
    schema = record(id="int", note="string")
    schema["fields"][1]["doc"] = "Free; text"
    create(db)
    apply(db, avro_writer(db, schema)(id=1, note="x"))
    assert table(db) == [(1, "x")]
    assert one(db, "SELECT col_description('target'::regclass, 2)") == "Free; text"


def test_a_rebuild_keeps_the_rows_of_child_tables(db, make_target):
    make_target("id int PRIMARY KEY")
    for child in ("lines", "notes"):
        distribute(db, "id int", table=child)
        db.execute(f"ALTER TABLE {child} ADD FOREIGN KEY (id) REFERENCES target ON DELETE CASCADE")
    write = avro_writer(db, record(id="int"))
    create(db, **UPSERT)
    apply(db, *(write(id=n) for n in range(9)))
    db.execute("INSERT INTO lines VALUES (1), (2)")
    db.execute("CALL sr_rebuild('p')")
    assert (ids(db), ids(db, "lines")) == (list(range(9)), [1, 2])
    with fails("23503"):
        db.execute("INSERT INTO notes VALUES (9)")


def test_a_transform_looks_values_up(db):
    distribute(db, "id int")
    distribute(db, "n int, name text", "n", "spread")
    db.execute("CREATE TABLE copied (n int, name text)")
    db.execute("SELECT create_reference_table('copied')")
    for name in ("spread", "copied"):
        db.execute(f"INSERT INTO {name} SELECT n, '{name}' || n FROM generate_series(0, 9) n")
    db.execute("""CREATE FUNCTION name_of(int) RETURNS text STABLE LANGUAGE plpgsql
                  AS 'BEGIN RETURN (SELECT name FROM spread WHERE n = $1); END'""")
    with fails("0A000", "other servers"):
        create(db, transform="SELECT id, name FROM message JOIN spread ON n = id")
    with fails("22023", "its own target"):
        create(db, target="copied", transform="SELECT name FROM message JOIN copied ON n = id")

    create(db, transform="SELECT id, name, name_of(id + 1) FROM message JOIN copied ON n = id")
    write = avro_writer(db, record(id="int"))
    for half in (range(4), range(4, 9)):
        apply(db, *(write(id=n) for n in half))
    assert table(db) == [(n, f"copied{n}", f"spread{n + 1}") for n in range(9)]


def test_a_run_that_is_rolled_back_leaves_nothing_in_shards(db, make_target):
    make_target("id int")
    write = avro_writer(db, record(id="int"))
    create(db)
    land(db, (write(id=n) for n in range(20)))
    with db.transaction(force_rollback=True):
        run(db)
        assert len(ids(db)) == 20
    assert (ids(db), counts(db)) == ([], (20, 0, 0, 0))


@needs_kafka
@pytest.mark.parametrize("mode", ["append", "raw", "upsert", "debezium"])
def test_a_started_pipeline_loads_a_topic_once_through_an_outage(db, nodes, mode):
    if mode == "raw":
        distribute(db, "kafka_offset bigint, payload bytea", "kafka_offset")
    else:
        distribute(db, "id int")
    event, write = envelopes(db), avro_writer(db, record(id="int"))

    def send(numbers):
        values = {n: event("c", n, n) if mode == "debezium" else write(id=n) for n in numbers}
        kafka.produce("t", ({"key": b"%d" % n, "value": value} for n, value in values.items()))

    with MockKafka() as kafka:
        kafka.create("t", 1)
        create_server(db, kafka.address)
        keyed = {"target_key": "{id}"} if mode in ("upsert", "debezium") else {}
        create_pipeline(db, mode=mode, **keyed)
        start(db)
        send(range(50))
        wait_for_rows(db, 50)
        nodes[2].stop("fast")
        try:
            send(range(50, 100))
            wait_for_state(db, "failing")
        finally:
            nodes[2].start()
        wait_for_rows(db, 100)
        db.execute("SELECT sr_stop_pipeline('p')")
        assert counts(db) == (0, 100, 0, 0)
    assert table(db, "kafka_offset" if mode == "raw" else "id") == [(n,) for n in range(100)]
