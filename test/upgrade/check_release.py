"""What release 0.1.0 stored opens whole: after an update, from a dump, and after pg_upgrade.

This builds the release from git's history, so `make test-upgrade` runs it, not `make test`.
"""

import json
from contextlib import contextmanager

import psycopg
import pytest

from support.catalog import describe_extension
from support.cluster import (
    Cluster,
    make,
    running_cluster,
    server_folder,
    stage_installation,
)
from support.landing import avro_body, record
from support.mock_registry import MockRegistry
from support.pipelines import counts, in_background, retry, run, wait_until_blocked
from support.sql import configure, fails, frame, one, rows

UNCHANGED = "__debezium_unavailable_value"

CUSTOMER = record("Customer", id="long", name="string", note="string")
ENVELOPE = record(
    "Envelope",
    before=["null", CUSTOMER],
    after=["null", "Customer"],
    source=record("Source", lsn="long"),
    op="string",
)
FAR = record("Far", far="int")
SCHEMAS = {
    "customers": (json.dumps(CUSTOMER), "avro"),
    "changes": (json.dumps(ENVELOPE), "avro"),
    "keys": (json.dumps(record("Key", id="long")), "avro"),
    "proto": ('syntax = "proto3"; message Point { int32 x = 1; }', "protobuf"),
    "json": ('{"type": "object", "properties": {"y": {"type": "integer"}}}', "json"),
}

# Everything that users see of what is stored, by the columns that 0.1.0 has
STORED = [
    "SELECT registry, description, subjects, created_at FROM sr_registries",
    "SELECT registry, role, privilege FROM sr_registry_grants",
    "SELECT registry, subject, format, mode, rules, checkpoint, latest_version FROM sr_subjects",
    "SELECT registry, subject, version, id, uuid, definition, refs, metadata FROM sr_versions",
    "SELECT subject, version, id, deleted_at FROM sr_deleted_versions",
    "SELECT registry, frame, schema_id, format, definition, stored_at FROM sr_stored_schemas",
    """SELECT name, source, target, mode, owner, pending, pending_since, loaded, skipped,
              dead_letters, last_run, key_column, key_format, target_key, order_by, batch_size,
              max_bad_share, options->'carry', options->'payload_column' FROM sr_pipelines""",
    """SELECT pipeline, id, payload, sqlstate, message, detail, hint, source_row, failed_at,
              attempts FROM sr_dead_letters""",
    "SELECT sr_decode(payload) FROM samples",
    """SELECT proname, has_function_privilege('analyst', oid, 'EXECUTE') FROM pg_proc
       WHERE proname ~ '^sr_(register|grant|create_pipeline|run|profile)$'""",
    "SELECT has_table_privilege('analyst', 'sr_dead_letters', 'SELECT')",
    *(
        f"TABLE {relation}"
        for relation in (
            *("live", "frozen", "decoded", "typed", "profile", "columns", "lag", "encoded"),
            *("appended", "upserted", "mirrored"),
        )
    ),
]

GRANTS = """
    GRANT EXECUTE ON FUNCTION sr_register TO analyst;
    REVOKE EXECUTE ON FUNCTION sr_create_pipeline, sr_profile FROM PUBLIC;
    REVOKE SELECT ON sr_dead_letters FROM PUBLIC;
"""

SET_UP = r"""
    SELECT sr_create_registry('other', 'a second one'), sr_grant('other', 'analyst', 'admin');
    SELECT sr_register('gone', '"int"', registry => 'other'), sr_delete_version('gone', 1, 'other');
    SELECT sr_set_metadata('customers', 1, 'team', 'sales');
    GRANT CREATE ON SCHEMA public TO analyst;

    CREATE TABLE events (kafka_offset bigint, key bytea, payload bytea);
    CREATE TABLE changes (LIKE events) PARTITION BY RANGE (kafka_offset);
    CREATE TABLE all_changes PARTITION OF changes DEFAULT;
    CREATE TABLE appended (kafka_offset bigint, id bigint CONSTRAINT small CHECK (id < 100),
                           name text, note text);
    GRANT ALL ON events, appended TO analyst;
    SELECT sr_create_pipeline('append', 'events', 'appended', carry => '{kafka_offset}');
    SELECT sr_set_pipeline_owner('append', 'analyst');
    SELECT sr_create_pipeline('upsert', 'events', 'upserted', mode => 'upsert',
        key_column => 'key', key_format => 'framed', order_by => '{kafka_offset}');
    SELECT sr_create_pipeline('mirror', 'changes', 'mirrored', mode => 'debezium',
        target_key => '{id}', order_by => '{payload.source.lsn}');
    SELECT sr_create_pipeline('later', 'events', 'backfilled', backfill => 'deferred');
"""

