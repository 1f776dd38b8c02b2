"""The extension in any schema, and after a restore or an upgrade."""

import os
from pathlib import Path

import psycopg
import pytest
from psycopg.sql import SQL, Identifier

from support.cluster import Cluster, server_folder
from support.mock_registry import MockRegistry
from support.records import ONE, record
from support.sql import configure, fails, force_parallel, frame, one, rows

# PostgreSQL itself refuses quotes, dollar signs, backslashes and comment marks here.
AWKWARD = "Odd; schéma.{x} %s"
ORDER = record("id")
REMOTE_PAYLOAD = frame(1, ONE)


def run(db, statements, schema):
    """`{sr}` is the extension's schema, which is not on the search path."""
    return db.execute(SQL(statements).format(sr=Identifier(schema), order=ORDER))


def populate(dsn, schema):
    """One of each thing that lasts, with a pipeline that is part of the way through."""
    with psycopg.connect(dsn, autocommit=True) as db, MockRegistry() as remote:
        for statement in (
            "CREATE SCHEMA {sr}",
            "CREATE EXTENSION schema_registry SCHEMA {sr}",
            "SELECT {sr}.sr_register('orders', {order})",
            "CREATE TABLE landing (payload bytea)",
            """CREATE FUNCTION land(id int) RETURNS void BEGIN ATOMIC
               INSERT INTO landing SELECT {sr}.sr_encode(jsonb_build_object('id', id), 'orders');
               END""",
            "SELECT land(1)",
            "SELECT {sr}.sr_create_view('landing', 'live')",
            "SELECT {sr}.sr_materialize('landing', 'loaded')",
            "CREATE MATERIALIZED VIEW snapshot AS TABLE live",
            r"CREATE TABLE bodies AS SELECT '\x02'::bytea AS body",
            "CREATE INDEX ON bodies ({sr}.sr_decode_with(body, {order}))",
            "CREATE TABLE raw AS TABLE landing",
            "SELECT {sr}.sr_create_pipeline('feed', 'raw', 'fed', max_bad_share => 1)",
            "INSERT INTO raw VALUES ('bad')",
            "CALL {sr}.sr_run('feed')",
            "INSERT INTO raw TABLE landing",
        ):
            run(db, statement, schema)

        remote.add("remote", record("far"))
        configure(db, url=remote.url)
        run(db, "SELECT {sr}.sr_store_subject('remote')", schema)


def check_and_continue(dsn, schema):
    with psycopg.connect(dsn, autocommit=True) as db:

        def ask(query):
            return run(db, query, schema).fetchall()

        for relation in ("live", "loaded", "snapshot", "fed"):
            assert ask(f"SELECT id FROM {relation}") == [(1,)], relation
        assert ask("SELECT o.id FROM landing, {sr}.sr_decode_as(NULL::loaded, payload) o") == [(1,)]
        assert ask(f"SELECT {{sr}}.sr_decode('\\x{REMOTE_PAYLOAD.hex()}')") == [({"far": 1},)]
        assert ask("SELECT {sr}.sr_check_compatibility('orders', 'backward')") == [(True,)]
        assert ask("SELECT pending, loaded FROM {sr}.sr_pipelines") == [(1, 1)]

        run(db, "SELECT land(2); INSERT INTO raw SELECT * FROM landing UNION SELECT 'no'", schema)
        run(db, "CALL {sr}.sr_run('feed')", schema)
        assert ask("SELECT id FROM live ORDER BY id") == [(1,), (2,)]
        assert ask("SELECT id FROM fed ORDER BY id") == [(1,), (1,), (1,), (2,)]
        assert ask("SELECT payload FROM {sr}.sr_dead_letters ORDER BY id") == [(b"bad",), (b"no",)]

        # Sequences have moved on, and nothing holds on to the schema.
        run(db, "SELECT {sr}.sr_create_pipeline('second', 'landing', 'fed_too')", schema)
        run(db, "DROP EXTENSION schema_registry CASCADE; DROP SCHEMA {sr}", schema)
        db.execute("INSERT INTO raw VALUES (NULL)")


