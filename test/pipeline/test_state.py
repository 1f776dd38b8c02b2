"""The tables that hold pipelines' state: what is written when, and what a superuser may alter."""

import pytest

from support.landing import avro_writer, land, record
from support.pipelines import NOT_A_FRAME, counts, create, ids, retry, run
from support.sql import fails, one, rows

UPSERT = {"mode": "upsert", "target_key": "{id}", "order_by": "{position}"}
# Each table that is written without SQL, and a column of type bytea that it has
TABLES = {
    "sr_pipeline_queue": "packed_rows",
    "sr_pipeline_dead_letter": "packed_row",
    "sr_pipeline_key": "row_position",
}
# It would keep a column from being dropped.
DROP_VIEW = "ALTER EXTENSION schema_registry DROP VIEW sr_dead_letters; DROP VIEW sr_dead_letters"
each_table = pytest.mark.parametrize("table", TABLES)


@pytest.fixture
def order(db):
    write = avro_writer(db, record(id="long"))
    land(db, [])
    return lambda number: write(id=number)


def write_all_tables(db, order):
    """Inserts, updates and deletes state, and leaves a row in each table."""
    for _ in range(2):
        land(db, [order(1), NOT_A_FRAME])
        run(db)
    retry(db)
    land(db, [order(2)])
    assert counts(db) == (1, 2, 0, 2)
    assert ids(db) == [1]


@pytest.mark.parametrize("options", [{}, UPSERT])
def test_idle_run_takes_no_transaction_id(db, order, options):
    land(db, [order(1)])
    create(db, **options)
    run(db)
    last_run = one(db, "SELECT last_run FROM sr_pipelines")
    db.execute("BEGIN")
    run(db)
    retry(db)
    assert one(db, "SELECT pg_current_xact_id_if_assigned()") is None
    db.execute("COMMIT")
    run(db)
    assert last_run is not None
    assert one(db, "SELECT last_run FROM sr_pipelines") == last_run


def test_runs_leave_the_definition_alone_and_count_on_from_it(db, order):
    create(db)
    db.execute("UPDATE sr_pipeline SET loaded = 10, skipped = 20, last_run = '2020-01-01'")
    assert counts(db) == (0, 10, 20, 0)
    assert one(db, "SELECT last_run = '2020-01-01' FROM sr_pipelines")
    land(db, [order(1), None])
    run(db)
    definition = one(db, "SELECT xmin::text FROM sr_pipeline")
    land(db, [order(2)])
    run(db)
    assert counts(db) == (0, 12, 21, 0)
    assert one(db, "SELECT last_run > '2020-01-01' FROM sr_pipelines")
    assert one(db, "SELECT xmin::text FROM sr_pipeline") == definition


@each_table
@pytest.mark.parametrize(
    "index",
    [
        "INDEX added ON {0} (md5({1}))",
        "INDEX added ON {0} (pipeline) WHERE length({1}) > 0",
        "UNIQUE INDEX added ON {0} (pipeline, md5({1}))",
    ],
)
def test_added_index_is_kept_up(db, order, table, index):
    db.execute("CREATE EXTENSION amcheck; CREATE " + index.format(table, TABLES[table]))
    create(db, **UPSERT)
    write_all_tables(db, order)
    db.execute("SELECT bt_index_check('added', heapallindexed => true)")


@pytest.mark.parametrize(
    ("constraint", "sqlstate"),
    [
        ("UNIQUE (message)", "23505"),
        ("UNIQUE (message) DEFERRABLE", "55000"),
        ("CHECK (length(message) = 0)", "23514"),
        ("COLUMN note text NOT NULL", "23502"),
    ],
)
def test_added_constraint_stops_the_run_and_loses_nothing(db, order, constraint, sqlstate):
    db.execute(f"ALTER TABLE sr_pipeline_dead_letter ADD {constraint}")
    create(db)
    land(db, [order(1), NOT_A_FRAME, NOT_A_FRAME])
    with fails(sqlstate):
        run(db)
    assert counts(db) == (3, 0, 0, 0)


@each_table
def test_added_and_dropped_columns(db, order, table):
    db.execute(DROP_VIEW)
    db.execute(
        f"""ALTER TABLE {table} ADD gone text, ADD note text, ADD seen int NOT NULL DEFAULT 7,
                ADD twice int GENERATED ALWAYS AS (pipeline * 2) STORED;
            ALTER TABLE {table} DROP gone, DROP {TABLES[table]};
            ALTER TABLE {table} ADD {TABLES[table]} bytea"""
    )
    create(db, **UPSERT)
    write_all_tables(db, order)
    assert rows(db, f"SELECT DISTINCT note, seen, twice FROM {table}") == [(None, 7, 2)]


