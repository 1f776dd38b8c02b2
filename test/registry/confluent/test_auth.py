"""Logging in to a Confluent registry, TLS, and where secrets may come from."""

import base64
import ssl
from urllib.parse import parse_qsl

import psycopg
import pytest
import trustme
from cryptography.hazmat.primitives import serialization as pem

from support.cluster import running_cluster, server_folder
from support.mock_registry import MockRegistry
from support.mock_server import MockServer, Reply, html, status
from support.sql import configure, fails, force_parallel, frame, one, rows

ASK = "SELECT sr_compatibility_level('s')"
SECRET = "hunter2/+"
SECRET_SETTINGS = ("password", "token", "oauth_client_secret", "key_password")


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def with_credentials(url):
    return url.replace("//", f"//me:{SECRET}@")


@pytest.fixture
def folder():
    with server_folder() as path:
        yield path


class TokenServer(MockServer):
    """Each token that it issues replaces the last at the registry."""

    def __init__(self, registry):
        super().__init__()
        self.registry = registry
        self.lifetime = 3600
        self.credentials = basic("client", SECRET)

    def answer(self, request):
        if request.headers["Authorization"] != self.credentials:
            return Reply(401, {"error": "invalid_client"})
        token = f"token{self.count()}"
        self.registry.authorization = f"Bearer {token}"
        return Reply(200, {"access_token": token, "expires_in": self.lifetime})


@pytest.fixture
def oauth(db, registry):
    with TokenServer(registry) as server:
        configure(db, auth="OAuth", oauth_token_url=server.url + "/token/")
        configure(db, oauth_client_id="client", oauth_client_secret=SECRET)
        yield server


def test_basic(db, registry):
    registry.authorization = basic("me", SECRET)
    with fails("28000", "schema_registry.auth"):
        one(db, ASK)
    configure(db, auth="basic", username="me")
    with fails("28000", "password_file"):
        one(db, ASK)
    configure(db, password=SECRET)
    assert one(db, ASK) == "BACKWARD"


def test_credentials_in_the_url(db, registry):
    registry.authorization = basic("me", SECRET)
    for url in (with_credentials(registry.url), with_credentials(registry.url).replace("+", "%2B")):
        configure(db, url=url)
        assert one(db, ASK) == "BACKWARD"
        assert one(db, "SHOW schema_registry.url") == registry.url


def test_token_file_is_read_anew(db, registry, folder):
    configure(db, auth="bearer", token_file=folder / "token")
    with fails("28000", "could not read"):
        one(db, ASK)
    for token in ("first", "second"):
        registry.authorization = f"Bearer {token}"
        (folder / "token").write_bytes(f"\ufeff{token}\r\n".encode())
        assert one(db, ASK) == "BACKWARD"

    (folder / "token").write_text("two\nlines: here")
    with fails("28000", "line break"):
        one(db, ASK)


def test_errors_hold_no_secret(db, registry):
    registry.authorization = "another"
    configure(db, auth="bearer", token=SECRET, url=with_credentials(registry.url), max_retries=0)
    for registry.fault in (None, html(404), html(503)):
        with pytest.raises(psycopg.Error) as caught:
            one(db, ASK)
        assert "hunter2" not in str(caught.value)
    with pytest.raises(psycopg.errors.InvalidParameterValue) as caught:
        configure(db, url=with_credentials(registry.url).removeprefix("http://"))
    assert "hunter2" not in str(caught.value)


def test_headers(db, registry, folder):
    (folder / "headers").write_text("X-Api-Key: k\r\n")
    headers = "target-sr-cluster: lsrc-1, Confluent-Identity-Pool-Id: pool-a,pool-b"
    configure(db, headers=headers, headers_file=folder / "headers")
    one(db, ASK)
    sent = registry.requests[0].headers
    assert sent["target-sr-cluster"] == "lsrc-1"
    assert sent["Confluent-Identity-Pool-Id"] == "pool-a,pool-b"
    assert sent["X-Api-Key"] == "k"
    with fails("22023", "Name: value"):
        configure(db, headers="no colon")


