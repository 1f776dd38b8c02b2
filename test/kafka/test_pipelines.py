"""Pipelines that read a topic, run by sr_run."""

import random
import struct

import confluent_kafka
import psycopg
import pytest

from support.landing import avro_body, avro_writer, columns_of, land, record, register
from support.mock_kafka import ALL_BROKERS, FETCH, needs_kafka
from support.pipelines import (
    NOT_A_FRAME,
    counts,
    create,
    ids,
    in_background,
    pause_at,
    resume,
    retry,
    run,
    wait_until_blocked,
)
from support.sql import fails, frame, one, rows
from support.topics import create_pipeline, move_server, process, threads

pytestmark = needs_kafka

PARTITIONS = """SELECT kafka_partition, next_offset, end_offset, pending
                FROM sr_pipeline_partitions ORDER BY 1"""


def seek(db, position):
    db.execute("SELECT sr_seek('p', %s::text)", [position])


def test_each_message_is_appended_once(db, send):
    send(range(5000))
    create_pipeline(db, batch_size=700)
    assert counts(db) == (5000, 0, 0, 0)
    run(db)
    send(range(5000, 5004))
    assert rows(db, PARTITIONS) == [(0, 1667, 1668, 1), (1, 1667, 1668, 1), (2, 1666, 1668, 2)]
    run(db)
    run(db)
    assert (ids(db), counts(db)) == (list(range(5004)), (0, 5004, 0, 0))
    assert threads(db) == []


def test_a_rollback_takes_the_offsets_back(db, send):
    send(range(10))
    create_pipeline(db)
    with db.transaction(force_rollback=True):
        run(db)
        assert counts(db) == (0, 10, 0, 0)
    assert counts(db) == (10, 0, 0, 0)
    run(db)
    assert ids(db) == list(range(10))


def test_an_idle_run_takes_no_transaction_id(db, send):
    send(range(10))
    create_pipeline(db)
    run(db)
    with db.transaction():
        run(db)
        assert one(db, "SELECT pg_current_xact_id_if_assigned()") is None


def test_a_new_schema_in_the_middle_of_a_batch(db, kafka):
    old, new = avro_writer(db, record(id="int")), avro_writer(db, record(id="int", more="int"))
    kafka.produce(
        "t", ({"value": new(id=n, more=1) if n > 2500 else old(id=n)} for n in range(3000))
    )
    create_pipeline(db)
    run(db)
    assert (ids(db), one(db, "SELECT sum(more) FROM target")) == (list(range(3000)), 499)


@pytest.mark.parametrize(("backfill", "loaded"), [("none", [3]), ("deferred", [0, 1, 2, 3])])
def test_backfill(db, send, backfill, loaded):
    send(range(3))
    create_pipeline(db, backfill=backfill)
    send([3])
    run(db)
    assert ids(db) == loaded


def test_runners_share_the_partitions(db, connect, send):
    send(range(3300))
    create_pipeline(db)
    run(db)  # The target's columns are settled, so no runner needs it alone.
    seek(db, "earliest")
    db.execute("TRUNCATE target")

    pause_at(db, 0)
    paused = connect()
    with in_background(paused, "CALL sr_run('p')") as first:
        wait_until_blocked(db, paused)
        run(connect())
        loaded_meanwhile = ids(db)
        resume(db)
        first.result()
    assert loaded_meanwhile == [n for n in range(3300) if n % 3 != 0]
    assert ids(db) == list(range(3300))


def test_a_dead_letter_keeps_the_whole_message(db, kafka):
    write = avro_writer(db, record(id="int"))
    message = {"key": b"k", "headers": [("h", b"\x01")], "timestamp": 1_700_000_000_000}
    kafka.produce("t", [message | {"value": write(id=7)}, {"value": NOT_A_FRAME}, {"value": None}])
    db.execute("CREATE TABLE target (id int CONSTRAINT small CHECK (id < 5))")
    create_pipeline(db, carry=["kafka_offset", "headers"])
    run(db)
    assert counts(db) == (0, 0, 1, 2)
    kept = one(db, "SELECT source_row FROM sr_dead_letters WHERE payload = %s", write(id=7))
    assert set(kept) == {
        "topic",
        "kafka_partition",
        "kafka_offset",
        "kafka_timestamp",
        "key",
        "headers",
    }
    assert (kept["topic"], kept["key"]) == ("t", "\\x6b")

    db.execute("ALTER TABLE target DROP CONSTRAINT small")
    retry(db)
    query = "SELECT id, kafka_offset, (headers[1]).name, (headers[1]).value FROM target"
    assert (rows(db, query), counts(db)) == ([(7, 0, "h", b"\x01")], (0, 1, 1, 1))


