"""What each of LangChain's ways in sends: the last exchange, documents, and Anthropic's tool blocks."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_ollama import ChatOllama

from langchain_adapter.scripted import texts
from langchain_memkit import (
    ConversationBufferMemory,
    MemkitChatMessageHistory,
    MemkitMiddleware,
    import_history,
)

LEASE = "\n".join(f"Clause {n}. The tenant shall keep item {n} in good order." for n in range(400))
USE = {"type": "tool_use", "id": "toolu_1", "name": "track", "input": {"q": "parcel"}}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Parcel 77410 is in Kaunas."}


@pytest.fixture(params=["middleware", "fitted", "drop-in", "private drop-in"])
def sent(request, ids, llm):
    """Gives what the model is sent before a question that follows this history."""

    def sent(history, question, limit=None, window=None):
        limits = {"window": window} | ({"max_token_limit": limit} if limit else {})
        if request.param == "middleware":
            agent = create_agent(llm, middleware=[MemkitMiddleware(**ids, **limits)])
            agent.invoke({"messages": [*history, HumanMessage(question)]})
            return llm.prompts[-1][:-1]
        if request.param == "fitted":
            (stored := MemkitChatMessageHistory(**ids)).add_messages(history)
            return stored.fitted(question, **limits)
        memory = ConversationBufferMemory(
            **ids if request.param == "drop-in" else {}, return_messages=True, **limits
        )
        memory.chat_memory.add_messages(history)
        return memory.load_memory_variables({"input": question})["history"]

    return sent


@pytest.mark.parametrize("history", [[LEASE, "Okay."], ["Draft a lease", LEASE]], ids=["paste", "draft"])
@pytest.mark.parametrize("limit", [None, 1000])
def test_the_last_exchange_reaches_the_model(sent, chat, history, limit):
    seen = "\n".join(texts(sent([HumanMessage(history[0]), AIMessage(history[1])], "Make it shorter", limit)))
    assert (LEASE in seen, "Clause 0." in seen, "characters left out]" in seen) == (
        not limit,
        True,
        bool(limit),
    )
    assert chat.count_tokens(seen) <= (limit or 10_000)


def test_a_window_raises_the_default_limit(sent):
    history = [kind(f"Part {n}. " + "word " * 200) for n in range(25) for kind in (HumanMessage, AIMessage)]
    assert texts(sent(history, "Thanks", window=128_000)) == texts(history)


@pytest.mark.parametrize(
    "document",
    [
        {"type": "text-plain", "text": LEASE, "mime_type": "text/plain"},
        {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": LEASE}},
        {"type": "document", "source": {"type": "content", "content": [{"type": "text", "text": LEASE}]}},
    ],
)
def test_an_inline_document_is_tokens(sent, chat, document):
    messages = sent(
        [HumanMessage([{"type": "text", "text": "Read this"}, document]), AIMessage("Okay.")], "Hm", 2000
    )
    seen = str([message.content for message in messages])
    assert "Clause 0." in seen
    assert chat.count_tokens(seen) <= 2200


def test_reasoning_that_a_client_sends_again_is_tokens(sent):
    answer = AIMessage("Okay.", additional_kwargs={"reasoning_content": "hm " * 100_000})
    messages = sent([HumanMessage("Think"), answer], "Thanks", 500)
    converted = ChatOllama(model="qwen3")._convert_messages_to_ollama_messages(messages)
    assert "Okay." in str(converted)
    assert len(str(converted)) < 2000


def test_anthropics_tool_blocks_are_a_call_and_its_result(sent):
    history = [HumanMessage("Parcel?"), AIMessage([USE]), HumanMessage([RESULT]), AIMessage("On its way.")]
    filler = [HumanMessage("word " * 900), AIMessage("Okay.")]
    messages = sent([*filler, *history], "Thanks", 500)
    assert [message.type for message in messages] == ["human", "ai", "tool", "ai"]
    assert (messages[1].tool_calls[0]["id"], messages[2].content) == ("toolu_1", RESULT["content"])


@pytest.mark.parametrize("how", ["messages", "dicts", "LangChain's dicts"])
def test_anthropics_tool_blocks_are_imported_as_a_call_and_its_result(memory, chat, ids, how):
    said = [
        HumanMessage("Parcel?"),
        AIMessage([USE]),
        HumanMessage([RESULT, {"type": "text", "text": "Well?"}]),
    ]
    if how == "messages":
        import_history(said, **ids)
    else:
        rows = [
            {"role": m.type, "content": m.content} if how == "dicts" else {"type": m.type, "data": dict(m)}
            for m in said
        ]
        memory.import_messages({"monday": rows}, "ana")
    assert [(m.role, m.text, len(m.tool_calls)) for m in chat.messages()] == [
        ("user", "Parcel?", 0),
        ("assistant", "", 1),
        ("tool", RESULT["content"], 0),
        ("user", "Well?", 0),
    ]
    assert chat.verify("Parcel 77410 is in Kaunas.").ok


def test_a_string_history_grows_too(ids, memory):
    memory.session("ana", "sunday").add("I keep my kayak in locker 4471.")
    buffer, last = ConversationBufferMemory(**ids), ""
    for text in "Hello", "Where is my kayak?", "Thanks":
        history = buffer.load_memory_variables({"input": text})["history"]
        assert history.startswith(last)
        last = f"{history}\nHuman: {text}".lstrip()
        buffer.save_context({"input": text}, {"output": "Noted."})
    assert history.count("4471") == 1
