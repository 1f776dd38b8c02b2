"""Pipelines whose tables Citus replaces or moves. `make test-citus` runs this."""

import psycopg
import pytest

from support.citus import UPSERT, apply, distribute, table
from support.landing import avro_writer, land, record
from support.pipelines import NOT_A_FRAME, counts, create, ids, run
from support.sql import fails, one
from support.waiting import wait_until
from support.workers import WORKERS, connected, start, wait_for_rows

RESHARD = "SELECT alter_distributed_table('target', shard_count => 3)"
STEPS = [
    "SELECT citus_add_local_table_to_metadata('target')",
    "SELECT create_distributed_table('target', 'id')",
    RESHARD,
    "SELECT undistribute_table('target')",
    "ALTER TABLE target ADD CONSTRAINT known FOREIGN KEY (n) REFERENCES numbers",
    "ALTER TABLE target DROP CONSTRAINT known",
    "SELECT create_distributed_table_concurrently('target', 'id')",
    """SELECT citus_move_shard_placement(shardid, a.nodeid, b.nodeid, 'block_writes')
       FROM pg_dist_placement JOIN pg_dist_node a USING (groupid), pg_dist_node b
       WHERE shardid = get_shard_id_for_distribution_column('target', 0)
           AND b.groupid NOT IN (0, a.groupid)""",
]


@pytest.fixture
def write(db):
    land(db, [])
    db.execute("CREATE TABLE numbers (n int PRIMARY KEY)")
    db.execute("SELECT create_reference_table('numbers')")
    db.execute("INSERT INTO numbers SELECT generate_series(0, 99)")
    return avro_writer(db, record(id="int", n="int"))


def test_a_pipeline_follows_its_target(db, write):
    create(db, **UPSERT)
    apply(db, NOT_A_FRAME, write(id=0, n=0))
    for n, step in enumerate(STEPS, 1):
        land(db, [write(id=0, n=n), write(id=n, n=n)])
        db.execute(step)
        assert one(db, "SELECT target::text FROM sr_pipelines") == "target"
        run(db)
        assert table(db) == [(0, n), *((key, key) for key in range(1, n + 1))]
        assert counts(db) == (0, 1 + 2 * n, 0, 1)

    db.execute("DROP TABLE target")
    assert one(db, "SELECT count(*) FROM sr_pipelines") == 0


def test_a_partitioned_target_with_a_long_name(db, write):
    name = '"' + "Long" * 15 + '"'
    db.execute(f"CREATE TABLE {name} (id int, n int) PARTITION BY LIST (n)")
    db.execute(f"CREATE TABLE part PARTITION OF {name} DEFAULT")
    create(db, target=name)
    for n, step in enumerate(STEPS[:4]):
        db.execute(step.replace("target", name))
        apply(db, write(id=n, n=n))
    assert ids(db, name) == [0, 1, 2, 3]


@pytest.mark.parametrize("step", [STEPS[0], RESHARD], ids=["local", "reshard"])
def test_a_started_pipeline_makes_way(db, coordinator, write, step):
    db.execute("CREATE TABLE target (id int, n int)")
    if step == RESHARD:
        db.execute(STEPS[1])
    create(db)
    start(db)
    with connected(coordinator) as other, other.transaction():
        # Citus takes this lock first, and a stronger one when it has copied the rows.
        other.execute("LOCK target IN EXCLUSIVE MODE")
        land(db, (write(id=n, n=n) for n in range(20)))
        wait_until(db, f"SELECT EXISTS (SELECT {WORKERS} AND wait_event_type = 'Lock')")
        other.execute(step)
    wait_for_rows(db, 20)
    db.execute("SELECT sr_stop_pipeline('p')")
    assert (ids(db), counts(db)) == (list(range(20)), (0, 20, 0, 0))


def test_a_table_that_only_has_such_a_name_is_not_followed(db, write):
    distribute(db, "id int")
    create(db)
    suffix = one(db, "SELECT hashtext('target') & 4294967295")
    db.execute(f"CREATE TABLE target_{suffix} (id int)")
    db.execute("DROP TABLE target")
    assert one(db, "SELECT count(*) FROM sr_pipelines") == 0

    db.execute("CREATE TABLE target (id int)")
    create(db)
    db.execute("ALTER TABLE target RENAME TO target_2026; CREATE TABLE target (id int)")
    assert one(db, "SELECT target::text FROM sr_pipelines") == "target_2026"


def test_a_source_is_not_replaced(db, write):
    create(db)
    for step in (
        "SELECT citus_add_local_table_to_metadata('landing')",
        "ALTER TABLE landing ADD FOREIGN KEY (position) REFERENCES numbers",
    ):
        with fails("0A000", 'source of pipeline "p"'):
            db.execute(step)
    apply(db, write(id=1, n=1))
    assert ids(db) == [1]


def test_tables_in_the_public_schema(db, write):
    db.execute("CREATE TABLE public.source (payload bytea)")
    db.execute("CREATE TABLE public.filled (id int, n int)")
    create(db, source="public.source", target="public.filled")
    with fails("0A000", 'source of pipeline "p"'):
        db.execute(STEPS[0].replace("target", "public.source"))
    for n, step in enumerate(STEPS[:4]):
        db.execute(step.replace("target", "public.filled"))
        assert one(db, "SELECT target::text FROM sr_pipelines") == "public.filled"
        db.execute("INSERT INTO public.source (payload) VALUES (%s)", [write(id=n, n=n)])
        run(db)
    assert ids(db, "public.filled") == [0, 1, 2, 3]
    db.execute("DROP TABLE public.source, public.filled")


def test_citus_can_be_installed_later(db, coordinator):
    db.execute("CREATE DATABASE later")
    with psycopg.connect(coordinator.dsn("later"), autocommit=True) as later:
        later.execute("CREATE EXTENSION schema_registry")
        later.execute("CREATE EXTENSION citus")
        later.execute("CREATE TABLE target (id int)")
        later.execute("DROP EXTENSION citus")
    db.execute("DROP DATABASE later WITH (FORCE)")
