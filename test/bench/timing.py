"""Timing jobs side by side, and printing the results."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import psycopg

Connection = psycopg.Connection[Any]
# Does its work once, and returns the nanoseconds that a row took.
Job = Callable[[], float]
ROUNDS = 5


def medians(jobs: Mapping[str, Job]) -> dict[str, float]:
    """The jobs take turns, so that a change in the machine's speed meets them all."""
    rounds = [{name: job() for name, job in jobs.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(times[name] for times in rounds) for name in jobs}


def backend_nanoseconds(db: Connection) -> int:
    return int(Path(f"/proc/{db.info.backend_pid}/schedstat").read_text().split()[0])


def timed(clock: Callable[[], int], rows: int, work: Callable[[], object]) -> float:
    start = clock()
    work()
    return (clock() - start) / rows


def query(db: Connection, sql: str, rows: int, before: str = "", after: str = "") -> Job:
    """The backend's CPU time for a statement. What comes before and after is not timed."""

    def job() -> float:
        db.execute(before)
        taken = timed(lambda: backend_nanoseconds(db), rows, lambda: db.execute(sql))
        db.execute(after)
        return taken

    return job


def elapsed(db: Connection, sql: str, rows: int) -> Job:
    return lambda: timed(time.perf_counter_ns, rows, lambda: db.execute(sql))


def in_process(rows: int, work: Callable[[], object]) -> Job:
    return lambda: timed(time.process_time_ns, rows, work)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown, with the first column to the left and the others to the right."""
    lines = [header, *rows]
    widths = [max(len(line[n]) for line in lines) for n in range(len(header))]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"\n{title}\n")
    for first, *rest in lines:
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        print(f"| {' | '.join(cells)} |", flush=True)