def test_raw_copies_a_topic_into_a_landing_table(db, kafka):
    kafka.produce("t", [{"value": NOT_A_FRAME, "headers": [("h", None)]}, {"key": b"k"}])
    db.execute("CREATE TABLE narrow (n serial, key bytea, payload bytea)")
    for target in ("target", "narrow"):
        create_pipeline(db, target, target, mode="raw")
        run(db, target)
    assert columns_of(db, "target") == columns_of(db, "t")
    assert rows(db, "TABLE target ORDER BY 3") == rows(db, "TABLE t ORDER BY 3")
    assert rows(db, "TABLE narrow ORDER BY 1") == [(1, None, NOT_A_FRAME), (2, b"k", None)]
    with fails("22023", "decodes nothing"):
        create_pipeline(db, mode="raw", flatten=True)


def test_raw_copies_a_table_without_loading_librdkafka(db):
    land(db, [NOT_A_FRAME, None])
    create(db, mode="raw")
    run(db)
    assert rows(db, "TABLE target ORDER BY 1") == [(1, NOT_A_FRAME), (2, None)]
    assert (counts(db), rows(db, PARTITIONS)) == ((0, 2, 0, 0), [])
    assert "rdkafka" not in (process(db) / "maps").read_text()
    with fails("42809", "does not read a topic"):
        seek(db, "earliest")


@pytest.mark.parametrize("keys", ["text", "framed", "in header"])
def test_an_upsert_needs_no_more_arguments(db, kafka, keys):
    write = avro_writer(db, record(id="int", amount="int"))
    key_schema = record("Key", id="int")
    key_id = register(db, key_schema)

    def message(number, amount):
        body = avro_body(key_schema, {"id": number})
        key: dict[str, dict[str, object]] = {
            "text": {"key": b"%d" % number},
            "framed": {"key": frame(key_id, body)},
            "in header": {"key": body, "headers": [("__key_schema_id", frame(key_id, b""))]},
        }
        value = amount and write(id=number, amount=amount)
        return {"partition": number % 3, "value": value} | key[keys]

    chance = random.Random(13)
    events = [(chance.randrange(40), chance.choice([None, n, n])) for n in range(1, 500)]
    kafka.produce("t", (message(*event) for event in events))
    db.execute("CREATE TABLE target (id int PRIMARY KEY, amount int)")
    create_pipeline(db, mode="upsert", batch_size=60)
    run(db)
    newest = sorted(event for event in dict(events).items() if event[1] is not None)
    assert (rows(db, "TABLE target ORDER BY 1"), counts(db)[3]) == (newest, 0)


@pytest.mark.parametrize("framed", [False, True])
def test_a_transform_waits_for_the_first_key(db, kafka, framed):
    key = avro_writer(db, record("Key", id="int"))(id=1) if framed else b"1"
    db.execute("CREATE TABLE target (id int PRIMARY KEY, twice int)")
    create_pipeline(db, mode="upsert", transform="SELECT id, 2 * amount AS twice FROM message")
    run(db)
    write = avro_writer(db, record(id="int", amount="int"))
    kafka.produce("t", ({"key": key, "value": write(id=1, amount=n)} for n in (3, 4)))
    run(db)
    assert rows(db, "TABLE target") == [(1, 8)]


def test_connects_json_needs_only_its_framing(db, kafka):
    schema = b'{"type": "struct", "fields": [{"field": "id", "type": "int32"}]}'
    one_row, other_row = (b'{"schema": %s, "payload": {"id": %d}}' % (schema, n) for n in (1, 2))
    events = [(one_row, one_row), (other_row, other_row), (one_row, None)]
    kafka.produce("t", ({"partition": 0, "key": key, "value": value} for key, value in events))
    create_pipeline(db, mode="upsert", framing="connect_json")
    run(db)
    assert rows(db, "TABLE target") == [(2,)]