def test_oauth_token_is_kept_until_refused(db, registry, oauth):
    configure(db, oauth_scope="read a&b")
    one(db, ASK)
    one(db, ASK)
    (request,) = oauth.requests
    assert request.path == "/token/"
    form = dict(parse_qsl(request.body.decode()))
    assert form == {"grant_type": "client_credentials", "scope": "read a&b"}

    registry.authorization = "revoked"
    assert one(db, ASK) == "BACKWARD"
    assert oauth.count() == 2

    registry.fault = status(401)
    with fails("28000"):
        one(db, ASK)
    assert oauth.count() == 3


def test_oauth_token_is_renewed_before_it_expires(db, registry, oauth):
    oauth.lifetime = 1
    one(db, ASK)
    db.execute("SELECT pg_sleep(0.85)")
    one(db, ASK)
    assert (oauth.count(), registry.count()) == (2, 2)


def test_oauth_token_url_may_have_a_query_but_no_credentials(db, oauth):
    configure(db, oauth_token_url=oauth.url + "/token?p=B2C_1&v=1,2")
    assert one(db, ASK) == "BACKWARD"
    assert oauth.requests[0].path == "/token?p=B2C_1&v=1,2"
    for url in (with_credentials(oauth.url) + "?p=1", oauth.url.replace("//", "//me:1?2@"), "?p=1"):
        with fails("22023"):
            configure(db, oauth_token_url=url)


def test_oauth_failures(db, oauth):
    one(db, ASK)
    configure(db, oauth_client_secret="wrong")
    with fails("28000", "invalid_client"):
        one(db, ASK)
    oauth.fault = html(200)
    with fails("08", "OAuth"):
        one(db, ASK)
    configure(db, fetch="off")
    with fails("55000"):
        one(db, ASK)
    assert oauth.count() == 3


def serving(authority, host="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(host).configure_cert(context)
    return context


def test_tls_is_verified(db, folder):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    with MockRegistry(tls=serving(authority)) as registry:
        configure(db, url=registry.url)
        with fails("08001", "certificate", "ca_file"):
            one(db, ASK)
        configure(db, ca_file=folder / "ca.pem")
        assert one(db, ASK) == "BACKWARD"
    with MockRegistry(tls=serving(authority, "other.test")) as misnamed:
        configure(db, url=misnamed.url)
        with fails("08001", "certificate"):
            one(db, ASK)


def test_client_certificate(db, folder):
    authority = trustme.CA()
    client = authority.issue_cert("client.test")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    client.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    key = pem.load_pem_private_key(client.private_key_pem.bytes(), None)
    encryption = pem.BestAvailableEncryption(SECRET.encode())
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, encryption)
    )
    context = serving(authority)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.configure_trust(context)

    with MockRegistry(tls=context) as registry:
        configure(db, url=registry.url, ca_file=folder / "ca.pem", max_retries=0)
        with fails("08"):
            one(db, ASK)
        configure(db, cert_file=folder / "cert.pem", key_file=folder / "key.pem")
        with fails("08", "key"):
            one(db, ASK)
        configure(db, key_password=SECRET)
        assert one(db, ASK) == "BACKWARD"


def visible_to_monitoring(db):
    """All that a member of pg_monitor learns about the settings."""
    with db.transaction():
        db.execute("SET LOCAL ROLE pg_monitor")
        names = (*SECRET_SETTINGS, "url", "headers")
        shown = [one(db, f"SHOW schema_registry.{name}") for name in names]
        return str([shown, rows(db, "SELECT * FROM pg_settings"), rows(db, "SHOW ALL")])


def decode_in_a_worker(db, registry):
    db.execute("CREATE TABLE landing AS SELECT %s AS p", [frame(registry.add("s", '"int"'), b"\2")])
    force_parallel(db)
    assert one(db, "SELECT sr_decode(p) FROM landing") == 1
    force_parallel(db, on=False)
    assert one(db, "SELECT count(*) FROM sr_cache") == 0


