"""What PostgreSQL and Redis add to the conformance suite: outages, passwords and settings."""

import pickle
from contextlib import ExitStack

import psycopg
import pytest
import redis

import servers
from memkit_core import Memory, StoreError
from support import Relay, empty_store, server


@pytest.mark.parametrize("kind", ["postgres", "pgbouncer", "redis"])
def test_with_the_store_down_a_write_fails_loudly_and_can_be_retried(kind, caplog):
    with Relay(empty_store(kind)) as relay:
        url = relay.url.replace("postgres@", "postgres:hunter22@").replace(
            "redis://", "redis://default:hunter22@"
        )
        with Memory(url, embedder=None) as memory:
            chat = memory.session("ana", "s")
            chat.add("before")
            relay.state = "down"
            with pytest.raises(StoreError) as failure:
                chat.add("during", id="1")
            relay.state = "up"
            chat.add("during", id="1")
            chat.add("during", id="1")
            assert [message.text for message in chat.messages()] == ["before", "during"]
            assert memory.flush() == []
            assert "hunter22" not in f"{failure.value!r} {caplog.text} {memory!r}"
            with pytest.raises(TypeError, match="location"):
                pickle.dumps(memory)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://bob:hunter22@127.0.0.1:{port}/db",
        "postgresql://127.0.0.1:{port}/db?password=hunter22&sslmode=disable",
        "postgresql://bob:hunter22%zz@127.0.0.1:{port}/db",
        "postgresql://bob:a@hunter22/x@127.0.0.1:{port}/db",
        "host=127.0.0.1 port={port} password=hunter22",
        "redis://:hunter22@127.0.0.1:{port}/0",
        "redis://:hunter22#x@127.0.0.1:{port}/0",
        "redis://bob:hunter22@127.0.0.1:{port}x/0",
    ],
)
def test_a_password_never_reaches_an_error(url):
    with Relay("tcp://127.0.0.1:0", state="down") as relay, pytest.raises(StoreError) as failure:
        Memory(url.format(port=relay.port))
    assert "hunter22" not in str(failure.value)
    assert failure.value.__cause__ is None


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://127.0.0.1:{port}/db?options=-ca%3D1&options=-cb%3D2", "options twice"),
        ("postgresql://127.0.0.1:{port}/db?schema=app", "schema"),
        ("redis://127.0.0.1:{port}/app", "number of a database"),
        ("redis://127.0.0.1:{port}/1/2", "number of a database"),
        ("redis://127.0.0.1:{port}/1?db=2", "db twice"),
        ("redis://127.0.0.1:{port}?namespace=", "needs a name"),
        ("redis://127.0.0.1:{port}?namespace=a&namespace=b", "namespace twice"),
        ("redis://127.0.0.1:{port}?namespace=a#b", "#"),
        ("redis://127.0.0.1:{port}?namspace=a", "namspace"),
        ("redis://127.0.0.1:{port}?ssl_cert_reqs=required", "ssl_cert_reqs"),
        ("redis://127.0.0.1:{port}?db=", "no value for db"),
        ("redis://127.0.0.1:{port}?password=a&hunter22", "no ="),
    ],
)
def test_no_part_of_a_url_is_passed_over(url, cause):
    with Relay("tcp://127.0.0.1:0", state="down") as relay, pytest.raises(StoreError, match=cause) as failure:
        Memory(url.format(port=relay.port))
    assert "hunter22" not in str(failure.value)


def test_a_parameter_that_a_cluster_ignores_is_logged(caplog):
    Memory(empty_store("redis_cluster") + "&client_name=app&health_check_interval=5", embedder=None).close()
    assert caplog.messages[-1].endswith("ignores health_check_interval")


def test_a_redis_that_would_evict_memories_is_refused():
    server("redis")
    with ExitStack() as stack:
        evicting = servers.redis(stack, "--maxmemory-policy", "allkeys-lru")
        with pytest.raises(StoreError, match=r"allkeys-lru.*noeviction"):
            Memory(evicting.url)


def test_in_a_cluster_users_are_spread_and_each_is_in_one_slot():
    url = empty_store("redis_cluster")
    with Memory(url, embedder=None, background=False) as memory:
        for n in range(30):
            memory.session(f"user {n}", "s").add("hello")
    with redis.RedisCluster.from_url(server("redis_cluster")) as cluster:
        keys = list(cluster.scan_iter(f"{url.rpartition('=')[2]}:*"))
        assert len({cluster.get_node_from_key(key).name for key in keys}) == 3
        owners = [key.rpartition(b":")[2] for key in keys if b":live:" in key]
        assert {len({cluster.keyslot(key) for key in keys if key.endswith(owner)}) for owner in owners} == {1}


def test_a_newer_format_on_a_server_is_refused():
    postgres, cache = empty_store("postgres"), empty_store("redis")
    Memory(postgres, embedder=None).close()
    with psycopg.connect(postgres) as db, redis.Redis.from_url(server("redis")) as client:
        db.execute("UPDATE memkit_format SET version = 99")
        client.set(f"{cache.rpartition('=')[2]}:format", "[99, 1]")
    for url in postgres, cache:
        with pytest.raises(StoreError, match="format 99"):
            Memory(url)


def test_format_1_on_postgres_is_migrated():
    url = empty_store("postgres")
    with Memory(url, embedder=None) as memory:
        memory.session("ana", "s").add("The kayak is red")
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("UPDATE memkit_format SET version = 1")  # Its tables were the same.
        with Memory(url, embedder=None) as memory:
            assert "kayak is red" in memory.session("ana", "t").prompt(query="my kayak").memory
        assert db.execute("SELECT version FROM memkit_format").fetchall() == [(2,)]


def test_format_1_on_redis_is_migrated_and_its_saved_stretches_are_still_erased():
    url = empty_store("redis")
    namespace = url.rpartition("=")[2]
    with Memory(url, embedder=None) as memory:
        first, *_ = memory.session("ana", "s").add_many({"text": f"Kayak {n} is red"} for n in range(70))
        memory.flush()
    with redis.Redis.from_url(server("redis")) as client:
        # Format 1 listed the names of saved values for a whole bucket, and not for each owner.
        client.delete(*client.keys(f"{namespace}:*:fields:*"))
        client.sadd(f"{namespace}:{{0}}:names", "main", "index", "gists")
        client.set(f"{namespace}:format", "[1, 1]")

        def saved():
            return repr([client.hgetall(key) for key in client.keys(f"{namespace}:*:saved:*")])

        assert "Kayak 0 is" in saved()
        with Memory(url, embedder=None) as memory:
            assert len(memory.session("ana", "s").messages()) == 70
            memory.erase("ana", ids=[first])
        assert "Kayak 0 is" not in saved()
        assert client.get(f"{namespace}:format") == b"[2, 1]"


@pytest.mark.parametrize("key", [None, "a key of sufficient length"])
def test_writes_after_redis_restarts_empty_are_not_lost_too(key, caplog):
    url = empty_store("redis")
    with Memory(url, embedder=None, key=key) as memory, redis.Redis.from_url(server("redis")) as client:
        chat = memory.session("ana", "s")
        chat.add("before")
        memory.flush()
        client.delete(*client.scan_iter(f"{url.rpartition('=')[2]}:*"))
        chat.add("after")
    assert "has lost its data" in caplog.text
    with Memory(url, embedder=None, key=key) as memory:
        assert memory.users() == ["ana"]
        assert [message.text for message in memory.session("ana", "s").messages()] == ["after"]