def test_a_key_that_may_be_a_number_is_not_guessed(db, kafka):
    write = avro_writer(db, record(id="int"))
    key = frame(register(db, '"string"'), avro_body("string", "ab"))
    kafka.produce("t", [{"key": key, "value": write(id=1)}])
    create_pipeline(db, mode="upsert")
    with fails("55000", "8-byte numbers"):
        run(db)
    create_pipeline(db, "told", "told", mode="upsert", key_format="framed")
    run(db, "told")
    assert rows(db, "SELECT key, id FROM told") == [("ab", 1)]


def test_a_number_that_names_no_schema_is_a_plain_key(db, kafka):
    key = struct.pack(">q", 5)
    kafka.produce("t", [{"key": key, "value": avro_writer(db, record(id="int"))(id=1)}])
    create_pipeline(db, mode="upsert")
    create_pipeline(db, "keyless", "keyless", mode="upsert", key_column="", target_key=["id"])
    run(db)
    run(db, "keyless")
    assert rows(db, "SELECT key, id FROM target") == [(key, 1)]
    assert rows(db, "TABLE keyless") == [(1,)]


def test_schema_ids_are_found_in_headers(db, kafka):
    schema = record(id="int")
    prefix = frame(register(db, schema), b"")
    headers = [("__value_schema_id", b"stale"), ("__value_schema_id", prefix), ("other", b"")]
    bodies = [avro_body(schema, {"id": n}) for n in (1, 2)]
    kafka.produce("t", [{"value": bodies[0], "headers": headers}, {"value": prefix + bodies[1]}])
    create_pipeline(db)
    run(db)
    db.execute("SELECT sr_create_view('t', 'viewed'), sr_materialize('t', 'loaded')")
    assert [ids(db, table) for table in ("target", "viewed", "loaded")] == [[1, 2]] * 3


def test_expired_messages_stop_it_until_the_hint_is_followed(db, kafka, send):
    send(range(6))
    create_pipeline(db)
    run(db)
    big = avro_writer(db, record(id="int", filler="bytes"))
    kafka.produce("t", ({"value": big(id=n, filler=bytes(600_000))} for n in range(10, 25)))
    for _ in range(2):
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="deleted") as caught:
            run(db)
    db.execute(str(caught.value.diag.message_hint).removeprefix("Run ").split(" to go on")[0])
    run(db)
    start = one(db, "SELECT min(kafka_offset) FROM t WHERE kafka_partition = 0")
    assert start > 2
    assert ids(db) == [*range(6), *range(start + 8, 25)]


@pytest.mark.parametrize("count", [3, 30, 90], ids=["shorter", "as long", "longer"])
@pytest.mark.parametrize("backfill", ["now", "none"])
def test_a_topic_that_was_made_again(db, send, other_kafka, count, backfill):
    send(range(30))
    create_pipeline(db, backfill=backfill)
    run(db)
    loaded = counts(db)[1]
    send(range(300, 300 + count), to=other_kafka)
    move_server(db, other_kafka.address)
    with fails("55000", "made again"):
        run(db)
    assert counts(db)[1] == loaded
    seek(db, "earliest")
    run(db)
    assert ids(db) == [*range(loaded), *range(300, 300 + count)]


def test_a_topic_that_was_made_again_before_any_message_was_read(db, kafka, other_kafka):
    write = avro_writer(db, record(id="int", filler="bytes"))
    kafka.produce("t", ({"value": write(id=n, filler=bytes(600_000))} for n in range(15)))
    create_pipeline(db)
    create_pipeline(db, "healthy", "healthy")
    run(db, "healthy")
    assert ids(db, "healthy")[0] > 0
    other_kafka.produce("t", ({"value": write(id=n, filler=b"")} for n in range(100, 130)))
    move_server(db, other_kafka.address)
    with fails("55000", "made again"):
        run(db)
    seek(db, "earliest")
    run(db)
    assert ids(db) == [*range(100, 130)]


