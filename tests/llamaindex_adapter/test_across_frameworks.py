import importlib
import re
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent

from langchain_memkit import ConversationBufferMemory, MemkitChatMessageHistory
from llamaindex_adapter.scripted import ScriptedLLM, call, engine, run, said, track_order
from llamaindex_memkit import MemkitMemory

KAYAK = "I keep my kayak in locker 4471."
RESULT = "Order 7 left with parcel 70455."


@pytest.fixture
def history(memory):
    return MemkitChatMessageHistory(store=memory, user_id="ana", session_id="monday")


async def test_langchains_messages_reach_a_llamaindex_model(opened, history):
    history.add_messages(
        [
            HumanMessage("Where is it?"),
            AIMessage("", tool_calls=[{"id": "c", "name": "track_order", "args": {"order": "7"}}]),
            ToolMessage(RESULT, tool_call_id="c"),
            AIMessage([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "It left."}]),
        ]
    )
    llm = ScriptedLLM()
    await run(FunctionAgent(llm=llm), "Thanks", memory=opened())
    (prompt,) = llm.prompts
    assert said(prompt)[2:] == [("tool", RESULT), ("assistant", "It left."), ("user", "Thanks")]
    assert prompt[1] == call("track_order", "c", order="7")
    assert prompt[2].additional_kwargs["tool_call_id"] == "c"

    before = history.messages
    opened().set(opened().get_all())
    assert [message.content for message in history.messages] == [message.content for message in before]


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
async def test_an_agents_run_reads_as_langchains_messages(opened, history, kind):
    action = 'Thought: Look.\nAction: track_order\nAction Input: {"order": "7"}'
    llm = ScriptedLLM(action if kind is ReActAgent else call("track_order", order="7"), "It left.")
    await run(kind(llm=llm, tools=[track_order]), "Where is it?", memory=opened())
    _, request, result, _ = messages = history.messages
    assert [(m.type, m.text) for m in messages] == [
        ("human", "Where is it?"),
        ("ai", ""),
        ("tool", RESULT),
        ("ai", "It left."),
    ]
    assert [(c["id"], c["name"], c["args"]) for c in request.tool_calls] == [
        (result.tool_call_id, "track_order", {"order": "7"})
    ]


def test_each_framework_recalls_the_others_sessions(opened, memory):
    engine("simple", ScriptedLLM(), opened()).chat(KAYAK)
    buffer = ConversationBufferMemory(store=memory, user_id="ana", session_id="tuesday")
    assert KAYAK in buffer.load_memory_variables({"input": "Where is my kayak?"})["history"]

    buffer.save_context({"input": "My walrus is called Otto."}, {"output": "Noted."})
    llm = ScriptedLLM()
    engine("simple", llm, opened("wednesday")).chat("What is my walrus called?")
    assert "My walrus is called Otto." in llm.heard


def test_both_take_a_numbered_user_and_none_for_an_option(memory):
    scope = {"user_id": 7, "session_id": 1, "timezone": None}
    MemkitChatMessageHistory(memory, **scope).add_user_message("Hello")
    assert said(MemkitMemory(memory, **scope).get_all()) == [("user", "Hello")]


@pytest.mark.parametrize("adapter", ["langchain_memkit", "llamaindex_memkit"])
def test_an_adapter_imports_only_what_the_core_offers_it(adapter):
    files = Path(importlib.import_module(adapter).__file__).parent.rglob("*.py")
    sources = "\n".join(file.read_text(encoding="utf-8") for file in files)
    imported = set(re.findall(r"(?:from|import) (memkit_core[\w.]*)", sources))
    assert imported | {"memkit_core.tools"} == {"memkit_core", "memkit_core.adapters", "memkit_core.tools"}
