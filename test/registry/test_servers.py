"""Registries as servers, used by ordinary roles.

Production and staging both have the id 1, for records with other fields.
"""

import base64
import json

import psycopg
import pytest

from support.landing import land, record
from support.mock_aws import REGION, MockGlue, glue_frame, secret_of
from support.mock_registry import MockRegistry
from support.mock_server import MockServer, hang, status
from support.pipelines import create, run
from support.sql import configure, fails, force_parallel, frame, one, rows
from support.waiting import wait_until

PAYLOAD = frame(1, b"\x0e")
SQL_PAYLOAD = f"'\\x{PAYLOAD.hex()}'::bytea"
PRODUCTION = {"salary": 7}
STAGING = {"dummy": 7}
DENIED = ("42501", "permission denied for foreign server production")
COPIES = "SELECT registry FROM sr_stored_schemas ORDER BY 1"


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def logins(mock):
    return [request.headers["Authorization"] for request in mock.requests]


def decode(db, server="production", payload=PAYLOAD):
    return one(db, "SELECT sr_decode_from(%s, %s)", server, payload)


def add_server(db, name, options):
    db.execute(f"CREATE SERVER {name} FOREIGN DATA WRAPPER schema_registry OPTIONS ({options})")


def add_mapping(db, role, options, server="production"):
    db.execute(f"CREATE USER MAPPING FOR {role} SERVER {server} OPTIONS ({options})")


@pytest.fixture(scope="module", autouse=True)
def roles(cluster):
    cluster.run("psql", "-Xc", "CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN; CREATE ROLE team")
    yield
    cluster.run("psql", "-Xc", "DROP ROLE ann, bob, team")


@pytest.fixture
def production(db):
    """Only Ann may use it.  Everybody may read the table `landing`, and make servers."""
    with MockRegistry() as mock:
        mock.add("pay", record(salary="int"))
        add_server(db, "production", f"url '{mock.url}'")
        land(db, [PAYLOAD])
        db.execute("""
            GRANT USAGE ON FOREIGN SERVER production TO ann;
            GRANT USAGE ON FOREIGN DATA WRAPPER schema_registry TO PUBLIC;
            GRANT CREATE ON SCHEMA public TO PUBLIC;
            GRANT ALL ON landing TO PUBLIC;
            GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO PUBLIC;
            GRANT EXECUTE ON FUNCTION sr_store_schemas, sr_store_subject, sr_register,
                sr_register_glue, sr_set_compatibility, sr_move_stored_schemas,
                sr_drop_stored_schemas, sr_register_files TO PUBLIC""")
        yield mock


@pytest.fixture
def staging(db):
    with MockRegistry() as mock:
        mock.add("pay", record(dummy="int"))
        add_server(db, "staging", f"url '{mock.url}'")
        db.execute("GRANT USAGE ON FOREIGN SERVER staging TO PUBLIC")
        yield mock


@pytest.fixture
def ann(connect, production):
    return connect("ann")


@pytest.fixture
def bob(connect, production):
    return connect("bob")


@pytest.fixture
def stored(ann, production):
    """The name that production's copies are filed under"""
    assert one(ann, "SELECT sr_store_subject('pay', server => 'production')") == 1
    return f'server "production" {production.url}'


# Reading


def test_two_registries_in_one_query(ann, production, staging):
    assert rows(
        ann,
        """SELECT sr_decode_from(server, payload), sr_decode_from(server, '\\x0e', %s)
           FROM landing, unnest('{production,staging,production,NULL}'::text[]) server""",
        frame(1, b""),
    ) == [(PRODUCTION,) * 2, (STAGING,) * 2, (PRODUCTION,) * 2, (None, None)]
    assert (production.count(), staging.count()) == (1, 1)


def test_the_setting_chooses_for_the_other_decoders(db, ann, staging):
    ann.execute("CREATE TYPE both_ AS (salary int, dummy int)")
    query = """SELECT sr_decode(payload), (sr_decode_as(NULL::both_, payload)).salary,
                      sr_get(payload, 'dummy') FROM landing"""
    configure(ann, server="production")
    assert rows(ann, "SELECT sr_decode(payload), sr_get(payload, 'salary') FROM landing") == [
        (PRODUCTION, "7")
    ]
    assert decode(ann, "staging") == STAGING
    configure(ann, server="staging")
    assert rows(ann, query) == [(STAGING, None, "7")]
    with fails("55000", "schema_registry.url"):
        decode(ann, "")


