"""Every part of a Chroma or Neo4j URL is used or refused, and its secrets never show."""

import copy
import pickle
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from memkit_core import Chroma, Memory, Neo4j, StoreError
from support import Relay, server, word_vectors

TOKEN = "hunter22+/="


class Gateway(BaseHTTPRequestHandler):
    """Serves the test's Chroma under /vectors to whoever has the token, and quotes a wrong one."""

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token, path = self.headers["X-Chroma-Token"], self.path.removeprefix("/vectors")
        if path == self.path or (token, self.headers["Authorization"]) != (TOKEN, f"Bearer {TOKEN}"):
            reply = httpx.Response(401, text=f"{token} is not allowed here")
        else:
            reply = self.server.chroma.request(self.command, path, content=body)
        self.send_response(reply.status_code)
        self.send_header("Content-Length", str(len(reply.content)))
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_POST = do_PUT = do_DELETE = forward

    def log_message(self, *_):
        pass


@pytest.fixture
def chroma():
    with httpx.Client(base_url=server("chroma"), headers={"Content-Type": "application/json"}) as client:
        yield client


@pytest.fixture
def gateway(chroma):
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as http:
        http.chroma = chroma
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}/vectors"
        http.shutdown()


def test_chroma_is_reached_by_path_tenant_database_and_token(chroma, gateway, caplog):
    caplog.set_level("DEBUG")
    tenant = f"test_{secrets.token_hex(6)}"
    chroma.post("/api/v2/tenants", json={"name": tenant}).raise_for_status()
    chroma.post(f"/api/v2/tenants/{tenant}/databases", json={"name": "notes"}).raise_for_status()
    url = f"{gateway}/?tenant={tenant}&token={TOKEN}&database=notes"
    with Memory(embedder=word_vectors, chroma=url) as memory:
        chat = memory.session("ana", "s")
        chat.add("river paddle")
        assert memory.flush() == []
        assert chat.context("river paddle?").report.missing == ()
        assert "hunter22" not in f"{caplog.text} {memory.checkup()}"
    assert chroma.get(f"/api/v2/tenants/{tenant}/databases/notes/collections_count").json() == 2


@pytest.mark.parametrize(
    ("query", "cause"),
    [("token=hunter22x", "not allowed here"), (f"token={TOKEN}&database=absent", "absent")],
)
def test_a_refusal_by_chroma_names_its_cause_and_no_token(gateway, query, cause, caplog):
    with Memory(embedder=word_vectors, chroma=f"{gateway}?{query}", background=False) as memory:
        memory.session("ana", "s").add("river paddle")
        [work] = memory.flush()
        assert cause in work.error.partition(": ")[2].partition(": ")[2]
        assert "hunter22" not in f"{work} {caplog.text}"


@pytest.mark.parametrize(
    ("name", "url", "cause"),
    [
        ("chroma", "http://{host}?api_key=hunter22", "takes tenant, database, token"),
        ("chroma", "http://{host}?token=a#hunter22", "#"),
        ("chroma", "http://{host}?token=a&hunter22", "unknown parameter"),
        ("chroma", "http://{host}?token=hunter22%0A", "header cannot carry"),
        ("chroma", "http://{host}?tenant=a&tenant=b", "tenant twice"),
        ("chroma", "http://{host}?tenant=", "no value for tenant"),
        ("chroma", "http://hunter22@{host}", "give a token as"),
        ("chroma", "http://{host}/api/v2/tenants/a/databases/b", "tenant="),
        ("chroma", "grpc://{host}", "http://"),
        ("neo4j", "neo4j://{host}?database=graph", "takes policy"),
        ("neo4j", "bolt://{host}?password=hunter22", "takes none"),
        ("neo4j", "neo4j://{host}/db/graph", "one database"),
        ("neo4j", "neo4j://{host}x", "port"),
        ("neo4j", "neo4j+tls://{host}", "for TLS"),
    ],
)
def test_what_cannot_be_used_is_refused(name, url, cause):
    with Relay("tcp://127.0.0.1:0", state="down") as relay, pytest.raises(StoreError, match=cause) as failure:
        Memory(embedder=word_vectors, **{name: url.format(host=f"127.0.0.1:{relay.port}")})
    assert "hunter22" not in str(failure.value)


@pytest.mark.parametrize(("path", "failing"), [("/neo4j?policy=eu", []), ("/absent", ["neo4j"])])
def test_neo4j_is_given_its_database_and_routing_policy(path, failing):
    url = server("neo4j").replace("bolt://", "neo4j://") + path
    with Memory(embedder=None, neo4j=url, background=False) as memory:
        memory.session("ana", "s").remember("user", "owns", "a kayak")
        assert [work.stage for work in memory.flush()] == failing


def test_settings_with_a_secret_are_not_shown_or_pickled():
    for settings in Chroma("http://localhost?token=hunter22"), Neo4j("bolt://bob:hunter22@localhost"):
        assert "hunter22" not in f"{settings} {settings.location}"
        assert copy.deepcopy(settings) == copy.copy(settings) == settings
        with pytest.raises(TypeError, match="password or token"):
            pickle.dumps(settings)
    assert pickle.loads(pickle.dumps(Chroma("folder", True))) == Chroma("folder", True)
