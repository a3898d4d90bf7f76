"""Redis as a managed service gives it: a user with few rights, and a limit on memory."""

import secrets
from contextlib import ExitStack

import pytest
import redis

import servers
from memkit_core import Memory, StoreError
from support import empty_store, server

RIGHTS = ["+@read", "+@write", "+@scripting", "+@connection", "+time", "+cluster|slots", "-@dangerous"]


def with_few_rights(url, nodes):
    name = secrets.token_hex(6)
    for node in nodes:
        node.execute_command("ACL", "SETUSER", name, "on", ">hunter22", "~memkit:*", "~test_*", *RIGHTS)
    return url.replace("://", f"://{name}:hunter22@")


@pytest.fixture
def own():
    """A server of the test's own: an administrator's client, and a URL for a user without INFO."""
    server("redis")
    with ExitStack() as stack:
        url = servers.redis(stack, "--appendfsync", "no").url
        admin = stack.enter_context(redis.Redis.from_url(url))
        yield admin, with_few_rights(url, [admin])


def test_a_cluster_is_detected_without_info(caplog):
    with redis.RedisCluster.from_url(server("redis_cluster")) as cluster:
        nodes = map(cluster.get_redis_connection, cluster.get_nodes())
        url = with_few_rights(empty_store("redis_cluster"), nodes)
    with Memory(url, embedder=None) as memory:
        for n in range(10):
            memory.session(f"user {n}", "s").add("hello")
        assert (len(memory.users()), memory.flush()) == (10, [])
    assert "does not allow INFO" in caplog.text


@pytest.mark.parametrize("format", [1, 2])
def test_a_full_server_opens_reads_and_erases(own, format):
    admin, url = own
    with Memory(url, embedder=None, background=False) as memory:
        chat = memory.session("ana", "s")
        first = chat.add("My kayak is red")
        chat.add("I live in Porto")
        moved = chat.add("I moved to Ghent")
        memory.session("ben", "s").add_many({"text": secrets.token_hex(2000)} for _ in range(200))
        memory.flush()
        chat.add("I work at Halden")
    admin.set("memkit:format", f"[{format}, 1]")
    admin.script_flush()
    admin.config_set("maxmemory", 1)
    with Memory(url, embedder=None, background=False) as memory:
        assert admin.get("memkit:format") == b"[2, 1]"
        chat = memory.session("ana", "s")
        with pytest.raises(StoreError, match="is full"):
            chat.add("One more")
        assert (memory.users(), len(chat.messages()), chat.search("kayak")[0].id) == (
            ["ana", "ben"],
            4,
            first,
        )
        assert "Ghent" in chat.context("Where do I live?").text
        assert not any(work.set_aside for work in memory.backlog())

        memory.erase("ana", ids=[moved])
        assert chat.facts(attribute="home") == [], "Porto stays superseded, which takes a write"
        memory.erase("ana", fact=("user", "employer"))
        assert "Halden" not in str(chat.messages())
        chat.clear()
        used = admin.info()["used_memory"]
        assert memory.erase("ben").erased["turn"] == 200
        assert [event.action for event in memory.audit("ben")][-1] == "erase"

        assert admin.info()["used_memory"] < used - 500_000
        admin.config_set("maxmemory", used)
        chat.add("One more")
        assert memory.flush() == []


def test_background_work_waits_for_room(own):
    admin, url = own
    with Memory(url, embedder=None, background=False) as memory:
        chat = memory.session("ana", "s")
        chat.add("I live in Porto")
        memory.backlog()
        admin.config_set("maxmemory", 1)
        for _ in range(4):
            with pytest.raises(StoreError, match="is full"):
                memory.flush()
        admin.config_set("maxmemory", 0)
        assert memory.flush() == []
        assert [fact.value for fact in chat.facts()] == ["Porto"]