CALLS = {
    "sr_decode_rows(NULL::pay, 'landing', {})": "7",
    "sr_profile('landing', {})": "Order",
    "sr_columns('landing', {})": "salary",
    "sr_table_ddl('landing', 't', {})": "salary",
    "sr_create_view('landing', 'v', {})": "v",
    "sr_materialize('landing', 't', {})": "1",
    "sr_store_schemas('landing', {})": "1",
    "sr_unstored_schemas('landing', {})": "(1,,1)",
    "sr_create_pipeline('p', 'landing', 't', {})": "",
    f"sr_decode_resolved({SQL_PAYLOAD}, 'pay', {{}})": "salary",
    "sr_encode(jsonb_build_object('salary', 7), 'pay', {})": PAYLOAD.hex(),
    "sr_encode(to_jsonb(7), 'new', '\"int\"', {})": frame(2, b"\x0e").hex(),
    "sr_encode_row(ROW(7)::pay, 'pay', 1, {})": PAYLOAD.hex(),
    "sr_encode_row(7, 'new', '\"int\"', {})": frame(2, b"\x0e").hex(),
    "sr_register('new', '\"int\"', {})": "2",
    "sr_set_compatibility('pay', 'full', {})": "",
    "sr_store_subject('pay', {})": "1",
    "sr_compatibility_level('pay', {})": "FULL",
    "sr_check_compatibility('pay', 'backward', {})": "true",
    "sr_subject_issues('pay', '\"int\"', {})": "int",
    """sr_register_files('{{"a.avsc": "{{\\"type\\": \\"long\\"}}"}}', {})""": "a.avsc",
    "sr_registry_name({})": 'server "production" http',
}


@pytest.mark.parametrize("how", ["server => 'production'", "server => NULL"])
def test_each_function_takes_a_server_and_needs_usage(db, ann, bob, how):
    db.execute("CREATE TYPE pay AS (salary int)")
    db.execute("ALTER SERVER production OPTIONS (allow_register 'true')")
    for user in (ann, bob):
        configure(user, server="production" if "NULL" in how else "missing")
    for call, expected in CALLS.items():
        query = f"SELECT {call.format(how)}::text"
        with ann.transaction(force_rollback=True):
            assert expected in rows(ann, query)[0][0], call
        with fails(*DENIED):
            bob.execute(query)


def test_no_function_with_a_source_or_subject_lacks_it(db):
    lacking = rows(
        db,
        """SELECT proname FROM pg_proc
           WHERE proname ~ '^sr_' AND proargnames[:pronargs] && '{source,subject}'
             AND NOT proargnames @> '{server}' AND obj_description(oid) !~ '^internal'
             AND proname !~ '^sr_(create|alter|delete|purge)_(subject|version)'""",
    )
    assert lacking == []


def test_a_server_and_an_embedded_registry(db, ann):
    db.execute("SELECT sr_register('pay', %s)", [json.dumps(record(salary="double"))])
    with fails("22023", "either"):
        ann.execute("SELECT sr_compatibility_level('pay', 'default', 'production')")
    query = "SELECT sr_decode_resolved(%s, 'pay', registry => 'default', server => 'production')"
    assert one(ann, query, PAYLOAD) == PRODUCTION


def test_wrong_names(db, ann):
    db.execute("CREATE FOREIGN DATA WRAPPER other; CREATE SERVER far FOREIGN DATA WRAPPER other")
    with fails("42704", 'server "missing" does not exist'):
        decode(ann, "missing")
    with fails("42809", "not a schema registry"):
        decode(ann, "far")


def test_nothing_stands_in_for_a_server(db, ann):
    db.execute("SELECT sr_register('local', '\"int\"')")
    for framing, problem in (("confluent", "42704"), ("glue", "55000")):
        payload = one(db, "SELECT sr_encode('1', 'local', framing => %s)", framing)
        with fails(problem):
            decode(ann, payload=payload)
    with fails("55000", 'the option glue_region of server "production"'):
        decode(ann, payload=payload)


# Views and pipelines


@pytest.mark.parametrize("by_setting", [False, True])
def test_views_and_pipelines_remember_their_server(ann, bob, staging, by_setting):
    server = None if by_setting else "production"
    configure(ann, server="production" if by_setting else "staging")
    ann.execute("SELECT sr_create_view('landing', 'v', server => %s)", [server])
    ann.execute("GRANT SELECT ON v TO bob")
    create(ann, server=server)
    configure(ann, server="staging")
    run(ann)
    assert rows(ann, "SELECT salary FROM v UNION ALL SELECT salary FROM target") == [(7,), (7,)]
    with fails(*DENIED):
        bob.execute("TABLE v")


