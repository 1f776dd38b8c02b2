"""Altering, rebuilding and forgetting, and what happens to a target that has rows."""

import json

import psycopg
import pytest

from support.landing import avro_writer, columns_of, record
from support.pipelines import (
    NOT_A_FRAME,
    counts,
    create,
    dead_states,
    ids,
    in_background,
    run,
    wait_until_blocked,
)
from support.sql import fails, one, rows

UPSERT = {"mode": "upsert", "key_column": "key", "target_key": "{id}", "order_by": "{n}"}
each_mode = pytest.mark.parametrize("options", [{}, UPSERT], ids=["append", "upsert"])
ADDRESS = record("Address", city="string")


@pytest.fixture(scope="module", autouse=True)
def roles(cluster):
    cluster.run("psql", "-Xc", "CREATE ROLE stranger LOGIN")
    yield
    cluster.run("psql", "-Xc", "DROP ROLE stranger")


@pytest.fixture
def put(db):
    """Lands a message for each id, or else the given payload."""
    db.execute("CREATE TABLE landing (n serial, key bytea, payload bytea)")
    write = avro_writer(db, record(id="long", parent="long", address=ADDRESS))

    def put(*numbers, parent=0, **given):
        for number in numbers:
            payload = write(id=number, parent=parent, address={"city": "Oslo"})
            db.execute(
                "INSERT INTO landing (key, payload) VALUES (%s, %s)",
                [str(number).encode(), given.get("payload", payload)],
            )

    return put


def alter(db, arguments):
    db.execute(f"SELECT sr_alter_pipeline('p', {arguments})")


def rebuild(db, force=False):
    db.execute("CALL sr_rebuild('p', %s)", [force])


def follow_hint(db, statement, *words):
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState) as raised:
        db.execute(statement)
    assert all(word in str(raised.value) for word in words)
    hint = raised.value.diag.message_hint or ""
    db.execute(hint[hint.lower().index("run ") + 4 : -1])


def notices_of(db):
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    return notices


def test_alter_takes_every_argument_that_can_change(db):
    query = "SELECT proargnames FROM pg_proc WHERE proname = %s"
    created = set(one(db, query, "sr_create_pipeline"))
    altered = set(one(db, query, "sr_alter_pipeline"))
    assert created - altered == {"source", "target", "backfill", "append", "if_not_exists"}
    assert altered - created == {"reset", "repin_registry", "rebuild", "force"}


@each_mode
def test_reset_gives_back_the_defaults(db, put, options):
    put(1)
    create(db, **options)
    run(db)
    query = "SELECT to_jsonb(p) FROM sr_pipelines p"
    before = one(db, query)
    alter(db, "batch_size => 7, max_bad_share => 1, subject => 's', widen => true")
    after = one(db, query)
    assert (after["batch_size"], after["options"]["subject"]) == (7, "s")
    alter(db, "reset => '{batch_size, max_bad_share, subject, widen}'")
    assert one(db, query) == before


@pytest.mark.parametrize(
    "arguments",
    [
        "reset => '{name}'",
        "reset => '{source_columns}'",
        "reset => '{nothing}'",
        "widen => true, reset => '{widen}'",
        "batch_size => 0",
        "order_by => '{n}'",
        "force => true",
    ],
)
def test_alter_refuses_bad_arguments(db, put, arguments):
    create(db)
    with fails("22023"):
        alter(db, arguments)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("flatten => true", [{"id": n, "parent": 0, "address_city": "Oslo"} for n in (1, 1, 2)]),
        ("fields => '{id}'", [{"id": 1}, {"id": 1}, {"id": 2}]),
        ("fields => '{id}', filter => $$key = '2'$$", [{"id": 2}]),
        (
            "fields => '{id}', mode => 'upsert', target_key => '{id}', order_by => '{n}'",
            [{"id": 1}, {"id": 2}],
        ),
    ],
)
def test_a_change_that_needs_a_rebuild_has_a_hint_that_works(db, put, arguments, expected):
    put(1, 1, 2)
    create(db)
    run(db)
    follow_hint(db, f"SELECT sr_alter_pipeline('p', {arguments})", "needs a rebuild")
    assert one(db, "SELECT jsonb_agg(t ORDER BY id) FROM target t") == expected


def test_a_transform_is_changed_with_a_rebuild(db, put):
    put(1)
    create(db, transform="SELECT id + n AS id FROM message, generate_series(1, 2) n")
    run(db)
    follow_hint(db, "SELECT sr_alter_pipeline('p', transform => 'SELECT -id AS id FROM message')")
    assert ids(db) == [-1]


