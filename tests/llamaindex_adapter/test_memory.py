import asyncio
import copy
import io
import pickle
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.base.llms.types import (
    CitableBlock,
    DocumentBlock,
    ImageBlock,
    TextBlock,
    ThinkingBlock,
    ToolCallBlock,
)
from llama_index.core.llms import ChatMessage, MockLLM
from llama_index.core.memory import Memory as StockMemory
from pydantic import BaseModel

from llamaindex_adapter.scripted import ScriptedLLM, ask, call, engine, run, said
from llamaindex_memkit import MemkitMemory, MemkitMemoryBlock, MemkitRetriever, guard, memory_tools
from memkit_core import BudgetError, Memory, Message, ToolCall
from memkit_core.stores import SqliteStore
from support import run_python

PNG = b"\x89PNG\r\n\x1a\n\x00\xff\xfe"
KAYAK = "I keep my kayak in locker 4471."


def answer(text, **extras):
    return ChatMessage(text, role="assistant", additional_kwargs=extras)


@pytest.mark.parametrize(
    ("options", "error", "named"),
    [
        ({"session_id": "s"}, ValueError, "user_id"),
        ({"user_id": "u"}, ValueError, "session_id"),
        ({"user_id": " ", "session_id": "s"}, ValueError, "user_id"),
        ({"user_id": 7.5, "session_id": "s"}, TypeError, "user_id"),
        ({"user_id": "u", "session_id": "s", "token_limt": 9}, TypeError, "token_limt"),
        ({"user_id": "u", "session_id": "s", "token_limit": 0}, ValueError, "token_limit"),
        ({"user_id": "u", "session_id": "s", "timezone": "Mars"}, ValueError, "timezone"),
    ],
)
def test_a_mistake_is_named_at_once(memory, options, error, named):
    with pytest.raises(error, match=named):
        MemkitMemory.from_defaults(store=memory, **options)


def test_a_missing_extra_is_named():
    script = """
        import sys
        sys.modules["llama_index"] = None
        try:
            import llamaindex_memkit
        except ImportError as error:
            print(error)
    """
    assert 'pip install ".[llamaindex]"' in run_python(script)


def test_a_small_window_lowers_the_default_limit():
    llm = MockLLM()
    assert MemkitMemory.from_defaults(llm=llm).token_limit == llm.metadata.context_window // 2
    assert MemkitMemory.from_defaults(llm=ScriptedLLM()).token_limit is None


def test_a_question_that_cannot_fit_is_an_error(opened):
    with pytest.raises(BudgetError):
        opened(token_limit=30).get("word " * 100)


def test_messages_come_back_whole(opened):
    signed = ThinkingBlock(content="Hm.", additional_information={"signature": b"\xff\x00sig"})
    messages = [
        ChatMessage("Be kind.", role="developer"),
        ChatMessage(
            [TextBlock(text="What is {this}?"), ImageBlock(image=PNG), DocumentBlock(data=b"%PDF-1 \xff")]
        ),
        ChatMessage(
            [signed, ToolCallBlock(tool_call_id="c", tool_name="look", tool_kwargs={"at": "图"})],
            role="assistant",
            additional_kwargs={"thought_signatures": [b"\xfe"]},
        ),
        ChatMessage(
            [CitableBlock(title="t", source="s", content="A walrus.")],
            role="tool",
            additional_kwargs={"tool_call_id": "c"},
        ),
        answer("It is a wal", stop_reason="max_tokens"),
    ]
    opened().put_messages(messages)
    assert opened().get_all() == opened().get() == messages
    _, question, request, result, reply = opened().session.messages()
    assert len(set(question.media)) == 2
    assert request.tool_calls == (ToolCall("c", "look", '{"at": "图"}'),)
    assert (result.text, result.name, result.tool_call_id) == ("A walrus.", "look", "c")
    assert (reply.cut_short, request.cut_short) == (True, False)


@given(st.lists(st.tuples(st.sampled_from(["user", "assistant", "system"]), st.text()), max_size=6))
def test_any_text_comes_back(pairs):
    messages = [ChatMessage(text, role=role) for role, text in pairs]
    with Memory(embedder=None, background=False) as store:
        memory = MemkitMemory.from_defaults(messages, store=store, user_id="ana", session_id="s")
        assert memory.get_all() == messages


def test_a_providers_own_tool_call_object_is_stored(opened):
    class Call(BaseModel):
        id: str = "c"
        function: dict = {"name": "look", "arguments": '{"at": 1}'}

    opened().put(answer(None, tool_calls=[Call()]))
    assert opened().get_all()[0].additional_kwargs == {"tool_calls": [Call().model_dump()]}
    assert opened().session.messages()[0].tool_calls == (ToolCall("c", "look", '{"at": 1}'),)


def test_an_image_from_an_open_file_is_kept(opened):
    opened().put(ChatMessage([ImageBlock(image=io.BytesIO(PNG))]))
    assert opened().get_all()[0].blocks[0].resolve_image().read() == PNG


def test_a_deleted_image_file_does_not_break_the_history(opened, tmp_path, caplog):
    photo = tmp_path / "photo.png"
    photo.write_bytes(PNG)
    opened().put(ChatMessage([TextBlock(text="Look"), ImageBlock(path=photo)]))
    photo.unlink()
    assert said(opened().get()) == [("user", "Look")]
    assert "text only" in caplog.text


