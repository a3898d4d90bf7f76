"""After any change of embedder every turn is found again, and nothing else costs a second embedding."""

import shutil
from pathlib import Path

import pytest

from format_fixture import NOW, Embedder
from memkit_core import Memory
from models.serving import CLIENTS, KEY, Server, embedder
from support import raw_bytes

TURN = "my cat sleeps"


def visit(path, model):
    """Opens the store with this embedder, finds the turn by meaning, and returns the embedder's name."""
    with Memory(path, embedder=model, background=False) as memory:
        chat = memory.session("ana", "monday")
        chat.add(TURN, id="cat")
        assert memory.flush() == []
        assert [hit.id for hit in chat.search("feline")] == ["cat"]
        return next(check.detail for check in memory.checkup() if check.name == "embedder")


@pytest.mark.parametrize("client", [client for client in CLIENTS if client != "llamaindex ollama"])
def test_a_new_width_is_embedded_again(client, server, path):
    names = [visit(path, embedder(client, server.url, width)) for width in (48, 32, None, 48)]
    assert len({name.partition(",")[0] for name in names}) == 3
    assert server.embedded.count(TURN) == 3


@pytest.mark.parametrize("client", CLIENTS)
def test_another_address_is_another_model(client, server, path):
    with Server() as other:
        assert visit(path, embedder(client, server.url)) != visit(path, embedder(client, other.url))
        assert TURN in other.embedded


@pytest.mark.parametrize(
    ("client", "setting"),
    [
        ("gemini", {"task_type": "SEMANTIC_SIMILARITY"}),
        ("openai", {"model_kwargs": {"extra_body": {"input_type": "passage"}}}),
        ("llamaindex ollama", {"text_instruction": "search_document:"}),
    ],
)
def test_another_setting_is_another_model(client, setting, server, path):
    assert visit(path, embedder(client, server.url)) != visit(path, embedder(client, server.url, **setting))


@pytest.mark.parametrize(
    ("client", "settings"),
    [
        ("openai", {"api_key": "new", "timeout": 9, "chunk_size": 5, "default_headers": {"x-key": "new"}}),
        ("gemini", {"api_key": "new", "additional_headers": {"x-key": "new"}}),
        ("bedrock", {"aws_secret_access_key": "new", "aws_session_token": "new"}),
        ("ollama", {"keep_alive": 9, "client_kwargs": {"headers": {"x-key": "new"}}}),
        ("llamaindex openai", {"api_key": "new", "timeout": 9, "embed_batch_size": 5}),
    ],
)
def test_a_new_key_or_timeout_changes_nothing(client, settings, server, path):
    assert visit(path, embedder(client, server.url)) == visit(path, embedder(client, server.url, **settings))
    assert server.embedded.count(TURN) == 1
    assert KEY.encode() not in raw_bytes(path)


def test_a_key_in_an_address_is_in_no_name(server, path):
    def hosted(key):
        model = type("Hosted", (), {"embed_documents": client.embed_documents})()
        model.model = model.url = f"https://me:{key}@example.com/embed?code={key}"
        return model

    client = embedder("openai", server.url)
    assert visit(path, hosted(KEY)) == visit(path, hosted("new"))
    assert KEY.encode() not in raw_bytes(path)


def test_a_width_that_only_the_server_decides_is_noticed_even_while_open(server, path):
    visit(path, embedder("ollama", server.url))
    server.width = 48
    visit(path, embedder("ollama", server.url))
    with Memory(path, embedder=embedder("ollama", server.url), background=False) as memory:
        chat = memory.session("ana", "monday")
        episode = chat.add_episode("The cat came home", "achievement")
        assert memory.flush() == []
        server.width = 32
        chat.add("I keep bees")
        assert memory.flush() == []
        assert "cat" in [hit.id for hit in chat.search("feline")]
        assert [found.id for found in chat.episodes("feline")] == [episode]


def test_a_released_store_is_embedded_again_if_its_vectors_have_another_width(path):
    class Wider(Embedder):
        def embed_query(self, text):
            return [*super().embed_query(text), 0.0]

    shutil.copy(Path(__file__).parent.parent / "format/v1/plain.sqlite", path)
    with Memory(path, embedder=Wider(), clock=lambda: NOW, background=False) as memory:
        assert memory.flush() == []
        assert memory.session("ana", "today").search("canoe")[0].id == "kayak"


def test_an_embedder_whose_questions_and_documents_differ_in_width_is_named():
    class Uneven(Embedder):
        def embed_documents(self, texts):
            return [[1, 2]] * len(texts)

    with Memory(embedder=Uneven(), background=False) as memory:
        memory.session("ana", "monday").add(TURN)
        assert "documents 2 dimensions and questions 5" in memory.flush()[0].error
