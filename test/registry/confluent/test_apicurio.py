"""Apicurio's two kinds of id, and its ways to name a Protobuf message."""

import struct

import pytest

from support.mock_registry import MockApicurio
from support.mock_server import html, status
from support.pipelines import counts, create, run
from support.sql import configure, fails, frame, one, rows

DECODE = "SELECT sr_decode(%s)"
TRY_DECODE = "SELECT sr_try_decode(%s)"
PROTO = """syntax = "proto3"; package p;
    message First { int64 first_id = 1; } message Second { int64 amount = 1; }"""


def record(field):
    return {"type": "record", "name": "R", "fields": [{"name": field, "type": "int"}]}


def wide(schema_id, body=b"\x02"):
    return struct.pack(">bq", 0, schema_id) + body


@pytest.fixture
def apicurio(db):
    """GlobalIds 1 to 4 have the fields a, a, b and c. ContentIds 1 to 3 have a, b and c."""
    with MockApicurio() as mock:
        for number, field in enumerate("aabc"):
            mock.add_global(f"s{number}", record(field))
        configure(db, url=mock.url, id_bytes=8)
        yield mock


def test_an_id_decodes_only_if_it_has_one_meaning(db, apicurio):
    assert one(db, DECODE, wide(1)) == {"a": 1}
    assert one(db, DECODE, wide(4)) == {"c": 1}
    assert one(db, TRY_DECODE, wide(99)) is None
    with fails("55000", "globalId or a contentId", "apicurio_ids"):
        one(db, TRY_DECODE, wide(3))
    with fails("55000", "apicurio_ids"):
        one(db, "SELECT sr_try_decode(%s, %s)", b"\x02", struct.pack(">q", 3))


def test_a_schema_that_was_uploaded_in_latin_1(db, apicurio):
    text = '// café\nsyntax = "proto3"; message M { int32 a = 1; }'
    configure(db, apicurio_ids="global")
    apicurio.next_faults = [status(200, text.encode("latin-1"))]
    assert one(db, DECODE, wide(1, b"\0\x08\x07")) == {"a": 7}
    assert one(db, "SELECT definition FROM sr_schema(%s)", wide(1, b"\0")) == text.replace(
        "é", "\ufffd"
    )


def test_a_nul_does_not_end_a_schema(db, apicurio):
    text = b'syntax = "proto3"; message M { int32 a = 1; /* \0 */ int32 b = 2; }\0'
    configure(db, apicurio_ids="global")
    apicurio.next_faults = [status(200, text)]
    assert one(db, DECODE, wide(1, b"\0\x08\x07\x10\x08")) == {"a": 7, "b": 8}


def test_a_deleted_global_id_is_not_taken_for_a_content_id(db, apicurio):
    del apicurio.global_ids[3]
    with fails("55000", "apicurio_ids"):
        one(db, TRY_DECODE, wide(3))


def test_the_setting_decides_wide_ids_only(db, apicurio):
    for choice, field in [("global", "b"), ("content", "c")]:
        configure(db, apicurio_ids=choice, id_bytes=8)
        assert one(db, DECODE, wide(3)) == {field: 1}
        configure(db, id_bytes=4)
        assert one(db, DECODE, frame(3, b"\x02")) == {"c": 1}
    configure(db, apicurio_ids="auto", id_bytes=8)
    with fails("55000"):
        one(db, DECODE, wide(3))


@pytest.mark.parametrize(
    ("fault", "sqlstate"),
    [
        (html(200), "08P01"),
        (html(404), "08P01"),
        (status(200, b"// caf\xe9"), "08P01"),
        (status(404, {"error_code": 404, "name": "NotFoundException"}), "08P01"),
        (status(403), "28000"),
        (status(503), "08006"),
    ],
)
def test_a_fault_is_no_bad_row(db, apicurio, fault, sqlstate):
    configure(db, apicurio_ids="global", max_retries=0)
    apicurio.fault = fault
    with fails(sqlstate):
        one(db, TRY_DECODE, wide(3))


