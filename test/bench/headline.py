"""The three workloads through each main job, beside baselines and peers."""

import re
import statistics
from pathlib import Path

from bench import peers
from bench.tables import framed, glue_prefix, land, register, settle, store
from bench.timing import Connection, Job, elapsed, medians, print_table, query
from bench.workloads import WORKLOADS, Workload
from support.mock_registry import MockRegistry
from support.sql import one

BINARY_FORMATS = ("avro", "protobuf")

# The speed of the first job, as a multiple of the second's
COMPARISONS = [
    *(
        (f"{name} {job}", against.format(name))
        for job, against in [
            ("sr_decode", "text to jsonb"),
            ("sr_decode_as", "jsonb_populate_record"),
            ("sr_decode_as", "{} ClickHouse"),
            ("one column, view", "->> and a cast"),
            ("one column, sr_get_as", "->> and a cast"),
            ("sr_materialize", "CREATE TABLE AS"),
            ("sr_materialize", "{} Python consumer"),
            ("two cores", "{} one core"),
        ]
        for name in BINARY_FORMATS
    ),
    ("avro sr_decode_as", "avro-c reader"),
    ("avro all columns, LATERAL", "avro ClickHouse"),
    ("protobuf sr_decode_as", "upb"),
    ("json sr_decode", "text to jsonb"),
    ("avro all columns, LATERAL", "avro all columns, view"),
    ("avro all columns, (...).*", "avro all columns, view"),
    ("avro pipeline", "avro sr_materialize"),
    ("avro sr_decode, Glue frame", "avro sr_decode"),
    ("avro sr_encode", "avro-c writer"),
    ("json sr_validate", "jsonschema-rs"),
]


def _prepare(db: Connection, load: Workload) -> None:
    for name, bodies in load.bodies.items():
        schema_id = register(db, f"{load.name}-{name}", load.schemas[name], name)
        land(db, f"{name}_landing", framed(schema_id, name, bodies), load.rows)
        db.execute(f"SELECT sr_create_view('{name}_landing', '{name}_view')")
        if name == "avro":
            prefix = glue_prefix(db, schema_id)
            land(db, "glue_landing", [prefix + body for body in bodies], load.rows)

    store(
        db, "as_text", "text", "SELECT convert_from(substr(payload, 6), 'UTF8') FROM json_landing"
    )
    store(db, "as_jsonb", "jsonb", "SELECT sr_decode(payload) FROM avro_landing")
    db.execute("SELECT sr_materialize('avro_landing', 'typed')")
    settle(db, "typed")

    differing = one(
        db,
        "SELECT count(*) FROM (SELECT sr_decode(payload) FROM protobuf_landing"
        " EXCEPT SELECT doc FROM as_jsonb) d",
    )
    assert differing == 0, "the formats should hold the same records"


def _parallel(db: Connection, sql: str, rows: int) -> Job:
    return elapsed(db, f"SET LOCAL max_parallel_workers_per_gather = 1; {sql}", rows)