USERS_OBJECTS = r"""
    SELECT sr_create_view('events', 'live', carry => '{kafka_offset}');
    CREATE MATERIALIZED VIEW frozen AS TABLE live;
    CREATE VIEW decoded AS SELECT sr_decode(payload), sr_get(payload, 'name') FROM events;
    CREATE MATERIALIZED VIEW typed AS SELECT * FROM sr_decode_rows(NULL::appended, 'events');
    CREATE VIEW profile AS SELECT schema_id, rows FROM sr_profile('events', id_bytes => 4);
    CREATE MATERIALIZED VIEW columns AS SELECT * FROM sr_columns('events', flatten => true);
    CREATE VIEW lag AS SELECT name, pending FROM sr_pipelines;
    CREATE VIEW encoded AS SELECT sr_encode('{"id": 1}', 'keys');
    CREATE TABLE bodies AS SELECT '\x02'::bytea AS body;
    CREATE INDEX ON bodies (sr_decode_with(body, '"int"'));
"""


class Topics:
    """Lands messages, without calling the extension's library."""

    def __init__(self, db):
        self.db = db
        self.ids = dict(rows(db, "SELECT subject, id FROM sr_versions"))

    def encode(self, subject, value):
        return frame(self.ids[subject], avro_body(json.loads(SCHEMAS[subject][0]), value))

    def event(self, offset, key, name):
        payload = name and self.encode("customers", {"id": key, "name": name, "note": ""})
        row = (offset, self.encode("keys", {"id": key}), payload)
        self.db.execute("INSERT INTO events VALUES (%s, %s, %s)", row)

    def change(self, lsn, op, key=0, name="", note=""):
        row = {"id": key, "name": name, "note": note}
        envelope = {
            "before": row if op == "d" else None,
            "after": row if op in "cu" else None,
            "source": {"lsn": lsn},
            "op": op,
        }
        self.db.execute(
            "INSERT INTO changes VALUES (0, NULL, %s)", [self.encode("changes", envelope)]
        )


def fill(db):
    db.execute("CREATE EXTENSION schema_registry")
    for subject, (text, kind) in SCHEMAS.items():
        db.execute("SELECT sr_register(%s, %s, %s)", (subject, text, kind))
    db.execute(SET_UP + GRANTS)

    topics = Topics(db)
    topics.event(10, 1, "Ada")
    topics.event(11, 2, "Bob")
    topics.event(12, 2, None)
    topics.event(13, 100, "refused")
    topics.change(5, "t")
    topics.change(10, "c", 1, "Ada", "long")
    topics.change(30, "u", 1, "Ada L.", UNCHANGED)
    topics.change(40, "d", 2)
    for name in ("append", "upsert", "mirror"):
        run(db, name)

    # These stay pending.
    topics.event(14, 3, "Cy")
    topics.change(50, "c", 3, "Cy", "new")
    db.execute(USERS_OBJECTS)

    samples = [
        frame(7, b"\x02"),
        frame(topics.ids["proto"], b"\x00\x08\x05"),
        frame(topics.ids["json"], b'{"y": 6}'),
    ]
    db.execute("CREATE TABLE samples AS SELECT unnest(%s::bytea[]) AS payload", [samples])
    with MockRegistry() as remote:
        remote.add("far", FAR, schema_id=7)
        configure(db, url=remote.url)
        db.execute("SELECT sr_store_subject('far')")
        configure(db, url="")


def stored(db):
    return {query: sorted(map(repr, rows(db, query))) for query in STORED}