def test_a_filter_can_hold_for_later_rows_only(db, put):
    put(1)
    create(db)
    run(db)
    with fails("55000", "flatten"):
        alter(db, "flatten => true, rebuild => false")
    alter(db, "filter => 'n > 2', rebuild => false")
    put(2, 3)
    run(db)
    assert ids(db) == [1, 3]


def test_a_wider_filter_finds_a_row_that_was_being_inserted(db, connect, put):
    put(1, 2)
    create(db, filter="n < 2")
    run(db)
    other = connect()
    db.execute("BEGIN")
    put(3)
    with in_background(
        other, "SELECT sr_alter_pipeline('p', filter => 'n > 0', rebuild => true)"
    ) as altered:
        wait_until_blocked(connect(), other)
        db.execute("COMMIT")
        altered.result()
    assert ids(db) == [1, 2, 3]


def test_another_reader_asks_about_the_loaded_rows(db, put):
    put(1)
    create(db)
    run(db)
    schema = record(number="long")
    schema["fields"][0]["aliases"] = ["id"]
    db.execute("SELECT sr_register('numbered', %s)", [json.dumps(schema)])
    follow_hint(db, "SELECT sr_alter_pipeline('p', reader => 'numbered')", '"reader"')
    assert rows(db, "TABLE target") == [(1,)]


def test_anything_changes_before_the_first_run(db, put):
    put(1)
    create(db, fields="{misspelled}")
    alter(db, "fields => '{id}'")
    run(db)
    assert columns_of(db, "target") == [("id", "bigint")]


def test_the_registry_is_pinned_again(db, put):
    put(1)
    create(db)
    db.execute(
        """UPDATE sr_pipeline SET options =
           jsonb_set(options, '{pinned_registries, confluent, identity}', '"elsewhere"')"""
    )
    with fails("55000", "elsewhere"):
        run(db)
    alter(db, "repin_registry => true")
    run(db)
    assert ids(db) == [1]


@pytest.mark.parametrize(
    "call", ["SELECT sr_alter_pipeline('p')", "CALL sr_rebuild('p')", "SELECT sr_forget('p', 't')"]
)
def test_the_calls_are_for_the_owner(db, connect, put, call):
    create(db)
    with fails("42501"):
        connect("stranger").execute(call)


@each_mode
def test_rebuild_is_all_or_nothing_for_readers(db, connect, put, options):
    put(1, 2), put(3, payload=NOT_A_FRAME)
    create(db, **options)
    run(db)
    put(4)
    db.execute("DELETE FROM target WHERE id = 1")
    reader = connect()
    with reader.transaction():
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with db.transaction():
            rebuild(db)
            assert ids(reader) == [2]
        assert ids(reader) == [2]
    assert (ids(reader), counts(db)) == ([1, 2, 4], (0, 3, 0, 1))


@each_mode
def test_new_rows_do_not_hide_that_the_source_was_pruned(db, put, options):
    put(1, 2, 3)
    create(db, filter="n <> 3", **options)
    run(db)
    db.execute("DELETE FROM landing WHERE n = 1")
    put(4, 5)
    with fails("55000", "no longer has 1 of"):
        rebuild(db)
    assert (ids(db), counts(db)) == ([1, 2], (2, 2, 0, 0))
    follow_hint(db, "CALL sr_rebuild('p')")
    assert ids(db) == [2, 4, 5]


def pass_over(db, put, how, options):
    """Makes a pipeline that has no count of message 1."""
    if how == "backfill":
        put(1)
        create(db, backfill="none", **options)
    elif how == "filter":
        put(1)
        create(db, filter="n > 1", **options)
        alter(db, "filter => 'true', rebuild => false")
    else:
        create(db, **options)
        db.execute("ALTER TABLE landing DISABLE TRIGGER ALL")
        put(1)
        db.execute("SELECT sr_acknowledge_gap('p')")


@each_mode
@pytest.mark.parametrize("how", ["backfill", "filter", "gap"])
def test_rows_that_were_never_taken_hide_no_loss(db, put, how, options):
    pass_over(db, put, how, options)
    put(2, 3)
    run(db)
    with db.transaction(force_rollback=True):
        rebuild(db)
        assert ids(db) == [1, 2, 3]
    db.execute("DELETE FROM landing WHERE n = 2")
    follow_hint(db, "CALL sr_rebuild('p')", "1 of its target's rows would not come back")
    assert ids(db) == [1, 3]


