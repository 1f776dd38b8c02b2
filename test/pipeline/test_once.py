"""Each source row is applied exactly once, whatever else happens."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support.cluster import running_cluster
from support.landing import avro_writer, land, record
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
from support.sql import fails, one, rows

ROWS = 6000
MODES = {"append": {}, "upsert": {"mode": "upsert", "target_key": "{id}", "order_by": "{position}"}}
each_mode = pytest.mark.parametrize("options", MODES.values(), ids=MODES)


def writer(db):
    write = avro_writer(db, record(id="long", note="string"))
    return lambda number: write(id=number, note="x" * 50)


@pytest.fixture
def order(db):
    return writer(db)


def prepare_paused_run(db, options, pause_id=ROWS // 2):
    """A pipeline with many batches pending, a tenth of them bad rows."""
    write = writer(db)
    land(db, [write(0)])
    create(db, batch_size=500, **options)
    run(db)
    land(db, (NOT_A_FRAME if n % 10 == 9 else write(n) for n in range(1, ROWS)))
    pause_at(db, pause_id)


def assert_consistent(db):
    pending, loaded, _, dead = counts(db)
    assert pending + loaded + dead == ROWS
    assert len(ids(db)) == loaded


def assert_complete(db):
    assert ids(db) == [n for n in range(ROWS) if n % 10 != 9]
    assert counts(db) == (0, ROWS - ROWS // 10, 0, ROWS // 10)


def test_writers_commit_out_of_order(db, connect, order):
    land(db, [])
    create(db)
    slow = connect()
    with slow.transaction():
        land(slow, map(order, range(500)))
        land(db, [order(500)])
        run(db)
        assert ids(db) == [500]
    run(db)
    assert ids(db) == list(range(501))


def test_rolled_back_rows_are_not_loaded(db, order):
    land(db, [])
    create(db)
    with db.transaction(force_rollback=True):
        land(db, map(order, range(500)))
    with db.transaction():
        land(db, [order(1)])
        with db.transaction(force_rollback=True):
            land(db, map(order, range(500)))
            with db.transaction():
                land(db, [order(0)])
        with db.transaction():
            land(db, [order(2)])
        land(db, [order(3)])
    run(db)
    assert ids(db) == [1, 2, 3]


def test_run_inside_the_writers_transaction(db, order):
    land(db, [])
    create(db)
    with db.transaction():
        land(db, [order(1)])
        with db.transaction(force_rollback=True):
            run(db)
            assert ids(db) == [1]
        land(db, [order(2)])
        with db.transaction():
            run(db)
        assert ids(db) == [1, 2]
        land(db, [order(3)])
    run(db)
    assert ids(db) == [1, 2, 3]


def test_run_from_a_procedure_keeps_the_work_before_it(db, order):
    land(db, [])
    create(db)
    db.execute("SET default_transaction_isolation = serializable")
    db.execute(
        f"""DO $$ BEGIN FOR n IN 1..2 LOOP
                INSERT INTO landing (payload) VALUES ('\\x{order(1).hex()}');
                CALL sr_run('p');
            END LOOP; END $$"""
    )
    assert ids(db) == [1, 1]


def test_old_snapshots_miss_nothing(db, connect, order):
    land(db, [])
    old_writer, old_creator = connect(), connect()
    for old in (old_writer, old_creator):
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    land(db, [order(1)])
    create(old_creator)
    old_creator.execute("COMMIT")
    land(old_writer, [order(2)])
    old_writer.execute("COMMIT")
    run(db)
    assert ids(db) == [1, 2]


def test_creation_waits_for_an_open_writer(db, connect, order):
    land(db, [])
    creator = connect()
    db.execute("BEGIN")
    land(db, [order(1)])
    with in_background(creator, "SELECT sr_create_pipeline('p', 'landing', 'target')") as created:
        wait_until_blocked(db, creator)
        db.execute("COMMIT")
        created.result()
    run(db)
    assert ids(db) == [1]


def test_deferred_backfill_does_not_wait_for_writers(db, connect, order):
    land(db, [order(1)])
    create(db, backfill="deferred")
    create(db, "fresh", "fresh", backfill="none")
    land(db, [order(2)])
    slow = connect()
    with slow.transaction():
        land(slow, map(order, range(3, 500)))
        run(db)
        assert ids(db) == [1, 2]
    run(db)
    run(db, "fresh")
    assert ids(db) == list(range(1, 500))
    assert ids(db, "fresh") == list(range(2, 500))


def test_source_may_be_rewritten_and_pruned(db, order):
    land(db, map(order, range(100)))
    create(db)
    db.execute("DELETE FROM landing WHERE position % 2 = 0")
    db.execute("VACUUM FULL landing, sr_pipeline_queue, sr_pipeline")
    db.execute("SET session_replication_role = replica")
    land(db, [order(100)])
    db.execute("TRUNCATE landing")
    run(db)
    assert ids(db) == list(range(101))


def test_writer_keeps_its_lastval(db, order):
    land(db, [])
    create(db)
    land(db, map(order, range(500)))
    assert one(db, "SELECT lastval()") == 500


def test_second_runner_shares_the_work(db, connect):
    prepare_paused_run(db, {}, pause_id=1)
    first = connect()
    with in_background(first, "CALL sr_run('p')") as running:
        wait_until_blocked(db, first)
        run(db)
        assert 0 < counts(db)[0] < 1000
        resume(db)
        running.result()
    assert_complete(db)


def test_upsert_runners_take_turns(db, connect):
    prepare_paused_run(db, MODES["upsert"])
    first, second = connect(), connect()
    with in_background(first, "CALL sr_run('p')") as one_run:
        wait_until_blocked(db, first)
        with in_background(second, "CALL sr_run('p')") as other_run:
            wait_until_blocked(db, second)
            resume(db)
            one_run.result()
            other_run.result()
    assert_complete(db)


def test_runners_and_writers_race_while_columns_appear(db, connect):
    versions = [avro_writer(db, record(id="long", **{f"f{n}": "int"})) for n in range(12)]
    payloads = [versions[n // 1000](id=n, **{f"f{n // 1000}": 1}) for n in range(12000)]
    land(db, payloads[:6000])
    create(db, batch_size=200)

    def write(part):
        connection = connect()
        for start in range(6000 + part * 100, 12000, 200):
            land(connection, payloads[start : start + 100])

    def keep_running():
        connection = connect()
        for _ in range(10):
            run(connection)

    with ThreadPoolExecutor(5) as pool:
        tasks = [pool.submit(keep_running) for _ in range(3)]
        for task in tasks + [pool.submit(write, part) for part in range(2)]:
            task.result()
    run(db)
    assert ids(db) == list(range(12000))
    assert (
        one(db, "SELECT count(*) FROM target t WHERE to_jsonb(t) -> ('f' || id / 1000) <> '1'") == 0
    )


def test_two_retries_load_a_dead_letter_once(db, connect, order):
    db.execute("CREATE TABLE target (id bigint CONSTRAINT c CHECK (id < 0))")
    land(db, map(order, range(100)))
    create(db, batch_size=10)
    run(db)
    db.execute("ALTER TABLE target DROP CONSTRAINT c")
    pause_at(db, 50)
    first = connect()
    with in_background(first, "CALL sr_retry('p')") as running:
        wait_until_blocked(db, first)
        retry(db)
        resume(db)
        running.result()
    assert ids(db) == list(range(100))


def test_run_with_an_old_snapshot_fails_rather_than_miss_a_row(db, connect, order):
    land(db, [order(1)])
    create(db, **MODES["upsert"])
    run(db)
    old = connect()
    old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    land(db, [order(2)])
    run(db)
    land(db, [order(2)])
    with fails("40001"):
        run(old)
    old.execute("ROLLBACK")
    assert counts(db) == (1, 2, 0, 0)


@each_mode
def test_cancel_keeps_the_batches_before_it(db, connect, options):
    prepare_paused_run(db, options)
    runner = connect()
    with in_background(runner, "CALL sr_run('p')") as running:
        wait_until_blocked(db, runner)
        db.execute("SELECT pg_cancel_backend(%s)", [runner.info.backend_pid])
        with fails("57014"):
            running.result()
    resume(db)
    assert 2000 < len(ids(db)) < ROWS // 2
    assert_consistent(db)
    run(runner)
    assert_complete(db)


@pytest.fixture(scope="module")
def own_cluster(bindir):
    settings = {"max_prepared_transactions": "1", "restart_after_crash": "off"}
    with running_cluster(bindir, settings) as running:
        yield running


def open_new_database(cluster, name):
    cluster.run("createdb", name)
    db = psycopg.connect(cluster.dsn(name), autocommit=True)
    db.execute("CREATE EXTENSION schema_registry")
    return db


@pytest.mark.parametrize("mode", MODES)
def test_server_killed_in_the_middle_of_a_batch(own_cluster, mode):
    dsn = own_cluster.dsn(mode)
    with (
        open_new_database(own_cluster, mode) as db,
        psycopg.connect(dsn, autocommit=True) as runner,
    ):
        prepare_paused_run(db, MODES[mode])
        with in_background(runner, "CALL sr_run('p')") as running:
            wait_until_blocked(db, runner)
            db.execute("CHECKPOINT")  # so that the half-done batch is on disk
            own_cluster.stop("immediate")
            assert isinstance(running.exception(), psycopg.OperationalError)
    own_cluster.start()
    with psycopg.connect(dsn, autocommit=True) as db:
        assert 2000 < len(ids(db)) < ROWS // 2
        assert_consistent(db)
        run(db)
        assert_complete(db)


def test_crash_that_empties_an_unlogged_target_stops_its_pipeline(own_cluster):
    with open_new_database(own_cluster, "unlogged") as db:
        write = writer(db)
        land(db, [write(1)])
        for name in ("born", "made", "logged"):
            db.execute(f"CREATE {'' if name == 'made' else 'UNLOGGED'} TABLE {name} (id bigint)")
            create(db, name, name)
            run(db, name)
        db.execute("ALTER TABLE made SET UNLOGGED; ALTER TABLE logged SET LOGGED")
        db.execute("TRUNCATE born")
        land(db, [write(2)])
        run(db, "born")
    own_cluster.stop("immediate")
    own_cluster.start()
    with psycopg.connect(own_cluster.dsn("unlogged"), autocommit=True) as db:
        for name in ("born", "made"):
            with fails("55000", "emptied the unlogged target"):
                run(db, name)
        db.execute("CALL sr_rebuild('born'); SELECT sr_acknowledge_gap('made')")
        for name, expected in (("born", [1, 2]), ("made", [2]), ("logged", [1, 2])):
            run(db, name)
            assert ids(db, name) == expected


def test_unlogged_target_is_watched_through_a_dump(own_cluster):
    def copy(name, *options):
        script = own_cluster.run("pg_dump", *options, "origin")
        own_cluster.run("createdb", name)
        own_cluster.run("psql", "-Xv", "ON_ERROR_STOP=1", name, stdin=script)

    def assert_stops(name):
        with psycopg.connect(own_cluster.dsn(name), autocommit=True) as db:
            with fails("55000", "emptied the unlogged target"):
                run(db)
            db.execute("CALL sr_rebuild('p')")
            assert ids(db) == [1]

    with open_new_database(own_cluster, "origin") as db:
        land(db, [writer(db)(1)])
        db.execute("CREATE UNLOGGED TABLE target (id bigint)")
        create(db)
        run(db)
    copy("whole")
    with psycopg.connect(own_cluster.dsn("whole"), autocommit=True) as db:
        run(db)
    copy("without_rows", "--no-unlogged-table-data")
    assert_stops("without_rows")
    copy("before_the_crash")
    own_cluster.stop("immediate")
    own_cluster.start()
    copy("after_the_crash")
    assert_stops("before_the_crash")
    assert_stops("after_the_crash")


def test_prepared_writer(own_cluster):
    with open_new_database(own_cluster, "prepared") as db:
        payload = writer(db)(1)
        land(db, [])
        create(db)
        db.execute("BEGIN")
        land(db, [payload])
        db.execute("PREPARE TRANSACTION 'w'")
        run(db)
        db.execute("COMMIT PREPARED 'w'")
        run(db)
        assert ids(db) == [1]


@pytest.mark.parametrize("jobs", [1, 3])
def test_dump_and_restore(cluster, database, db, order, jobs):
    db.execute("CREATE TABLE landing (gone int, position serial, key text, payload bytea)")
    db.execute("ALTER TABLE landing DROP gone")
    insert = "INSERT INTO landing VALUES (%s, %s, %s)"
    db.cursor().executemany(insert, [(1, "a", order(1)), (3, "b", None), (4, "c", NOT_A_FRAME)])
    create(db)
    create(db, "keyed", "keyed", mode="upsert", key_column="key", order_by="{position}")
    run(db)
    run(db, "keyed")
    create(db, "unrun", "unrun")
    db.execute(insert, (5, "d", order(5)))

    copy = f"{database}_copy"
    cluster.run("pg_dump", "-Fc", "-f", copy, database)
    cluster.run("createdb", copy)
    cluster.run("pg_restore", "--exit-on-error", f"-j{jobs}", "-d", copy, copy)
    with psycopg.connect(cluster.dsn(copy), autocommit=True) as restored:
        restored.cursor().executemany(insert, [(2, "b", order(2)), (6, "e", NOT_A_FRAME)])
        create(restored, "later", "later")
        for name in ("p", "keyed", "unrun", "later"):
            run(restored, name)
        for table in ("target", "unrun", "later"):
            assert ids(restored, table) == [1, 2, 5]
        assert ids(restored, "keyed") == [1, 5]
        letters = "SELECT source_row->>'key' FROM sr_dead_letters WHERE pipeline = 'p' ORDER BY id"
        assert rows(restored, letters) == [("c",), ("e",)]
        restored.execute("DROP TABLE landing")
        assert rows(restored, "TABLE sr_pipelines") == []
    cluster.run("dropdb", "--force", copy)
