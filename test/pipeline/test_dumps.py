"""Dumps and restores: in parts, in parallel, with tables left out, and by ordinary roles."""

import re

import psycopg
import pytest

from support.landing import avro_writer, record
from support.pipelines import NOT_A_FRAME, counts, create, ids, run
from support.sql import fails, one, rows

# The sources sort after sr_pipeline, so a dump fills them once their pipelines are there.
TABLES = """
    CREATE TABLE topic (day int, payload bytea) PARTITION BY LIST (day);
    CREATE TABLE topic_1 PARTITION OF topic FOR VALUES IN (1);
    CREATE TABLE topic_2 PARTITION OF topic DEFAULT;
    CREATE SCHEMA x; CREATE TYPE x.mood AS ENUM ('a');
    CREATE TABLE x.topic (m x.mood, payload bytea);
    SELECT sr_create_pipeline('p', 'topic', 'target');
    SELECT sr_create_pipeline('x', 'x.topic', 'x.target', carry => '{m}')"""


@pytest.fixture
def order(db):
    write = avro_writer(db, record(id="long"))
    return lambda number: write(id=number)


def insert(db, order, number):
    db.execute("INSERT INTO topic VALUES (%s, %s)", [number % 2, order(number)])
    db.execute("INSERT INTO x.topic VALUES ('a', %s)", [order(number)])


@pytest.fixture
def loaded(db, order):
    """Rows 1 and 2 are loaded, and 3 is pending."""
    db.execute(TABLES)
    for number in (1, 2, 3):
        run(db)
        run(db, "x")
        insert(db, order, number)


@pytest.fixture
def copy(cluster, database):
    cluster.run("createdb", f"{database}_copy")
    with psycopg.connect(cluster.dsn(f"{database}_copy"), autocommit=True) as connection:
        yield connection
    cluster.run("dropdb", "--force", f"{database}_copy")


@pytest.fixture
def restore(cluster, database, copy):
    def pipe(*options, edit=lambda script: script):
        script = edit(cluster.run("pg_dump", *options, database))
        cluster.run("psql", "-Xv", "ON_ERROR_STOP=1", copy.info.dbname, stdin=script)
        return script

    return pipe


def assert_goes_on(copy, order):
    insert(copy, order, 4)
    copy.execute("UPDATE topic SET day = 1 - day")
    run(copy)
    run(copy, "x")
    assert ids(copy) == ids(copy, "x.target") == [1, 2, 3, 4]


@pytest.mark.usefixtures("loaded")
@pytest.mark.parametrize(
    "options",
    ["", "--disable-triggers", "--inserts", "--enable-row-security", "--load-via-partition-root"],
)
def test_data_only(copy, restore, order, options):
    # Version 0.1.0 wrote its triggers like this.
    restore("--schema-only", edit=lambda script: script.replace("INSERT OR DELETE", "INSERT"))
    restore("--data-only", *options.split())
    assert_goes_on(copy, order)


@pytest.mark.usefixtures("loaded")
def test_parallel(cluster, database, copy, order):
    name = copy.info.dbname
    cluster.run("pg_dump", "-Fc", "-f", name, database)

    # Workers may come to the partitions last, after the trigger, while the others are idle.
    items = cluster.run("pg_restore", "-l", name).splitlines()
    late = [item for item in items if "TABLE DATA public topic_" in item]
    ours = [item for item in items if "TABLE DATA public sr_pipeline " in item]

    def restore_items(part, *options):
        (cluster.folder / "items").write_text("\n".join(part))
        return cluster.run("pg_restore", "--exit-on-error", "-L", "items", *options, name)

    restore_items([item for item in items if item not in late + ours], "-j3", "-d", name)
    script = restore_items(ours, "-f-")
    settings, _, rest = re.sub(r"(?m)^\\(un)?restrict.*", "", script).partition("COPY ")
    command, _, data = rest.partition("\n")
    with psycopg.connect(cluster.dsn(name), autocommit=True) as worker:
        worker.execute(settings)
        with worker.cursor().copy(f"COPY {command}") as stream:
            stream.write(data.partition("\\.\n")[0])
        restore_items(late, "-j3", "-d", name)
    assert_goes_on(copy, order)


