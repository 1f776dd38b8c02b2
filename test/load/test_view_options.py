"""Views that are replaced, and views that skip bad rows."""

import pytest

from support.landing import avro_writer, columns_of, land, record
from support.mock_server import status
from support.pipelines import NOT_A_FRAME
from support.sql import fails, frame, one, rows


def create_view(db, arguments=""):
    db.execute(f"SELECT sr_create_view('landing', 'v'{arguments})")


@pytest.mark.parametrize("more", ["", ", record_type => 'Order'"])
def test_every_query_skips_the_same_rows(db, more):
    write = avro_writer(db, record(id=["null", "long"], is_bad=["null", "string"]))
    not_text = write(id=2, is_bad="x")[:-1] + b"\xff"
    land(db, [NOT_A_FRAME, write(id=1, is_bad="a"), not_text, None])
    land(db, [write(id=None, is_bad=None)])
    create_view(db, ", skip_bad_rows => true" + more)
    assert rows(db, "TABLE v") == [(1, "a"), (None, None)]
    assert rows(db, "SELECT id FROM v") == [(1,), (None,)]
    assert one(db, "SELECT count(*) FROM v") == 2


def test_an_outage_is_no_bad_row(db, registry):
    registry.add(1, record(id="long"))
    land(db, [frame(1, b"\x02")])
    create_view(db, ", skip_bad_rows => true")
    land(db, [frame(2, b"\x02")])
    assert rows(db, "TABLE v") == [(1,)]
    land(db, [frame(3, b"\x02")])
    registry.fault = status(503)
    with fails("08006"):
        db.execute("TABLE v")


def test_replace_keeps_grants_options_and_dependent_views(db):
    land(db, [avro_writer(db, record(b="long"))(b=1)])
    create_view(db, ", replace => true")
    db.execute(
        """GRANT SELECT ON v TO pg_monitor; CREATE VIEW above AS TABLE v;
           ALTER VIEW v SET (security_barrier)"""
    )
    query = "SELECT relacl::text, reloptions FROM pg_class WHERE oid = 'v'::regclass"
    before = rows(db, query)
    land(db, [avro_writer(db, record(a="long", b="long"))(a=2, b=3)])
    with fails("42P07"):
        create_view(db)
    create_view(db, ", replace => true, fields => '{a, b}'")
    assert columns_of(db, "v") == [("b", "bigint"), ("a", "bigint")]
    assert (rows(db, query), rows(db, "TABLE above")) == (before, [(1,), (3,)])

    with fails("2BP01"):
        create_view(db, ", replace => true, fields => '{a}'")
    db.execute("DROP VIEW above; GRANT SELECT (a), UPDATE (b) ON v TO pg_signal_backend")
    create_view(db, ", replace => true, fields => '{a}'")
    assert (rows(db, query), columns_of(db, "v")) == (before, [("a", "bigint")])
    assert one(db, "SELECT has_column_privilege('pg_signal_backend', 'v', 'a', 'SELECT')")


def test_replace_keeps_what_is_attached_to_the_view(db):
    land(db, [avro_writer(db, record(id="int", gone="int"))(id=1, gone=2)])
    create_view(db)
    db.execute(
        """CREATE TABLE seen (id bigint);
           CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
               AS 'BEGIN INSERT INTO seen VALUES (NEW.id); RETURN NEW; END';
           CREATE TRIGGER "a;b" INSTEAD OF INSERT ON v FOR EACH ROW EXECUTE FUNCTION note();
           CREATE RULE r AS ON DELETE TO v DO INSTEAD INSERT INTO seen VALUES (OLD.gone);
           ALTER VIEW v ALTER id SET DEFAULT 7; ALTER VIEW v ALTER gone SET DEFAULT 8;
           COMMENT ON VIEW v IS 'it''s mine'; COMMENT ON COLUMN v.id IS 'number';
           COMMENT ON COLUMN v.gone IS 'old'; COMMENT ON TRIGGER "a;b" ON v IS 'notes'"""
    )
    land(db, [avro_writer(db, record(id="long"))(id=3)])
    replacement = ", replace => true, widen => true, fields => '{id}'"
    with fails("42703", "gone"):
        create_view(db, replacement)
    db.execute(
        "CREATE OR REPLACE RULE r AS ON DELETE TO v DO INSTEAD INSERT INTO seen VALUES (OLD.id)"
    )
    create_view(db, replacement)

    assert columns_of(db, "v") == [("id", "bigint")]
    db.execute("INSERT INTO v DEFAULT VALUES; DELETE FROM v WHERE id = 3")
    assert rows(db, "TABLE seen") == [(7,), (3,)]
    comments = """SELECT obj_description(tgrelid), col_description(tgrelid, 1), obj_description(oid)
                  FROM pg_trigger WHERE tgrelid = 'v'::regclass"""
    assert rows(db, comments) == [("it's mine", "number", "notes")]


def test_replace_never_drops_a_table(db):
    land(db, [avro_writer(db, record(id="long"))(id=1)])
    db.execute("CREATE TABLE v ()")
    with fails("42809"):
        create_view(db, ", replace => true")