def test_only_its_id_tells_a_new_topic_that_starts_at_the_stored_offset(db, kafka, other_kafka):
    write = avro_writer(db, record(id="int", filler="bytes"))
    for cluster in (kafka, other_kafka):
        cluster.produce("t", ({"value": write(id=n, filler=bytes(600_000))} for n in range(15)))
    create_pipeline(db)
    create_pipeline(db, "healthy", "healthy")
    if one(db, "SELECT max(topic_id) FROM sr_pipeline_offset") == "":
        pytest.skip("needs librdkafka 2.3")
    run(db, "healthy")
    move_server(db, other_kafka.address)
    with fails("55000", "another id"):
        run(db)
    seek(db, "earliest")
    run(db)
    assert ids(db) == ids(db, "healthy")


def test_a_seek_whose_look_back_is_cut_short_loads_nothing_earlier(db, kafka):
    write = avro_writer(db, record(id="int"))
    for n in range(5):
        kafka.produce("t", [{"value": write(id=n)}])
    create_pipeline(db)
    kafka.fail(FETCH, 0, confluent_kafka.KafkaError.OFFSET_OUT_OF_RANGE)
    seek(db, "latest")
    kafka.produce("t", [{"value": write(id=5)}])
    run(db)
    assert ids(db) == [5]


def test_the_old_topic_never_outranks_the_new(db, kafka, other_kafka):
    write = avro_writer(db, record(amount="int"))
    kafka.produce("t", ({"key": b"k", "value": write(amount=n)} for n in (1, 2, 3, -4)))
    db.execute(
        "CREATE TABLE target (key text PRIMARY KEY, amount int CONSTRAINT c CHECK (amount > 0))"
    )
    create_pipeline(db, mode="upsert")
    run(db)
    other_kafka.produce("t", [{"key": b"k", "value": write(amount=50)}])
    move_server(db, other_kafka.address)
    seek(db, "earliest")
    run(db)
    assert rows(db, "TABLE target") == [("k", 50)]
    db.execute("ALTER TABLE target DROP CONSTRAINT c")
    retry(db)
    assert (rows(db, "TABLE target"), counts(db)[3]) == ([("k", 50)], 0)


def test_new_partitions_are_read_from_their_start(db, kafka, other_kafka):
    write = avro_writer(db, record(id="int"))
    first = {"value": write(id=1), "timestamp": 1}
    kafka.create("grows", 1)
    kafka.produce("grows", [first])
    other_kafka.create("grows", 2)
    other_kafka.produce("grows", [first, {"partition": 1, "value": write(id=2)}])
    db.execute("ALTER FOREIGN TABLE t OPTIONS (topic 'grows')")
    create_pipeline(db, backfill="none")
    move_server(db, other_kafka.address)
    assert counts(db)[0] == 1
    run(db)
    assert ids(db) == [2]


def test_seeking(db, send):
    send(range(9))
    create_pipeline(db)
    db.execute("""SELECT sr_seek('p', '{"0": 2, "2": "latest"}'::jsonb)""")
    run(db)
    assert ids(db) == [1, 4, 6, 7]
    seek(db, ' {"2": 0}')
    assert counts(db)[0] == 3
    seek(db, "LATEST")
    assert counts(db)[0] == 0
    for wrong, words in [
        ('{"3": 0}', "no partition"),
        ('{"0": 4}', "no offset 4"),
        ('{"0": 1.5}', "no offset"),
        ('{"0": null}', "no offset"),
        ("{}", "names no partition"),
    ]:
        with fails("22023", words):
            seek(db, wrong)
    with fails("22007", "beginning"):
        seek(db, "beginning")


@pytest.mark.parametrize("mode", ["append", "upsert", "raw"])
def test_rebuilding_and_altering(db, kafka, mode):
    write = avro_writer(db, record(id="int"))
    kafka.produce("t", ({"key": b"%d" % n, "value": write(id=n)} for n in range(3)))
    create_pipeline(db, mode=mode)
    run(db)
    db.execute("SELECT sr_alter_pipeline('p', batch_size => 2)")
    kafka.produce("t", [{"key": b"3", "value": write(id=3)}])
    db.execute("CALL sr_rebuild('p')")
    run(db)
    assert (one(db, "SELECT count(*) FROM target"), counts(db)) == (4, (0, 4, 0, 0))


