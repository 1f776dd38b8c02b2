"""A coordinator and two workers, which all tests of one file share."""

from contextlib import ExitStack

import psycopg
import pytest

from support.cluster import running_cluster

SETTINGS = {
    "shared_preload_libraries": "citus, schema_registry",
    "citus.shard_count": "4",
    "citus.recover_2pc_interval": "-1",
    "wal_level": "logical",
}
# Citus splits a table by logical decoding, whose plugins later minor releases want listed.
PLUGIN_SETTING = "SELECT name FROM pg_settings WHERE name = 'output_plugin_libraries'"


@pytest.fixture(scope="module")
def nodes(bindir):
    with ExitStack() as stack:
        started = [stack.enter_context(running_cluster(bindir, SETTINGS)) for _ in range(3)]
        for node in started:
            node.configure({"citus.local_hostname": str(node.folder)})
            if node.run("psql", "-XAtc", PLUGIN_SETTING):
                node.configure({"output_plugin_libraries": "pgoutput, citus"})
            node.run("psql", "-Xc", "CREATE EXTENSION citus", "-c", "SELECT pg_reload_conf()")
        with psycopg.connect(started[0].dsn(), autocommit=True) as db:
            db.execute("SELECT citus_set_coordinator_host(%s, 5432)", (str(started[0].folder),))
            for worker in started[1:]:
                db.execute("SELECT citus_add_node(%s, 5432)", (str(worker.folder),))
        yield started


@pytest.fixture
def coordinator(nodes):
    """It has the extension, and nothing that an earlier test made."""
    with psycopg.connect(nodes[0].dsn(), autocommit=True) as admin:
        # Citus has views in the schema public, which therefore cannot be dropped.
        admin.execute("CREATE SCHEMA app")
        admin.execute("ALTER DATABASE postgres SET search_path = app")
        admin.execute("CREATE EXTENSION schema_registry SCHEMA app")
    yield nodes[0]
    with psycopg.connect(nodes[0].dsn(), autocommit=True) as admin:
        admin.execute("DROP EXTENSION schema_registry CASCADE")
        admin.execute("DROP SCHEMA app CASCADE")
        admin.execute("ALTER DATABASE postgres RESET ALL")


@pytest.fixture
def db(coordinator):
    with psycopg.connect(coordinator.dsn(), autocommit=True) as connection:
        yield connection
