"""Keys that only their column's type or collation makes equal."""

import pytest

from support.landing import avro_writer, record
from support.pipelines import create, dead_states, run
from support.sql import fails, one, rows
from support.waiting import wait_until

ROW = record("Value", id="string", body="string")
UNCHANGED = "__debezium_unavailable_value"


@pytest.fixture(autouse=True)
def landing(db, request):
    db.execute(
        """CREATE EXTENSION citext;
           CREATE TABLE landing (off int, key text, payload bytea)"""
    )
    if "any_case" not in request.node.name:
        return
    if not one(
        db, "SELECT count(*) FROM pg_collation WHERE collprovider = 'i' AND collname <> 'unicode'"
    ):
        pytest.skip("needs a PostgreSQL with ICU")
    db.execute("""CREATE COLLATION any_case
                      (provider = icu, locale = 'und-u-ks-level2', deterministic = false)""")


@pytest.fixture(params=[1, 100], ids=["one by one", "at once"])
def batch(request):
    return request.param


def start(db, kind, **options):
    db.execute(f"CREATE TABLE target (id {kind} PRIMARY KEY, body text)")
    create(db, **{"mode": "upsert", "key_column": "key", "order_by": "{off}", **options})


def apply(db, *events):
    db.cursor().executemany("INSERT INTO landing VALUES (%s, %s, %s)", events)
    run(db)
    assert dead_states(db) == []


@pytest.fixture
def body(db):
    write = avro_writer(db, record(body="string"))
    return lambda text: write(body=text)


@pytest.mark.parametrize(
    ("kind", "first", "second", "other"),
    [
        ("citext", "a", "A", "b"),
        ("text COLLATE any_case", "a", "A", "b"),
        ("bpchar", "a", "a  ", "b"),
        ("char(4)", "a", "a  ", "b"),
        ("interval", "1 day", "24:00:00", "25:00:00"),
        ("float8", "0", "-0", "1"),
        ("jsonb", "[1.0]", "[1.00]", "[2]"),
        ("numeric[]", "{1.0}", "{1.00}", "{2}"),
    ],
)
def test_equal_keys_share_a_history(db, body, batch, kind, first, second, other):
    start(db, kind, batch_size=batch)
    apply(db, (2, first, body("x")), (4, second, body("new")), (3, first, body("old")))
    spelled = one(db, f"SELECT format('%%s', %s::text::{kind.split()[0]})", second)
    assert rows(db, "SELECT format('%%s', id), body FROM target WHERE %s", True) == [
        (spelled, "new")
    ]
    apply(db, (6, first, None), (5, second, body("old")), (1, other, body("other")))
    assert rows(db, "SELECT body FROM target") == [("other",)]


@pytest.mark.parametrize("first", ["char(2)", "text"])
def test_padded_keys_keep_their_history_at_another_width(db, body, first):
    start(db, first)
    apply(db, (5, "a", body("new")), (5, "b", None))
    for width in (4, 2):
        db.execute(f"ALTER TABLE target ALTER id TYPE char({width})")
        apply(db, (4, "a", body("old")), (4, "b", body("old")), (5, f"c{width}", None))
        apply(db, (4, "c4", body("old")))
        assert rows(db, "SELECT id::text, body FROM target") == [("a", "new")]


@pytest.mark.parametrize(
    ("old", "key", "new"),
    [
        ("char(4)", "a", "text"),
        ("char(4)", "a", "varchar(9)"),
        ("char(4)", "a", "citext"),
        ("citext", "a", "text"),
        ("text COLLATE any_case", "a", 'text COLLATE "C"'),
        ("text", "007", "int USING id::int"),
        ("text", "AB" * 16, "uuid USING id::uuid"),
        ("text", "a", "bytea USING id::bytea"),
        ("numeric(4, 2)", "1.50", "text"),
        ("numeric(4, 2)", "1.26", "numeric(4, 1)"),
        ("boolean", "true", "text"),
        ("real", "0.1", "float8"),
        ("date", "2020-01-02", "timestamp"),
        ("timestamp", "2020-01-02", "timestamptz"),
    ],
)
def test_a_type_that_makes_other_keys_needs_a_rebuild(db, body, old, key, new):
    start(db, old)
    apply(db, (5, key, body("new")))
    db.execute(f"ALTER TABLE target ALTER id TYPE {new}")
    with fails("55000", 'key column "id"'):
        apply(db, (4, key, body("old")))

    # The cast has left 0.10000000149, a row that would not come back.
    db.execute("CALL sr_rebuild('p', force => %s)", [old == "real"])
    apply(db, (3, key, body("old")))
    assert rows(db, "SELECT body FROM target") == [("new",)]