def test_the_setting_leaves_other_views_and_pipelines_alone(db, production, staging):
    configure(db, url=staging.url)
    db.execute("SELECT sr_create_view('landing', 'v')")
    create(db)
    configure(db, server="production")
    run(db)
    assert rows(db, "SELECT dummy FROM v UNION ALL SELECT dummy FROM target") == [(7,), (7,)]


def test_the_registry_is_pinned(db, ann, production, staging):
    ann.execute("SELECT sr_create_view('landing', 'v', server => 'production')")
    create(ann, server="production")
    run(ann)
    land(db, [PAYLOAD])
    db.execute(f"ALTER SERVER production OPTIONS (SET url '{staging.url}')")
    for statement in ("TABLE v", "CALL sr_run('p')"):
        with fails("55000", production.url, "option registry_name"):
            ann.execute(statement)

    db.execute(f"ALTER SERVER production OPTIONS (registry_name '{production.url}', fetch 'off')")
    assert rows(ann, "TABLE v") == [(7,), (7,)]


def test_a_worker_uses_its_owners_mapping_and_follows_changes(db, ann, production):
    def wait_for_error(text):
        land(db, [PAYLOAD])
        wait_until(db, "SELECT last_error ~ %s FROM sr_pipelines", text)

    def resume(statement):
        db.execute(statement)
        ann.execute("SELECT sr_stop_pipeline('p')")
        ann.execute("SELECT sr_start_pipeline('p')")
        wait_until(db, "SELECT (SELECT count(*) FROM target) = count(*) FROM landing")

    production.authorization = basic("ann", "a")
    add_mapping(db, "ann", "username 'ann', password 'a'")
    add_mapping(db, "PUBLIC", "username 'nobody', password 'n'")
    ann.execute("CREATE TABLE target (salary int)")
    create(ann, server="production")
    resume("SELECT")
    db.execute("REVOKE USAGE ON FOREIGN SERVER production FROM ann")
    wait_for_error("permission denied")
    resume("GRANT USAGE ON FOREIGN SERVER production TO ann")
    db.execute("ALTER SERVER production RENAME TO elsewhere")
    wait_for_error("does not exist")
    resume("ALTER SERVER elsewhere RENAME TO production")
    assert one(db, "SELECT count(*) FROM sr_dead_letters") == 0
    assert set(logins(production)) == {basic("ann", "a")}


def test_parallel_workers_use_the_current_roles_mapping(db, production):
    production.authorization = basic("ann", "a")
    add_mapping(db, "ann", "username 'ann', password 'a'")
    db.execute("""
        SET ROLE ann; SET schema_registry.server = 'production';
        SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
        SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off""")
    query = "SELECT sr_decode(payload), sr_decode_from('production', payload) FROM landing"
    assert "Gather" in str(rows(db, f"EXPLAIN {query}"))
    assert rows(db, query) == [(PRODUCTION, PRODUCTION)]
    assert rows(db, "TABLE sr_cache") == []


# Credentials


def test_each_role_has_its_own_credentials(db, ann, bob, production):
    production.authorization = basic("ann", "a")
    db.execute("GRANT USAGE ON FOREIGN SERVER production TO bob")
    add_mapping(ann, "ann", "username 'ann', password 'a'")
    assert decode(ann) == PRODUCTION
    with fails("28000", 'user mapping for server "production"'):
        decode(bob)

    add_mapping(bob, "bob", "token 'b'")
    db.execute("SET ROLE ann")
    assert decode(db) == PRODUCTION
    db.execute("SET ROLE bob")
    assert rows(db, "TABLE sr_cache") == []
    with fails("28000"):
        decode(db)
    assert logins(production)[-1] == "Bearer b"


@pytest.mark.parametrize("call", ["sr_decode(payload)", "sr_decode_from('production', payload)"])
def test_a_row_decoded_for_one_role_is_not_given_to_the_next(db, production, call):
    db.execute("SET schema_registry.server = 'production'; SET ROLE ann")
    one(db, f"SELECT {call} FROM landing")
    with fails(*DENIED):
        rows(db, f"SELECT {call}, set_config('role', 'bob', true), {call} FROM landing")