def test_set_secrets_are_hidden_and_reach_workers(db, registry):
    registry.authorization = basic("me", SECRET)
    configure(db, auth="basic", username="me", **dict.fromkeys(SECRET_SETTINGS, SECRET))
    configure(db, url=with_credentials(registry.url), headers=f"X-Key: {SECRET}")
    decode_in_a_worker(db, registry)
    assert "hunter2" not in visible_to_monitoring(db)


def test_only_superusers_direct_requests(db, registry):
    one(db, ASK)
    db.execute("SET ROLE pg_monitor")
    for name in ("url", "glue_endpoint", "oauth_token_url", "token_file", "ca_file", "headers"):
        with fails("42501"):
            configure(db, **{name: registry.url})


@pytest.mark.parametrize("name", ["token", "url", "headers"])
def test_secret_in_a_catalog_is_refused(db, connect, database, registry, name):
    values = {"url": with_credentials(registry.url), "headers": f"Authorization: {SECRET}"}
    alter = f"ALTER DATABASE {database} SET schema_registry.{name} = '{values.get(name, SECRET)}'"
    db.execute(alter)  # The library is not loaded yet, so has no say.
    session = connect()
    configure(session, auth="bearer" if name == "token" else "none")
    if name != "url":
        configure(session, url=registry.url)
    with fails("28000", f"schema_registry.{name}", "_file"):
        one(session, ASK)
    with fails("28000", "_file"):
        session.execute(alter)
    assert registry.count() == 0


def test_secret_in_a_function_is_refused(db, registry):
    db.execute(f"""CREATE FUNCTION ask() RETURNS text LANGUAGE plpgsql
        SET schema_registry.token = '{SECRET}' AS $$ BEGIN RETURN ({ASK}); END $$""")
    configure(db, auth="bearer")
    with fails("28000", "_file"):
        db.execute("SELECT ask()")


def test_secret_in_the_configuration_needs_preloading(bindir):
    with MockRegistry() as registry:
        registry.authorization = f"Bearer {SECRET}"
        values = {"url": with_credentials(registry.url), "auth": "bearer", "token": SECRET}
        settings = {f"schema_registry.{name}": value for name, value in values.items()}
        with running_cluster(bindir, settings) as cluster:
            with psycopg.connect(cluster.dsn(), autocommit=True) as db:
                db.execute("CREATE EXTENSION schema_registry")
                with fails("28000", "schema_registry.url", "shared_preload_libraries"):
                    one(db, ASK)
                configure(db, url=registry.url)
                with fails("28000", "schema_registry.token", "_file"):
                    one(db, ASK)

            cluster.configure({"shared_preload_libraries": "schema_registry"})
            cluster.stop()
            cluster.start()
            with psycopg.connect(cluster.dsn(), autocommit=True) as db:
                decode_in_a_worker(db, registry)
                assert "hunter2" not in visible_to_monitoring(db)


def test_ordinary_role_decodes_with_a_secret_that_it_cannot_read(
    db, connect, database, registry, folder
):
    registry.authorization = basic("me", SECRET)
    (folder / "secret").write_text(SECRET + "\n")
    settings = {"url": registry.url, "auth": "basic", "username": "me"}
    for name, value in {**settings, "password_file": folder / "secret"}.items():
        db.execute(f"ALTER DATABASE {database} SET schema_registry.{name} = '{value}'")
    db.execute(f"CREATE ROLE reader_{database} LOGIN; GRANT CREATE ON SCHEMA public TO PUBLIC")
    reader = connect(f"reader_{database}")
    decode_in_a_worker(reader, registry)
    with fails("42501"):
        reader.execute("SHOW schema_registry.password")


@pytest.mark.parametrize("expected", [("a%2Bb", "c%2Fd%3D"), ("a+b", "c/d=")])
def test_oauth_credentials_form_encoded_or_raw(db, oauth, expected):
    oauth.credentials = basic(*expected)
    configure(db, oauth_client_id="a+b", oauth_client_secret="c/d=")
    assert one(db, ASK) == "BACKWARD"