@pytest.mark.usefixtures("loaded")
@pytest.mark.parametrize("renamed", [False, True], ids=["named", "renamed"])
@pytest.mark.parametrize(
    "client", ["psql", "psql -1", "pg_restore", "pg_restore -1", "pg_restore -j3"]
)
@pytest.mark.parametrize(
    "steps",
    [
        "--no-comments",
        "--section=pre-data, --section=data, --section=post-data",
        "--section=pre-data, --section=post-data, --section=data",
        "--schema-only, --data-only",
        "--schema-only, --data-only --disable-triggers",
    ],
)
def test_ordinary_restores_need_no_answer(cluster, database, copy, order, steps, client, renamed):
    name = copy.info.dbname
    program, *options = client.split()
    options += ["-d", f"dbname={name}" + " application_name=deploy" * renamed]
    cluster.run("pg_dump", "-Fc", "-f", name, database)
    for step in steps.split(","):
        if program == "psql":
            script = cluster.run("pg_restore", "-f-", *step.split(), name)
            cluster.run("psql", "-Xv", "ON_ERROR_STOP=1", "-f-", *options, stdin=script)
        else:
            cluster.run("pg_restore", "--exit-on-error", *options, *step.split(), name)
    assert_goes_on(copy, order)


@pytest.mark.usefixtures("loaded")
def test_a_pooled_connection_restores_one_dump_at_a_time(cluster, database, copy, restore, order):
    def play(*options):
        script = cluster.run("pg_dump", "--data-only", "--inserts", *options, database)
        copy.execute(re.sub(r"(?m)^\\(un)?restrict.*", "", script))
        copy.execute("DISCARD ALL")

    restore("--schema-only")
    play()
    copy.execute("TRUNCATE x.topic")
    with fails("55000", "does not know whether to load"):
        play("--table=x.topic")
    assert_goes_on(copy, order)


@pytest.mark.usefixtures("loaded")
@pytest.mark.parametrize("options", ["", "--inserts", "--disable-triggers"])
@pytest.mark.parametrize("answer", ["load", "skip"])
@pytest.mark.parametrize("removed", [False, True], ids=["left out", "removed"])
def test_rows_that_are_restored_apart_need_an_answer(
    db, copy, restore, order, options, answer, removed
):
    restore(*([] if removed else ["--exclude-table-data=x.topic"]))
    copy.execute("TRUNCATE x.topic")
    if answer == "load":
        db.execute("TRUNCATE x.topic")
        insert(db, order, 4)
        insert(db, order, 5)
    feed = ["--data-only", "--table=x.topic", *options.split()]
    if options != "--disable-triggers":
        with pytest.raises(RuntimeError, match="does not know whether to load"):
            restore(*feed)
    restore(*feed, edit=lambda script: f"SET schema_registry.attached_rows = {answer};\n{script}")
    if (options, answer) == ("--disable-triggers", "load"):
        with fails("55000", "gap"):
            run(copy, "x")
    else:
        run(copy, "x")
        assert ids(copy, "x.target") == ([1, 2, 3, 4, 5] if answer == "load" else [1, 2, 3])


@pytest.mark.usefixtures("loaded")
def test_two_dumps_in_one_session(cluster, database, restore):
    later = cluster.run("pg_dump", "--data-only", "--table=x.topic", database)
    with pytest.raises(RuntimeError, match="does not know whether to load"):
        restore("--exclude-table-data=x.topic", edit=lambda script: script + later)


@pytest.mark.usefixtures("loaded")
def test_rows_restored_into_a_live_pipeline_are_new(copy, restore):
    restore("--exclude-table-data=x.topic")
    run(copy, "x")
    restore("--data-only", "--table=x.topic")
    assert counts(copy, "x")[0] == 3
    restore("--data-only", "--table=x.topic", "--disable-triggers")
    with fails("55000", "gap"):
        run(copy, "x")


@pytest.mark.usefixtures("loaded")
@pytest.mark.parametrize("options", ["", "--inserts", "--disable-triggers"])
def test_later_dump_into_a_source_that_was_empty_is_new(db, copy, restore, order, options):
    db.execute("TRUNCATE x.topic, topic_2")
    restore()
    insert(db, order, 4)
    restore("--data-only", "--table=x.topic", "--table=topic_2", *options.split())
    for name, target in (("p", "target"), ("x", "x.target")):
        if options == "--disable-triggers":
            with fails("55000", "gap"):
                run(copy, name)
        else:
            run(copy, name)
            assert ids(copy, target) == [1, 2, 3, 4]


