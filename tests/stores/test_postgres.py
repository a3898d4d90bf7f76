"""PostgreSQL behind a pooler in transaction mode, and with several schemas on the search path."""

import secrets
from contextlib import ExitStack, closing
from urllib.parse import quote

import psycopg
import pytest

import servers
from memkit_core import Memory, StoreError
from memkit_core.stores import Entry, Head, open_store
from support import empty_store, server


@pytest.fixture
def pooler():
    """All of its clients share one session, and it ignores their startup options, as many are set up to."""
    server("pgbouncer")
    with ExitStack() as stack:
        settings = {"default_pool_size": 1, "ignore_startup_parameters": "options"}
        yield servers.pgbouncer(stack, server("postgres"), **settings).url


@pytest.fixture
def database():
    """The URL of a new database, so that a test may use its schema `public`."""
    name = f"test_{secrets.token_hex(6)}"
    execute(server("postgres"), f"CREATE DATABASE {name}")
    return f"{server('postgres').rpartition('/')[0]}/{name}"


def execute(url, statements):
    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(statements)
        return cursor.fetchall() if cursor.description else None


def on_path(url, path):
    return f"{url}?options={quote('-c search_path=' + path.replace(' ', chr(92) + ' '))}"


def new_role(database):
    role = f"role_{secrets.token_hex(6)}"
    execute(database, f"CREATE ROLE {role} LOGIN; GRANT ALL ON SCHEMA public TO {role}")
    return role, database.replace("postgres@", f"{role}@")


def users(url, adding=None):
    with Memory(url, embedder=None, background=False) as memory:
        if adding:
            memory.session(adding, "s").add("hello")
        return memory.users()


def as_released(url):
    """The tables of release 0.1.0 were the same but for this."""
    execute(url, "ALTER TABLE memkit_format DROP first_schema_only; UPDATE memkit_format SET version = 1")


def test_a_read_never_runs_another_clients_erasure(pooler):
    url = empty_store("pgbouncer", pooler)
    with closing(open_store(url)) as reader, closing(open_store(url)) as eraser:
        reader.append("ana", [Entry("a", b"kept")])
        for _ in range(20):
            reader.head("ana")
        execute(pooler, "DEALLOCATE ALL")  # As when the pooler gives out a fresh session.
        for _ in range(20):
            eraser.erase("ben")
        assert [reader.head("ana") for _ in range(5)] == [Head(0, 1)] * 5
        assert reader.read("ana", 0, 9) == [(1, b"kept")]


def test_stores_that_share_a_session_stay_apart_and_leave_nothing_in_it(pooler):
    state = """SELECT current_setting('search_path'), current_setting('synchronous_commit'),
        (SELECT count(*) FROM pg_prepared_statements),
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"""
    before, urls = execute(pooler, state), [empty_store("pgbouncer", pooler) for _ in range(2)]
    with Memory(urls[0], embedder=None) as one, Memory(urls[1], embedder=None) as two:
        for n in range(10):
            one.session("ana", "s").add(f"note {n}")
            two.session("ben", "s").add(f"note {n}")
        assert one.flush() == two.flush() == []
        assert execute(pooler, state) == before
        execute(pooler, f"SET search_path = {urls[1].rpartition('%3D')[2]}")
        one.session("cy", "s").add("hello")
        one.erase("ben")
        assert (one.users(), two.users()) == (["ana", "cy"], ["ben"])
    with pytest.raises(StoreError, match="name the store's schema in the URL"):
        Memory(pooler)


def test_an_option_that_a_pooler_drops_is_an_error(pooler):
    option = "%20-cstatement_timeout%3D9000"
    assert users(empty_store("postgres") + option) == []
    with pytest.raises(StoreError, match="dropped the option statement_timeout"):
        Memory(empty_store("pgbouncer", pooler) + option)


def test_a_store_that_the_last_release_misplaced_behind_a_pooler_is_pointed_out(database, caplog):
    users(database, adding="ana")
    as_released(database)
    server("pgbouncer")
    with ExitStack() as stack:
        assert users(empty_store("pgbouncer", servers.pgbouncer(stack, database).url)) == []
    assert "used the one in schema public" in caplog.text


def test_a_store_further_along_the_path_is_left_alone(database):
    users(database, adding="ana")
    execute(database, 'CREATE SCHEMA "Tenant 2%"')
    tenant = on_path(database, '"Tenant 2%",public')
    with pytest.raises(StoreError, match="no memkit store"):
        open_store(tenant, create=False)
    assert users(tenant, adding="ben") == ["ben"]
    assert users(database) == ["ana"]
    with pytest.raises(StoreError, match="schema typo does not exist"):
        users(on_path(database, "typo,public"))
    execute(database, 'ALTER SCHEMA "Tenant 2%" RENAME TO renamed')
    assert users(on_path(database, "renamed"), adding="cy") == ["ben", "cy"]


def test_where_the_last_release_may_have_used_a_later_schema_the_app_must_choose(database):
    users(database, adding="ana")
    as_released(database)
    execute(database, "CREATE SCHEMA t2")
    with pytest.raises(StoreError, match=r"search_path%3Dpublic to go on .*search_path%3Dt2 for a new"):
        users(on_path(database, "t2,public"))
    assert users(on_path(database, "public")) == ["ana"]
    assert users(on_path(database, "t2")) == users(on_path(database, "t2,public")) == []


@pytest.mark.parametrize("released", [False, True])
def test_on_the_default_path_a_role_keeps_its_store_once_it_has_a_schema(database, released):
    (maker, url), (granted, granted_url), (other, other_url) = (new_role(database) for _ in range(3))
    users(url, adding="ana")
    if released:
        as_released(url)
    execute(database, f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {granted}")
    for role in maker, granted, other:
        execute(database, f"CREATE SCHEMA AUTHORIZATION {role}")
    assert users(granted_url) == (["ana"] if released else [])
    assert users(url, adding="ben") == ["ana", "ben"]
    assert users(other_url) == []