def go_on(db):
    """Pending rows load once, and the old keys' history still turns late events away."""
    topics = Topics(db)
    for subject, (text, kind) in SCHEMAS.items():
        again = one(db, "SELECT sr_register(%s, %s, %s)", subject, f" {text}\n", kind)
        assert again == topics.ids[subject]
    assert one(db, "SELECT sr_register('new', '\"long\"')") not in topics.ids.values()

    topics.event(9, 1, "late")
    topics.event(8, 2, "late")
    topics.event(15, 100, "Di")
    topics.change(4, "c", 4, "before the truncation")
    topics.change(20, "u", 1, "late", "longer")
    topics.change(35, "c", 2, "before the delete")
    db.execute("ALTER TABLE appended DROP CONSTRAINT small")
    retry(db, "append")
    for name in ("append", "upsert", "mirror", "later"):
        run(db, name)

    offsets = [(offset,) for offset in (8, 9, 10, 11, 13, 14, 15)]
    assert rows(db, "SELECT kafka_offset FROM appended ORDER BY 1") == offsets
    assert counts(db, "append") == (0, 7, 1, 0)
    assert rows(db, "SELECT id, name FROM upserted ORDER BY 1") == [
        (1, "Ada"),
        (3, "Cy"),
        (100, "Di"),
    ]
    assert rows(db, "TABLE mirrored ORDER BY 1") == [(1, "Ada L.", "longer"), (3, "Cy", "new")]
    assert one(db, "SELECT count(*) FROM backfilled") == 7

    for view in ("frozen", "typed", "columns"):
        db.execute(f"REFRESH MATERIALIZED VIEW {view}")
    assert rows(db, "SELECT kafka_offset FROM frozen ORDER BY 1") == offsets
    assert one(db, "SELECT count(*) FROM typed") == 7
    db.execute("SELECT sr_create_pipeline('new', 'events', 'newly_loaded')")


@contextmanager
def connected(cluster, database="postgres"):
    with psycopg.connect(cluster.dsn(database), autocommit=True) as db:
        yield db


@pytest.fixture
def stage():
    with server_folder() as folder:
        yield folder


@pytest.fixture
def old(release, stage):
    """A server with only the release installed, and what users see in its filled database."""
    with running_cluster(stage_installation(stage, release)) as cluster:
        with connected(cluster) as db:
            db.execute("CREATE ROLE analyst")
            fill(db)
            before = stored(db)
        assert all(before.values())
        yield cluster, before


def install(stage):
    make("install", f"DESTDIR={stage}")


def check_updated(db, before):
    db.execute("ALTER EXTENSION schema_registry UPDATE")
    assert stored(db) == before
    go_on(db)


def test_update(old, stage, db):
    cluster, before = old
    install(stage)
    with connected(cluster) as updated:
        check_updated(updated, before)

        db.execute(f"CREATE ROLE analyst; {GRANTS}")
        assert describe_extension(updated) == describe_extension(db)


def test_a_crash_before_the_first_run_empties_an_unlogged_target(old, stage):
    cluster, _ = old
    with connected(cluster) as db:
        db.execute("ALTER TABLE upserted SET UNLOGGED")
    script = cluster.run("pg_dump", "postgres")
    install(stage)
    cluster.run("psql", "-Xc", "ALTER EXTENSION schema_registry UPDATE")
    cluster.run("createdb", "restored")
    cluster.run("psql", "-Xv", "ON_ERROR_STOP=1", "restored", stdin=script)
    cluster.stop("immediate")
    cluster.start()
    for name in ("postgres", "restored"):
        with connected(cluster, name) as db:
            with fails("55000", "emptied the unlogged target"):
                run(db, "upsert")
            db.execute("CALL sr_rebuild('upsert')")
            assert rows(db, "SELECT id FROM upserted ORDER BY 1") == [(1,), (3,), (100,)]


def test_between_the_install_and_the_update(old, stage):
    cluster, before = old
    install(stage)
    with connected(cluster) as db:
        for statement in (
            "INSERT INTO events VALUES (99, NULL, NULL)",
            "CALL sr_run('append')",
            "TABLE live",
            "TABLE sr_dead_letters",
            "DROP TABLE upserted",
        ):
            with fails("55000", "ALTER EXTENSION schema_registry UPDATE"):
                db.execute(statement)

        db.execute("""
            CREATE TABLE other (a int) PARTITION BY LIST (a);
            CREATE TABLE part AS SELECT 1 AS a;
            ALTER TABLE other ATTACH PARTITION part DEFAULT;
            ALTER TABLE other ADD b text;
            CREATE TRIGGER quiet BEFORE UPDATE ON part
                FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
            DROP TABLE other""")
        cluster.run("pg_dump", "-f", "between.sql", "postgres")
        check_updated(db, before)

    cluster.run("createdb", "restored")
    cluster.run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", "between.sql", "restored")
    with connected(cluster, "restored") as db:
        assert stored(db) == before