@pytest.mark.parametrize("options", ["", "--inserts", "--disable-triggers"])
def test_rows_that_hash_to_other_partitions(db, copy, restore, order, options):
    # An enum's label is hashed by its OID, which is another in the copy.
    labels = ", ".join(f"'{number}'" for number in range(40))
    db.execute(
        f"""CREATE TYPE kind AS ENUM ({labels});
            CREATE TABLE topic (k kind, payload bytea) PARTITION BY HASH (k);
            CREATE TABLE topic_1 PARTITION OF topic FOR VALUES WITH (MODULUS 2, REMAINDER 0);
            CREATE TABLE topic_2 PARTITION OF topic FOR VALUES WITH (MODULUS 2, REMAINDER 1)"""
    )
    create(db, source="topic")
    for number in range(40):
        db.execute("INSERT INTO topic VALUES (%s, %s)", [str(number), order(number)])
    restore("--schema-only")
    restore("--data-only", "--load-via-partition-root", *options.split())
    assert counts(copy)[0] == 40
    if not options:
        restore("--data-only", "--load-via-partition-root", "--table=topic_*")
        assert counts(copy)[0] == 80


@pytest.mark.usefixtures("loaded")
def test_gap_is_dumped(db, copy, restore):
    db.execute("ALTER TABLE topic DISABLE TRIGGER ALL; ALTER TABLE topic ENABLE TRIGGER ALL")
    restore()
    assert rows(copy, "SELECT name FROM sr_pipelines WHERE gap IS NOT NULL") == [("p",)]


@pytest.mark.usefixtures("loaded")
@pytest.mark.parametrize(
    ("option", "lost"), [("-Tx.target", "target"), ("-Tx.topic", "source"), ("-Nx", "source")]
)
def test_table_left_out(copy, restore, option, lost):
    restore(option)
    run(copy)
    assert ids(copy) == [1, 2, 3]
    gaps = "SELECT name, gap FROM sr_pipelines ORDER BY name"
    assert rows(copy, gaps) == [("p", None), ("x", f"restored without its {lost}")]
    copy.execute("SELECT sr_set_pipeline_owner('x', 'postgres')")
    with fails("55000", f"without its {lost}"):
        run(copy, "x")
    if lost == "target":
        restore("--table=x.target")
        copy.execute("SELECT sr_acknowledge_gap('x')")
        run(copy, "x")
        assert ids(copy, "x.target") == [1, 2, 3]
    copy.execute("SELECT sr_drop_pipeline('x')")


@pytest.mark.usefixtures("loaded")
@pytest.mark.parametrize("spelled", ["-", "10", "no_such_role"])
def test_dropped_owner(db, copy, restore, spelled):
    db.execute("CREATE ROLE brief; SELECT sr_set_pipeline_owner('x', 'brief'); DROP ROLE brief")
    script = restore(edit=lambda script: script.replace("\tx\t-\t", f"\tx\t{spelled}\t"))
    assert f"\tx\t{spelled}\t" in script
    with fails("55000", "sr_set_pipeline_owner"):
        run(copy, "x")
    copy.execute("SELECT sr_set_pipeline_owner('x', 'postgres')")
    run(copy, "x")
    assert ids(copy, "x.target") == [1, 2, 3]


@pytest.mark.usefixtures("loaded")
def test_after_the_schema_and_the_tables_have_changed(db, copy, restore):
    db.execute(
        """ALTER TABLE sr_pipeline_queue ADD note text; ALTER TABLE sr_pipeline_queue DROP note;
           ALTER SCHEMA public RENAME TO old"""
    )
    restore()
    copy.execute("CALL old.sr_run('p')")
    assert ids(copy, "old.target") == [1, 2, 3]


@pytest.fixture
def owner(db, database, connect):
    role = f"{database}_owner"
    db.execute(f"CREATE ROLE {role} LOGIN; ALTER DATABASE {database} OWNER TO {role}")
    return connect(role)