def test_rebuild_loads_the_rows_that_a_policy_hid(db, connect, put):
    db.execute(
        """GRANT ALL ON landing TO stranger; GRANT CREATE ON SCHEMA public TO stranger;
           ALTER TABLE landing ENABLE ROW LEVEL SECURITY;
           CREATE POLICY later ON landing USING (n > 1)"""
    )
    owner = connect("stranger")
    create(owner)
    put(1, 2)
    run(owner)
    assert ids(db) == [2]
    db.execute("ALTER POLICY later ON landing USING (true)")
    rebuild(owner)
    assert ids(db) == [1, 2]


def test_a_discarded_dead_letter_hides_no_loss(db, put):
    put(1, 2), put(3, payload=NOT_A_FRAME)
    create(db, transform="SELECT id FROM message")
    run(db)
    db.execute("SELECT sr_discard_dead_letters('p', array_agg(id)) FROM sr_dead_letters")
    with db.transaction(force_rollback=True):
        alter(db, "transform => 'SELECT -id AS id FROM message', rebuild => true")
        assert ids(db) == [-2, -1]
    db.execute("DELETE FROM landing WHERE n = 1")
    with fails("55000", "no longer has 1 of"):
        rebuild(db)


@each_mode
@pytest.mark.parametrize("column", ["text", "json DEFAULT '0'", "numeric(3, 1) DEFAULT 0"])
def test_rebuild_spares_the_users_own_values(db, put, options, column):
    put(1, 2)
    create(db, **options)
    run(db)
    db.execute(
        f"""ALTER TABLE target ADD note {column}, ADD at timestamptz DEFAULT now(), ADD twice int,
                ADD number int GENERATED BY DEFAULT AS IDENTITY,
                ADD next bigint GENERATED ALWAYS AS (id + 1) STORED;
            CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS
                'BEGIN NEW.twice = 2 * NEW.id; RETURN NEW; END';
            CREATE TRIGGER fill BEFORE INSERT ON target FOR EACH ROW EXECUTE FUNCTION fill()"""
    )
    rebuild(db)
    rebuild(db)
    db.execute("UPDATE target SET note = '7' WHERE id = 1")
    follow_hint(db, "CALL sr_rebuild('p')", "did not write the values in note")
    assert rows(db, "SELECT id, twice FROM target ORDER BY id") == [(1, 2), (2, 4)]


def test_rebuild_refuses_to_turn_loaded_rows_into_dead_letters(db, put):
    put(1, 2)
    create(db)
    run(db)
    db.execute("UPDATE landing SET payload = %s WHERE n = 1", [NOT_A_FRAME])
    with fails("55000", "dead letters"):
        rebuild(db)
    assert ids(db) == [1, 2]


@each_mode
def test_rebuild_spares_the_rows_of_others(db, put, options):
    put(1, 2)
    create(db, filter="n = 1", **options)
    run(db)
    db.execute("INSERT INTO target (id) VALUES (9)")
    with fails("55000", "did not load 1 of"):
        rebuild(db)
    db.execute("DELETE FROM target WHERE id = 9")
    create(db, "q", filter="n = 2", append=True, **options)
    run(db, "q")
    with fails("55000", '"q" shares'):
        rebuild(db)
    rebuild(db, force=True)
    assert ids(db) == [1]


@pytest.mark.parametrize("action", ["NO ACTION", "CASCADE"])
def test_rebuild_keeps_children_and_their_foreign_key(db, put, action):
    put(1)
    create(db, **UPSERT)
    run(db)
    db.execute(
        f"""CREATE TABLE child (id bigint REFERENCES target ON DELETE {action});
            INSERT INTO child VALUES (1)"""
    )
    query = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'child_id_fkey'"
    before = one(db, query)
    rebuild(db)
    assert (ids(db, "child"), one(db, query)) == ([1], before)


def test_rebuild_does_not_double_the_next_pipelines_rows(db, put):
    put(1, 2)
    create(db, target="copied", mode="raw")
    run(db)
    create(db, "next", source="copied")
    run(db, "next")
    follow_hint(db, "CALL sr_rebuild('p')", "double", '"next"')
    db.execute("CALL sr_rebuild('next', force => true)")
    assert ids(db) == [1, 2]