def test_each_role_has_its_own_oauth_token(db, production):
    with MockServer() as issuer:
        issuer.next_faults = [status(200, {"access_token": token}) for token in "ab"]
        db.execute(f"ALTER SERVER production OPTIONS (oauth_token_url '{issuer.url}')")
        db.execute("GRANT USAGE ON FOREIGN SERVER production TO bob")
        for role in ("ann", "bob"):
            add_mapping(db, role, f"oauth_client_id '{role}', oauth_client_secret 's'")
        for role in ("ann", "bob", "ann"):
            db.execute(f"SET ROLE {role}; SELECT sr_cache_clear()")
            assert decode(db) == PRODUCTION
    assert logins(issuer) == [basic("ann", "s"), basic("bob", "s")]
    assert logins(production) == ["Bearer a", "Bearer b", "Bearer a"]


def test_a_server_inherits_no_setting(db, production):
    configure(db, auth="basic", username="root", password="secret", headers="X-Key: k")
    configure(db, fetch="off", allow_register="on", registry_name="named")
    db.execute("SET ROLE ann")
    assert decode(db) == PRODUCTION
    assert not {"Authorization", "X-Key"} & set(production.requests[0].headers)
    assert one(db, "SELECT sr_registry_name(server => 'production')").endswith(production.url)
    with fails("55000", 'the option allow_register of server "production"'):
        db.execute("SELECT sr_register('new', '\"int\"', server => 'production')")


@pytest.mark.parametrize(
    ("options", "sqlstate", "word"),
    [
        ("timeout '1s'", "HV00J", '"url" or "glue_region"'),
        ("url 'localhost'", "22023", "http://"),
        ("url 'http://me:swordfish@localhost'", "28000", "user mapping"),
        ("{}, headers 'authorization: swordfish'", "28000", "user mapping"),
        ("{}, oauth_token_url 'http://me:swordfish@localhost'", "22023", "oauth_token_url"),
        ("{}, password 'swordfish'", "HV00D", "option of the user mapping"),
        ("{}, aws_secret_access_key 'swordfish'", "HV00D", "option of the user mapping"),
        ("{}, ulr 'x'", "HV00D", "registry_name"),
        ("{}, timeout '2h'", "22023", "3600000ms"),
        ("{}, fetch 'maybe'", "22023", "Boolean"),
        ("{}, auth 'digest'", "22023", "bearer"),
        ("{}, registry_name 'server \"production\" x'", "22023", "kept for servers"),
        ("{}, ca_file 'ca.pem'", "42501", "superuser"),
        ("{}, aws_metadata_endpoint 'http://localhost'", "42501", "superuser"),
    ],
)
def test_refused_server_options(cluster, bob, options, sqlstate, word):
    with fails(sqlstate, word):
        add_server(bob, "mine", options.format("url 'http://localhost'"))
    assert "swordfish" not in cluster.log.read_text()


def test_only_a_superuser_gives_files_or_the_hosts_identity(db, ann):
    db.execute("LOAD 'schema_registry'")
    files = rows(
        db,
        """SELECT split_part(name, '.', 2) FROM pg_settings
           WHERE name ~ '^schema_registry.*_file$' AND name !~ 'ca_file'""",
    )
    assert len(files) >= 7
    for name in [*(name for (name,) in files), "aws_profile", "aws_host_credentials"]:
        with fails("42501", name, "superuser"):
            add_mapping(ann, "ann", f"{name} 'on'")
    for name in ("url", "headers", "oauth_token_url", "registry_name"):
        with fails("HV00D", "option of the server"):
            add_mapping(ann, "ann", f"{name} 'x'")


def test_a_secret_file_cannot_be_redirected(cluster, db, ann, production, staging):
    secret = cluster.folder / "servers.secret"
    secret.write_text("a\n")
    production.authorization = basic("ann", "a")
    add_mapping(db, "ann", f"username 'ann', password_file '{secret}'")
    assert decode(ann) == PRODUCTION
    with fails("42501", "password_file"):
        ann.execute("ALTER USER MAPPING FOR ann SERVER production OPTIONS (SET username 'x')")

    db.execute("ALTER SERVER production OWNER TO ann")
    ann.execute(f"ALTER SERVER production OPTIONS (SET url '{staging.url}')")
    with fails("42501", "a server that a superuser owns"):
        decode(ann)
    assert staging.requests == []


