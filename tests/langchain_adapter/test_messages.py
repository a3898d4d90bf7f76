import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    ChatMessage,
    FunctionMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from pydantic import BaseModel

from langchain_adapter.scripted import calling
from langchain_memkit import MemkitChatMessageHistory
from memkit_core import Memory, Message, ToolCall
from memkit_core.adapters import Native
from memkit_core.text.frame import frame

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
THINKING = {"type": "thinking", "thinking": "They want the weather.", "signature": "c2lnbmVk"}


@pytest.fixture
def history(ids):
    return MemkitChatMessageHistory(**ids)


def test_messages_come_back_whole(history, ids):
    messages = [
        SystemMessage("Be brief."),
        HumanMessage([{"type": "text", "text": "这是什么？"}, IMAGE], name="ana", id="m1"),
        AIMessage(
            [THINKING, {"type": "text", "text": "Let me look."}],
            tool_calls=[{"name": "look", "args": {"at": "图"}, "id": "c1"}],
            invalid_tool_calls=[{"name": "look", "args": "{oops", "id": "c2", "error": "bad"}],
            usage_metadata={"input_tokens": 1, "output_tokens": 2, "total_tokens": 3},
            additional_kwargs={"signatures": {"c1": b"\xff\x00"}},
        ),
        ToolMessage("a cat", tool_call_id="c1", artifact=[Document("cats", metadata={"page": 3}), b"\xff"]),
        FunctionMessage("42", name="old"),
        ChatMessage("Objection.", role="critic"),
        HumanMessage("half an emoji \ud83d".encode("utf-16", "surrogatepass").decode("utf-16", "replace")),
        AIMessage(""),
    ]
    history.add_messages(messages)
    assert MemkitChatMessageHistory(**ids).messages == messages


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text() | st.binary(),
        lambda inner: (
            st.lists(inner)
            | st.tuples(inner)
            | st.dictionaries(st.sampled_from(["$", "value", "type", 7]), inner)
        ),
        max_leaves=8,
    )
)
def test_any_artifact_comes_back(artifact):
    with Memory(embedder=None, background=False) as memory:
        history = MemkitChatMessageHistory(memory, user_id="ana", session_id="monday")
        history.add_message(ToolMessage("done", tool_call_id="c1", artifact=artifact))
        assert history.messages[0].artifact == artifact


def test_a_providers_objects_do_not_stop_a_message_being_stored(history):
    class Call(BaseModel):
        name: str

    history.add_message(AIMessage("ok", additional_kwargs={"raw": Call(name="look"), "client": object}))
    assert history.messages[0].additional_kwargs == {"raw": {"name": "look"}, "client": "<class 'object'>"}


def test_a_message_that_contains_itself_is_refused(history):
    message = AIMessage("ok")
    message.additional_kwargs["me"] = message.additional_kwargs
    with pytest.raises(ValueError, match="nested"):
        history.add_messages([HumanMessage("hi"), message])
    assert history.messages == []


def test_the_core_learns_of_calls_failures_and_media(history, chat):
    history.add_messages(
        [
            HumanMessage([{"type": "text", "text": "Book it"}, IMAGE]),
            calling("book", city="苏州"),
            ToolMessage("sold out", tool_call_id="call-1", name="book", status="error"),
        ]
    )
    asked, call, result = chat.messages()
    assert (asked.text, len(asked.media)) == ("Book it", 1)
    assert call.tool_calls == (ToolCall("call-1", "book", '{"city": "苏州"}'),)
    assert (result.role, result.name, result.tool_call_id, result.failed) == ("tool", "book", "call-1", True)


@pytest.mark.parametrize(
    ("metadata", "cut"),
    [
        ({"finish_reason": "length"}, True),
        ({"finish_reason": "MAX_TOKENS"}, True),
        ({"stop_reason": "max_tokens"}, True),
        ({"normalized_finish_reason": "context_exceeded"}, True),
        ({"incomplete_details": {"reason": "max_output_tokens"}}, True),
        ({"finish_reason": "stop"}, False),
    ],
)
def test_an_answer_that_was_cut_short_is_marked(history, chat, metadata, cut):
    history.add_message(AIMessage("The first step is", response_metadata=metadata))
    assert chat.messages()[0].cut_short is cut


def test_a_chunk_is_stored_as_an_ordinary_message(history):
    history.add_message(AIMessageChunk("Hel") + AIMessageChunk("lo"))
    assert [(type(m), m.content) for m in history.messages] == [(AIMessage, "Hello")]


def test_messages_from_the_core_and_other_frameworks_read_well(history, chat):
    chat.add_many(
        [
            Message("Weather?", native=Native("llamaindex", "{}")),
            Message("", "assistant", tool_calls=(ToolCall("c1", "weather", '{"city": "Ghent"}'),)),
            Message("no such city", "tool", name="weather", tool_call_id="c1", failed=True),
            Message("Parcel delivered", "tool", name="carrier"),
        ]
    )
    asked, call, result, stray = history.messages
    assert (asked.type, asked.content) == ("human", "Weather?")
    assert call.tool_calls == calling("weather", "c1", city="Ghent").tool_calls
    assert (result.type, result.tool_call_id, result.status) == ("tool", "c1", "error")
    assert (stray.type, stray.content) == ("human", "[Result of carrier]\nParcel delivered")


def test_injected_memory_is_not_stored_back_even_in_the_native_message(history, chat):
    memory = frame("Ana uses Emacs")
    history.add_messages(
        [
            HumanMessage(memory),
            HumanMessage(f"{memory}\n\nHello"),
            HumanMessage([{"type": "text", "text": f"{memory}\n\n"}, {"type": "text", "text": "See"}, IMAGE]),
        ]
    )
    assert [m.content for m in history.messages] == ["Hello", [{"type": "text", "text": "See"}, IMAGE]]
    assert "Emacs" not in repr(chat.messages())