def test_changing_a_returned_message_changes_nothing(opened):
    memory = opened()
    memory.put(ChatMessage("Hello"))
    memory.get()[0].blocks[0].text = "changed"
    assert said(memory.get()) == [("user", "Hello")]


def test_a_question_may_be_a_message_object(opened):
    opened("sunday").put(ChatMessage(KAYAK))
    assert KAYAK in opened().get(input=ChatMessage("Where is my kayak?"))[0].content


@pytest.mark.parametrize(
    "history", [[], [ChatMessage("Hello"), answer("Hi.")], [ChatMessage("Where is my kayak?")]]
)
def test_injected_memory_is_never_stored_back(opened, history):
    opened("sunday").put(ChatMessage(KAYAK))
    memory = opened(chat_history=history)
    given = memory.get("Where is my kayak?")
    assert KAYAK in given[0].content
    memory.set(given)
    assert memory.get_all() == history
    opened("tuesday").put_messages(given)
    assert opened("tuesday").get_all() == history


def test_reset_deletes_one_session(opened):
    opened("sunday").put(ChatMessage(KAYAK))
    opened().put(ChatMessage("My walrus is ill."))
    opened().reset()
    assert opened().get_all() == opened().session.search("walrus") == []
    assert len(opened("sunday").get_all()) == 1


def test_with_no_store_it_is_private_and_reset_forgets_everything():
    memory = MemkitMemory.from_defaults([ChatMessage(KAYAK)])
    memory.session.remember("user", "city", "Ghent")
    assert MemkitMemory().get("kayak") == []
    assert said(memory.get("kayak")) == [("user", KAYAK)]
    memory.reset()
    assert memory.get_all() == memory.session.facts() == []
    memory.set([ChatMessage(KAYAK)])
    assert len(memory.get_all()) == 1


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda memory: pickle.loads(pickle.dumps(memory))])
def test_a_copy_shares_a_store_but_not_a_private_memory(opened, clone):
    for memory, shared in [(opened(), True), (MemkitMemory(), False)]:
        memory.put(ChatMessage("one"))
        twin = clone(memory)
        twin.put(ChatMessage("two"))
        assert (len(memory.get_all()), len(twin.get_all())) == (2 if shared else 1, 2)


def test_users_domains_grants_and_shared_spaces_are_passed_on(opened, memory):
    def heard(**options):
        return str(said(opened("new", **options).get("Where is the kayak locker?")))

    opened(domain="boats").put(ChatMessage(KAYAK))
    memory.shared("club").add("Each kayak locker is by gate nine.")
    assert KAYAK in heard(domain="boats")
    assert KAYAK in heard(domain="games", grants="boats")
    assert KAYAK not in heard(domain="games") + heard() + heard(user_id="ben", domain="boats")
    assert "gate nine" in heard(shared=["club"])
    assert "gate nine" not in heard()


def test_the_cores_messages_read_as_llamaindexs(opened, chat):
    chat.add_many(
        [
            Message("Where is it?", name="Ana"),
            Message("", "assistant", tool_calls=(ToolCall("c", "track", '{"order": 7}'),)),
            Message("Ghent", "tool", tool_call_id="c"),
        ]
    )
    assert opened().get_all() == [
        ChatMessage("Where is it?", additional_kwargs={"name": "Ana"}),
        call("track", "c", order=7),
        ChatMessage("Ghent", role="tool", additional_kwargs={"tool_call_id": "c"}),
    ]


async def test_async_paths_never_use_the_store_on_the_loop(path):
    on_loop = []

    class Watched:
        store = SqliteStore(path)

        def __getattr__(self, name):
            if threading.current_thread() is threading.main_thread() and name != "location":
                on_loop.append(name)
            return getattr(self.store, name)

    async with await asyncio.to_thread(Memory, Watched(), embedder=None) as store:
        memory = MemkitMemory(store, user_id="ana", session_id="monday")
        for mode in ["achat", "astream_chat"]:
            retriever = MemkitRetriever(store, user_id="ana")
            await ask(guard(engine("simple", ScriptedLLM(), memory), "redact"), mode, KAYAK, chat_history=[])
            await ask(guard(engine("context", ScriptedLLM(), memory, retriever), "retry"), mode, "kayak")
        llm = ScriptedLLM(call("search_memory", query="kayak"), "It is in locker 4471.")
        await run(guard(FunctionAgent(llm=llm, tools=memory_tools()), "block"), "Where?", memory=memory)
        stock = StockMemory.from_defaults(memory_blocks=[MemkitMemoryBlock(store, user_id="ana")])
        assert KAYAK in (await stock.aget("kayak locker"))[0].content
        await memory.aget_all()
        await memory.areset()
        assert on_loop == []


def test_half_a_character_does_not_lose_the_message(opened):
    opened().put(ChatMessage("Cut off \ud83d"))
    assert opened().get("Well?")[0].content.startswith("Cut off")


@pytest.mark.parametrize("limit", [None, 2000])
def test_a_long_text_document_is_tokens_and_reaches_the_next_prompt(opened, limit):
    lease = "\n".join(f"Clause {n}. The tenant shall keep item {n} in good order." for n in range(400))
    document = DocumentBlock(data=lease.encode(), document_mimetype="text/plain")
    memory = opened(token_limit=limit)
    memory.put_messages([ChatMessage([TextBlock(text="Read this"), document]), answer("Okay.")])
    first = memory.get("Now translate it")[0]
    assert (document in first.blocks, "Clause 0." in first.content) == (not limit, bool(limit))
    assert 1000 < memory.report.tokens <= (limit or 10_000)