def _sql_jobs(db: Connection, load: Workload) -> dict[str, Job]:
    def count(expression: str, table: str) -> Job:
        return query(db, f"SELECT count({expression}) FROM {table}", load.rows)

    def discard(select: str) -> Job:
        return query(db, f"EXPLAIN (ANALYZE, TIMING off) {select}", load.rows)

    def fill(statement: str, before: str = "", after: str = "") -> Job:
        # The checkpoint frees WAL files for reuse, as on a server that has run for a while.
        after = f"{after} DROP TABLE filled; CHECKPOINT"
        return query(db, statement, load.rows, before, after)

    jobs = {
        "bare scan": count("get_byte(payload, 0)", "avro_landing"),
        "text to jsonb": count("doc::jsonb", "as_text"),
        "jsonb_populate_record": count("jsonb_populate_record(NULL::typed, doc)", "as_jsonb"),
        "bare scan of jsonb": count("pg_column_size(doc)", "as_jsonb"),
        "->> and a cast": count(f"(doc->>'{load.column}')::bigint", "as_jsonb"),
        "CREATE TABLE AS": fill("CREATE TABLE filled AS TABLE typed"),
    }
    for name in load.bodies:
        table = f"{name}_landing"
        jobs[f"{name} sr_decode"] = count("sr_decode(payload)", table)
        jobs[f"{name} sr_decode_as"] = count("sr_decode_as(NULL::typed, payload)", table)
        jobs[f"{name} one column, view"] = count(load.column, f"{name}_view")
        jobs[f"{name} one column, sr_get_as"] = count(
            f"sr_get_as(NULL::bigint, payload, '{load.column}')", table
        )
        jobs[f"{name} sr_materialize"] = fill(f"SELECT sr_materialize('{table}', 'filled')")
        jobs[f"{name} sr_encode"] = count(f"sr_encode(doc, '{load.name}-{name}')", "as_jsonb")
    for name in BINARY_FORMATS:
        scan = f"SELECT count(sr_decode(payload)) FROM {name}_landing"
        jobs[f"{name} one core"] = elapsed(db, scan, load.rows)
        jobs[f"{name} two cores"] = _parallel(db, scan, load.rows)

    return jobs | {
        "avro all columns, view": discard("TABLE avro_view"),
        "avro all columns, LATERAL": discard(
            "SELECT r.* FROM avro_landing, sr_decode_as(NULL::typed, payload) r"
        ),
        "avro all columns, (...).*": discard(
            "SELECT (sr_decode_as(NULL::typed, payload)).* FROM avro_landing"
        ),
        "avro all columns, sr_decode_rows": discard(
            "SELECT * FROM sr_decode_rows(NULL::typed, 'avro_landing')"
        ),
        "avro pipeline": fill(
            "CALL sr_run('bench')",
            before="SELECT sr_create_pipeline('bench', 'avro_landing', 'filled')",
            after="SELECT sr_drop_pipeline('bench');",
        ),
        "avro sr_decode, Glue frame": count("sr_decode(payload)", "glue_landing"),
        "json sr_validate": count("v", "json_landing, sr_validate(payload) v"),
    }


def _peer_jobs(
    db: Connection, load: Workload, folder: Path, registry: MockRegistry
) -> dict[str, Job]:
    return {
        "avro ClickHouse": peers.clickhouse_avro(folder, load, registry),
        "protobuf ClickHouse": peers.clickhouse_protobuf(folder, load),
        "avro-c reader": peers.avro_c(folder, load, "read"),
        "avro-c writer": peers.avro_c(folder, load, "write"),
        "upb": peers.upb(load),
        "jsonschema-rs": peers.python_validator(load),
        **{
            f"{name} Python consumer": peers.python_consumer(db, load, name, "typed")
            for name in BINARY_FORMATS
        },
    }


def run(db: Connection, folder: Path, only: str) -> dict[str, float]:
    """Print the times and the ratios, and return the ratios' geometric means."""
    times = []
    with MockRegistry() as registry:
        for load in WORKLOADS:
            db.execute(f"CREATE SCHEMA {load.name}; SET search_path = {load.name}, public")
            _prepare(db, load)
            jobs = _sql_jobs(db, load) | _peer_jobs(db, load, folder, registry)
            times.append(medians({k: job for k, job in jobs.items() if re.search(only, k)}))
            db.execute(f"DROP SCHEMA {load.name} CASCADE; RESET search_path")

    names = [load.name for load in WORKLOADS]
    print_table(
        "Nanoseconds a row",
        ["Job", *names],
        ([job, *(f"{t[job]:,.0f}" for t in times)] for job in times[0]),
    )
    ratios = {
        f"{job} / {against}": [t[against] / t[job] for t in times]
        for job, against in COMPARISONS
        if job in times[0] and against in times[0]
    }
    means = {label: statistics.geometric_mean(each) for label, each in ratios.items()}
    print_table(
        "Speed of the first job, as a multiple of the second's",
        ["Jobs", *names, "mean"],
        ([label, *(f"{r:.2f}" for r in [*each, means[label]])] for label, each in ratios.items()),
    )
    return means