def test_glue(db, ann, credentials):
    with MockGlue() as glue:
        payload = glue_frame(glue.add("pay", json.dumps(record(salary="int"))), b"\x0e")
        options = f"glue_region '{REGION}', glue_endpoint '{glue.url}', allow_register 'on'"
        add_server(ann, "mine", options)
        with fails("28000", "aws_access_key_id"):
            decode(ann, "mine", payload)
        add_mapping(db, "PUBLIC", "aws_host_credentials 'true'", "mine")
        with fails("42501", "a server that a superuser owns"):
            decode(ann, "mine", payload)
        assert glue.requests == []

        keys = f"aws_access_key_id 'AKIAANN', aws_secret_access_key '{secret_of('AKIAANN')}'"
        add_mapping(ann, "ann", keys, "mine")
        assert decode(ann, "mine", payload) == PRODUCTION
        assert one(ann, "SELECT sr_register_glue('new', '\"int\"', server => 'mine')")
        assert set(glue.signers) == {"AKIAANN"}

        db.execute("ALTER SERVER mine OWNER TO postgres; GRANT USAGE ON FOREIGN SERVER mine TO bob")
        db.execute("SET ROLE bob")
        assert decode(db, "mine", payload) == PRODUCTION
        assert glue.signers[-1] == "AKIAFILE"


@pytest.mark.parametrize(
    ("option", "sqlstate"),
    [("timeout '20ms'", "08"), ("max_reply_size '1kB'", "54000"), ("fetch 'off'", "55000")],
)
def test_hints_name_the_servers_option(db, ann, production, option, sqlstate):
    production.add("pay", record(**{"x" * 2000: "int"}), schema_id=1)
    production.fault = hang if "timeout" in option else None
    db.execute(f"ALTER SERVER production OPTIONS ({option})")
    with fails(sqlstate, f'the option {option.split()[0]} of server "production"'):
        decode(ann)


# Changes


def test_changes_reach_a_running_session(db, ann, production, staging):
    def prepared():
        return one(ann, "EXECUTE q")

    ann.execute(f"PREPARE q AS SELECT sr_decode_from('production', {SQL_PAYLOAD})")
    assert prepared() == PRODUCTION
    db.execute(f"ALTER SERVER production OPTIONS (SET url '{staging.url}')")
    assert prepared() == STAGING

    staging.authorization = "Bearer good"
    add_mapping(db, "ann", "token 'good'")
    assert prepared() == STAGING
    db.execute("ALTER USER MAPPING FOR ann SERVER production OPTIONS (SET token 'bad')")
    with fails("28000"):
        prepared()
    db.execute("DROP USER MAPPING FOR ann SERVER production")
    add_mapping(db, "PUBLIC", "token 'good'")
    assert prepared() == STAGING

    db.execute("ALTER SERVER production RENAME TO renamed")
    with fails("42704"):
        prepared()
    assert decode(ann, "renamed") == STAGING
    db.execute("DROP SERVER renamed CASCADE")
    with fails("42704"):
        decode(ann, "renamed")


def test_a_server_does_not_change_under_a_transaction(db, ann):
    db.execute("SET lock_timeout = 1")
    with ann.transaction():
        decode(ann)
        with fails("55P03"):
            db.execute("ALTER SERVER production OPTIONS (registry_name 'other')")


KEPT_CALLS = [
    f"sr_decode({SQL_PAYLOAD})",
    f"sr_decode_from('production', {SQL_PAYLOAD})",
    f"sr_get({SQL_PAYLOAD}, 'salary')",
    f"sr_decode_resolved({SQL_PAYLOAD}, 'pay')",
    """sr_encode('{"salary": 7}', 'pay')""",
]


@pytest.mark.parametrize(
    "change",
    ["SET ROLE bob", "REVOKE USAGE ON FOREIGN SERVER production FROM team", "REVOKE team FROM ann"],
)
def test_an_open_cursor_loses_the_server(db, connect, production, change):
    session = connect()
    configure(session, server="production")
    db.execute("REVOKE USAGE ON FOREIGN SERVER production FROM ann")
    for call in KEPT_CALLS:
        db.execute("GRANT team TO ann; GRANT USAGE ON FOREIGN SERVER production TO team")
        with fails(*DENIED), session.transaction():
            session.execute("SET LOCAL ROLE ann")
            session.execute(f"DECLARE c CURSOR FOR SELECT {call} FROM generate_series(1, 2)")
            assert one(session, "FETCH c")
            (session if change.startswith("SET") else db).execute(change)

            # As for any right, a transaction learns of the change when it next takes a lock.
            session.execute("TABLE landing")
            session.execute("FETCH c")
    db.execute("REVOKE team FROM ann")


