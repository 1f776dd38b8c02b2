"""Jobs that are not a scan of a workload: first rows, upserts, compatibility and memory."""

import json
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from psycopg import sql

from bench.tables import framed, land, register, settle
from bench.timing import Connection, Job, medians, print_table, query, timed
from bench.workloads import FLAT, WORKLOADS

ROWS = 200_000
UPSERT = ", mode => 'upsert', target_key => '{id}', order_by => '{position}'"


def _first_row(connect: Callable[[], Connection], select: str) -> Job:
    def job() -> float:
        with connect() as db:
            return timed(time.perf_counter_ns, 1, lambda: db.execute(select))

    return job


def _pipeline(db: Connection, options: str) -> Job:
    return query(
        db,
        "CALL sr_run('events')",
        ROWS,
        before=f"SELECT sr_create_pipeline('events', 'events', 'filled'{options})",
        after="SELECT sr_drop_pipeline('events'); DROP TABLE filled",
    )


def _history(db: Connection, versions: int) -> Job:
    def version(n: int) -> str:
        added = {"name": f"added_{n}", "type": "int", "default": 0}
        return json.dumps(FLAT.avro | {"fields": [*FLAT.avro["fields"], added]})

    db.execute("SELECT sr_create_subject('history', mode => 'none')")
    for n in range(versions):
        register(db, "history", version(n))
    db.execute("SELECT sr_set_compatibility('history', 'full_all', 1)")
    candidate = sql.quote(version(versions))
    return query(db, f"SELECT count(*) FROM sr_subject_issues('history', {candidate})", 1)


def _land_events(db: Connection, table: str, rows: int) -> None:
    db.execute(
        f"CREATE TABLE {table} AS SELECT row_number() OVER () AS position, payload"
        f" FROM generate_series(1, {rows} / (SELECT count(*) FROM sample)), sample"
    )
    settle(db, table)


def _sample(db: Connection) -> None:
    flat = WORKLOADS[0]
    payloads = framed(register(db, "sample", flat.schemas["avro"]), "avro", flat.bodies["avro"])
    db.execute("DROP TABLE IF EXISTS sample")
    land(db, "sample", payloads, len(payloads))


def run(connect: Callable[[], Connection], only: str) -> None:
    with connect() as db:
        _sample(db)
        _land_events(db, "events", ROWS)
        jobs = {
            "a new connection's first row, undecoded": _first_row(
                connect, "SELECT payload FROM sample LIMIT 1"
            ),
            "a new connection's first row, decoded": _first_row(
                connect, "SELECT sr_decode(payload) FROM sample LIMIT 1"
            ),
            "a row of an append pipeline": _pipeline(db, ""),
            "a row of an upsert into 10,000 keys": _pipeline(db, UPSERT),
            "a candidate against 1,000 versions": _history(db, 1000),
        }
        times = medians({name: job for name, job in jobs.items() if re.search(only, name)})
        db.execute("DROP TABLE events")
    print_table(
        "Other jobs", ["Job", "Microseconds"], ([k, f"{t / 1000:,.2f}"] for k, t in times.items())
    )


def _peak_megabytes(connect: Callable[[], Connection], statements: list[str]) -> str:
    """Sample the private memory of a new backend while it runs the statements."""
    with connect() as db, ThreadPoolExecutor() as pool:
        status = Path(f"/proc/{db.info.backend_pid}/status")
        running = pool.submit(lambda: [db.execute(statement) for statement in statements])
        peak = 0
        while not running.done():
            peak = max(peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status.read_text())))
            time.sleep(0.01)
        running.result()
    return f"{peak / 1024:.1f}"


def memory(connect: Callable[[], Connection]) -> None:
    jobs = {
        "sr_decode": ["SELECT count(sr_decode(payload)) FROM many"],
        "sr_decode_as": [
            "SELECT count(r.name) FROM many, sr_decode_as(NULL::sample_typed, payload) r"
        ],
        "sr_materialize": ["SELECT sr_materialize('many', 'filled')", "DROP TABLE filled"],
        "pipeline": [
            "SELECT sr_create_pipeline('many', 'many', 'filled')",
            "CALL sr_run('many')",
            "SELECT sr_drop_pipeline('many'); DROP TABLE filled",
        ],
    }
    sizes = (1_000_000, 10_000_000)
    peaks = []
    with connect() as db:
        _sample(db)
        db.execute("SELECT sr_materialize('sample', 'sample_typed')")
        for rows in sizes:
            _land_events(db, "many", rows)
            peaks.append({name: _peak_megabytes(connect, job) for name, job in jobs.items()})
            db.execute("DROP TABLE many")
    print_table(
        "Peak private memory of the backend, in MB",
        ["Job", *(f"{rows:,} rows" for rows in sizes)],
        ([name, *(peak[name] for peak in peaks)] for name in jobs),
    )