def test_rebuild_closes_a_gap(db, put):
    create(db)
    db.execute("ALTER TABLE landing DISABLE TRIGGER ALL")
    put(1)
    rebuild(db)
    put(2)
    run(db)
    assert ids(db) == [1, 2]


def keys(db):
    return one(db, "SELECT count(*) FROM sr_pipeline_key WHERE length(key) > 2")


@pytest.mark.parametrize("condition", ["key = '11'", "n IN (1, 3, 6)"])
def test_forget_erases_pending_rows_dead_letters_and_history(db, put, condition):
    put(11, 22), put(11, 22, payload=NOT_A_FRAME)
    create(db, **UPSERT)
    run(db)
    put(33, 11, 44)
    assert one(db, "SELECT sr_forget('p', %s)", condition) == 3
    assert (counts(db), keys(db)) == ((2, 2, 0, 1), 1)
    db.execute("DELETE FROM target WHERE id = 11")
    run(db)
    assert ids(db) == [22, 33, 44]


def test_forget_finds_a_plain_key_that_has_left_the_source(db, put):
    put(11, 22), put(11, payload=None)
    create(db, **UPSERT)
    run(db)
    db.execute("TRUNCATE landing")
    assert one(db, "SELECT sr_forget('p', $$key = '11'$$)") == 1
    assert keys(db) == 1


def test_forget_finds_a_key_in_the_message(db, put):
    put(11, 22)
    create(db, mode="upsert", target_key="{id}", order_by="{n}", transform="SELECT id FROM message")
    run(db)
    assert (one(db, "SELECT sr_forget('p', 'n = 1')"), keys(db)) == (1, 1)


def test_the_view_shows_no_option_that_was_worked_out(db, put):
    put(11, 22)
    create(db, mode="upsert", target_key="{id}", order_by="{n}", transform="SELECT id FROM message")
    run(db)
    db.execute("SELECT sr_forget('p', 'n = 1')")
    stored = one(db, "SELECT more_options FROM sr_pipeline")
    assert {"forgotten", "key_types", "transform_settings"} <= stored.keys()
    shown = one(db, "SELECT options FROM sr_pipelines")
    assert shown.keys() & stored.keys() == {"transform", "version"}


def test_forget_keeps_the_rest_of_a_chunk(db, put):
    with db.transaction():
        create(db)
        put(1, 2, 3)
        assert one(db, "SELECT sr_forget('p', 'n = 2')") == 1
    run(db)
    assert ids(db) == [1, 3]


@each_mode
@pytest.mark.parametrize("chosen", [{}, {"filter": "n <> 2 AND now() IS NOT NULL"}])
def test_rebuild_expects_forgotten_rows_to_be_gone(db, put, options, chosen):
    put(11, 11, 22, 33), put(11, payload=NOT_A_FRAME)
    create(db, **options, **chosen)
    run(db)
    put(11, 44)
    db.execute("SELECT sr_forget('p', $$key = '11'$$), sr_forget('p', $$key = '33'$$)")
    db.execute("DELETE FROM target WHERE id IN (11, 33); DELETE FROM landing WHERE key = '11'")
    with fails("55000", "may bring back"):
        rebuild(db)
    db.execute("DELETE FROM landing WHERE key = '33'")
    rebuild(db)
    rebuild(db)
    assert ids(db) == [22, 44]


def test_forgetting_hides_no_other_loss(db, put):
    put(11, 22, 33)
    create(db)
    run(db)
    db.execute("SELECT sr_forget('p', 'n = 1'); DELETE FROM landing WHERE n < 3")
    follow_hint(db, "CALL sr_rebuild('p')", "may bring back", "no longer has 1 of")
    assert ids(db) == [33]


def test_forget_erases_an_error_that_quotes_a_message(db, put):
    put(987)
    create(db, transform="SELECT current_setting(id::text) FROM message")
    with fails("42704"):
        run(db)
    assert "987" in one(db, "SELECT last_error FROM sr_pipelines")
    db.execute("SELECT sr_forget('p', 'n = 1')")
    assert rows(db, "SELECT last_sqlstate, last_error FROM sr_pipelines") == [("42704", None)]


def test_if_not_exists_leaves_a_pipeline_alone(db, put):
    put(1)
    create(db)
    run(db)
    with fails("42710"):
        create(db)
    create(db, target="other", if_not_exists=True)
    run(db)
    assert rows(db, "SELECT target::text, loaded FROM sr_pipelines") == [("target", 1)]


