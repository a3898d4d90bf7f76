import threading

import pytest

from langchain_adapter.scripted import classic
from langchain_memkit import ConversationBufferMemory, MemkitChatMessageHistory, MemkitRetriever, guard
from memkit_core.stores import SqliteStore


@pytest.mark.filterwarnings("ignore")
async def test_async_calls_never_use_the_store_on_the_loop(ids, llm, monkeypatch):
    threads, head = set(), SqliteStore.head
    monkeypatch.setattr(SqliteStore, "head", lambda *args: threads.add(threading.get_ident()) or head(*args))
    for memory in ConversationBufferMemory(**ids), ConversationBufferMemory(max_token_limit=5):
        chain = classic("chains").ConversationChain(llm=llm, memory=memory)
        await chain.ainvoke("I keep bees")
        await guard(chain, policy="block").ainvoke("What do I keep?")
        await memory.abuffer()
        await memory.aclear()
    _ = [event async for event in guard(llm, policy="redact", **ids).astream_events("hi", version="v2")]
    await MemkitChatMessageHistory(**ids).afitted("bees")
    await MemkitRetriever(**ids).ainvoke("bees")
    assert threads
    assert threading.get_ident() not in threads