def test_offsets_are_reported_after_the_commit(db, kafka, send):
    def reported():
        consumer = confluent_kafka.Consumer({"bootstrap.servers": kafka.address, "group.id": "g"})
        asked = [confluent_kafka.TopicPartition("t", n) for n in range(3)]
        offsets = [found.offset for found in consumer.committed(asked, timeout=30)]
        consumer.close()
        return offsets

    send(range(7))
    db.execute("ALTER FOREIGN TABLE t OPTIONS (consumer_group 'g')")
    create_pipeline(db)
    with db.transaction(force_rollback=True):
        run(db)
    assert reported() == [confluent_kafka.OFFSET_INVALID] * 3
    run(db)
    assert reported() == [3, 2, 2]


def test_the_views_work_without_the_broker_and_for_a_monitor(db, connect, kafka, send, database):
    send(range(4))
    create_pipeline(db)
    db.execute(f"CREATE ROLE {database}_m LOGIN IN ROLE pg_monitor; CREATE ROLE {database}_o LOGIN")
    monitor, outsider = connect(f"{database}_m"), connect(f"{database}_o")
    assert (counts(monitor)[0], len(rows(monitor, PARTITIONS))) == (4, 3)
    assert (
        rows(outsider, PARTITIONS) == rows(outsider, "SELECT * FROM sr_topic_partitions(1)") == []
    )
    with fails("42501", "must be owner"):
        seek(monitor, "latest")

    kafka.call("broker_set_down", ALL_BROKERS)
    assert counts(monitor) == (None, 0, 0, 0)
    assert rows(monitor, PARTITIONS) == [(n, 0, None, None) for n in range(3)]


def test_changes_to_the_foreign_table(db, kafka, send):
    send(range(3))
    create_pipeline(db)
    for change in ("DROP payload", "RENAME payload TO body"):
        with fails("2BP01", "needs column"):
            db.execute(f"ALTER FOREIGN TABLE t {change}")
    db.execute("ALTER FOREIGN TABLE t DROP key; ALTER SERVER kafka RENAME TO renamed")
    run(db)
    assert ids(db) == [0, 1, 2]

    kafka.create("u", 3)
    db.execute("ALTER FOREIGN TABLE t RENAME TO u")
    with fails("55000", 'those of topic "t"'):
        run(db)
    db.execute("DROP SERVER renamed CASCADE")
    assert rows(db, "TABLE sr_pipelines") == rows(db, "TABLE sr_pipeline_offset") == []


def test_a_dump_goes_on_where_it_was_taken(cluster, database, db, send):
    send(range(10))
    create_pipeline(db)
    run(db)
    send(range(10, 20))
    copy = f"{database}_copy"
    cluster.run("createdb", copy)
    cluster.run("psql", "-Xv", "ON_ERROR_STOP=1", copy, stdin=cluster.run("pg_dump", database))
    with psycopg.connect(cluster.dsn(copy), autocommit=True) as restored:
        run(restored)
        assert (ids(restored), counts(restored)) == (list(range(20)), (0, 20, 0, 0))


@pytest.mark.parametrize(
    "options", [{}, {"mode": "upsert", "key_column": "", "target_key": "{id}"}]
)
def test_a_topic_is_filtered_altered_and_rebuilt(db, send, options):
    send(range(9))
    create_pipeline(db, filter="kafka_offset < 2", **options)
    run(db)
    assert ids(db) == list(range(6))
    db.execute("SELECT sr_alter_pipeline('p', batch_size => 2); DELETE FROM target WHERE id = 1")
    db.execute("CALL sr_rebuild('p')")
    assert ids(db) == list(range(6))
    assert one(db, "SELECT sr_forget('p', 'kafka_offset = 9')") == 0
    db.execute("SELECT sr_alter_pipeline('p', reset => '{filter}', rebuild => true)")
    assert (ids(db), counts(db)) == (list(range(9)), (0, 9, 0, 0))


def test_a_place_keeps_its_topic_id_through_many_slices(db, send):
    send(range(3))
    create_pipeline(db)
    run(db)
    db.execute("UPDATE sr_pipeline_offset SET topic_id = repeat('f', 32)")
    send(range(3, 30_000))
    run(db)
    assert rows(db, "SELECT DISTINCT topic_id FROM sr_pipeline_offset") == [("f" * 32,)]
