"""Waiting for another process to get somewhere."""

import time
from typing import Any

import psycopg

from support.sql import one

PATIENCE_SECONDS = 60


def wait_until(db: psycopg.Connection[Any], query: str, *params: object) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not one(db, query, *params):
        assert time.monotonic() < deadline, f"never became true: {query}"
        time.sleep(0.01)