@pytest.mark.parametrize(
    ("old", "key", "new"),
    [
        ("char(2)", "ab", "text"),
        ("varchar(2)", "a ", "text"),
        ("int", "7", "bigint"),
        ("int", "7", "numeric(9, 2)"),
        ("int", "7", "char(4)"),
        ("numeric(4, 1)", "1.5", "numeric(9, 2)"),
        ("numeric(4, 0)", "7", "text"),
        ("text", "7", "int USING id::int"),
        ("text", "abababab-abab-abab-abab-abababababab", "uuid USING id::uuid"),
        ("citext", "a", "text COLLATE any_case"),
        ("timestamp(3)", "2020-01-02", "timestamp"),
    ],
)
def test_a_type_that_keeps_the_keys_keeps_their_history(db, body, old, key, new):
    start(db, old)
    apply(db, (5, key, body("new")))
    db.execute(f"ALTER TABLE target ALTER id TYPE {new}")
    apply(db, (4, key, body("old")))
    assert rows(db, "SELECT body FROM target") == [("new",)]


@pytest.mark.parametrize(
    ("old", "new", "key"), [("int", "long", 7), ("int", "double", 7), ("float", "double", 0.1)]
)
def test_a_key_that_a_run_widens_keeps_its_history(db, old, new, key):
    narrow, wide = (avro_writer(db, record(id=kind, body="string")) for kind in (old, new))
    create(db, mode="upsert", target_key="{id}", order_by="{off}", widen=True)
    apply(db, (5, None, narrow(id=key, body="new")))
    apply(db, (4, None, wide(id=key, body="old")), (3, None, narrow(id=key, body="old")))
    assert rows(db, "SELECT id, body FROM target") == [(key, "new")]


def test_widening_may_spell_a_real_key_otherwise(db):
    narrow, wide = (avro_writer(db, record(id=kind, body="string")) for kind in ("float", "double"))
    create(db, mode="upsert", target_key="{id}", order_by="{off}", widen=True)
    apply(db, (5, None, narrow(id=1e6, body="new")))
    with fails("55000", "wider type yourself"):
        apply(db, (4, None, wide(id=1e6, body="old")))
    db.execute("ALTER TABLE target ALTER id TYPE float8")
    db.execute("CALL sr_rebuild('p')")
    assert rows(db, "SELECT id, body FROM target") == [(1e6, "new")]


def test_a_worker_notices_a_new_type(db, body):
    start(db, "char(4)")
    db.execute("SELECT sr_start_pipeline('p')")
    db.execute("INSERT INTO landing VALUES (5, 'a', %s)", [body("new")])
    wait_until(db, "SELECT count(*) = 1 FROM target")
    db.execute("ALTER TABLE target ALTER id TYPE text")
    db.execute("INSERT INTO landing VALUES (4, 'a', %s)", [body("old")])
    wait_until(db, "SELECT last_sqlstate = '55000' FROM sr_pipelines")
    db.execute("SELECT sr_stop_pipeline('p')")
    assert rows(db, "SELECT body FROM target") == [("new",)]


def test_the_former_type_lets_the_pipeline_go_on(db, body):
    start(db, "char(4)")
    apply(db, (5, "a", None))
    db.execute("ALTER TABLE target ALTER id TYPE text")
    with fails("55000", "character(4)"):
        apply(db, (4, "a", body("old")))
    with fails("55000", 'key column "id"'):
        db.execute("SELECT sr_forget('p', $$key = 'a'$$)")
    db.execute("ALTER TABLE target ALTER id TYPE char(4)")
    run(db)
    assert rows(db, "TABLE target") == []


def test_histories_from_before_the_keys_were_equal(db, body):
    start(db, "text")
    apply(db, (1, "A", body("x")), (2, "A", None), (5, "a", body("new")), (5, "b", None))
    db.execute("ALTER TABLE target ALTER id TYPE citext")
    apply(db, (4, "A", body("old")), (4, "B", body("old")))
    assert rows(db, "TABLE target") == [("a", "new")]


@pytest.mark.parametrize("as_update", [False, True])
def test_source_changes_only_the_spelling(db, batch, as_update):
    write = avro_writer(
        db,
        record(
            "Envelope",
            before=["null", ROW],
            after=["null", "Value"],
            source=record("Source", lsn="long"),
            op="string",
        ),
    )
    old, new = {"id": "a", "body": "long"}, {"id": "A", "body": UNCHANGED}
    change = [("u", old, new, 2)] if as_update else [("d", old, None, 2), ("c", None, new, 2)]
    start(db, "citext", mode="debezium", key_column=None, batch_size=batch)
    for off, (op, before, after, lsn) in enumerate([("c", None, old, 1), *change]):
        payload = write(op=op, before=before, after=after, source={"lsn": lsn})
        db.execute("INSERT INTO landing VALUES (%s, NULL, %s)", [off, payload])
    run(db)
    assert (rows(db, "TABLE target"), dead_states(db)) == ([("A", "long")], [])


def test_rebuild_and_forget_know_every_spelling(db, body):
    start(db, "citext")
    apply(db, (1, "secret", body("x")), (2, "SECRET", body("y")), (2, "b", body("z")))
    db.execute("CALL sr_rebuild('p')")
    assert rows(db, "TABLE target ORDER BY id") == [("b", "z"), ("SECRET", "y")]
    db.execute("SELECT sr_forget('p', $$key = 'SECRET'$$)")
    kept = "SELECT count(*) FROM sr_pipeline_key WHERE encode(key, 'escape') ~* 'secret'"
    assert one(db, kept) == 0
    apply(db, (1, "B", body("old")))
    assert one(db, "SELECT body FROM target WHERE id = 'b'") == "z"
