"""Async functions and objects serve as any of the models, from sync and from async code."""

import asyncio
from functools import wraps
from types import SimpleNamespace

import pytest
from langchain_core.embeddings import Embeddings
from langchain_core.runnables import RunnableLambda

from memkit_core import Memory
from support import run_python, word_vectors

TEAS = ["green tea", "tea from Assam, with milk and two sugars"]


def later(function):
    @wraps(function)
    async def call(*args, **kwargs):
        await asyncio.sleep(0)
        return function(*args, **kwargs)

    return call


async def vectors(texts):
    return word_vectors([text.replace("feline", "cat") for text in texts])


async def vector(text):
    return (await vectors([text]))[0]


async def scores(query, texts):
    return [float("Assam" in text) for text in texts]


class OnlyAsync(Embeddings):
    aembed_documents, aembed_query = staticmethod(vectors), staticmethod(vector)

    def embed_documents(self, texts):
        raise NotImplementedError

    embed_query = embed_documents


class Callable:
    async def __call__(self, texts):
        return await vectors(texts)


def chat_models(reply):
    ask = later(lambda prompt: reply)
    return [
        ask,
        lambda prompt: ask(prompt),
        RunnableLambda(ask),
        SimpleNamespace(ainvoke=ask),
        SimpleNamespace(complete=ask),
        SimpleNamespace(acomplete=later(lambda prompt: SimpleNamespace(text=reply))),
    ]


def search(query, **models):
    with Memory(**{"embedder": None} | models, background=False) as memory:
        for text in [*TEAS, "my cat sleeps"]:
            memory.session("ana", text).add(text)
        assert memory.flush() == []
        chat = memory.session("ana", "now")
        assert chat.context(query).report.missing == ()
        return chat.search(query)[0].text


@pytest.mark.parametrize(
    "embedder",
    [
        vectors,
        Callable(),
        OnlyAsync(),
        SimpleNamespace(embed_documents=vectors, embed_query=vector),
        SimpleNamespace(aget_text_embedding_batch=vectors, aget_query_embedding=vector),
    ],
)
def test_an_embedder(embedder):
    assert search("feline", embedder=embedder) == "my cat sleeps"


@pytest.mark.parametrize("llm", chat_models('{"facts": []}'))
def test_a_chat_model(llm):
    with Memory(embedder=None, llm=llm, background=False) as memory:
        memory.session("ana", "s").add("I have started to keep bees")
        assert memory.flush() == []


@pytest.mark.parametrize(
    "reranker",
    [
        scores,
        SimpleNamespace(rerank=scores),
        SimpleNamespace(acompress_documents=later(lambda documents, query: documents[1:])),
        SimpleNamespace(apostprocess_nodes=later(lambda nodes, query_str: nodes[1:])),
        *chat_models("[1]"),
    ],
)
def test_a_reranker(reranker):
    assert search("green tea", reranker=reranker) == TEAS[1]


@pytest.mark.parametrize("expander", chat_models('["cat"]'))
def test_an_expander(expander):
    assert search("my pet", expander=expander) == "my cat sleeps"


async def test_a_sync_call_from_inside_the_apps_event_loop():
    assert search("feline", embedder=vectors) == "my cat sleeps"


def test_a_client_stays_on_the_loop_that_its_connections_began_on():
    loops = set()

    async def embed(texts):
        loops.add(asyncio.get_running_loop())
        return await vectors(texts)

    search("feline", embedder=embed)
    assert len(loops) == 1


async def test_a_client_that_is_tied_to_the_apps_loop_is_named():
    reply = asyncio.get_running_loop().create_future()
    async with Memory(embedder=None, llm=lambda prompt: reply, background=False) as memory:
        memory.session("ana", "s").add("I have started to keep bees")
        assert "tied to another event loop" in (await memory.aflush())[0].error


def test_a_reply_that_is_no_text_is_named():
    with Memory(embedder=None, llm=later(lambda prompt: None), background=False) as memory:
        memory.session("ana", "s").add("I have started to keep bees")
        assert "it returned NoneType, not text" in memory.flush()[0].error


def test_a_forked_child_gets_a_loop_of_its_own():
    script = """
    import os
    from memkit_core import Memory

    async def embed(texts):
        return [[1.0, len(text)] for text in texts]

    def works():
        with Memory(embedder=embed, background=False) as memory:
            memory.session("ana", "s").add("I keep bees")
            return memory.flush() == []

    print(works(), flush=True)
    if os.fork() == 0:
        os._exit(0 if works() else 1)
    print(os.wait()[1] == 0)
    """
    assert run_python(script).split() == ["True", "True"]