# What a role without USAGE can learn


def test_the_cache_and_the_gate_tell_nothing(db, production):
    configure(db, server="production", subject="pay", min_compatibility="backward")
    db.execute("SET ROLE ann")
    assert decode(db) == PRODUCTION
    assert rows(db, "SELECT registry FROM sr_cache") == [(f'server "production" {production.url}',)]
    db.execute("SET ROLE bob")
    assert rows(db, "TABLE sr_cache") == []
    for function in ("sr_decode", "sr_try_decode", "sr_decode_error", "sr_schema", "sr_validate"):
        with fails(*DENIED):
            db.execute(f"SELECT {function}(payload) FROM landing")

    add_server(db, "mine", f"url '{production.url}', fetch 'off'")
    with fails("55000", "fetch"):
        decode(db, "mine")
    configure(db, min_compatibility="none")
    with fails("55000", "fetch"):
        decode(db, "mine")


def test_copies_tell_nothing(db, ann, bob, production, stored):
    assert rows(ann, COPIES) == [(stored,)] * 2
    assert rows(bob, COPIES) == []
    bob.execute("""
        CREATE FUNCTION peek(text) RETURNS boolean LANGUAGE plpgsql COST 0.0001
            AS $$BEGIN RAISE 'saw %', $1; END$$""")
    assert rows(bob, "SELECT FROM sr_stored_schemas WHERE peek(definition)") == []
    for table in ("sr_stored_schema", "sr_stored_version"):
        assert rows(bob, f"SELECT * FROM sr_dumped_copies(NULL::{table})") == []
        with fails("42501"):
            bob.execute(f"TABLE {table}")
    with fails(*DENIED):
        bob.execute("SELECT sr_changed_schemas('production')")

    with fails("55000", "no registry"):
        decode(bob, "")
    add_server(bob, "mine", f"url '{production.url}', fetch 'off'")
    with fails("55000", "fetch"):
        decode(bob, "mine")
    configure(db, url=production.url, fetch="off")
    with fails("55000", "fetch"):
        decode(db, "")
    with fails("22023"):
        configure(db, registry_name=stored)


def test_copies_cannot_be_poisoned(db, ann, bob, production, staging):
    add_server(bob, "mine", f"url '{staging.url}', registry_name '{production.url}'")
    bob.execute("SELECT sr_store_schemas('landing', server => 'mine')")
    mine, theirs = (f'server "{name}" {production.url}' for name in ("mine", "production"))
    for target in (theirs, production.url):
        with fails("42501"):
            bob.execute("SELECT sr_move_stored_schemas(%s, %s)", [mine, target])
    assert decode(ann) == PRODUCTION

    # Nor by leaving some behind, under a name that another server will take
    bob.execute("ALTER SERVER mine RENAME TO future; DROP SERVER future")
    db.execute("ALTER SERVER production RENAME TO future")
    assert decode(ann, "future") == PRODUCTION


def test_only_a_servers_owner_manages_its_copies(db, ann, stored):
    db.execute("GRANT SET ON PARAMETER schema_registry.registry_name TO ann")
    try:
        with fails("42501", "owner of server"):
            ann.execute("SELECT sr_move_stored_schemas(%s, 'public')", [stored])
    finally:
        db.execute("REVOKE SET ON PARAMETER schema_registry.registry_name FROM ann")
    db.execute("ALTER SERVER production OWNER TO ann")
    assert one(ann, "SELECT sr_drop_stored_schemas(%s)", stored) == 2


def test_copies_stay_with_their_server(db, ann, bob, production, stored):
    odd = 'a" b'
    db.execute("CREATE SERVER IF NOT EXISTS production FOREIGN DATA WRAPPER schema_registry")
    db.execute('''ALTER SERVER production OPTIONS (fetch 'off');
                  ALTER SERVER production RENAME TO "a"" b"''')
    assert decode(ann, odd) == PRODUCTION
    assert one(ann, """SELECT sr_encode('{"salary": 7}', 'pay', server => %s)""", odd) == PAYLOAD

    options = f"url '{production.url}', fetch 'off'"
    add_server(bob, "a", options)
    add_server(bob, "production", options)
    db.execute('DROP SERVER "a"" b"')
    add_server(bob, '"a"" b"', options)
    for name in ("a", "production", odd):
        with fails("55000", "fetch"):
            decode(bob, name)
    assert rows(bob, COPIES) == []

    (kept,), _ = rows(db, COPIES)
    db.execute("SELECT sr_move_stored_schemas(%s, sr_registry_name(server => 'a'))", [kept])
    assert decode(bob, "a") == PRODUCTION