def test_copies_keep_the_kinds_apart(db, apicurio):
    db.execute("CREATE TABLE landing AS SELECT %s::bytea AS payload", [wide(3)])
    db.execute("SELECT sr_store_subject('s3')")
    for url in (apicurio.url, ""):
        configure(db, url=url, fetch="off")
        with fails("55000", "apicurio_ids"):
            one(db, DECODE, wide(3))

    configure(db, url=apicurio.url, fetch="on", apicurio_ids="global")
    assert one(db, "SELECT sr_store_schemas('landing', id_bytes => 8)") == 1
    stored = rows(db, "SELECT frame, schema_id FROM sr_stored_schemas WHERE schema_id > 0")
    assert sorted(stored) == [("apicurio", 3), ("confluent", 3)]
    assert rows(db, "SELECT * FROM sr_changed_schemas() WHERE schema_id > 0") == []

    db.execute("SELECT sr_cache_clear()")
    configure(db, fetch="off")
    assert one(db, DECODE, wide(3)) == {"b": 1}
    configure(db, url="", id_bytes=4)
    assert one(db, DECODE, frame(3, b"\x02")) == {"c": 1}


def test_pipelines_and_views_remember_the_choice(db, apicurio):
    db.execute("CREATE TABLE landing AS SELECT %s::bytea AS payload", [wide(3)])
    create(db, id_bytes=8)
    with fails("55000", "apicurio_ids"):
        run(db)
    configure(db, apicurio_ids="global")
    run(db)
    db.execute("SELECT sr_create_view('landing', 'seen', id_bytes => 8)")
    assert rows(db, "SELECT b FROM target UNION ALL SELECT b FROM seen") == [(1,), (1,)]

    db.execute("INSERT INTO landing TABLE landing")
    configure(db, apicurio_ids="content")
    for statement in ("CALL sr_run('p')", "TABLE seen"):
        with fails("55000", 'apicurio_ids to "global"'):
            db.execute(statement)
    assert counts(db) == (1, 1, 0, 0)


@pytest.mark.parametrize("index", ["zigzag", "unsigned", "none"])
def test_a_type_name_before_the_body(db, apicurio, index):
    global_id = apicurio.add_global("p", PROTO, "PROTOBUF")
    body = b"\x08\x0a\x06Second\x08\x2a"
    configure(db, protobuf_index=index)
    assert one(db, DECODE, wide(global_id, body)) == {"amount": 42}
    assert one(db, "SELECT sr_decode(%s, %s)", body, wide(global_id)[1:9]) == {"amount": 42}
    with fails("22P03", '"Secon"'):
        one(db, DECODE, wide(global_id, b"\x07\x0a\x05Secon\x08\x2a"))
    for length in range(len(body)):
        one(db, TRY_DECODE, wide(global_id, body[:length]))

    configure(db, id_bytes=4)
    assert one(db, DECODE, frame(apicurio.global_ids[global_id], body)) == {"amount": 42}


@pytest.mark.parametrize("index", ["zigzag", "none"])
def test_a_bare_id_names_no_message(db, apicurio, index):
    def decode(global_id):
        return one(db, "SELECT sr_decode(%s, %s)", b"\x08\x2a", struct.pack(">q", global_id))

    two = apicurio.add_global("two", PROTO, "PROTOBUF")
    single = apicurio.add_global("one", PROTO.partition("message Second")[0], "PROTOBUF")
    configure(db, apicurio_ids="global", protobuf_index=index)
    assert decode(single) == {"first_id": 42}
    with fails("22P03", "message_type"):
        decode(two)
    configure(db, message_type="p.Second")
    assert decode(two) == {"amount": 42}


def test_a_global_id_for_another_registry_is_one_dead_letter(db, apicurio):
    elsewhere = apicurio.url.removesuffix("/apis/ccompat/v7")
    configure(db, url=elsewhere, registry_name="ours", id_bytes=4)
    db.execute(
        """CREATE TABLE landing AS SELECT %s::bytea AS payload,
           ARRAY[('apicurio.value.globalId', int8send(3))::sr_header] AS headers""",
        [b"\x02"],
    )
    create(db, header_column="headers")
    run(db)
    letter = "SELECT sqlstate, message ~ 'not Apicurio' FROM sr_dead_letters"
    assert rows(db, letter) == [("42704", True)]

    configure(db, url=apicurio.url)
    db.execute("CALL sr_retry('p')")
    assert rows(db, "TABLE target") == [(1,)]
