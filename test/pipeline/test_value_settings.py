"""A pipeline converts values under its creator's settings, whoever runs it."""

from datetime import UTC, datetime

import pytest

from support.landing import avro_writer, land, record
from support.pipelines import create, run
from support.sql import one, rows

LOCAL_TIME = {"type": "long", "logicalType": "local-timestamp-millis"}
NOON = 12 * 3_600_000
NOON_IN_TOKYO = datetime(1970, 1, 1, 3, tzinfo=UTC)


@pytest.fixture
def write(db):
    land(db, [])
    db.execute("CREATE TABLE target (at timestamptz, day date, n int)")
    db.execute("SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'ISO, DMY'")
    write = avro_writer(db, record(at=LOCAL_TIME, day="string", n="int"))
    return lambda n: write(at=NOON, day="01/02/2020", n=n)


def test_runs_and_rebuilds_in_other_sessions(db, connect, write):
    create(db)
    other = connect()
    for n, step in enumerate(["CALL sr_run('p')", "CALL sr_rebuild('p')"], 1):
        land(db, [write(n)])
        other.execute(step)
        assert rows(db, "SELECT at, day::text FROM target") == [(NOON_IN_TOKYO, "2020-02-01")] * n
    assert one(other, "SHOW TimeZone") == "UTC"


def test_a_key_is_the_same_in_every_session(db, connect, write):
    create(db, mode="upsert", target_key="{at}", order_by="{position}")
    other = connect()
    for n, runner in enumerate([db, other]):
        land(db, [write(n)])
        run(runner)
    assert rows(db, "SELECT at, n FROM target") == [(NOON_IN_TOKYO, 1)]

    # All that is left to erase is the key's history.
    assert one(other, "SELECT sr_forget('p', 'position >= 0')") == 1