@pytest.mark.parametrize("options", [[], ["--inserts"]])
def test_database_owner_dumps_its_part(db, owner, copy, restore, order, options):
    owner.execute("CREATE TABLE landing (n serial, payload bytea)")
    create(owner, mode="upsert", target_key="{id}", order_by="{n}")
    add = "INSERT INTO landing (payload) VALUES (%s)"
    owner.cursor().executemany(add, [[order(1)], [NOT_A_FRAME]])
    run(owner)
    owner.execute(add, [order(2)])
    db.execute(
        """CREATE TABLE secret (payload bytea); INSERT INTO secret VALUES ('hush');
           SELECT sr_create_pipeline('hidden', 'secret', 'unmade')"""
    )
    run(db, "hidden")
    db.execute("INSERT INTO secret VALUES ('hush')")

    script = restore("-U", owner.info.user, "-Tsecret", "-Tunmade", *options)
    assert b"hush".hex() not in script
    assert rows(copy, "SELECT name FROM sr_pipelines") == [("p",)]
    assert one(copy, "SELECT count(*) FROM sr_pipeline_key") == 1
    run(copy)
    assert (ids(copy), counts(copy)) == ([1, 2], (0, 2, 0, 1))


def test_owner_who_may_not_read_the_source_is_told(db, owner, restore, order):
    db.execute("CREATE TABLE landing (payload bytea); GRANT ALL ON landing TO PUBLIC")
    create(owner)
    db.execute("INSERT INTO landing VALUES ('x'); REVOKE ALL ON landing FROM PUBLIC")
    with pytest.raises(RuntimeError, match='permission denied to dump pipeline "p"'):
        restore("-U", owner.info.user, "-Tlanding")
    with fails("42809"):
        owner.execute("SELECT * FROM sr_dumped_rows(NULL::landing)")


def test_keyed_pipeline_goes_on_without_its_targets_rows(db, copy, restore, order):
    db.execute("CREATE TABLE landing (n serial, payload bytea)")
    create(db, mode="upsert", target_key="{id}", order_by="{n}")
    add = "INSERT INTO landing (payload) VALUES (%s)"
    db.execute(add, [order(1)])
    run(db)
    db.execute(add, [order(2)])
    restore("-Ttarget")
    copy.execute("SELECT sr_acknowledge_gap('p')")
    run(copy)
    assert ids(copy) == [2]


@pytest.mark.usefixtures("loaded")
@pytest.mark.parametrize("by_owner", [False, True])
def test_between_an_install_and_the_update(db, owner, copy, restore, order, by_owner):
    db.execute(
        f"""GRANT USAGE ON SCHEMA x TO {owner.info.user};
            GRANT SELECT ON topic, topic_1, topic_2, target, x.topic, x.target TO {owner.info.user};
            UPDATE pg_extension SET extversion = '0.1.9' WHERE extname = 'schema_registry'"""
    )
    restore(*(["-U", owner.info.user] if by_owner else []))
    assert_goes_on(copy, order)


def test_a_filter_comes_through(db, copy, restore, order):
    db.execute(
        """CREATE TABLE landing (at date, kind text, payload bytea);
           CREATE SCHEMA x; CREATE FUNCTION x.wanted(kind text) RETURNS boolean RETURN kind = 'a';
           SET DateStyle = 'SQL, DMY'; SET search_path = public, x"""
    )
    create(db, filter="at = '01/02/2020'")
    create(db, "q", "other", filter="wanted(kind)")
    restore()
    copy.execute(
        "INSERT INTO landing VALUES ('2020-02-01', 'b', %s), ('2020-01-02', 'a', %s)",
        [order(1), order(2)],
    )
    assert counts(copy)[0] == 1
    run(copy)
    run(copy, "q")
    assert (ids(copy), ids(copy, "other")) == ([1], [2])


def test_history_of_many_keys_turns_late_events_away_after_a_restore(db, copy, restore, order):
    add = "INSERT INTO landing SELECT %s, n, %s FROM generate_series(1, 1000) n"
    db.execute("CREATE TABLE landing (off int, key text, payload bytea)")
    create(db, mode="upsert", key_column="key", order_by="{off}")
    db.execute(add, [2, order(2)])
    run(db)
    restore()
    copy.execute(add, [1, order(1)])
    run(copy)
    assert (set(ids(copy)), counts(copy)) == ({2}, (0, 1000, 1000, 0))
