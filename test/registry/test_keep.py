"""What a pipeline does about the ids that it meets: strays, reused ids, and very many."""

import psycopg
import pytest

from support.mock_server import hang, html, status
from support.pipelines import counts, create, dead_states, run
from support.sql import configure, fails, force_parallel, frame, one, rows

STRAYS = [frame(99, b""), frame(-1, b""), b"\x01" + bytes(16), b"\x03\x00" + bytes(16)]


def record(*names):
    return {"type": "record", "name": "R", "fields": [{"name": n, "type": "int"} for n in names]}


def land(db, *payloads):
    db.execute("INSERT INTO landing SELECT unnest(%s::bytea[])", [list(payloads)])


@pytest.fixture(autouse=True)
def landing(db):
    db.execute("CREATE TABLE landing (payload bytea)")


@pytest.fixture
def loaded(db, registry):
    """A pipeline that has loaded one message, and has another pending."""
    payload = frame(registry.add("s", record("a", "b")), b"\x02\x04")
    create(db)
    land(db, payload)
    run(db)
    land(db, payload)


def test_strays_at_a_remote_registry(db, registry, loaded):
    land(db, *STRAYS)
    run(db)
    assert counts(db) == (0, 2, 0, 4)
    assert set(dead_states(db)) == {"42704"}


def test_strays_at_the_embedded_registry(db):
    create(db)
    land(db, *STRAYS)
    with fails("55000", "schema_registry.url"):
        run(db)
    db.execute("""SELECT sr_register('s', '"int"')""")
    db.execute("INSERT INTO landing SELECT sr_encode('1', 's')")
    run(db)
    assert counts(db) == (0, 1, 0, 4)


def test_a_reused_id_stops_the_run_until_the_hint_is_followed(db, registry, loaded):
    registry.add("s", record("b", "a"), schema_id=1)
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="changed") as raised:
        run(db)
    assert counts(db) == (1, 1, 0, 0)

    configure(db, fetch="off")
    run(db)
    configure(db, fetch="on")
    land(db, frame(1, b"\x04\x02"))
    hint = str(raised.value.diag.message_hint)
    db.execute(hint[hint.index("SELECT") :])
    run(db)
    assert rows(db, "SELECT a, b FROM target") == [(1, 2)] * 3


def test_a_load_does_not_trust_an_outdated_copy(db, registry, loaded):
    assert one(db, "SELECT sr_materialize('landing', 'unchanged')") == 2
    registry.add("s", record("b", "a"), schema_id=1)
    with fails("55000", "changed its meaning"):
        db.execute("SELECT sr_materialize('landing', 'm', skip_bad_rows => true)")
    configure(db, fetch="off")
    db.execute("SELECT sr_materialize('landing', 'm')")
    assert rows(db, "SELECT a, b FROM m") == [(1, 2)] * 2


@pytest.fixture
def later(connect, registry):
    """A connection that has no schema in its cache."""
    connection = connect()
    configure(connection, url=registry.url)
    return connection


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("query", ["SELECT sr_try_decode(payload) FROM landing", "TABLE v"])
def test_a_query_does_not_trust_a_pipelines_copy(db, later, registry, loaded, query, parallel):
    db.execute("SELECT sr_create_view('landing', 'v', skip_bad_rows => true)")
    before = rows(db, query)
    registry.add("s", record("b", "a"), schema_id=1)
    if parallel:
        force_parallel(later)
    for _ in range(2):
        with fails("55000", "changed its meaning", "sr_drop_stored_schemas"):
            later.execute(query)
    configure(later, fetch="off")
    assert rows(later, query) == before


def test_dropping_a_copy_reaches_other_connections(db, later, registry, loaded):
    query = "SELECT sr_decode(payload) FROM landing LIMIT 1"
    assert one(later, query) == {"a": 1, "b": 2}
    registry.add("s", record("b", "a"), schema_id=1)
    db.execute("SELECT sr_drop_stored_schemas(sr_registry_name())")
    assert one(later, query) == {"a": 2, "b": 1}


def test_a_connection_asks_once_about_a_pipelines_copy(db, later, registry, loaded):
    requests = registry.count()
    for _ in range(3):
        assert one(later, "SELECT sr_decode(payload) FROM landing LIMIT 1") == {"a": 1, "b": 2}
    assert registry.count() == requests + 1


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("fault", [status(503), status(401), status(404, {"error_code": 40403})])
def test_a_pipelines_copy_serves_queries_in_an_outage(db, later, registry, loaded, fault, parallel):
    registry.fault = fault
    if parallel:
        force_parallel(later)
    assert rows(later, "SELECT sr_decode(payload) FROM landing") == [({"a": 1, "b": 2},)] * 2


def test_a_frame_that_only_the_new_schema_fits_is_no_dead_letter(db, registry):
    text = 'syntax = "proto3"; message A { int32 a = 1; }'
    registry.add("s", text, "PROTOBUF")
    db.execute("SELECT sr_store_subject('s')")
    registry.add("s", text + "message B { int32 b = 1; }", "PROTOBUF", schema_id=1)
    create(db)
    land(db, frame(1, b"\x02\x02\x08\x01"))
    with fails("55000", "changed its meaning"):
        run(db)


def test_a_cached_schema_is_checked_too(db, registry):
    payload = frame(registry.add("s", record("a", "b")), b"\x02\x04")
    one(db, "SELECT sr_decode(%s)", payload)
    registry.add("s", record("b", "a"), schema_id=1)
    create(db)
    land(db, payload)
    with fails("55000", "Run it again"):
        run(db)
    run(db)
    assert rows(db, "SELECT a, b FROM target") == [(2, 1)]


@pytest.mark.parametrize(
    "fault", [status(503), status(401), html(404), status(404, {"error_code": 40403})]
)
def test_copies_serve_when_the_registry_does_not(db, registry, loaded, fault):
    registry.fault = fault
    land(db, *[frame(1, b"\x02\x04")] * 3)
    db.execute("CALL sr_run('p', batch_size => 1)")
    assert counts(db) == (0, 5, 0, 0)
    assert registry.count() == 2


@pytest.mark.parametrize("statement", ["CALL sr_run('p')", "SELECT sr_store_schemas('landing')"])
def test_locks_do_not_grow_with_new_ids(db, registry, statement):
    registry.schemas = {number: {"schema": '"int"'} for number in range(1, 301)}
    create(db)
    land(db, *(frame(number, b"\x02") for number in registry.schemas))
    with db.transaction():
        db.execute(statement)
        assert one(db, "SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()") < 100
    assert one(db, "SELECT count(*) FROM sr_stored_schemas") == 300
    assert registry.count() == 300


def test_an_unknown_id_is_asked_for_once_among_new_ones(db, registry):
    registry.schemas = {number: {"schema": '"int"'} for number in range(1, 21)}
    create(db)
    for number in registry.schemas:
        land(db, frame(number, b"\x02"), frame(99, b""))
    db.execute("CALL sr_run('p', max_bad_share => 1)")
    assert counts(db) == (0, 20, 0, 20)
    assert registry.count("/ids/99") == 1


def test_a_check_can_be_cancelled(db, registry, loaded):
    registry.fault = hang
    db.execute("SET statement_timeout = '200ms'")
    with fails("57014"):
        run(db)
    db.execute("RESET statement_timeout")
    assert counts(db) == (1, 1, 0, 0)
