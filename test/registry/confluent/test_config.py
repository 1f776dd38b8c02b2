"""Aliases, policies, groups and deleted versions, as Confluent's server treats them."""

import json
import time

import pytest

from support.mock_server import status
from support.sql import configure, fails, frame, one, rows

DECODE = "SELECT sr_try_decode(%s)"


def issues(db, schema):
    query = "SELECT DISTINCT version FROM sr_subject_issues('s', %s) ORDER BY 1"
    return [version for (version,) in rows(db, query, json.dumps(schema))]


def properties(**values):
    return {"properties": values}


def test_gate_refuses_a_misspelt_subject(db, registry):
    payload = frame(registry.add("orders", '"int"'), b"\x02")
    configure(db, subject="odrers", min_compatibility="backward")
    with fails("55000", '"odrers" does not exist'):
        one(db, DECODE, payload)
    with fails("42704"):
        one(db, "SELECT sr_check_compatibility('odrers', 'backward')")

    registry.levels["planned"] = "FULL"
    assert one(db, "SELECT sr_check_compatibility('planned', 'full')")


def test_a_pass_lapses_unless_the_registry_is_down(db, registry):
    payload = frame(registry.add("lowered", '"int"'), b"\x02")
    registry.add("unheard", '"int"')
    for subject in ("lowered", "unheard"):
        configure(db, subject=subject, min_compatibility="backward")
        assert one(db, DECODE, payload) == 1
        registry.levels[subject] = "NONE"
    time.sleep(30.1)  # for which a verdict is in force

    registry.fault = status(503)
    assert one(db, DECODE, payload) == 1
    registry.fault = None
    configure(db, subject="lowered")
    with fails("55000", "has compatibility NONE"):
        one(db, DECODE, payload)


def test_an_alias_has_the_level_of_its_subject(db, registry):
    payload = frame(registry.add("orders", '"int"'), b"\x02")
    registry.levels["orders"] = "NONE"
    registry.configs |= {"sales": {"alias": "orders"}, "dangling": {"alias": "gone"}}
    configure(db, subject="sales", min_compatibility="backward")
    with fails("55000", "has compatibility NONE"):
        one(db, DECODE, payload)
    configure(db, subject="dangling")
    with fails("55000", "does not exist"):
        one(db, DECODE, payload)


def test_policy(db, registry):
    registry.add("s", {"type": "object", "properties": {"a": {"type": "string"}}}, "JSON")
    wider = {"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "string"}}}
    assert issues(db, wider) == [1]
    registry.configs["s"] = {"compatibilityPolicy": "LENIENT"}
    assert issues(db, wider) == []
    registry.configs["s"] = {"compatibilityPolicy": "LOGICAL"}
    with fails("0A000", "LOGICAL"):
        issues(db, wider)


@pytest.mark.parametrize(
    ("level", "config", "expected"),
    [
        ("BACKWARD_TRANSITIVE", {}, [2, 4]),
        ("BACKWARD", {}, [4]),
        ("BACKWARD", {"defaultMetadata": properties(major="1")}, [4]),
        ("BACKWARD", {"overrideMetadata": properties(major="1")}, [3]),
        ("BACKWARD", {"overrideMetadata": properties(major="9")}, []),
    ],
)
def test_group(db, registry, level, config, expected):
    for kind, major in [("int", "1"), ("long", "2"), ("float", "1"), ("double", "2")]:
        registry.add("s", f'"{kind}"', metadata=properties(major=major))
    registry.levels["s"] = level
    registry.configs["s"] = {"compatibilityGroup": "major"} | config
    assert issues(db, "boolean") == expected


def test_validate_fields(db, registry):
    old = {"type": "record", "name": "R", "fields": []}
    new = old | {"fields": [{"name": "b", "type": "int", "default": 0}]}
    registry.add("s", old, metadata={"properties": {"confluent:reserved": "a, b ,"}})
    assert issues(db, new) == []
    registry.configs["s"] = {"validateFields": True}
    assert issues(db, new) == [1]


def test_deleted_versions_are_stored_for_reading_only(db, registry):
    kept, deleted = registry.add("s", '"int"'), registry.add("s", '"long"')
    registry.deleted.add(("s", 2))
    assert one(db, "SELECT sr_store_subject('s')") == 2
    configure(db, fetch="off")
    assert one(db, DECODE, frame(deleted, b"\x02")) == 1
    assert one(db, "SELECT sr_schema_id(sr_encode('1', 's'))") == kept


def test_a_deleted_subject_is_stored(db, registry):
    registry.add("s", '"int"')
    registry.deleted.add(("s", 1))
    assert one(db, "SELECT sr_store_subject('s')") == 1