def test_a_backend_that_keeps_the_old_library(old, stage):
    cluster, before = old
    with connected(cluster) as stale, connected(cluster) as db:
        stale.execute("BEGIN; INSERT INTO events VALUES (99, NULL, NULL); TABLE live; ROLLBACK")
        install(stage)
        with fails("42883", "could not find function"):
            stale.execute("ALTER EXTENSION schema_registry UPDATE")

        db.execute("ALTER EXTENSION schema_registry UPDATE")
        for statement in (
            "INSERT INTO events VALUES (99, NULL, NULL)",
            "CALL sr_run('append')",
            "CALL sr_retry('append')",
            "SELECT sr_create_pipeline('stale', 'events', 'stale')",
        ):
            with fails("42883", "could not find function"):
                stale.execute(statement)
        with fails("22023", "definition of a view or pipeline"):
            stale.execute("SELECT sr_drop_pipeline('append')")
        assert stored(db) == before
        go_on(db)


def test_an_insert_that_meets_the_update(old, stage):
    """It began under the old library, and must not write the new queue with that."""
    cluster, before = old
    insert = "INSERT INTO events VALUES (99, NULL, NULL)"
    with connected(cluster) as stale, connected(cluster) as db:
        stale.execute(f"BEGIN; {insert}; ROLLBACK")
        install(stage)
        db.execute("BEGIN; ALTER EXTENSION schema_registry UPDATE")
        with in_background(stale, insert) as waiting:
            wait_until_blocked(db, stale)
            db.execute("COMMIT")
            with fails("42883", "could not find function"):
                waiting.result()
        assert stored(db) == before


@pytest.mark.parametrize("jobs", ["1", "4"])
def test_dump(old, stage, jobs):
    cluster, before = old
    cluster.run("pg_dump", "-Fc", "-f", "release.dump", "postgres")
    install(stage)
    cluster.run("createdb", "restored")
    cluster.run("pg_restore", "--exit-on-error", "-j", jobs, "-d", "restored", "release.dump")
    with connected(cluster, "restored") as db:
        assert stored(db) == before
        go_on(db)


def test_pg_upgrade_before_the_update(old, bindir):
    cluster, before = old
    cluster.stop()
    with server_folder() as folder:
        new = Cluster(bindir, folder, {})
        new.create()
        new.run(
            "pg_upgrade",
            *("--old-bindir", cluster.bindir, "--old-datadir", cluster.data),
            *("--new-bindir", new.bindir, "--new-datadir", new.data),
            "--no-sync",
        )
        with new.running(), connected(new) as db:
            check_updated(db, before)


@pytest.mark.parametrize("options", [[], ["--disable-triggers"]])
def test_dump_in_two_parts(old, stage, options):
    cluster, _ = old
    with connected(cluster) as db:
        db.execute(
            """CREATE TABLE topic (day int, payload bytea) PARTITION BY LIST (day);
               CREATE TABLE topic_1 PARTITION OF topic FOR VALUES IN (1);
               CREATE TABLE topic_2 PARTITION OF topic FOR VALUES IN (2);
               SELECT sr_create_pipeline('parts', 'topic', 'unmade');
               INSERT INTO topic VALUES (1, NULL);
               CREATE TABLE hashed (n int, payload bytea) PARTITION BY HASH (n);
               CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
               CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
               SELECT sr_create_pipeline('hashed', 'hashed', 'unmade_too');
               INSERT INTO hashed SELECT generate_series(1, 10)"""
        )
    schema = cluster.run("pg_dump", "--schema-only", "postgres")
    data = cluster.run("pg_dump", "--data-only", *options, "postgres")
    install(stage)
    cluster.run("createdb", "restored")
    for script in (schema, data):
        cluster.run("psql", "-Xv", "ON_ERROR_STOP=1", "restored", stdin=script)
    with connected(cluster, "restored") as db:
        db.execute("UPDATE topic SET day = 2")
        run(db, "parts")
        assert counts(db, "parts") == (0, 0, 1, 0)
        run(db, "hashed")
        assert counts(db, "hashed") == (0, 0, 10, 0)
        go_on(db)