@each_table
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("DROP CONSTRAINT {0}_pkey", "primary key"),
        ("DROP CONSTRAINT {0}_pkey, ADD PRIMARY KEY ({1}, pipeline)", "primary key"),
        ("DROP {1}", "of type bytea"),
        ("DROP {1}, ADD {1} integer", "of type bytea"),
    ],
)
def test_missing_key_or_column_is_refused(db, order, table, change, words):
    create(db, **UPSERT)
    db.execute(DROP_VIEW)
    db.execute(f"ALTER TABLE {table} " + change.format(table, TABLES[table]))
    with fails("55000", table, words):
        write_all_tables(db, order)


def test_null_in_a_required_column_is_refused(db, order):
    land(db, [order(1)])
    create(db)
    db.execute(
        """ALTER TABLE sr_pipeline_queue ALTER packed_rows DROP NOT NULL;
           UPDATE sr_pipeline_queue SET packed_rows = NULL"""
    )
    with fails("55000", "packed_rows"):
        run(db)


@pytest.mark.parametrize("table", ["sr_pipeline_queue", "sr_pipeline_key"])
def test_publication_needs_a_replica_identity(db, order, table):
    db.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    create(db, **UPSERT)
    write_all_tables(db, order)
    db.execute(f"ALTER TABLE {table} REPLICA IDENTITY NOTHING")
    land(db, [order(1)])
    with fails("55000", table, "replica identity"):
        run(db)


def test_index_expression_runs_as_the_tables_owner(db, connect, order):
    db.execute(
        """DROP ROLE IF EXISTS state_inserter; CREATE ROLE state_inserter LOGIN;
           GRANT ALL ON landing, landing_position_seq TO state_inserter;
           CREATE FUNCTION who(integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql AS $$BEGIN
               RAISE NOTICE '% with %', current_user, current_setting('search_path');
               RETURN $1;
           END$$;
           CREATE INDEX ON sr_pipeline_queue (who(pid))"""
    )
    create(db)
    inserter, notices = connect("state_inserter"), []
    inserter.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    inserter.execute("INSERT INTO landing (payload) VALUES (%s)", [order(1)])
    assert notices == ["postgres with pg_catalog, pg_temp"]
    assert one(inserter, "SELECT current_user") == "state_inserter"

    db.execute("ALTER FUNCTION who OWNER TO state_inserter")
    with fails("55000", "who", "superuser"):
        inserter.execute("INSERT INTO landing (payload) VALUES (%s)", [order(2)])
    assert len(notices) == 1


def test_tables_are_heaps_whatever_the_default(db):
    db.execute(
        """DROP EXTENSION schema_registry CASCADE;
           CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler;
           SET default_table_access_method = other;
           CREATE EXTENSION schema_registry"""
    )
    query = """SELECT DISTINCT amname FROM pg_class c JOIN pg_am a ON a.oid = c.relam
               WHERE relname ~ '^sr_pipeline' AND relkind = 'r'"""
    assert rows(db, query) == [("heap",)]


def test_packed_rows_of_an_unknown_version(db, order):
    create(db)
    land(db, [NOT_A_FRAME])
    run(db)
    land(db, [order(1)])
    db.execute("UPDATE sr_pipeline_queue SET version = 99")
    db.execute("UPDATE sr_pipeline_dead_letter SET version = 99")
    for statement in ("CALL sr_run('p')", "CALL sr_retry('p')", "TABLE sr_dead_letters"):
        with fails("0A000", "version 99"):
            db.execute(statement)
    assert counts(db) == (1, 0, 0, 1)


def test_definition_survives_being_rewritten(db, order):
    create(db, batch_size=7, max_bad_share=1 / 3)
    db.execute("SET extra_float_digits = -10")
    land(db, [order(1)])
    run(db)
    db.execute("RESET extra_float_digits")
    query = "SELECT batch_size, max_bad_share, key_column, target_key, order_by FROM sr_pipelines"
    assert rows(db, query) == [(7, 1 / 3, None, None, None)]
    assert one(db, "SELECT more_options - 'value_settings' FROM sr_pipeline") == {
        "version": 1,
        "mixed_padding": False,
    }


@pytest.mark.parametrize(
    ("options", "sqlstate"), [('{"colour": "red"}', "22023"), ('{"version": 99}', "0A000")]
)
def test_options_of_a_later_release_are_refused(db, order, options, sqlstate):
    create(db)
    db.execute("UPDATE sr_pipeline SET more_options = %s", [options])
    with fails(sqlstate):
        run(db)


def test_column_added_to_the_definitions(db, order):
    db.execute("ALTER TABLE sr_pipeline ADD note text NOT NULL DEFAULT 'mine'")
    create(db, **UPSERT)
    write_all_tables(db, order)
    assert one(db, "SELECT note FROM sr_pipeline") == "mine"
