"""Fixtures for tests that need a remote registry. Name this module in `pytest_plugins`."""

from collections.abc import Iterator
from typing import Any

import psycopg
import pytest

from support.mock_registry import MockRegistry
from support.sql import configure


@pytest.fixture
def registry(db: psycopg.Connection[Any]) -> Iterator[MockRegistry]:
    """An empty Confluent registry, which `db` is set to use."""
    with MockRegistry() as mock:
        configure(db, url=mock.url)
        yield mock