def test_a_filled_target_is_not_doubled_unasked(db, put):
    put(1)
    db.execute("SELECT sr_materialize('landing', 'target')")
    for backfill in ("now", "deferred"):
        with fails("55000", "already has rows", "TRUNCATE the target"):
            create(db, backfill=backfill)
    create(db, "later", backfill="none")
    create(db, "twice", append=True)
    db.execute("ALTER TABLE target ADD PRIMARY KEY (id)")
    create(db)
    run(db)
    assert ids(db) == [1]


def test_a_replay_fills_a_truncated_target(db, put):
    put(1, 2, 3), put(2, payload=None)
    create(db, batch_size=1, **UPSERT)
    run(db)
    replay = "INSERT INTO landing SELECT * FROM landing WHERE n <= 3"
    db.execute(f"DELETE FROM target WHERE id = 1; {replay}")
    db.execute("VACUUM FULL target")
    run(db)
    assert ids(db) == [3]
    db.execute(f"TRUNCATE target; {replay}")
    run(db)
    assert ids(db) == [1, 3]


def test_a_run_says_that_it_made_dead_letters(db, put):
    put(1)
    put(2, 3, payload=NOT_A_FRAME)
    create(db, batch_size=1)
    notices = notices_of(db)
    run(db)
    run(db)
    assert notices == ['pipeline "p" kept 2 rows as dead letters']


@pytest.fixture
def family(db, put):
    db.execute(
        """CREATE TABLE parents (id bigint PRIMARY KEY);
           CREATE TABLE target (id bigint PRIMARY KEY, parent bigint REFERENCES parents)"""
    )


@pytest.mark.parametrize(
    "options",
    [{}, UPSERT, {"transform": "SELECT id, parent FROM message"}],
    ids=["append", "upsert", "transform"],
)
@pytest.mark.usefixtures("family")
def test_a_child_waits_for_its_parent_without_a_write(db, put, options):
    put(1, parent=10), put(2, parent=20)
    create(db, **options)
    run(db)
    with db.transaction():
        run(db)
        assert one(db, "SELECT pg_current_xact_id_if_assigned()") is None
    db.execute("INSERT INTO parents VALUES (20)")
    run(db)
    assert (ids(db), rows(db, "SELECT attempts FROM sr_dead_letters")) == ([2], [(1,)])


def test_a_chain_of_children_gets_through_in_one_run(db, put):
    db.execute("CREATE TABLE target (id bigint PRIMARY KEY, parent bigint REFERENCES target)")
    put(3, parent=2), put(2, parent=1)
    create(db)
    run(db)
    put(1, parent=1)
    run(db)
    assert (ids(db), dead_states(db)) == ([1, 2, 3], [])


def test_a_delete_waits_for_the_children_to_go(db, put):
    put(1)
    create(db, **UPSERT)
    run(db)
    db.execute("CREATE TABLE child (id bigint REFERENCES target); INSERT INTO child VALUES (1)")
    put(1, payload=None)
    run(db)
    assert dead_states(db) == ["23503"]
    db.execute("DELETE FROM child")
    run(db)
    assert (ids(db), dead_states(db)) == ([], [])


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ("key_column => '', target_key => '{id}'", ["PRIMARY KEY (id)"]),
        ("mode => 'append', reset => '{key_column,order_by}'", []),
    ],
)
def test_a_rebuild_takes_back_the_primary_key_that_a_run_added(db, put, change, key):
    put(1, 2)
    create(db, mode="upsert", key_column="key", order_by="{n}")
    run(db)
    alter(db, f"{change}, rebuild => true")
    put(3)
    run(db)
    assert rows(db, "SELECT id, key FROM target ORDER BY id") == [(1, None), (2, None), (3, None)]
    keys = "FROM pg_constraint WHERE conrelid = 'target'::regclass AND contype = 'p'"
    assert one(db, f"SELECT ARRAY(SELECT pg_get_constraintdef(oid) {keys})") == key


def test_a_new_key_leaves_the_users_own_not_null(db, put):
    db.execute("CREATE TABLE target (id bigint NOT NULL, parent bigint)")
    put(1, 2)
    create(db, mode="upsert", target_key="{id,parent}", order_by="{n}")
    run(db)
    alter(db, "target_key => '{address}', rebuild => true")
    required = "attrelid = 'target'::regclass AND attnum > 0 AND attnotnull ORDER BY attnum"
    assert rows(db, f"SELECT attname FROM pg_attribute WHERE {required}") == [
        ("id",),
        ("address",),
    ]
    assert ids(db) == [2]