def test_an_old_snapshot_does_not_inherit_copies(db, ann, bob, production):
    with fails("40001"), bob.transaction():
        bob.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT")
        ann.execute("SELECT sr_store_schemas('landing', server => 'production')")
        db.execute("DROP SERVER production")
        add_server(bob, "production", f"url '{production.url}'")


# Dumps


def test_an_ordinary_role_dumps_only_what_it_may_use(cluster, database, db, stored):
    def dump(role):
        return cluster.run("pg_dump", "-U", role, "-T", "landing*", database)

    assert "salary" in dump("ann")
    assert "salary" not in dump("bob")


def test_a_dump_carries_the_connection(cluster, database, db, ann, production, staging):
    staging.authorization = basic("ann", "a")
    add_mapping(ann, "ann", "username 'ann', password 'a'", "staging")
    ann.execute("""
        SELECT sr_create_view('landing', 'v', server => 'production');
        CREATE MATERIALIZED VIEW m AS SELECT salary, sr_decode_from('staging', payload)
            FROM v, landing""")
    create(ann, server="production")
    run(ann)
    db.execute("ALTER SERVER production OPTIONS (fetch 'off')")

    cluster.run("createdb", "restored")
    try:
        script = cluster.run("pg_dump", database)
        cluster.run("psql", "-X", "-v", "ON_ERROR_STOP=1", "restored", stdin=script)
        with psycopg.connect(cluster.dsn("restored", "ann"), autocommit=True) as restored:
            assert rows(restored, "TABLE m") == [(7, STAGING)]
            restored.execute("INSERT INTO landing (payload) VALUES (%s)", [PAYLOAD])
            run(restored)
            assert rows(restored, "SELECT salary FROM target") == [(7,), (7,)]
    finally:
        cluster.run("dropdb", "--force", "restored")


def test_a_caller_cannot_choose_a_definers_server(db, database, connect, ann, bob):
    assert decode(ann) == PRODUCTION  # A SET clause needs the library to be loaded.
    for name, clause in [("plain", ""), ("named", "SET schema_registry.server = production")]:
        ann.execute(
            f"""CREATE FUNCTION {name}() RETURNS jsonb SECURITY DEFINER PARALLEL SAFE {clause}
                LANGUAGE plpgsql AS $$BEGIN RETURN sr_decode({SQL_PAYLOAD}); END$$"""
        )
    db.execute(f'ALTER ROLE bob IN DATABASE "{database}" SET schema_registry.server = production')
    bob.execute("SET schema_registry.server = production")
    for caller in (bob, connect("bob")):
        assert one(caller, "SELECT named()") == PRODUCTION
        with fails("42501", "another role's value"):
            caller.execute("SELECT plain()")
    force_parallel(bob)
    with fails("42501", "another role's value", "parallel worker"):
        bob.execute("SELECT plain()")

    db.execute(f'ALTER ROLE bob IN DATABASE "{database}" RESET ALL')
    db.execute(f'ALTER DATABASE "{database}" SET schema_registry.server = production')
    assert one(connect("bob"), "SELECT plain()") == PRODUCTION


@pytest.mark.parametrize(
    "user",
    [
        "SELECT sr_create_view('landing', 'v', server => 'production')",
        "SELECT sr_create_view('landing', 'v', server => 'production', skip_bad_rows => true)",
        "CREATE VIEW v AS SELECT sr_decode_from('production', payload) FROM landing",
        "SELECT sr_create_pipeline('p', 'landing', 'target', server => 'production')",
    ],
)
def test_a_remembered_name_is_not_for_others_to_take(db, ann, bob, production, user):
    ann.execute(user)
    db.execute("ALTER SERVER production RENAME TO former")
    options = f"url '{production.url}'"
    with fails("42501", "remembers"):
        add_server(bob, "production", options)
    add_server(bob, "prod", options)
    with fails("42501", "remembers"):
        bob.execute("ALTER SERVER prod RENAME TO production")
    add_server(ann, "production", options)
