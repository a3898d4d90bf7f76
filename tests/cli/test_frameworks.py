from datetime import UTC, datetime

import pytest

pytest.importorskip("langchain_core")
pytest.importorskip("llama_index.core")

from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.messages import (
    AIMessage,
    ChatMessage,
    FunctionMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    messages_to_dict,
)
from llama_index.core.llms import ChatMessage as LlamaMessage
from llama_index.core.memory import Memory as LlamaMemory
from llama_index.core.storage.chat_store import SimpleChatStore

from langchain_memkit import MemkitChatMessageHistory, import_history
from llamaindex_memkit import MemkitMemory, import_chat_store

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
THEN = datetime(2024, 3, 3, 14, 5, tzinfo=UTC)
MESSAGES = [
    SystemMessage("Be brief"),
    HumanMessage([{"type": "text", "text": "Look"}, IMAGE], id="m1", additional_kwargs={"ts": 1709474700}),
    AIMessage(
        [{"type": "thinking", "thinking": "hm", "signature": "s"}],
        tool_calls=[{"id": "c1", "name": "pay", "args": {"$": 5}}],
        usage_metadata={"input_tokens": 1, "output_tokens": 2, "total_tokens": 3},
    ),
    ToolMessage("declined", tool_call_id="c1", status="error", artifact={"code": 51}),
    FunctionMessage("old", name="legacy"),
    ChatMessage("fine", role="critic"),
]


@pytest.fixture
def history(memory):
    return MemkitChatMessageHistory(store=memory, user_id="ana", session_id="monday")


def test_messages_to_dict_reads_back_whole(memory, chat, history, file):
    memory.import_file(file(messages_to_dict(MESSAGES)), "ana", "monday")
    assert history.messages == MESSAGES
    assert {message.at for message in chat.messages()} == {THEN}
    assert import_history(MESSAGES, store=memory, user_id="ana", session_id="monday").added == {}


def test_an_openai_image_is_kept(memory, history, file):
    call = {"id": "c1", "type": "function", "function": {"name": "crop", "arguments": "{}"}}
    content = [{"type": "text", "text": "Look"}, IMAGE]
    rows = (
        {"role": "user", "content": content},
        {"role": "assistant", "content": content, "tool_calls": [call]},
    )
    memory.import_file(file(*rows), "ana", "monday")
    asked, answered = history.messages
    assert (asked.content, answered.tool_calls[0]["name"]) == (content, "crop")


def test_any_langchain_history(memory, chat, history):
    old = InMemoryChatMessageHistory(messages=MESSAGES)
    assert import_history(old, store=memory, user_id="ana", session_id="monday").added == {"turn": 6}
    old.add_user_message("more")
    assert import_history(old, store=memory, user_id="ana", session_id="monday").added == {"turn": 1}
    assert (history.messages, chat.messages()[1].at) == (old.messages, THEN)


@pytest.mark.parametrize("kind", ["simple", "sql"])
def test_any_llamaindex_chat_store(memory, chat, kind):
    messages = [
        LlamaMessage("yes", additional_kwargs={"created_at": "2024/03/03 14:05"}),
        LlamaMessage("yes"),
    ]
    if kind == "simple":
        old = SimpleChatStore(store={"monday": messages, "bob's": [LlamaMessage("private")]})
    else:
        theirs = LlamaMemory.from_defaults(session_id="monday")
        theirs.set(messages)
        old = theirs.sql_store
    for added in ({"turn": 2}, {}):
        assert import_chat_store(old, store=memory, user_id="ana", keys=["monday"]).added == added
    assert MemkitMemory.from_defaults(store=memory, user_id="ana", session_id="monday").get_all() == messages
    assert chat.messages()[0].at == THEN