@pytest.fixture
def new_database(cluster, database):
    """Makes databases that lack the extension."""

    def create(suffix):
        cluster.run("createdb", f"{database}_{suffix}")
        return cluster.dsn(f"{database}_{suffix}")

    return create


@pytest.mark.parametrize("schema", ["select", AWKWARD])
def test_any_schema(new_database, schema):
    dsn = new_database("own")
    populate(dsn, schema)
    check_and_continue(dsn, schema)


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_other_encodings_are_refused(cluster, database, encoding):
    name = f"{database}_encoded"
    cluster.run("createdb", "--template=template0", "--locale=C", f"--encoding={encoding}", name)
    with (
        psycopg.connect(cluster.dsn(name), autocommit=True) as db,
        fails("0A000", "requires a database with encoding UTF8", encoding),
    ):
        db.execute("CREATE EXTENSION schema_registry")


@pytest.mark.parametrize("jobs", ["1", "4"])
def test_restore(cluster, database, new_database, jobs):
    original, restored = new_database("original"), new_database("restored")
    populate(original, AWKWARD)
    cluster.run("pg_dump", "-Fc", "-f", f"{database}.dump", original)
    cluster.run("pg_restore", "--exit-on-error", "-j", jobs, "-d", restored, f"{database}.dump")
    check_and_continue(restored, AWKWARD)


def test_upgrade(bindir):
    """UPGRADE_FROM may name the bin folder of an older PostgreSQL that has the extension."""
    with server_folder() as old_folder, server_folder() as new_folder:
        old = Cluster(Path(os.environ.get("UPGRADE_FROM", bindir)), old_folder, {})
        new = Cluster(bindir, new_folder, {})
        # They must agree on this, and its default changed in version 18.
        old.create("--data-checksums")
        new.create("--data-checksums")
        with old.running():
            populate(old.dsn(), AWKWARD)
            old.stop()

        try:
            new.run(
                "pg_upgrade",
                *("--old-bindir", old.bindir, "--old-datadir", old.data),
                *("--new-bindir", new.bindir, "--new-datadir", new.data),
                "--no-sync",
            )
        except RuntimeError as error:
            for log in new.data.glob("pg_upgrade_output.d/*/log/pg_upgrade_dump_*.log"):
                error.add_note(log.read_text()[-2000:])
            raise
        with new.running():
            check_and_continue(new.dsn(), AWKWARD)


def members(db, catalog, condition):
    """The names of the extension's objects in a catalog that meet a condition on `o`."""
    found = rows(
        db,
        f"""SELECT split_part((pg_identify_object(classid, objid, 0)).identity, '(', 1)
            FROM pg_depend JOIN {catalog} o ON (classid, objid) = (o.tableoid, o.oid)
            WHERE deptype = 'e' AND ({condition})
              AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'schema_registry')""",
    )
    return {name.removeprefix("public.") for (name,) in found}


def functions(db, condition):
    return members(db, "pg_proc", condition)


def test_functions_and_views_have_comments(db):
    assert "sr_decode" in functions(db, "true")
    assert functions(db, "obj_description(o.oid, 'pg_proc') IS NULL") == set()
    views = "relkind = 'v' AND obj_description(o.oid, 'pg_class') IS NULL"
    assert members(db, "pg_class", views) == set()


def test_every_table_is_dumped(db):
    dumped = "SELECT unnest(extconfig) FROM pg_extension"
    left_out = members(db, "pg_class", f"relkind IN ('r', 'S') AND o.oid NOT IN ({dumped})")
    # A restored pipeline is told by their absence, and is not started.
    assert left_out == {"sr_pipeline_health", "sr_pipeline_local"}


