"""State whose bytes are damaged stops a run with XX001, and no row is lost or made up."""

import pytest

from support.landing import avro_writer, record
from support.pipelines import counts, create, run
from support.sql import fails, rows

# Flags, landing and two hashes, and then the seven values that precede those of order_by
POSITION_START = bytes(11)


@pytest.fixture
def send(db):
    db.execute("CREATE TABLE landing (n bigint, name text, id uuid, at timestamptz, payload bytea)")
    write = avro_writer(db, record(key="int", value="int"))
    insert = "INSERT INTO landing VALUES (1, 'a', gen_random_uuid(), now(), %s)"
    return lambda value: db.execute(insert, [write(key=1, value=value)])


@pytest.mark.parametrize(
    ("order_by", "version", "position"),
    [
        ("n", 1, b"\x80"),
        ("name", 1, b"no final zero"),
        ("id", 1, bytes(15)),
        ("name", 2, POSITION_START + b"\x04\x09short"),
        ("name", 2, POSITION_START + b"\x04\xff\xff\xff\xff\x0f"),
        ("n", 2, POSITION_START + b"\x03\x031\xff5"),
        ("n", 2, POSITION_START + b"\x03\x051.2.3"),
        ("n", 2, POSITION_START + b"\x03\x0a1e+9999999"),
    ],
)
def test_damaged_position_is_no_outage_or_bad_row(db, send, order_by, version, position):
    create(db, mode="upsert", target_key="{key}", order_by=f"{{{order_by}}}")
    send(1)
    run(db)
    db.execute("UPDATE sr_pipeline_key SET version = %s, row_position = %s", [version, position])
    send(2)
    with fails("XX001", "history is corrupt"):
        run(db)
    assert counts(db) == (1, 1, 0, 0)


@pytest.mark.parametrize("kind", ["double", "numeric"])
def test_no_sound_number_is_taken_for_damage(db, kind):
    numbers = [
        "-Infinity",
        "-1.5e300",
        "-2",
        "-1e-7",
        "0",
        "5e-324",
        "0.25",
        "1e20",
        "Infinity",
        "NaN",
    ]
    db.execute("CREATE TABLE landing (n numeric, payload bytea)")
    write = avro_writer(db, record(key="int", value="double"))
    order_by = {"double": "{payload.value}", "numeric": "{n}"}[kind]
    create(db, mode="upsert", target_key="{key}", order_by=order_by)
    for number in [*numbers, "1"]:
        db.execute(
            "INSERT INTO landing VALUES (%s, %s)", [number, write(key=1, value=float(number))]
        )
        run(db)
    assert counts(db) == (0, len(numbers), 1, 0)


def test_queued_timestamp_out_of_range(db, send):
    create(db, carry="{at}")
    send(1)
    # A timestamptz of 2^63 - 2 microseconds, and a null payload
    db.execute(
        "UPDATE sr_pipeline_queue SET column_names = '{at,payload}', packed_rows = %s",
        [b"\x03\xfc" + b"\xff" * 8 + b"\x01" + bytes(2)],
    )
    with fails("XX001", "invalid packed row"):
        run(db)
    assert counts(db) == (1, 0, 0, 0)


def test_null_in_a_key_that_outlasts_a_truncation(db):
    db.execute("CREATE TABLE landing (n bigint, payload bytea)")
    value = record("Value", id="int", name="string")
    write = avro_writer(
        db, record("Envelope", before=["null", value], after=["null", "Value"], op="string")
    )
    insert = "INSERT INTO landing VALUES (%s, %s)"
    create(db, mode="debezium", target_key="{id,name}", order_by="{n}")
    db.execute(insert, [2, write(op="c", before=None, after={"id": 1, "name": "a"})])
    run(db)
    db.execute(r"UPDATE sr_pipeline_key SET key = '\x0502310000' WHERE key > '\x01'")
    db.execute(insert, [1, write(op="t", before=None, after=None)])
    with fails("XX001", "invalid packed row"):
        run(db)
    assert rows(db, "SELECT id, name FROM target") == [(1, "a")]