def test_only_functions_of_their_arguments_are_immutable(db):
    # A view's functions are the exception; test_a_kept_plan_holds_no_decoded_row covers them.
    assert functions(db, "provolatile = 'i' AND prorettype <> 'internal'::regtype") == {
        "sr_compatibility_issues",
        "sr_deaggregate",
        "sr_decode_with",
        "sr_is_compatible",
        "sr_json_is_valid",
        "sr_json_violations",
        "sr_packed_bytes",
        "sr_protobuf_descriptor",
        "sr_schema_header",
        "sr_schema_uuid",
        "sr_try_view_row",
        "sr_view_row",
    }


@pytest.mark.parametrize("skips", [False, True])
def test_a_kept_plan_holds_no_decoded_row(db, skips):
    payload = frame(one(db, "SELECT sr_register('s', %s)", record("id")), ONE)
    db.execute(SQL("CREATE VIEW constant AS SELECT {} AS payload").format(payload))
    db.execute("SELECT sr_create_view('constant', 'v', skip_bad_rows => %s)", [skips])
    db.execute("PREPARE kept AS SELECT id FROM v")
    assert one(db, "EXECUTE kept") == 1
    db.execute("SELECT sr_delete_subject('s'), sr_purge_subject('s')")
    with fails("55000"):
        db.execute("EXECUTE kept")


def test_functions_that_write_are_volatile_and_parallel_unsafe(db):
    writes = """proacl IS NOT NULL OR prokind = 'p'
        OR prorettype IN ('trigger'::regtype, 'event_trigger'::regtype)
        OR proname ~ '^sr_(create|alter|drop|set|acknowledge|discard|start|stop)_'
        OR proname IN ('sr_materialize', 'sr_forget', 'sr_seek')
        OR (proname ~ '^sr_encode' AND 'schema' = ANY (proargnames))"""
    assert functions(db, f"({writes}) <> (provolatile = 'v' AND proparallel = 'u')") == set()


def test_functions_that_read_a_table_or_the_cache_stay_in_the_leader(db):
    local = "'source' = ANY (proargnames) OR proname ~ '^sr_cache'"
    assert functions(db, f"({local}) AND proparallel = 's'") == set()
    assert functions(db, "provolatile = 'v' AND proparallel = 's'") == set()


def test_functions_of_a_payload_are_parallel_safe_and_not_volatile(db):
    labels = "proparallel = 's' AND provolatile <> 'v'"
    assert functions(db, f"'payload' = ANY (proargnames) AND NOT ({labels})") == set()


@pytest.mark.parametrize(
    "call",
    [
        "sr_decode(payload)",
        "sr_try_decode(payload || 'x')",
        "sr_decode_error(payload || 'x')",
        "sr_decode_as(NULL::live, payload)",
        "sr_decode_resolved(payload, 'orders')",
        "sr_get(payload, 'id')",
        "sr_get_as(0, payload, 'id')",
        "sr_schema(payload)",
        "sr_encode(sr_decode(payload), 'orders')",
        "sr_encode_row(sr_decode_as(NULL::live, payload), 'orders')",
        "sr_check_compatibility('orders', 'backward'), sr_compatibility_level('orders')",
        f"sr_subject_issues('orders', '{record('other')}')",
        "sr_registry_name()",
    ],
    ids=lambda call: call.partition("(")[0],
)
def test_parallel_safe_functions_run_in_a_worker(db, call):
    payload = frame(one(db, "SELECT sr_register('orders', %s)", ORDER), ONE)
    db.execute("CREATE TABLE landing AS SELECT %s::bytea AS payload", (payload,))
    db.execute("SELECT sr_create_view('landing', 'live')")
    query = f"SELECT {call} FROM landing"
    alone = rows(db, query)

    force_parallel(db)
    db.execute("SET default_transaction_read_only = on")
    assert one(db, f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0]["Plan"]["Workers Launched"] == 1
    assert rows(db, query) == alone
